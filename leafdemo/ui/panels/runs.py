"""A run in the Train tab: live curves, Stop and Resume, its result, and handing the model on."""

import threading
from dataclasses import dataclass
from functools import partial
from typing import Any

from leafdemo.diagnosis import wording
from leafdemo.errors import LeafdemoError
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.photos.loading import THUMBNAIL_SIDE, load_photo
from leafdemo.reports import charts
from leafdemo.server.jobs import Job
from leafdemo.system.files import list_files, remove
from leafdemo.system.parallel import Progress
from leafdemo.trainer.baseline import beside_shipped
from leafdemo.trainer.processes import launch
from leafdemo.trainer.recipes import RECIPES
from leafdemo.trainer.runs import Point, Run, Status
from leafdemo.trainer.sharing import publish, zip_model
from leafdemo.ui.panel import Form, Reply, actions, render
from leafdemo.ui.panels import context
from leafdemo.ui.panels.opinions import opinions_of
from leafdemo.ui.visit import Visit
from leafdemo.workspace import photos

CURVES = {
    "loss": "Loss (lower is better)",
    "accuracy": "Accuracy",
    "f1": "F1 (weighs misses and false alarms)",
}
OVERLAID = 5
STARTING = threading.Lock()  # from checking that a run may start to its showing as queued


@dataclass(frozen=True)
class Listing:
    runs: list[tuple[Run, Status]]
    overlay: charts.LineChart | None


def chosen_run(visit: Visit) -> Run | None:
    name = visit.preferences.get("run")
    return next((run for run in visit.workspace.runs() if run.name == name), None)


def listing(visit: Visit) -> Listing:
    runs = [(run, _watched_status(visit, run)) for run in visit.workspace.runs()]
    lines = [_line(run.name, run.points(), "validation", "accuracy") for run, _ in runs[:OVERLAID]]
    lines = [line for line in lines if line.points]
    overlay = (
        charts.line_chart(lines, "Epochs", y_end=1, y_label=wording.share)
        if len(lines) > 1
        else None
    )
    return Listing(runs, overlay)


def draw(visit: Visit, run: Run) -> str:
    status, points = _watched_status(visit, run), run.points()
    values: dict[str, Any] = {
        "settings": None,
        "recipe": None,
        "scores": None,
        "curves": {},
        "damage": "",
    }
    try:
        values |= {"settings": run.settings, "recipe": RECIPES.get(run.settings.recipe)}
        values["curves"] = _curves(run, points) if points else {}
        if run.has_model and not status.active:
            values |= _result(visit, run)
    except LeafdemoError as error:
        values["damage"] = str(error)
    last = next((point for point in reversed(points) if point.split == "validation"), None)
    return render("run", visit, run=run, status=status, last=last, runs=listing(visit), **values)


def _watched_status(visit: Visit, run: Run) -> Status:
    """A run that is shown as active is drawn again, even if it ends during this drawing."""
    status = run.status()
    visit.watching |= status.active
    return status


def _line(name: str, points: list[Point], split: str, curve: str) -> charts.Line:
    own = [(point.epoch, getattr(point, curve)) for point in points if point.split == split]
    return charts.Line(name, own, faint=split == "train")


def _curves(run: Run, points: list[Point]) -> dict[str, charts.LineChart]:
    extending, drawn = bool(run.settings.extend), {}
    for curve, title in CURVES.items():
        lines = [
            _line(f"{split} photos", points, split, curve) for split in ("train", "validation")
        ]
        scale: dict[str, Any] = {} if curve == "loss" else {"y_end": 1, "y_label": wording.share}
        if extending:
            scale["x_ticks"] = [(x, wording.share(x)) for x in (0, 0.25, 0.5, 0.75, 1)]
        drawn[title] = charts.line_chart(lines, "Photos read" if extending else "Epochs", **scale)
    return drawn


def _result(visit: Visit, run: Run) -> dict[str, Any]:
    scores, version = run.scores(), visit.models.version(run.name)
    mistakes = _mistakes(visit, run, scores["mistakes"]) if scores and scores["mistakes"] else []
    key = "runs", "baseline", run.name, version
    baseline = (
        visit.compute(key, "batch", lambda progress: beside_shipped(run, progress))
        if scores
        else None
    )
    return {
        "scores": scores or {},
        "baseline": baseline,
        "mistakes": mistakes,
        "picture": context.photo_picture(visit, visit.current.photo),
        "opinions": opinions_of(visit, [run.name, DEFAULT_MODEL]),
    }


def _mistakes(visit: Visit, run: Run, mistakes: list[dict[str, str]]) -> list[dict[str, Any]]:
    """Each with its picture and, if it is still in a collection, its photo."""
    paths, found = {run.dataset.file_name(s): s.path for s in run.dataset.samples}, []
    with visit.store.reading() as db:
        for mistake in mistakes:
            path = paths.get(mistake["file"])
            photo = photos.at(db, path, visit.workspace.folder) if path else None
            if photo:
                found.append({**mistake, "photo": photo, "picture": visit.photo_address(photo.id)})
            elif path and path.is_file():  # a run from the command line
                picture = visit.picture(
                    ("runs", "mistake", path), partial(load_photo, path, THUMBNAIL_SIDE)
                )
                found.append({**mistake, "photo": None, "picture": picture})
    return found


def open_run(visit: Visit, form: Form) -> Reply:
    visit.store.prefer(run=form.text("run") or None)
    return Reply(show="result" if form.text("run") else "train")


def stop(visit: Visit, form: Form) -> None:
    run = visit.workspace.run(form.text("run"))
    if run.status().active:
        run.request_stop()


def resume(visit: Visit, form: Form) -> None:
    run = visit.workspace.run(form.text("run"))
    with STARTING:
        if not run.status().active:
            visit.host.admit_training(visit.workspace, form.text("password"))
            launch(run)


def use_model(visit: Visit, form: Form) -> Reply:
    visit.store.prefer(model=visit.workspace.run(form.text("run")).name)
    return Reply("Every tab now uses this model.")


def download_model(visit: Visit, form: Form) -> Reply:
    run = visit.workspace.run(form.text("run"))
    return Reply(
        download=(f"{run.name}.zip", zip_model(run.folder, visit.workspace.scratch_file()))
    )


def publish_model(visit: Visit, form: Form) -> Job:
    run, token, private = (
        visit.workspace.run(form.text("run")),
        form.text("token"),
        bool(form.text("private")),
    )
    if not token:
        raise LeafdemoError("Paste a token from huggingface.co/settings/tokens.")

    def send(_progress: Progress) -> Reply:
        repo = publish(run.folder, form.text("repo"), token, private)
        where = (
            "on your own computer, after `hf auth login`"
            if private
            else "wherever a model is asked for"
        )
        return Reply(f"Published as {repo}. That id works {where}.")

    return visit.later("loading", send)


def open_model(visit: Visit, form: Form) -> Job:
    inbox = visit.workspace.inbox(form.text("batch"))

    def unpack(_progress: Progress) -> Reply:
        try:
            names = [visit.models.open_zip(file, file.stem) for file in list_files(inbox)]
        finally:
            remove(inbox)
        return Reply(f"{', '.join(names)} is now in the model list of every tab.")

    return visit.later("loading", unpack)


def delete_model(visit: Visit, form: Form) -> Reply:
    name = form.text("name")
    visit.models.delete(name)
    visit.forget(lambda key: key[1] != "import")
    return Reply(f"{name} is deleted.")


ACTIONS = actions(
    open_run, stop, resume, use_model, download_model, publish_model, open_model, delete_model
)
