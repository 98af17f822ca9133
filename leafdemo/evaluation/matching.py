"""Which of a data set's classes each of a model's labels stands for."""

from dataclasses import dataclass

import numpy as np

from leafdemo.data.dataset import Dataset
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.labels.reader import Reading, read_label
from leafdemo.models.config import ModelConfig

# The default model's labels share one softmax, in which two diseases on a leaf get half each.
SECOND_DISEASE_SHARE = 1 / 3


@dataclass(frozen=True)
class Matching:
    classes: list[str]
    class_of: dict[str, str]  # by the model's label
    config: ModelConfig
    multi_label: bool

    @property
    def unknown(self) -> list[str]:
        return [name for name in self.classes if name not in self.class_of.values()]

    def probabilities(self, diagnosis: Diagnosis) -> np.ndarray:
        totals = dict.fromkeys(self.classes, 0.0)
        for label, name in self.class_of.items():
            totals[name] += diagnosis.labels[label]
        return np.array(list(totals.values()))

    def said(self, probabilities: np.ndarray) -> np.ndarray:
        """The classes that the model claims for each photo, as [photo, class] booleans."""
        said = np.arange(len(self.classes)) == probabilities.argmax(1)[:, None]
        if self.multi_label and self.config.task == "multilabel":
            said |= probabilities > 0.5
        elif self.multi_label and self.config.task == "leaf":
            said |= probabilities > SECOND_DISEASE_SHARE * probabilities.max(1, keepdims=True)
        return said


def match_classes(config: ModelConfig, dataset: Dataset) -> Matching:
    """By name, or else by meaning where a label fits exactly one class."""
    classes = dataset.classes
    by_name = {name.casefold(): name for name in classes}
    class_of, added = {}, list(config.labels)[len(config.unextended.labels) :]
    for label, reading in config.labels.items():
        fitting = [name for name in classes if _fits(reading, name, dataset.readings[name])]
        # An extension puts the crop before the name of a class.
        own = label.partition(": ")[2] if label in added else label
        if named := by_name.get(label.casefold()) or by_name.get(own.casefold()):
            class_of[label] = named
        elif len(fitting) == 1:
            class_of[label] = fitting[0]
    return Matching(classes, class_of, config, dataset.multi_label)


def _fits(label: Reading, name: str, meaning: Reading) -> bool:
    if label.health != meaning.health or label.health == "unknown":
        return False
    if label.crop and meaning.crop and label.crop != meaning.crop:
        return False
    if label.health != "unhealthy":
        return True
    diseases = meaning.diseases or read_label(name, label.crop).diseases
    if label.diseases and diseases:
        return bool(set(label.diseases) & set(diseases))
    if meaning.symptoms:
        return bool(set(label.symptoms) & set(meaning.symptoms))
    return not label.symptoms or name.casefold() in {"unhealthy", "diseased"}
