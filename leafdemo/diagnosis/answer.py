"""What is said about one photo."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from leafdemo.diagnosis.severity import Outline
from leafdemo.system.language import _

Verdict = Literal["healthy", "unhealthy", "unsure", "not_leaf"]
# Why a leaf has no severity: it has no clear outline, or its damage covers no area.
Unmeasured = Literal["outline", "no_area", "no_lesion"]
# What is wrong with the crop that was named.
CropDoubt = Literal["misspelt", "contradicted"]


@dataclass(frozen=True)
class Diagnosis:
    """Rankings are dictionaries with the likeliest first."""

    labels: dict[str, float]  # the model's own classes
    verdict: Verdict | None = None  # None if those classes say nothing about health
    p_unhealthy: float | None = None
    symptom: str | None = None
    symptoms: dict[str, float] = field(default_factory=dict)  # supposing the leaf is unhealthy
    crop: str | None = None
    diseases: dict[str, float] = field(default_factory=dict)  # supposing that symptom and crop
    unfamiliar: bool = False
    advice: tuple[str, ...] = ()
    severity: float | None = None
    unmeasured: Unmeasured | None = None
    other_symptoms: tuple[str, ...] = ()  # as clear as the first
    candidates: dict[str, float] = field(default_factory=dict)  # diseases, where none is clear
    suggested_crop: str | None = None  # to ask about
    crop_doubt: CropDoubt | None = None
    # What the photo alone says of its crop, and whether that is sure.
    seen_crop: str | None = None
    sure_of_crop: bool = False
    evidence: np.ndarray | None = field(default=None, repr=False, compare=False)  # for "unhealthy"
    outline: Outline | None = field(default=None, repr=False, compare=False)

    @property
    def top_answer(self) -> str | None:
        """The best guess, however unsure: healthy, a symptom, unhealthy or not_leaf."""
        if self.p_unhealthy is None:
            return None
        if self.verdict == "not_leaf":
            return "not_leaf"
        return "healthy" if self.p_unhealthy < 0.5 else next(iter(self.symptoms), "unhealthy")

    @property
    def definite(self) -> bool:
        return self.verdict == "healthy" or self.symptom is not None

    @property
    def shown_symptoms(self) -> tuple[str, ...]:
        return (self.symptom, *self.other_symptoms) if self.symptom else ()

    @property
    def disease(self) -> str | None:
        return next(iter(self.diseases), None)

    @property
    def crop_warning(self) -> str | None:
        crops = {"named": _(self.crop), "other": _(self.suggested_crop)}
        if self.crop_doubt == "misspelt":
            return _("The crop '{named}' is not known. Did you mean {other}?", **crops)
        if self.crop_doubt == "contradicted":
            return _("This looks like {other}, not {named}, so no disease is named.", **crops)
        return None

    def to_json(self) -> dict[str, Any]:
        def rounded(ranking: dict[str, float]) -> dict[str, float]:
            return {name: round(p, 6) for name, p in ranking.items()}

        return {
            "verdict": self.verdict,
            "p_unhealthy": None if self.p_unhealthy is None else round(self.p_unhealthy, 6),
            "symptom": self.symptom,
            "symptoms": rounded(self.symptoms),
            "severity": None if self.severity is None else round(self.severity, 6),
            "crop": self.crop,
            "suggested_crop": self.suggested_crop,
            "crop_warning": self.crop_warning,
            "diseases": rounded(self.diseases),
            "candidates": rounded(self.candidates),
            "unfamiliar": self.unfamiliar,
            "advice": list(self.advice),
            "labels": rounded(self.labels),
        }


def ranked(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    return dict(sorted(pairs, key=lambda pair: -pair[1]))
