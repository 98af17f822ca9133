"""The Survey tab."""

from typing import Any

from leafdemo.errors import LeafdemoError
from leafdemo.reports.documents import survey_report
from leafdemo.server.jobs import Job
from leafdemo.survey import exports
from leafdemo.survey.scouting import check_surveyable
from leafdemo.survey.tallies import Survey
from leafdemo.system.language import in_words, read_language, speaking
from leafdemo.system.parallel import Progress
from leafdemo.ui.panel import Form, Panel, Reply, actions, render
from leafdemo.ui.panels import bringing, context
from leafdemo.ui.visit import Outcome, ReadyModel, Visit
from leafdemo.workspace import collections, editing, guesses, photos, uses
from leafdemo.workspace.collections import Collection
from leafdemo.workspace.store import WorkspaceError

QUICK_TO_TALLY = 500  # photos
PLOTS_AT_ONCE = 12


def draw(visit: Visit, form: Form) -> str:
    choice, model = bringing.choice_in(visit, "survey"), visit.model()
    values: dict[str, Any] = {"survey": None, "notes": {}, "counts": None}
    if choice.chosen:
        with visit.store.reading() as db:
            values |= {
                "notes": collections.plot_notes(db, choice.chosen.id),
                "counts": collections.counts(db, choice.chosen.id),
            }
    if choice.ready:
        values["survey"] = _survey(visit, choice.ready, model.value) if model.value else model
    return render(
        "survey",
        visit,
        choice=choice,
        model=model,
        unreadable_facet=guesses.verdict_facet(model.value.identity if model.value else ""),
        crops=context.crop_choices(
            model.value, visit.current.crop, *(values["counts"] or {}).get(photos.CROP, ())
        ),
        shown=max(PLOTS_AT_ONCE, form.number("shown")),
        **values,
    )


def _survey(visit: Visit, collection: Collection, model: ReadyModel) -> Outcome[Survey]:
    try:
        check_surveyable(model.title, model.config, collection.size)
    except LeafdemoError as error:
        return Outcome(problem=in_words(error))
    with visit.store.reading() as db:
        done = collections.counts(db, collection.id)[guesses.verdict_facet(model.identity)].total()
    if done < collection.size:
        return _diagnosing(visit, collection, model, done)

    def tally(_progress: Progress) -> Survey:
        said = uses.guessed(visit.store, collection.id, model.identity, model.config)
        return uses.as_survey(visit.store, collection.id, model.title, said)

    key = collection.id, "survey", collection.revision, model.identity
    visit.forget(lambda old: old[1] == "survey" and old != key)
    return visit.compute(key, "quick" if collection.size <= QUICK_TO_TALLY else "batch", tally)


def _diagnosing(
    visit: Visit, collection: Collection, model: ReadyModel, done: int
) -> Outcome[Survey]:
    def diagnose(progress: Progress) -> bool:
        guesses.guess_missing(visit.store, collection.id, visit.models.load(model.name), progress)
        return True

    problem = ""
    if not visit.preferences.get("survey_paused"):
        key = collection.id, "guesses", model.identity
        visit.forget(lambda old: old[1] == "guesses" and old != key)
        # On their own computer, a person may close the page and come back to the result.
        outcome = visit.compute(key, "batch", diagnose, 120 if visit.host.public else None)
        if outcome.value:  # it has just ended, or more photos have come since
            visit.forget(lambda old: old == key)
            visit.watching = True
        problem = outcome.problem
    return Outcome(problem=problem, done=done, total=collection.size)


def pause(visit: Visit, form: Form) -> None:
    visit.store.prefer(survey_paused=bool(form.text("paused")))
    visit.forget(lambda key: key[1] == "guesses")


def try_unreadable_again(visit: Visit, form: Form) -> None:
    with visit.store.writing() as db:
        guesses.forget_failures(db)
        collections.changed(db, form.text("collection"))


def set_crop(visit: Visit, form: Form) -> None:
    collection = form.text("collection")
    with visit.store.writing() as db, editing.Edit(db, collection) as edit:
        edit.place(
            (photo.id for photo in collections.matching(db, collection)), crop=form.text("all_crop")
        )


def set_farm(visit: Visit, form: Form) -> None:
    with visit.store.writing() as db:
        collections.set_farm(db, form.text("collection"), editing.tidy(form.text("farm")))


def set_note(visit: Visit, form: Form) -> None:
    with visit.store.writing() as db:
        collections.put_plot_note(
            db, form.text("collection"), form.text("plot"), form.text("value")[:600]
        )


def show_more(visit: Visit, form: Form) -> None:
    form.put(shown=form.number("shown") + PLOTS_AT_ONCE)


def save(visit: Visit, form: Form) -> Job:
    collection, model, kind = form.text("collection"), visit.model().value, form.text("kind")
    if model is None:
        raise WorkspaceError("The model is not ready yet. Try again in a moment.")
    language = read_language(form.text("language", "en"))
    visit.store.prefer(report_language=language)

    def write(_progress: Progress) -> Reply:
        said = uses.guessed(visit.store, collection, model.identity, model.config)
        survey = uses.as_survey(visit.store, collection, model.title, said)
        stem = " ".join(["survey", *survey.farm.split(), *map(str, survey.dates[-1:])])
        if kind == "csv":
            text = exports.to_csv(survey, bool(form.text("positions")))
            return Reply(download=(f"{stem}.csv", text.encode("utf-8-sig")))  # marked for Excel
        if kind == "geojson":
            return Reply(download=(f"{stem}.geojson", exports.to_geojson(survey).encode()))
        with speaking(language):
            return Reply(download=(f"{stem}.html", survey_report(survey).encode()))

    return visit.later("batch", write)


def send_to_training(visit: Visit, form: Form) -> Reply:
    visit.store.prefer(train_collection=form.text("collection"), run=None)
    return Reply(tab="train")


PANEL = Panel(
    draw,
    context.ACTIONS
    | bringing.ACTIONS
    | actions(
        pause, try_unreadable_again, set_crop, set_farm, set_note, show_more, save, send_to_training
    ),
    translated=True,
)
