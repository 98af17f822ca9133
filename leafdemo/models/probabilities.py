"""From a network's logits to calibrated probabilities, the same for every kind of model.

Written against the array API: a diagnosis passes NumPy arrays and so never imports torch, while
heatmaps and the export pass tensors and get gradients or a graph.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace, to_device

from leafdemo.labels.vocabulary import SYMPTOMS
from leafdemo.models.config import (
    CONDITION_OUTPUTS,
    NOT_LEAF_OUTPUT,
    SYMPTOM_OUTPUTS,
    UNHEALTHY_OUTPUT,
    Extension,
    ModelConfig,
)

Array = Any  # NumPy's or torch's
_TINY = 1e-300


@dataclass(frozen=True)
class Probabilities:
    """Probabilities for a batch of photos, in float64."""

    labels: Array  # [photo, label]
    not_leaf: Array  # [photo]
    unhealthy: Array  # [photo], supposing a leaf
    symptoms: Array  # [photo, symptom], supposing it is unhealthy
    unknown: Array  # [photo], of the labels that say nothing about health
    added: Array  # [photo], of the classes that an extension added


class Postprocessor:
    def __init__(self, config: ModelConfig) -> None:
        self.task, self._extension = config.task, config.extension
        self._base = Postprocessor(config.unextended) if config.extension else None
        self.calibration = config.calibration
        readings = config.labels.values()
        self._labels = list(config.labels)
        health = ["unhealthy", "healthy", *config.known_symptoms] if config.tells_health else []
        self.targets = list(dict.fromkeys([*health, *config.labels]))  # what can be explained
        self._health_targets = set(health)
        self._is = {
            health: np.array([reading.health == health for reading in readings], float)
            for health in ("healthy", "unhealthy", "not_leaf", "unknown")
        }
        self._shows = np.array([[s in r.symptoms for s in SYMPTOMS] for r in readings], float)

    def __call__(self, logits: Array) -> Probabilities:
        xp = array_namespace(logits)
        logits = xp.astype(to_device(logits, "cpu"), xp.float64)
        if self._base and self._extension:
            return self._extended(logits, self._base, self._extension)
        labels, nothing = self._label_probabilities(logits), 0 * logits[:, 0]
        if self.task == "leaf":
            health_scale, health_shift = self.calibration.health
            symptom_scale, symptom_shift = self.calibration.symptoms
            return Probabilities(
                labels,
                not_leaf=_sigmoid(logits[:, NOT_LEAF_OUTPUT]),
                unhealthy=_sigmoid(logits[:, UNHEALTHY_OUTPUT] * health_scale + health_shift),
                symptoms=_sigmoid(logits[:, SYMPTOM_OUTPUTS] * symptom_scale + symptom_shift),
                unknown=nothing,
                added=nothing,
            )

        # Labels that exclude each other add up; of those that do not, the likeliest counts.
        pool = xp.max if self.task == "multilabel" else xp.sum
        mass = {kind: pool(labels * xp.asarray(mask), axis=1) for kind, mask in self._is.items()}
        ill = mass["unhealthy"]
        healthy = mass["healthy"] if self._is["healthy"].any() else 1 - ill
        shown = pool(labels[:, :, None] * xp.asarray(self._shows), axis=1)
        return Probabilities(
            labels,
            not_leaf=mass["not_leaf"],
            unhealthy=ill / (ill + healthy).clip(_TINY),
            symptoms=shown / ill.clip(_TINY)[:, None],
            unknown=mass["unknown"],
            added=nothing,
        )

    def _extended(
        self, logits: Array, base: "Postprocessor", extension: Extension
    ) -> Probabilities:
        """The old answer, as far as the photo is of no added class, plus the added classes."""
        xp, count = array_namespace(logits), 1 + len(extension.classes)
        old = base(logits[:, :-count])
        shares = softmax(logits[:, -count:])
        as_before = shares[:, 0]
        places = np.eye(len(self._labels))
        new = shares[:, 1:] @ xp.asarray(places[list(map(self._labels.index, extension.classes))])
        kept = as_before[:, None] * old.labels @ xp.asarray(places[: extension.labels_before])

        mass = {kind: new @ xp.asarray(mask) for kind, mask in self._is.items()}
        was_ill = as_before * old.unhealthy
        ill = was_ill + mass["unhealthy"]
        shown = was_ill[:, None] * old.symptoms + new @ xp.asarray(self._shows)
        return Probabilities(
            kept + new,
            not_leaf=as_before * old.not_leaf + mass["not_leaf"],
            unhealthy=ill / (as_before + mass["unhealthy"] + mass["healthy"]).clip(_TINY),
            symptoms=shown / ill.clip(_TINY)[:, None],
            unknown=as_before * old.unknown + mass["unknown"],
            added=1 - as_before,
        )

    def probability(self, target: str, logits: Array) -> Array:
        probabilities = self(logits)
        if target not in self._health_targets:
            return probabilities.labels[:, self._labels.index(target)]
        if target == "healthy":
            return 1 - probabilities.unhealthy
        if target == "unhealthy":
            return probabilities.unhealthy
        return probabilities.unhealthy * probabilities.symptoms[:, SYMPTOMS.index(target)]

    def log_odds(self, target: str, logits: Array) -> Array:
        """What heatmaps explain: unlike a probability, it still moves when the model is sure."""
        odds = to_log_odds(self.probability(target, logits))
        return array_namespace(logits).astype(odds, logits.dtype)

    def _label_probabilities(self, logits: Array) -> Array:
        xp = array_namespace(logits)
        raw, logits = logits, logits / self.calibration.temperature
        match self.task:
            case "classes":
                return softmax(logits)
            case "multilabel":
                return _sigmoid(logits)
            case "binary":
                return _sigmoid(xp.concat([-logits, logits], axis=1))
            case "two_stage":
                detection = raw[:, :1] * self.calibration.health[0]
                symptoms = _sigmoid(detection) * softmax(logits[:, 1:])
                return xp.concat([_sigmoid(-detection), symptoms], axis=1)
            case "leaf":
                return softmax(logits[:, CONDITION_OUTPUTS])


def to_log_odds(probabilities: Array) -> Array:
    """Finite even at 0 and 1."""
    p = probabilities * (1 - 2e-15) + 1e-15
    return array_namespace(p).log(p / (1 - p))


def _sigmoid(logits: Array) -> Array:
    odds = array_namespace(logits).exp(logits.clip(-80.0, 80.0))
    return odds / (1 + odds)


def softmax(logits: Array) -> Array:
    xp = array_namespace(logits)
    shares = xp.exp(logits - xp.max(logits, axis=1, keepdims=True))
    return shares / xp.sum(shares, axis=1, keepdims=True)
