"""The Compare tab."""

import json
from functools import cache
from typing import Any

from leafdemo.diagnosis import wording
from leafdemo.errors import LeafdemoError
from leafdemo.evaluation.scorecard import ALL, SCORE_TITLES
from leafdemo.evaluation.scoring import Evaluation, evaluate_models
from leafdemo.models import shipped
from leafdemo.reports import charts
from leafdemo.system.parallel import Progress
from leafdemo.ui.panel import Form, Panel, Reply, actions, render
from leafdemo.ui.panels import bringing, context
from leafdemo.ui.panels.opinions import opinions_of
from leafdemo.ui.visit import Outcome, Visit
from leafdemo.workspace import collections, uses
from leafdemo.workspace.collections import Collection

DISAGREEMENTS_AT_ONCE = 24
FEWEST_FOR_CALIBRATION = 50  # with fewer leaves the curve is noise
MAIN_SCORES = ("health", "diagnosis", "definite", "definite_right", "missed", "accuracy")
SPLITS = {
    "": "Test split, if there is one",
    ALL: "All photos",
    "validation": "Validation split",
    "train": "Training split",
}


def draw(visit: Visit, form: Form) -> str:
    names, view = context.compared_names(visit), visit.preferences.get("compare_view", "photo")
    values: dict[str, Any] = {
        "names": names,
        "view": view,
        "shipped": shipped_scores(),
        "titles": shipped.TITLES,
    }
    if view == "photo":
        picture = context.photo_picture(visit, visit.current.photo)
        values["examples"] = [] if visit.current.photo else context.example_pictures(visit)
        return render(
            "compare", visit, opinions=opinions_of(visit, names), picture=picture, **values
        )
    choice = bringing.choice_in(visit, "compare")
    scores = _scores(visit, choice.ready) if choice.ready else None
    if scores and scores.value:
        values |= _charts(scores.value)
    return render(
        "compare",
        visit,
        choice=choice,
        splits=SPLITS,
        main_scores=MAIN_SCORES,
        other_scores=[name for name in SCORE_TITLES if name not in MAIN_SCORES],
        scores=scores,
        shown=max(DISAGREEMENTS_AT_ONCE, form.number("shown")),
        **values,
    )


@cache
def shipped_scores() -> dict[str, Any]:
    return json.loads(shipped.SCORES.read_bytes())


def _question(visit: Visit, collection: Collection) -> list[Any]:
    names = context.compared_names(visit)
    split = visit.store.preferences().get("compare_split", "")
    return [
        collection.id,
        collection.revision,
        split,
        names,
        list(map(visit.models.version, names)),
    ]


def _scores(visit: Visit, collection: Collection) -> Outcome[dict[str, Any]] | None:
    """None until they are asked for, and again once anything that they came from has changed."""
    question = _question(visit, collection)
    if visit.preferences.get("scoring") != question:
        return None
    loaded = [visit.model(name) for name in question[3]]
    if lacking := next((outcome for outcome in loaded if outcome.value is None), None):
        return lacking.without_value()
    models = [outcome.value for outcome in loaded if outcome.value]
    source = [question, [model.identity for model in models]]
    with visit.store.reading() as db:
        if kept := collections.result(db, collection.id, "scores", source):
            return Outcome(kept)

    def score(progress: Progress) -> dict[str, Any]:
        dataset = uses.as_inspection(visit.store, collection.id).dataset
        networks = [visit.models.load(model.name) for model in models]
        evaluation = evaluate_models(networks, dataset, question[2] or None, progress)
        titles = [model.title for model in models]
        with visit.store.writing() as db:
            ids = {photo.name: photo.id for photo in collections.matching(db, collection.id)}
            collections.put_result(
                db, collection.id, "scores", source, kept := _kept(evaluation, titles, ids)
            )
        return kept

    return visit.compute(
        (collection.id, "scores", json.dumps(source)), "batch", score, patience=120
    )


