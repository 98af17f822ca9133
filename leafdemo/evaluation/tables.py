"""Scores laid out as a table, for the terminal, the page and model cards alike."""

from collections.abc import Sequence
from typing import Any

from leafdemo.data.sources import describe_source, source_heading
from leafdemo.evaluation.metrics import Score
from leafdemo.evaluation.scorecard import ALL, SCORE_TITLES

_SETTINGS = ("field", "lab", "other")


def score_table(
    cards: Sequence[dict[str, Any]],
    shown: Sequence[str] = tuple(SCORE_TITLES),
    sources: bool = True,
) -> list[list[str]]:
    """A header and a row for each source and model, from scorecards in their JSON form."""
    cells = [
        (source, card["model"], card["scores"].get(source, {}))
        for source in (_sources(cards) if sources else [ALL])
        for card in cards
    ]
    names = [name for name in shown if any(name in scores for *_, scores in cells)]
    rows = [
        [source_heading(source), model, *(_cell(name, scores.get(name)) for name in names)]
        for source, model, scores in cells
        if scores.keys() & set(names)
    ]
    table = [["Photos", "Model", *(SCORE_TITLES[name] for name in names)], *rows]
    if not sources:
        return [row[1:] for row in table]
    return table if len(cards) > 1 else [[row[0], *row[2:]] for row in table]


def _sources(cards: Sequence[dict[str, Any]]) -> list[str]:
    return sorted(
        {source for card in cards for source in card["scores"]},
        key=lambda name: (name == ALL, _SETTINGS.index(describe_source(name).setting), name),
    )


def _cell(name: str, fields: dict[str, Any] | None) -> str:
    if fields is None:
        return "-"
    score = Score(**fields)
    if name in {"calibration_error", "macro_f1", "mean_f1"}:
        return f"{score.value:.3f} ({score.low:.3f}-{score.high:.3f})"
    return str(score)
