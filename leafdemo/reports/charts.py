"""Where things go in a chart, in per cent of its box. `charts.html` draws them, with no script."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import fmean
from typing import NamedTuple

from leafdemo.diagnosis import wording
from leafdemo.survey import findings
from leafdemo.survey.tallies import Entry, Plot

Point = tuple[float, float]
Tick = tuple[float, str]
LINES = 8  # as many as there are colours
MAPPED_PHOTOS = 2000
_METRES_PER_DEGREE = 111_320


class Line(NamedTuple):
    name: str
    points: Sequence[Point]
    faint: bool = False  # a reference, or what matters less

    @property
    def dotted(self) -> bool:
        return len(self.points) <= 30 and not (self.faint and len(self.points) > 1)


@dataclass(frozen=True)
class LineChart:
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    x_title: str


def _plain(value: float) -> str:
    return f"{value:g}"


def line_chart(
    lines: Sequence[Line],
    x_title: str = "",
    x_end: float | None = None,
    y_end: float | None = None,
    y_label: Callable[[float], str] = _plain,
    x_ticks: Sequence[Tick] = (),
) -> LineChart:
    """Both axes start at zero, unless `x_ticks` are given."""
    xs, ys = ([p[axis] for line in lines for p in line.points] or [0] for axis in (0, 1))
    x_ticks = x_ticks or [(x, _plain(x)) for x in _round_steps(x_end or max(xs))]
    y_ticks = [(y, y_label(y)) for y in _round_steps(y_end or max(ys))]

    def across(x: float) -> float:
        return round(100 * (x - x_ticks[0][0]) / (x_ticks[-1][0] - x_ticks[0][0]), 2)

    def down(y: float) -> float:
        return round(100 - 100 * min(1, y / y_ticks[-1][0]), 2)

    placed = [
        line._replace(points=[(across(x), down(y)) for x, y in line.points]) for line in lines
    ]
    ticks = [(across(x), text) for x, text in x_ticks], [(down(y), text) for y, text in y_ticks]
    return LineChart(placed, *ticks, x_title)


def _round_steps(end: float) -> list[float]:
    end = end or 1
    unit = 10 ** math.floor(math.log10(end / 4))
    step = next(size * unit for size in (1, 2, 2.5, 5, 10) if size * unit >= end / 4)
    return [round(number * step, 10) for number in range(math.ceil(end / step - 1e-9) + 1)]


def progress_chart(plots: Sequence[Plot], severity: bool = False) -> LineChart | None:
    """Each plot's incidence, or severity, from visit to visit."""
    series = {
        findings.plot_name(plot.name): plot.severities
        if severity
        else {day: score.value for day, score in plot.incidences.items()}
        for plot in plots[:LINES]
    }
    days = sorted({day for values in series.values() for day in values})
    if not any(len(values) > 1 for values in series.values()):
        return None
    lines = [
        Line(name, [(day.toordinal(), value) for day, value in values.items()])
        for name, values in series.items()
    ]
    ticks = [(day.toordinal(), findings.day(day)) for day in _spaced(days)]
    highest = max(value for values in series.values() for value in values.values())
    # Below a few per cent, a change of severity is noise that should not fill the chart.
    y_end = max(0.04, highest) if severity else 1
    return line_chart(lines, y_end=y_end, y_label=_share, x_ticks=ticks)


def _share(value: float) -> str:
    return wording.share(value, 0 if round(1000 * value) % 10 == 0 else 1)


def _spaced(days: list[date]) -> list[date]:
    """The first, the last, and one between if their labels leave it room on a phone."""
    span = days[-1] - days[0]
    middle = [day for day in days if 0.38 < (day - days[0]) / span < 0.62]
    return [days[0], *middle[:1], days[-1]]


@dataclass(frozen=True)
class Map:
    """North is up, and both directions have one scale."""

    dots: list[tuple[float, float, str]]  # with the verdict
    labels: list[tuple[float, float, str]]
    scale_length: float
    scale_metres: float


def map_of(entries: Sequence[Entry]) -> Map | None:
    located = [(entry, entry.position) for entry in entries if entry.position]
    if not located:
        return None
    located = located[:: math.ceil(len(located) / MAPPED_PHOTOS)]
    shrink = math.cos(math.radians(fmean(position[0] for _, position in located)))
    metres = [
        (_METRES_PER_DEGREE * lon * shrink, -_METRES_PER_DEGREE * lat) for _, (lat, lon) in located
    ]
    xs, ys = zip(*metres, strict=True)
    side = max(20, max(xs) - min(xs), max(ys) - min(ys)) / 0.72
    centre = (max(xs) + min(xs)) / 2, (max(ys) + min(ys)) / 2
    dots, by_plot = [], defaultdict(list)
    for (entry, _), (x, y) in zip(located, metres, strict=True):
        place = (
            round(50 + 100 * (x - centre[0]) / side, 2),
            round(50 + 100 * (y - centre[1]) / side, 2),
        )
        dots.append((*place, entry.verdict))
        by_plot[entry.plot].append(place)
    labels = [
        (fmean(x for x, _ in places), min(y for _, y in places), plot)
        for plot, places in by_plot.items()
        if plot
    ]
    bar = _round_steps(side / 2)[1]
    return Map(
        sorted(dots, key=lambda dot: dot[2] == "unhealthy"), labels[:20], 100 * bar / side, bar
    )
