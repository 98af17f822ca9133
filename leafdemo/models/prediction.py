"""A model's final logits for photos: a first look, and a further one where that leaves doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from array_api_compat import array_namespace
from PIL import Image

from leafdemo.models import tta
from leafdemo.models.model import Model, Output
from leafdemo.models.probabilities import Array, Probabilities

ADDED_CLASS_HINT = 0.02  # from the first look, which alone is rough on an extension's classes


@dataclass(frozen=True)
class Prediction:
    first: Output
    logits: np.ndarray
    # By row, for the photos that got a second look: each crop's zero-shot probability.
    crops: dict[int, dict[str, float]] = field(default_factory=dict)


def predict(model: Model, photos: Sequence[Image.Image]) -> Prediction:
    pixels = np.stack([model.prepare(photo) for photo in photos])
    first = model.run(pixels)
    logits, crops = first.logits.copy(), {}
    if second := model.second_look:
        assert first.embedding is not None
        # One by one, here and below, so that no photo's rounding depends on its batch.
        similarity = np.concatenate([model.similarity(own[None]) for own in first.embedding])
        if rows := np.flatnonzero(needs_second_look(model, logits, similarity)).tolist():
            for row, embedding in zip(rows, second.embed(pixels[rows]), strict=True):
                own = [row]
                logits[own], shares = second.blend(logits[own], similarity[own], embedding[None])
                crops[row] = dict(zip(second.config.crops, shares[0].tolist(), strict=True))
    else:
        for row in np.flatnonzero(needs_tiles(model, logits)).tolist():
            tiles = np.stack([model.prepare(tile) for tile in tta.tiles(photos[row])])
            views = np.concatenate([logits[row : row + 1], model.run(tiles).logits])
            logits[row] = tta.combine_views(views)[0]
    return Prediction(first, logits, crops)


def needs_second_look(model: Model, logits: Array, similarity: Array) -> Array:
    config, probabilities = model.config.second_look, model.postprocess(logits)
    assert config is not None
    strange = (similarity < config.skip_similarity) | (
        1 - probabilities.not_leaf < config.skip_above
    )
    added = probabilities.added > ADDED_CLASS_HINT
    return strange | added | _in_doubt(probabilities, config.skip_above)


def needs_tiles(model: Model, logits: Array) -> Array:
    probabilities, least = model.postprocess(logits), model.config.calibration.look_closer_below
    return _in_doubt(probabilities, least) & (probabilities.not_leaf < 0.5)


def _in_doubt(probabilities: Probabilities, least: float) -> Array:
    symptom = array_namespace(probabilities.symptoms).max(probabilities.symptoms, axis=1)
    unclear = (probabilities.unhealthy < least) | (symptom < least)
    return unclear & (1 - probabilities.unhealthy < least)
