"""Several models on one photo."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from PIL import Image

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.pipeline import diagnose_photos
from leafdemo.errors import LeafdemoError
from leafdemo.models.model import Model


@dataclass(frozen=True)
class Opinion:
    diagnosis: Diagnosis
    milliseconds: float


def opinion_of(model: Model, photo: Image.Image, severity: bool = False) -> Opinion:
    started = time.perf_counter()
    try:
        (diagnosis,) = diagnose_photos(model, [photo], severity=severity)
    except (RuntimeError, ValueError) as error:  # a stranger's network may fail on any input
        raise LeafdemoError(f"{model.name} failed on this photo: {error}") from error
    return Opinion(diagnosis, 1000 * (time.perf_counter() - started))


def agreement(answers: Mapping[str, Diagnosis]) -> str:
    """Whether the models, by name, agree. One that is not sure takes no side."""
    camps, asides = defaultdict(list), []
    for model, answer in answers.items():
        if answer.verdict is None:
            asides.append(f"{model} gives no health verdict.")
        elif answer.verdict == "unsure":
            asides.append(f"{model} is not sure.")
        else:
            camps[answer.verdict, answer.symptom].append(model)
    sides = "; ".join(
        f"{_finding(*finding)} according to {wording.all_of(models)}"
        for finding, models in camps.items()
    )
    everyone = "The others" if asides else "The models"
    if sum(map(len, camps.values())) < 2:
        summary = f"Only one verdict: {sides}." if camps else ""
    elif len(camps) == 1:
        summary = f"{everyone} agree: {_finding(*next(iter(camps)))}."
    elif {verdict for verdict, _ in camps} == {"unhealthy"}:
        summary = f"{everyone} agree that the leaf is unhealthy, but not on the symptom: {sides}."
    else:
        summary = f"{everyone} disagree on whether this is a healthy leaf: {sides}."
    return " ".join([*asides, summary]).strip()


def _finding(verdict: str, symptom: str | None) -> str:
    if verdict == "unhealthy" and not symptom:
        return "unhealthy with no clear symptom"
    return wording.title(symptom or verdict).lower()
