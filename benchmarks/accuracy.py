"""The default model on test photos, beyond the scores in its card."""

from collections.abc import Callable
from functools import cache

import numpy as np

import leafdemo
from benchmarks.common import data
from leafdemo.data.opening import open_dataset
from leafdemo.data.sources import describe_source
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.crops import for_crop
from leafdemo.diagnosis.pipeline import diagnose_files
from leafdemo.evaluation.metrics import balanced_accuracy, proportion
from leafdemo.evaluation.scorecard import true_answers
from leafdemo.labels.reader import Reading

LARGE_SOURCES = {"beans", "coffee", "not_leaf", "plant_pathology_2021", "plantdoc", "plantvillage"}
Case = tuple[Reading, Diagnosis]


@cache
def _answers(folder: str) -> list[tuple[str, Case]]:
    dataset = open_dataset(data() / folder)
    samples = dataset.split("test")
    answers = diagnose_files(leafdemo.load_model(), (sample.path for sample in samples))
    return [
        (sample.source, (dataset.truth(sample), answer))
        for sample, answer in zip(samples, answers, strict=True)
        if isinstance(answer, Diagnosis)
    ]


def _describe(title: str, cases: list[Case]) -> None:
    config = leafdemo.load_model().config
    leaves = [(truth, answer) for truth, answer in cases if truth.health != "not_leaf"]

    def share(name: str, among: list[Case], test: Callable[[Reading, Diagnosis], object]) -> None:
        print(f"  {name}: {proportion(np.array([bool(test(*case)) for case in among]))}")

    ill = np.array([truth.health == "unhealthy" for truth, _ in leaves])
    said = np.array([answer.top_answer for _, answer in leaves])
    right = np.where(ill, ~np.isin(said, ["healthy", "not_leaf"]), said == "healthy")
    print(f"{title}, {len(leaves):,} leaves\n  health: {balanced_accuracy(right, ill)}")
    named = [case for case in leaves if true_answers(case[0])]
    share("diagnosis", named, lambda t, a: a.top_answer in true_answers(t))
    cropped = [case for case in leaves if case[0].crop]
    share("its own crop is named", cropped, lambda t, a: a.crop == t.crop)
    share("named or asked about", cropped, lambda t, a: t.crop in (a.crop, a.suggested_crop))
    share("another crop is named", cropped, lambda t, a: a.crop not in (None, t.crop))
    given = [(t, for_crop(config, a, t.crop)) for t, a in cropped if t.diseases]
    share("crop given: disease named and right", given, lambda t, a: a.disease in t.diseases)
    share(
        "crop given: disease named and wrong",
        given,
        lambda t, a: a.disease not in (None, *t.diseases),
    )
    share(
        "crop given: disease or first candidate right",
        given,
        lambda t, a: (a.disease or next(iter(a.candidates), None)) in t.diseases,
    )


def outside() -> None:
    known, cases = leafdemo.load_model().config.known_crops, [c for _, c in _answers("outside")]
    _describe("Known crops", [case for case in cases if case[0].crop in known])
    _describe("Unknown crops", [case for case in cases if case[0].crop not in known])


def own_sources() -> None:
    for title, large in (("The five large sources", True), ("The others", False)):
        _describe(title, [c for source, c in _answers(".") if (source in LARGE_SOURCES) == large])
    healthy = [
        answer.severity
        for source, (truth, answer) in _answers(".")
        if truth.health == "healthy" and describe_source(source).setting == "field"
    ]
    measured = np.array([severity for severity in healthy if severity is not None])
    print(
        f"Healthy field leaves: {len(measured)} of {len(healthy)} outlined, "
        f"of which under 1% damaged: {proportion(measured < 0.01)}"
    )


PARTS = (outside, own_sources)
