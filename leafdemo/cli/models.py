"""The `list`, `fetch`, `export`, `publish`, `serve` and `deploy` commands."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from leafdemo.cli.outputs import check_output
from leafdemo.cli.terminal import note, print_table
from leafdemo.errors import LeafdemoError
from leafdemo.models import shipped
from leafdemo.photos.formats import SUFFIXES
from leafdemo.trainer.recipes import RECIPES


def show(_: Namespace) -> None:
    print_table(
        [
            ["Model", ""],
            *map(list, shipped.TITLES.items()),
            ["", ""],
            ["Recipe", ""],
            *([name, recipe.summary] for name, recipe in RECIPES.items()),
        ]
    )


def fetch(_: Namespace) -> None:
    from leafdemo.data import examples
    from leafdemo.diagnosis.pipeline import warm_up
    from leafdemo.models.library import load_shipped

    for name in shipped.TITLES:
        warm_up(load_shipped(name))
        note(f"{name}: ready")
    for title, found in (
        ("Examples", examples.gallery()),
        ("Samples", [*examples.sample_set().values()]),
    ):
        kind = "drawings, as no photos could be fetched" if found[0].drawn else "photos"
        note(f"{title}: {len(found)} {kind}")


def export(options: Namespace) -> None:
    from leafdemo.models.export import export_model
    from leafdemo.models.library import load_model

    # An ONNX file begins with its IR version, and then its producer.
    check_output(options.out, {"": lambda start: start[:1] == b"\x08" and b"pytorch" in start[:32]})
    if options.out.suffix.lower() in SUFFIXES:
        raise LeafdemoError("--out is named like a photo. Let it end in .onnx.")
    export_model(load_model(options.model), options.out)
    note(f"Saved {options.out}")


def publish(options: Namespace) -> None:
    from leafdemo.trainer import sharing

    folder = (
        shipped.FOLDER / options.model if options.model in shipped.TITLES else Path(options.model)
    )
    repo = sharing.publish(folder, options.repo, token=None, private=not options.public)
    note(f"Published. Use it with --model {repo}")


def serve(options: Namespace) -> None:
    from leafdemo.ui.app import launch

    launch(options.host, options.port, options.share, options.public, options.model)


def deploy(options: Namespace) -> None:
    from leafdemo.server import deployment
    from leafdemo.trainer import sharing

    hosted = _folder_of(options.model) if options.model else None
    space = deployment.deploy(options.space, options.zero_gpu, not options.public, hosted)
    note(f"Deployed. It builds at https://huggingface.co/spaces/{space}")
    for name in shipped.TITLES if options.models else ():
        repo = sharing.publish(shipped.FOLDER / name, f"{space}-{name}", None, not options.public)
        note(f"Published {repo}")


def _folder_of(source: str) -> Path:
    from leafdemo.models.library import load_model
    from leafdemo.models.saved import SavedModel

    model = load_model(source)
    if not isinstance(model, SavedModel) or model.folder is None:
        raise LeafdemoError(f"{source} is not a leafdemo model, so it cannot be deployed.")
    return model.folder


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "list": show,
    "fetch": fetch,
    "export": export,
    "publish": publish,
    "serve": serve,
    "deploy": deploy,
}
