"""The Train tab: photos, a recipe, and then the run."""

from dataclasses import dataclass
from typing import Any

from leafdemo.data.dataset import SPLITS
from leafdemo.data.inspection import Finding, Inspection
from leafdemo.errors import LeafdemoError
from leafdemo.labels.reader import read_crop
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.server import hosting
from leafdemo.server.jobs import Job
from leafdemo.system.parallel import Progress
from leafdemo.trainer.planning import plan_run, unused_folder, warnings_for
from leafdemo.trainer.processes import launch
from leafdemo.trainer.recipes import BACKBONES, RECIPES, settings_for
from leafdemo.trainer.settings import EXTEND, OPTIONS, Settings, choices_of
from leafdemo.ui.panel import Form, Panel, Reply, actions, render
from leafdemo.ui.panels import bringing, context, runs
from leafdemo.ui.visit import Outcome, Visit
from leafdemo.workspace import collections, guesses, photos, uses
from leafdemo.workspace.collections import Collection

SAMPLES_SHOWN = 12
CHECKED_UNASKED = 300  # photos; the labels of a larger collection are checked on request


def draw(visit: Visit, form: Form) -> str:
    if run := runs.chosen_run(visit):
        return runs.draw(visit, run)
    choice, model = bringing.choice_in(visit, "train"), visit.model().value
    values: dict[str, Any] = {"overview": None}
    if collection := choice.ready:
        with visit.store.reading() as db:
            counts, classes = (
                collections.counts(db, collection.id),
                collections.classes(db, collection.id),
            )
        overview = _overview(visit, collection)
        values = {
            "overview": overview,
            "guessable": counts[photos.CLASS][""]
            and model
            and counts[guesses.verdict_facet(model.identity)],
            "unlabelled": counts[photos.CLASS][""],
            "suspects": _suspects(visit, collection) if overview.value and classes else None,
        }
        if overview.value:
            values |= _recipe(
                visit, collection, overview.value.inspection, _crop_of(collection, counts)
            )
    return render(
        "train",
        visit,
        choice=choice,
        runs=runs.listing(visit),
        limits=hosting,
        model=model,
        **values,
    )


@dataclass(frozen=True)
class Overview:
    inspection: Inspection
    findings: list[Finding]
    splits: dict[str, int]
    samples: list[tuple[str, tuple[str, ...]]]  # ids and labels


def _inspection(visit: Visit, collection: str) -> Inspection:
    model, said = visit.model().value, None
    if visit.preferences.get("train_on_guesses") == collection:
        if model is None:
            raise LeafdemoError("The model whose guesses you asked for is not ready yet.")
        said = uses.guessed(visit.store, collection, model.identity, model.config)
    return uses.as_inspection(visit.store, collection, said)


def _overview(visit: Visit, collection: Collection) -> Outcome[Overview]:
    def look(_progress: Progress) -> Overview:
        inspection = _inspection(visit, collection.id)
        dataset = inspection.dataset
        with visit.store.reading() as db:
            ids = {photo.name: photo.id for photo in collections.matching(db, collection.id)}
        shown = (dataset.samples[at] for at in dataset.spread(SAMPLES_SHOWN))
        splits: dict[str, int] = {split: n for split in SPLITS if (n := len(dataset.split(split)))}
        return Overview(
            inspection,
            inspection.findings(),
            splits,
            [(ids[s.name], s.labels) for s in shown if s.name in ids],
        )

    guessing = visit.preferences.get("train_on_guesses") == collection.id and visit.model_name
    key = collection.id, "overview", collection.revision, guessing
    visit.forget(lambda old: old[1] == "overview" and old != key)
    return visit.compute(key, "quick" if collection.size <= CHECKED_UNASKED else "batch", look)


def _suspects(visit: Visit, collection: Collection) -> Outcome[dict[str, str]] | None:
    with visit.store.reading() as db:
        if (
            kept := collections.result(db, collection.id, "suspects", collection.revision)
        ) is not None:
            return Outcome(kept)
    if collection.size > CHECKED_UNASKED and visit.preferences.get("checking") != collection.id:
        return None
    if (model := visit.model(DEFAULT_MODEL)).value is None:
        return model.without_value()

    def rank(progress: Progress) -> dict[str, str]:
        found = uses.find_suspects(
            visit.store, collection.id, visit.models.load(DEFAULT_MODEL), progress
        )
        with visit.store.writing() as db:
            collections.put_result(db, collection.id, "suspects", collection.revision, found)
        return found

    return visit.compute((collection.id, "suspects", collection.revision), "batch", rank)


