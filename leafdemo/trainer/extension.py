"""Adds classes to a finished model, and changes none of its weights.

One linear head on the model's own features says whether a photo is of a new class, or "as before".
The old photos are not needed: the model keeps the features of some, which are replayed.
"""

import math
import time

import numpy as np
import torch

from leafdemo.data import fingerprints
from leafdemo.data.dataset import Dataset
from leafdemo.diagnosis.pipeline import BATCH, load_for
from leafdemo.evaluation.metrics import weighted_f1
from leafdemo.models.config import Extension, ModelConfig
from leafdemo.models.networks import CLASS_TOKEN_WEIGHT
from leafdemo.models.replay import Replay, features_of
from leafdemo.models.saved import NETWORK, SECOND_LOOK, SavedModel
from leafdemo.system.parallel import in_parallel
from leafdemo.trainer.added_head import Head, fit_head
from leafdemo.trainer.losses import label_matrix
from leafdemo.trainer.runs import Point, Run, Split
from leafdemo.trainer.state import TrainingState

KEPT_PER_CLASS = 60  # replayed when the model is extended again
POINTS = 8  # on the learning curves


class Extender:
    """Refits the head as the photos are read, so its curves show what more photos bring."""

    def __init__(self, run: Run) -> None:
        self.run, self.base, self.dataset = run, run.base_model(), run.dataset
        self.config = extended_config(self.base.config, self.dataset, run.settings.notes)
        assert self.config.extension is not None
        self.classes = self.config.extension.classes
        self.replay = Replay.of(self.base)
        self._features: dict[int, np.ndarray] = {}
        self._marks = label_matrix(self.dataset.samples, ["", *self.classes]).numpy()

    def fit(self) -> TrainingState:
        run, count = self.run, len(self.dataset.samples)
        validation, train = (self.dataset.spread(count, split) for split in ("validation", "train"))
        deadline = time.monotonic() + 60 * (run.settings.max_minutes or math.inf)
        run.forget_points_after(0)
        self._read(validation, len(train) + len(validation))
        share = max(len(self.dataset.classes), math.ceil(len(train) / POINTS))
        for first in range(0, len(train), share):
            self._read(train[first : first + share], len(train) + len(validation))
            seen = train[: first + share]
            head = self._head(seen)
            self._add_point("train", head, seen, len(seen), len(train))
            self._add_point("validation", head, validation, len(seen), len(train))
            if run.stop_requested or time.monotonic() > deadline:
                break
        return TrainingState(progress=len(seen) / len(train), done=len(seen) == len(train))

    def finished_model(self) -> SavedModel:
        """Nothing was chosen on the validation photos, so it learns from those too."""
        read = list(self._features)
        tensors = _with_head(self.base, self._head(read))
        kept = [at for at in self.dataset.spread(len(self.dataset.samples)) if at in self._features]
        kept = kept[: KEPT_PER_CLASS * len(self.dataset.classes)]
        labels = [list(self.config.labels).index(self.dataset.samples[at].labels[0]) for at in kept]
        added = self._marks[kept].argmax(1)
        tensors |= self.replay.joined(Replay(self._stack(kept), np.array(labels), added)).tensors()
        seen = fingerprints.as_array([self.dataset.samples[at].fingerprint for at in read])
        tensors["seen"] = np.concatenate([tensors["seen"], seen])
        origin = (
            f"{self.base.config.trained_on}; extended with {len(read):,} of {self.dataset.origin}"
        )
        return SavedModel(
            self.run.name, self.config.model_copy(update={"trained_on": origin}), tensors
        )

    def _read(self, positions: list[int], total: int) -> None:
        for first in range(0, len(positions), BATCH):
            done, batch = len(self._features), positions[first : first + BATCH]
            self.run.working_on(f"Learning from photo {done + 1} of {total}", done / total)
            paths = [self.dataset.samples[at].path for at in batch]
            photos = list(in_parallel(lambda path: load_for([self.base], path), paths))
            self._features |= zip(batch, features_of(self.base, photos), strict=True)

    def _stack(self, positions: list[int]) -> np.ndarray:
        return np.stack([self._features[at] for at in positions])

    def _head(self, positions: list[int]) -> Head:
        features, marks = self._stack(positions), self._marks[positions]
        replay = self.replay
        if unpaired := self._lacking_healthy(positions):
            # Or all the new crop's leaves would be diseased: stand-ins leave that to the old model.
            healed = self._stack(unpaired) - replay.effect_of_disease(self.config)
            replay = replay.joined(Replay(healed, *np.zeros((2, len(healed)), int)))
        return fit_head(features, marks, replay, self.base.embedding_width)

    def _lacking_healthy(self, positions: list[int]) -> list[int]:
        truths = {at: self.dataset.truth(self.dataset.samples[at]) for at in positions}
        paired = {truth.crop for truth in truths.values() if truth.health == "healthy"}
        return [at for at, t in truths.items() if t.health == "unhealthy" and t.crop not in paired]

    def _add_point(
        self, split: Split, head: Head, positions: list[int], seen: int, of: int
    ) -> None:
        logits, marks = (
            torch.from_numpy(head.logits(self._stack(positions))),
            self._marks[positions],
        )
        loss = torch.nn.functional.cross_entropy(
            logits, torch.from_numpy(marks / marks.sum(1)[:, None])
        )
        # Among the added classes: "as before" may well give the right one too.
        said = np.eye(marks.shape[1], dtype=bool)[1 + logits[:, 1:].argmax(1).numpy()]
        point = Point(
            split=split,
            step=seen,
            epoch=seen / of,
            time=time.time(),
            loss=loss.item(),
            accuracy=float(marks[said].mean()),
            f1=weighted_f1(marks > 0, said),
        )
        self.run.add_point(point)


