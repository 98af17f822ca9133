"""Several models' answers for the current photo, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leafdemo.diagnosis.comparison import Opinion, agreement
from leafdemo.diagnosis.crops import for_crop
from leafdemo.ui.panels.explain import Map, map_of, overlay_address
from leafdemo.ui.visit import Outcome, ReadyModel, Visit


@dataclass(frozen=True)
class Column:
    title: str
    opinion: Outcome[Opinion]
    model: ReadyModel | None = None
    map: Map | None = None
    picture: str | None = None


@dataclass(frozen=True)
class Opinions:
    columns: list[Column]
    summary: str
    suspected: list[str]  # the symptoms that any of them names


def opinions_of(visit: Visit, names: Sequence[str]) -> Opinions | None:
    if visit.current.photo is None or not names:
        return None
    columns = [_column(visit, name) for name in names]
    answers = {c.title: c.opinion.value.diagnosis for c in columns if c.opinion.value}
    waiting = any(column.opinion.waiting for column in columns)
    suspected = sorted({answer.symptom for answer in answers.values() if answer.symptom})
    return Opinions(columns, "" if waiting else agreement(answers), suspected)


def _column(visit: Visit, name: str) -> Column:
    photo, loaded = visit.current.photo, visit.model(name)
    if photo is None or (model := loaded.value) is None:
        return Column(visit.models.title(name), loaded.without_value())
    outcome = visit.opinion(photo, model, severity=False)
    if (opinion := outcome.value) is None:
        return Column(model.title, outcome, model)
    opinion = replace(
        opinion, diagnosis=for_crop(model.config, opinion.diagnosis, visit.current.crop)
    )
    if opinion.diagnosis.verdict == "not_leaf":
        return Column(model.title, Outcome(opinion), model)
    shown = map_of(visit, photo, model, "evidence")
    return Column(model.title, Outcome(opinion), model, shown, overlay_address(visit, shown))