def _crop_of(collection: Collection, counts: dict[str, Any]) -> str:
    commonest = counts[photos.CROP].most_common(1)
    return (commonest[0][0] if commonest else "") or read_crop(collection.name) or ""


def _recipe(
    visit: Visit, collection: Collection, inspection: Inspection, crop: str
) -> dict[str, Any]:
    with visit.store.reading() as db:
        dataset, draft = inspection.dataset, collections.draft(db, collection.id)
    understood = sum(reading.health != "unknown" for reading in dataset.readings.values())
    name = draft.get("recipe") or (EXTEND if 2 * understood >= len(dataset.readings) else "default")
    usual = settings_for(name if name in RECIPES else "default")
    return {
        "recipes": RECIPES,
        "usual": usual,
        "draft": {"crop": crop, "title": "", "extend": visit.model_name} | draft,
        "options": {option: (OPTIONS[option], choices_of(option)) for option in usual.options},
        "backbones": BACKBONES,
        "warnings": warnings_for(dataset, usual),
    }


def keep_draft(visit: Visit, form: Form) -> None:
    """Only what the person changed, so that it outlasts a change of recipe."""
    collection, name = form.text("collection"), form.text("field")
    if name not in {*OPTIONS, "recipe", "crop", "title", "extend", "quick"}:
        raise LeafdemoError("There is no such setting.")
    with visit.store.writing() as db:
        collections.keep_draft(db, collection, {name: form.text("value")[:300]})


def reset_settings(visit: Visit, form: Form) -> None:
    with visit.store.writing() as db:
        collections.keep_draft(db, form.text("collection"), dict.fromkeys(OPTIONS))


def use_guesses(visit: Visit, form: Form) -> None:
    visit.store.prefer(train_on_guesses=form.text("collection") if form.text("value") else None)


def check_labels(visit: Visit, form: Form) -> None:
    visit.store.prefer(checking=form.text("collection"))


def start(visit: Visit, form: Form) -> Job:
    workspace, collection = visit.workspace, form.text("collection")
    visit.host.admit_training(workspace, form.text("password"))
    settings = _settings(visit, form)

    def begin(_progress: Progress) -> Reply:
        inspection = _inspection(visit, collection)
        with visit.store.reading() as db:
            classes = collections.classes(db, collection)
        notes = {
            name: own.note
            for name, own in classes.items()
            if own.note and name in inspection.dataset.readings
        }
        limited = visit.host.limited(settings.changed(notes=notes), len(inspection.dataset.samples))
        base = visit.models.load(settings.extend) if settings.extend else None
        with runs.STARTING:
            visit.host.admit_training(workspace, form.text("password"))
            if visit.store.preferences().get("run"):  # the button was pressed twice
                return Reply(show="result")
            folder = unused_folder(
                workspace.folder / "runs",
                form.text("title") or inspection.dataset.name.partition(" (")[0],
            )
            launch(plan_run(inspection, limited, folder, base))
            visit.store.prefer(run=folder.name)
        return Reply(show="result")

    return visit.later("loading", begin)


def _settings(visit: Visit, form: Form) -> Settings:
    recipe = form.text("recipe", "default")
    typed: dict[str, Any] = {}
    for name in settings_for(recipe).options:
        is_switch = OPTIONS[name].annotation is bool
        typed[name] = (
            bool(form.text(name)) if is_switch else form.text(name).replace(",", ".") or None
        )
    if recipe == EXTEND:
        typed |= {"extend": form.text("extend"), "crop": form.text("train_crop")}
    return settings_for(recipe, bool(form.text("quick")), **typed)


PANEL = Panel(
    draw,
    context.ACTIONS
    | bringing.ACTIONS
    | runs.ACTIONS
    | actions(keep_draft, reset_settings, use_guesses, check_labels, start),
)
