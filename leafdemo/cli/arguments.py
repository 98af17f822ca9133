"""What the command line accepts."""

from argparse import ArgumentParser
from pathlib import Path

from leafdemo.heatmaps.methods import METHODS
from leafdemo.system.language import LANGUAGES

_MODEL = "a shipped model's name, a model folder or zip, or a Hub id"
_DATASET = "a folder, a zip, a label file beside its photos, or a Hub data set id"


def parser(with_settings: bool = True) -> ArgumentParser:
    """The training settings take a moment to import, which only `train` should wait for."""
    root = ArgumentParser("leafdemo", description="Tell from a photo whether a leaf is healthy.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    serve = command("serve", "open the app in a browser")
    serve.add_argument("--host", help="address to listen on; any but localhost is public")
    serve.add_argument("--port", type=int)
    serve.add_argument("--share", action="store_true", help="make a public gradio.live link")
    serve.add_argument("--public", action="store_true", help="trust no one, as behind a proxy")
    serve.add_argument("--model", help=f"the page's default: {_MODEL}")

    diagnose = command("diagnose", "diagnose photos")
    diagnose.add_argument("photos", nargs="+", type=Path, metavar="PHOTO_OR_FOLDER")
    diagnose.add_argument("--model", default="default", help=_MODEL)
    diagnose.add_argument("--crop", help="the crop, which narrows the diseases")
    diagnose.add_argument(
        "--severity",
        action="store_true",
        help="measure it with any model; with the default it always is",
    )
    form = diagnose.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print an object a line")
    form.add_argument("--csv", action="store_true", help="print a table")

    survey = command("survey", "tally a scouting trip by plot and visit")
    survey.add_argument(
        "photos", type=Path, help="a folder or zip, with folders such as north/2026-05-01"
    )
    survey.add_argument(
        "--out", required=True, type=Path, metavar="REPORT.html|TABLE.csv|MAP.geojson"
    )
    survey.add_argument("--model", default="default", help=_MODEL)
    survey.add_argument("--crop", help="the crop, which narrows the diseases")
    survey.add_argument("--language", default="en", help=f"of the report: {', '.join(LANGUAGES)}")
    survey.add_argument("--farm", default="", help="its name, for the report")
    survey.add_argument(
        "--note", action="append", default=[], metavar="PLOT=TEXT", help="for the report"
    )
    survey.add_argument("--positions", action="store_true", help="put GPS positions in the table")
    survey.add_argument(
        "--dates", choices=["day-first", "month-first"], help="for folders such as 01-02-2026"
    )

    explain = command("explain", "draw a heatmap of why")
    explain.add_argument("photo", type=Path)
    explain.add_argument("--model", default="default", help=_MODEL)
    explain.add_argument("--method", choices=METHODS, help="default: evidence, else gradcam")
    explain.add_argument("--label", help="unhealthy, a symptom or a class; default: the answer")
    explain.add_argument("--out", required=True, type=Path, metavar="MAP.png|MAP.npy")
    explain.add_argument("--check", action="store_true", help="test whether the map can be trusted")

    inspect = command("inspect", "describe a data set, and find labels that look wrong")
    _add_dataset(inspect)
    inspect.add_argument("--json", action="store_true", help="print one object")

    train = command("train", "train a model on a data set")
    _add_dataset(train)
    train.add_argument("--recipe", help="`leafdemo list` shows them")
    train.add_argument(
        "--extend", metavar="M", help="add the classes to this model, which keeps its own"
    )
    train.add_argument(
        "--crop",
        help="of the classes that name none; default: the data set's name, if it is a crop",
    )
    train.add_argument(
        "--note", action="append", default=[], metavar="CLASS=TEXT", help="shown with that answer"
    )
    train.add_argument("--out", type=Path, metavar="DIR", help="a new folder for run and model")
    train.add_argument("--quick", action="store_true", help="one epoch on 100 photos")
    train.add_argument("--track", action="append", choices=["mlflow", "wandb"])
    train.add_argument(
        "--plan-only", action="store_true", help="make the run, for `resume` to train"
    )
    if with_settings:
        _add_settings(train)

    resume = command("resume", "continue a run from its last checkpoint")
    resume.add_argument("folder", type=Path, metavar="DIR")
    resume.add_argument("--data", type=Path, help="the data set's folder, if it has moved")

    evaluate = command("evaluate", "score models on a data set")
    _add_dataset(evaluate)
    evaluate.add_argument("--model", action="append", help=f"{_MODEL}; may be repeated")
    evaluate.add_argument("--split", help="train, validation, test or all; default: test, else all")
    form = evaluate.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true")
    form.add_argument("--csv", action="store_true")

    export = command("export", "write a model as one ONNX file")
    export.add_argument("--model", default="default", help=_MODEL)
    export.add_argument("--out", required=True, type=Path, metavar="MODEL.onnx")

    publish = command("publish", "upload a trained model to the Hub, with your login")
    publish.add_argument("model", metavar="DIR", help="a model folder, or a shipped model's name")
    publish.add_argument("repo", metavar="HUB_ID")
    publish.add_argument("--public", action="store_true", help="default: private")

    deploy = command("deploy", "upload the app as a Hugging Face Space, with your login")
    deploy.add_argument("space", metavar="OWNER/NAME")
    deploy.add_argument("--model", help=f"the page's default: {_MODEL}")
    deploy.add_argument("--zero-gpu", action="store_true", help="the kind that is free to host")
    deploy.add_argument("--models", action="store_true", help="publish the shipped models too")
    deploy.add_argument("--public", action="store_true", help="default: private")

    command("fetch", "download everything that the shipped models need to work offline")
    command("list", "list the shipped models and the recipes")
    return root


def _add_settings(train: ArgumentParser) -> None:
    from leafdemo.trainer.settings import OPTIONS, choices_of

    for name, option in OPTIONS.items():  # the settings check and convert these themselves
        flag, choices = f"--{name.replace('_', '-')}", choices_of(name) or None
        if option.annotation is bool:
            train.add_argument(flag, action="store_true", default=None, help=option.description)
        else:
            train.add_argument(flag, choices=choices, help=option.description)


def _add_dataset(command: ArgumentParser) -> None:
    command.add_argument("dataset", help=_DATASET)
    command.add_argument("--label-column", help="which column holds the labels, or 'folders'")
    command.add_argument("--hub-photos", type=int, help="how many to fetch from the Hub (2000)")
    command.add_argument(
        "--read",
        action="append",
        default=[],
        metavar="CLASS=MEANING",
        help="correct how a class name is read, as in Rost=rust or gesund=healthy",
    )
