"""A model's final logits for photos: a first look, and a further one where that leaves doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from array_api_compat import array_namespace
from PIL import Image

from leafdemo.labels.vocabulary import SYMPTOMS
from leafdemo.models import tta
from leafdemo.models.model import Model, Output
from leafdemo.models.probabilities import Array, Probabilities, to_log_odds

ADDED_CLASS_HINT = 0.02  # from the first look, which alone is rough on an extension's classes
CLOSE_CALL = 0.3  # in log-odds; 8 bits move them by about 0.1


@dataclass(frozen=True)
class Prediction:
    first: Output
    logits: np.ndarray
    # By row, for the photos that got a second look: each crop's zero-shot probability.
    crops: dict[int, dict[str, float]] = field(default_factory=dict)


def predict(model: Model, photos: Sequence[Image.Image]) -> Prediction:
    pixels = np.stack([model.prepare(photo) for photo in photos])
    first = model.run(pixels)
    seen: dict[int, np.ndarray] = {}  # by row, what a further look gave, so that none is repeated
    if model.second_look:
        finish = partial(_with_second_look, model, pixels, seen)
    else:
        finish = partial(_with_tiles, model, photos, seen)
    prediction = finish(first)
    if model.is_quantised and (rows := _rows(is_close_call(model, prediction.logits))):
        first.replace_rows(rows, model.run(pixels[rows], exact=True))
        return finish(first)
    return prediction


def _with_second_look(
    model: Model, pixels: np.ndarray, embeddings: dict[int, np.ndarray], first: Output
) -> Prediction:
    second, logits, crops = model.second_look, first.logits.copy(), {}
    assert second is not None and first.embedding is not None
    # One by one, here and below, so that no photo's rounding depends on its batch.
    similarity = np.concatenate([model.similarity(own[None]) for own in first.embedding])
    rows = _rows(needs_second_look(model, logits, similarity))
    if unseen := [row for row in rows if row not in embeddings]:
        embeddings.update(zip(unseen, second.embed(pixels[unseen]), strict=True))
    for row in rows:
        own = [row]
        logits[own], shares = second.blend(logits[own], similarity[own], embeddings[row][None])
        crops[row] = dict(zip(second.config.crops, shares[0].tolist(), strict=True))
    return Prediction(first, logits, crops)


def _with_tiles(
    model: Model, photos: Sequence[Image.Image], tile_logits: dict[int, np.ndarray], first: Output
) -> Prediction:
    logits = first.logits.copy()
    for row in _rows(needs_tiles(model, logits)):
        if row not in tile_logits:
            tiles = np.stack([model.prepare(tile) for tile in tta.tiles(photos[row])])
            tile_logits[row] = model.run(tiles).logits
        logits[row] = tta.combine_views(np.concatenate([logits[[row]], tile_logits[row]]))[0]
    return Prediction(first, logits)


def _rows(chosen: np.ndarray) -> list[int]:
    return np.flatnonzero(chosen).tolist()


def is_close_call(model: Model, logits: np.ndarray) -> np.ndarray:
    """Whether rounding could have changed the top answer."""
    said, config = model.postprocess(logits), model.config
    if not config.tells_health:
        return _nearly_tied(said.labels)
    symptoms = said.symptoms[:, np.isin(SYMPTOMS, config.known_symptoms)]
    doubts = abs(to_log_odds(np.stack([said.not_leaf, said.unhealthy]))) < CLOSE_CALL
    return doubts.any(0) | ((said.unhealthy > 0.5) & _nearly_tied(symptoms))


def _nearly_tied(probabilities: np.ndarray) -> np.ndarray:
    best_two = np.sort(to_log_odds(probabilities), axis=1)[:, -2:]
    return (np.diff(best_two, axis=1) < CLOSE_CALL).any(1)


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
