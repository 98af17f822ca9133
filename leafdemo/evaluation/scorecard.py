"""One model's answers on a data set, and every figure that follows from them."""

from collections import Counter
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leafdemo.data.dataset import Dataset
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.evaluation import metrics
from leafdemo.evaluation.matching import Matching
from leafdemo.evaluation.metrics import Score
from leafdemo.labels.reader import Reading

ALL = "all"  # stands for every source together
SCORE_TITLES = {
    "health": "Health",
    "diagnosis": "Diagnosis",
    "definite": "Definite answers",
    "definite_right": "Right when definite",
    "missed": "Diseased called healthy",
    "calibration_error": "Calibration error",
    "leaves_refused": "Leaves refused",
    "non_leaves_refused": "Non-leaves refused",
    "accuracy": "Own-class accuracy",
    "macro_f1": "Macro F1",
    "mean_f1": "Mean F1 per photo",
}
CLASS_SCORES = ("accuracy", "macro_f1", "mean_f1")


@dataclass(frozen=True)
class Answer:
    """What scoring keeps of a diagnosis: little, so that large data sets fit in memory."""

    verdict: str | None
    top_answer: str | None
    p_unhealthy: float | None
    definite: bool
    top_label: str
    class_probabilities: np.ndarray

    @classmethod
    def of(cls, diagnosis: Diagnosis, matching: Matching) -> "Answer":
        return cls(
            diagnosis.verdict,
            diagnosis.top_answer,
            diagnosis.p_unhealthy,
            diagnosis.definite,
            next(iter(diagnosis.labels)),
            matching.probabilities(diagnosis),
        )


def true_answers(truth: Reading) -> tuple[str, ...]:
    return truth.symptoms if truth.health == "unhealthy" else (truth.health,)


