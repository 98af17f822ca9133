"""The features of some of a model's training photos, which let it be extended without them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from leafdemo.errors import LeafdemoError
from leafdemo.models.config import ModelConfig
from leafdemo.models.model import Model, Output
from leafdemo.models.saved import SavedModel

_PREFIX = "replay."


class Replay(NamedTuple):
    features: np.ndarray  # [photo, feature], as `features_of` gives them
    labels: np.ndarray  # positions among the model's labels
    added: np.ndarray  # 0, or 1 + the position among an extension's classes

    @classmethod
    def of(cls, model: Model) -> "Replay":
        if not isinstance(model, SavedModel) or not model.has_evidence:
            raise LeafdemoError(
                f"{model.name} cannot be extended. The default model can, and so can one "
                "that leafdemo trained with the default recipe."
            )
        if _PREFIX + "features" not in model.tensors:
            raise LeafdemoError(
                f"{model.name} was saved without what extending needs. "
                "Run `leafdemo resume` on its run, which saves it anew."
            )
        return cls(*(model.tensors[_PREFIX + name] for name in cls._fields))

    def tensors(self) -> dict[str, np.ndarray]:
        kinds = np.float16, np.int32, np.int32
        parts = zip(self._fields, self, kinds, strict=True)
        return {_PREFIX + name: part.astype(kind) for name, part, kind in parts}

    def joined(self, other: "Replay") -> "Replay":
        return Replay(*map(np.concatenate, zip(self, other, strict=True)))

    def effect_of_disease(self, config: ModelConfig) -> np.ndarray:
        """How a diseased leaf's features differ on average from a healthy one's of its crop."""
        readings = np.array([(r.crop or "", r.health) for r in config.labels.values()])
        crops, healths = readings[self.labels].T
        differences = []
        for crop in np.unique(crops):
            ill, well = ((crops == crop) & (healths == kind) for kind in ("unhealthy", "healthy"))
            if ill.any() and well.any():
                ill_mean, well_mean = (self.features[rows].mean(0, "f4") for rows in (ill, well))
                differences.append(ill_mean - well_mean)
        return np.mean(differences, 0) if differences else np.zeros(self.features.shape[1], "f4")


def first_look_features(output: Output) -> np.ndarray:
    assert output.pooled is not None and output.embedding is not None
    return np.concatenate([output.pooled, output.embedding], 1)


def features_of(model: Model, photos: Sequence[Image.Image]) -> np.ndarray:
    """The first look's pooled patches and embedding, then the second look's embedding."""
    pixels = np.stack([model.prepare(photo) for photo in photos])
    first = first_look_features(model.run(pixels))
    if model.second_look is None:
        return first
    return np.concatenate([first, model.second_look.embed(pixels)], 1)