def _kept(named: Evaluation, titles: list[str], ids: dict[str, str]) -> dict[str, Any]:
    """The page shows the models' titles. Files keep their names, as on the command line."""
    evaluation = named.titled(titles)
    disagreements = [
        {"photo": ids[sample.name], "truth": sample.labels, "said": said}
        for sample, said in evaluation.disagreements()
        if sample.name in ids
    ]
    return evaluation.to_json() | {
        "findings": list(map(str, evaluation.differences())),
        "conclusions": evaluation.conclusions(),
        "reliability": {card.model: card.reliability() for card in evaluation.cards},
        "disagreements": disagreements,
        "scores.csv": named.scores_csv(),
        "answers.csv": named.answers_csv(),
    }


def _charts(scores: dict[str, Any]) -> dict[str, Any]:
    lines = [
        charts.Line(model, [(100 * said, seen) for said, seen, _ in bins])
        for model, bins in scores["reliability"].items()
        if sum(count for *_, count in bins) >= FEWEST_FOR_CALIBRATION
    ]
    perfect = charts.Line("perfect", [(0, 0), (100, 1)], faint=True)
    calibration = charts.line_chart(
        [*lines, perfect], "Chance that it gave, %", 100, 1, wording.share
    )
    overall = {
        card["model"]: card["scores"][ALL] for card in scores["models"] if card["scores"][ALL]
    }
    shared = [
        n for n in ("diagnosis", "health", "accuracy") if all(n in own for own in overall.values())
    ]
    dots = [
        charts.Line(
            card["model"], [(card["milliseconds_per_photo"], overall[card["model"]][name]["value"])]
        )
        for card in scores["models"]
        for name in shared[:1]
        if card["model"] in overall
    ]
    speed = charts.line_chart(dots, "Milliseconds a photo", y_end=1, y_label=wording.share)
    return {"calibration": calibration if lines else None, "speed": speed if dots else None}


def switch_view(visit: Visit, form: Form) -> None:
    visit.store.prefer(compare_view="photo" if form.text("view") == "photo" else "collection")


def include(visit: Visit, form: Form) -> None:
    if name := form.text("included"):
        context.include_in_comparison(visit, name[:300])


def exclude(visit: Visit, form: Form) -> None:
    visit.store.prefer(
        compared=[n for n in context.compared_names(visit) if n != form.text("excluded")]
    )


def choose_split(visit: Visit, form: Form) -> None:
    visit.store.prefer(compare_split=form.text("split") if form.text("split") in SPLITS else "")


def score(visit: Visit, form: Form) -> Reply:
    if not context.compared_names(visit):
        raise LeafdemoError("Choose a model first.")
    with visit.store.reading() as db:
        collection = collections.get(db, form.text("collection"))
    visit.store.prefer(scoring=_question(visit, collection))
    return Reply(show="scores")


def stop_scoring(visit: Visit, form: Form) -> None:
    visit.store.prefer(scoring=None)
    visit.forget(lambda key: key[1] == "scores")


def show_more(visit: Visit, form: Form) -> None:
    form.put(shown=form.number("shown") + DISAGREEMENTS_AT_ONCE)


def open_disagreement(visit: Visit, form: Form) -> Reply:
    visit.store.prefer(compare_view="photo")
    return context.show_photo(visit, form)


def save_scores(visit: Visit, form: Form) -> Reply:
    name = "answers.csv" if form.text("file") == "answers.csv" else "scores.csv"
    with visit.store.reading() as db:
        collection = collections.get(db, form.text("collection"))
    if not (scores := _scores(visit, collection)) or not scores.value:
        raise LeafdemoError("The photos or the models have changed meanwhile. Score them again.")
    return Reply(download=(name, scores.value[name].encode("utf-8-sig")))


PANEL = Panel(
    draw,
    context.ACTIONS
    | bringing.ACTIONS
    | actions(switch_view, include, exclude, choose_split, score, stop_scoring)
    | actions(show_more, open_disagreement, save_scores),
)