@dataclass(frozen=True)
class Scorecard:
    model: str
    dataset: Dataset  # just the photos that were scored
    matching: Matching
    answers: list[Answer]
    seconds: float  # the model's own, without decoding
    trained_on: int | None  # how many photos were left out as it was trained on them, if known

    @property
    def milliseconds(self) -> float:
        return 1000 * self.seconds / len(self.answers)

    @property
    def scores_classes(self) -> bool:
        """An index pools the class names of several sources, which no model is meant to know."""
        unknown = len(self.matching.unknown)
        return unknown == 0 if self.dataset.states_health else unknown < len(self.matching.classes)

    @cached_property
    def truths(self) -> list[Reading]:
        return [self.dataset.truth(sample) for sample in self.dataset.samples]

    @cached_property
    def marks(self) -> np.ndarray:
        classes = self.matching.classes
        return np.array([[name in s.labels for name in classes] for s in self.dataset.samples])

    @cached_property
    def probabilities(self) -> np.ndarray:
        return np.stack([answer.class_probabilities for answer in self.answers])

    @cached_property
    def outcomes(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each right-or-wrong score: which photos count, and which of all were right."""
        outcomes = {}
        pairs = list(zip(self.answers, self.truths, strict=True))
        if self.matching.config.tells_health:
            leaf = self._health_is("healthy", "unhealthy")
            said = [_health_of(answer) for answer in self.answers]
            outcomes["health"] = leaf, np.array(said) == [truth.health for truth in self.truths]
            named = leaf & [bool(true_answers(truth)) for truth in self.truths]
            right = np.array([a.top_answer in true_answers(truth) for a, truth in pairs])
            names_symptoms = any(truth.symptoms for truth in self.truths)
            all_healthy = not self._health_is("unhealthy").any()
            if self.matching.config.known_symptoms and (names_symptoms or all_healthy):
                outcomes["diagnosis"] = named, right
        if self.scores_classes:
            top = np.take_along_axis(self.marks, self.probabilities.argmax(1)[:, None], 1)[:, 0]
            outcomes["accuracy"] = np.ones(len(top), bool), top
        return {name: outcome for name, outcome in outcomes.items() if outcome[0].any()}

    @cached_property
    def scores(self) -> dict[str, dict[str, Score]]:
        """By source, then by the keys of SCORE_TITLES."""
        sources = np.array([sample.source for sample in self.dataset.samples])
        groups = {str(name): sources == name for name in np.unique(sources) if name}
        groups = groups if len(groups) > 1 else {}
        groups[ALL] = np.ones(len(sources), bool)
        return {name: self.scores_of(rows) for name, rows in groups.items()}

    def scores_of(self, rows: np.ndarray) -> dict[str, Score]:
        found: dict[str, Score | None] = {}
        if "health" in self.outcomes:
            leaf, right = self.outcomes["health"]
            leaf, unhealthy = leaf & rows, self._health_is("unhealthy")
            found["health"] = metrics.balanced_accuracy(right[leaf], unhealthy[leaf])
            p = np.array([answer.p_unhealthy for answer in self.answers])
            found["calibration_error"] = metrics.bootstrap(
                metrics.calibration_error, p[leaf], unhealthy[leaf]
            )
        if "diagnosis" in self.outcomes:
            named, right = self.outcomes["diagnosis"]
            definite = np.array([answer.definite for answer in self.answers])
            found["diagnosis"] = metrics.proportion(right[named & rows])
            found["definite"] = metrics.proportion(definite[named & rows])
            found["definite_right"] = metrics.proportion(right[named & rows & definite])
        if self.matching.config.tells_health:
            refused = np.array([answer.verdict == "not_leaf" for answer in self.answers])
            healthy = np.array([answer.verdict == "healthy" for answer in self.answers])
            found["missed"] = metrics.proportion(healthy[rows & self._health_is("unhealthy")])
            found["leaves_refused"] = metrics.proportion(
                refused[rows & self._health_is("healthy", "unhealthy")]
            )
            found["non_leaves_refused"] = metrics.proportion(
                refused[rows & self._health_is("not_leaf")]
            )
        if "accuracy" in self.outcomes:
            found["accuracy"] = metrics.proportion(self.outcomes["accuracy"][1][rows])
            columns = self.marks[rows], self.matching.said(self.probabilities)[rows]
            found["macro_f1"] = metrics.f1_score(metrics.macro_f1, *columns)
            if self.matching.multi_label:
                found["mean_f1"] = metrics.f1_score(metrics.mean_photo_f1, *columns)
        return {name: score for name in SCORE_TITLES if (score := found.get(name))}

    def per_class(self) -> dict[str, dict[str, float]]:
        if not self.scores_classes:
            return {}
        columns = metrics.per_class(self.marks, self.matching.said(self.probabilities))
        rows = zip(*(column.tolist() for column in (*columns, self.marks.sum(0))), strict=True)
        return {
            name: dict(zip(("precision", "recall", "f1", "support"), row, strict=True))
            for name, row in zip(self.matching.classes, rows, strict=True)
        }

    def true_and_said(self) -> list[tuple[str, str]]:
        """One pair a photo, in the data set's classes if the model knows them, else in symptoms."""
        if self.scores_classes:
            said = [self.matching.classes[top] for top in self.probabilities.argmax(1)]
            true = [sample.labels for sample in self.dataset.samples]
        else:
            said = [answer.top_answer or answer.top_label for answer in self.answers]
            true = [true_answers(truth) or ("unhealthy",) for truth in self.truths]
        return [
            (one if one in any_of else any_of[0], one)
            for any_of, one in zip(true, said, strict=True)
        ]

    def confusion(self) -> dict[str, dict[str, int]]:
        """Counts by true class, then by the class that was said."""
        if not self.outcomes:
            return {}
        counts = Counter(self.true_and_said())
        names = sorted({name for pair in counts for name in pair})
        return {true: {said: counts[true, said] for said in names} for true in names}

    def reliability(self) -> list[tuple[float, float, int]]:
        if "health" not in self.outcomes:
            return []
        leaf = self.outcomes["health"][0]
        p = np.array([answer.p_unhealthy for answer in self.answers])
        return metrics.reliability(p[leaf], self._health_is("unhealthy")[leaf])

    def worst_mistakes(self, count: int = 12) -> list[dict[str, str]]:
        """The wrong answers that the model was surest of."""
        pairs = self.true_and_said()
        wrong = [at for at, (true, said) in enumerate(pairs) if true != said]
        wrong.sort(key=lambda at: -self.probabilities[at].max())
        files = list(map(self.dataset.file_name, self.dataset.samples))
        return [
            {"file": files[at], "true": pairs[at][0], "said": pairs[at][1]} for at in wrong[:count]
        ]

    def unknown_classes(self) -> list[str]:
        if not self.dataset.states_health:
            return self.matching.unknown
        shown = {symptom for truth in self.truths for symptom in truth.symptoms}
        return sorted(shown - set(self.matching.config.known_symptoms))

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "photos": len(self.answers),
            "milliseconds_per_photo": round(self.milliseconds, 1),
            "trained_on_these": self.trained_on,
            "unknown_classes": self.unknown_classes(),
            "scores": {
                source: {name: asdict(score) for name, score in scores.items()}
                for source, scores in self.scores.items()
            },
            "per_class": self.per_class(),
            "confusion": self.confusion(),
        }

    def _health_is(self, *healths: str) -> np.ndarray:
        return np.array([truth.health in healths for truth in self.truths])


def _health_of(answer: Answer) -> str:
    return answer.top_answer if answer.top_answer in ("healthy", "not_leaf") else "unhealthy"
