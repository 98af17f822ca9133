"""A survey: what the leaves of each plot showed on each visit."""

import datetime
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np

from leafdemo.data.dataset import Skipped
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.evaluation.metrics import Score, proportion
from leafdemo.labels.reader import Reading
from leafdemo.photos.metadata import Position
from leafdemo.survey.places import natural_order

FEWEST_VISITS_FOR_AREA = 3


@dataclass(frozen=True)
class Entry:
    file: str
    path: Path
    diagnosis: Diagnosis
    plot: str = ""
    date: datetime.date | None = None
    position: Position | None = None
    correction: Reading | None = None  # a person's, which outranks the model's

    @property
    def verdict(self) -> str:
        return self.correction.health if self.correction else self.diagnosis.verdict or "unsure"

    @property
    def symptoms(self) -> tuple[str, ...]:
        return self.correction.symptoms if self.correction else self.diagnosis.shown_symptoms

    @property
    def crop(self) -> str | None:
        return (self.correction and self.correction.crop) or self.diagnosis.crop

    @property
    def diseases(self) -> tuple[str, ...]:
        return self.correction.diseases if self.correction else tuple(self.diagnosis.diseases)[:1]

    @property
    def severity(self) -> float | None:
        if self.correction and self.verdict != "unhealthy":
            return 0.0 if self.verdict == "healthy" else None
        return self.diagnosis.severity


@dataclass(frozen=True)
class Tally:
    entries: Sequence[Entry]

    @cached_property
    def verdicts(self) -> Counter[str]:
        return Counter(entry.verdict for entry in self.entries)

    @property
    def leaves(self) -> int:
        return len(self.entries) - self.verdicts["not_leaf"]

    @cached_property
    def incidence(self) -> Score | None:
        """The share that is unhealthy, among the leaves with a verdict."""
        ill, well = self.verdicts["unhealthy"], self.verdicts["healthy"]
        return proportion(np.arange(ill + well) < ill)

    @property
    def incidence_range(self) -> tuple[float, float]:
        """Among all leaves: if no unsure one is diseased, and if every one is."""
        ill, leaves = self.verdicts["unhealthy"], max(1, self.leaves)
        return ill / leaves, (ill + self.verdicts["unsure"]) / leaves

    @cached_property
    def severities(self) -> list[float]:
        return [entry.severity for entry in self.entries if entry.severity is not None]

    @property
    def severity(self) -> float | None:
        """The mean over the leaves that could be measured, healthy ones too."""
        return statistics.fmean(self.severities) if self.severities else None

    @cached_property
    def findings(self) -> Counter[tuple[str | None, str]]:
        """Unhealthy leaves by crop and disease; else by no crop and symptom, or "unhealthy"."""
        found: Counter[tuple[str | None, str]] = Counter()
        for entry in self.entries:
            if entry.diseases:
                found.update((entry.crop or "", disease) for disease in entry.diseases)
            elif entry.verdict == "unhealthy":
                found.update((None, name) for name in entry.symptoms or ["unhealthy"])
        return found


@dataclass(frozen=True)
class Plot:
    name: str
    visits: dict[date | None, Tally]  # in order, with any undated photos first

    @property
    def latest(self) -> Tally:
        return list(self.visits.values())[-1]

    @property
    def latest_date(self) -> date | None:
        return list(self.visits)[-1]

    @property
    def incidences(self) -> dict[date, Score]:
        return {day: t.incidence for day, t in self.visits.items() if day and t.incidence}

    @property
    def severities(self) -> dict[date, float]:
        return {day: t.severity for day, t in self.visits.items() if day and t.severity is not None}

    @property
    def incidence_area(self) -> float | None:
        return progress_area({day: score.value for day, score in self.incidences.items()})

    @property
    def severity_area(self) -> float | None:
        return progress_area(self.severities)


def progress_area(shares: dict[date, float]) -> float | None:
    """The area under the disease progress curve (AUDPC), in per cent times days."""
    if len(shares) < FEWEST_VISITS_FOR_AREA:
        return None
    return 100 * float(np.trapezoid(list(shares.values()), [day.toordinal() for day in shares]))


@dataclass(frozen=True)
class Survey:
    model: str
    entries: Sequence[Entry]
    skipped: Sequence[Skipped] = ()
    farm: str = ""
    notes: dict[str, str] = field(default_factory=dict)  # the agronomist's own, by plot

    @cached_property
    def tally(self) -> Tally:
        return Tally(self.entries)

    @cached_property
    def dates(self) -> list[date]:
        return sorted({entry.date for entry in self.entries if entry.date})

    @cached_property
    def plots(self) -> list[Plot]:
        """The worst first, by their latest visit."""
        grouped: dict[str, dict[date | None, list[Entry]]] = defaultdict(lambda: defaultdict(list))
        for entry in sorted(self.entries, key=lambda entry: entry.date or date.min):
            grouped[entry.plot][entry.date].append(entry)
        plots = [
            Plot(name, {day: Tally(entries) for day, entries in grouped[name].items()})
            for name in sorted(grouped, key=natural_order)
        ]
        return sorted(plots, key=_badness, reverse=True)


def _badness(plot: Plot) -> tuple[float, float]:
    latest = plot.latest
    share = latest.incidence.value if latest.incidence else latest.incidence_range[1] / 2
    return share, latest.severity or 0