def extended_config(base: ModelConfig, dataset: Dataset, notes: dict[str, str]) -> ModelConfig:
    labels = base.labels | {n: dataset.readings[n] for n in dataset.classes if n not in base.labels}
    before = base.extension or Extension(classes=(), labels_before=len(base.labels))
    classes = tuple(dict.fromkeys([*before.classes, *dataset.classes]))
    changes = {
        "labels": labels,
        "extension": before.model_copy(update={"classes": classes}),
        "notes": base.notes | notes,
        "recipe": "extend",
    }
    return base.model_copy(update=changes)


def _with_head(base: SavedModel, head: Head) -> dict[str, np.ndarray]:
    """As more outputs of the evidence head, so that every heatmap works on the new classes."""
    tensors, kept = dict(base.tensors), base.config.unextended.outputs
    patches, context, second = np.split(head.weight, base.embedding_width * np.array([1, 2]))

    def append(name: str, added: np.ndarray, axis: int) -> None:
        old = tensors[name].take(range(kept), axis)
        tensors[name] = np.ascontiguousarray(np.concatenate([old, added.astype(old.dtype)], axis))

    append(NETWORK + "patch_scores.weight", patches.T, 0)
    append(NETWORK + "context.weight", context.T / CLASS_TOKEN_WEIGHT, 0)
    append(NETWORK + "context.bias", head.bias / CLASS_TOKEN_WEIGHT, 0)
    if base.second_look:
        summed = np.array([[1], [0], [1], [0], [0]]).repeat(len(head.bias), 1)  # first and linear
        append(SECOND_LOOK + "weight", second, 1)
        append(SECOND_LOOK + "bias", head.second_bias, 0)
        for name in ("prompts_for", "prompts_against", "labels_for", "labels_against"):
            rows = len(tensors[SECOND_LOOK + name])
            append(SECOND_LOOK + name, np.zeros((rows, len(head.bias))), 1)
        for name in ("familiar_blend", "strange_blend"):
            append(SECOND_LOOK + name, summed, 1)
    return tensors
