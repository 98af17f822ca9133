"""Photos whose label looks wrong: each is predicted by a classifier fitted on all the others."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leafdemo.diagnosis.pipeline import try_loading
from leafdemo.models.model import Model
from leafdemo.models.replay import first_look_features
from leafdemo.photos.loading import PhotoError
from leafdemo.system.parallel import in_parallel

RIDGE = 0.5  # as a share of the features' mean variance, for each feature
DOUBT = 0.25  # a label must lead its best rival by this much; a perfect fit leads by 1
FEWEST_PHOTOS = 4  # of a class, to judge it by


class Suspect(NamedTuple):
    position: int
    suggested: str


def embeddings_of(model: Model, paths: Iterable[Path]) -> Iterator[np.ndarray | None]:
    """None for a file that cannot be read."""

    def embed(path: Path) -> np.ndarray | None:
        photo = try_loading([model], path)
        if isinstance(photo, PhotoError):
            return None
        return first_look_features(model.run(model.prepare(photo)[None]))[0].astype(np.float16)

    return in_parallel(embed, paths)


def rank_suspects(embeddings: np.ndarray, labels: Sequence[Sequence[str]]) -> list[Suspect]:
    """The likeliest mistake first."""
    classes = sorted({name for own in labels for name in own})
    marks = np.array([[name in own for name in classes] for own in labels])
    judged = ~marks[:, marks.sum(0) < FEWEST_PHOTOS].any(1) & ~marks.all(1)
    if not judged.any():
        return []
    trusted = np.ones(len(marks), bool)
    for _ in range(2):  # the second fit is spared the mistakes that the first one found
        scores = _left_out_scores(embeddings.astype(float), marks, trusted)
        rivals = np.where(marks, -np.inf, scores)
        leads = np.where(marks, scores, np.inf).min(1) - rivals.max(1)
        trusted = (leads > -DOUBT) | ~judged
    doubted = np.flatnonzero(judged & (leads < DOUBT))
    order = doubted[leads[doubted].argsort(kind="stable")].tolist()
    return [Suspect(position, classes[rivals[position].argmax()]) for position in order]


def _left_out_scores(features: np.ndarray, marks: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Ridge regression, whose leave-one-out predictions follow from one fit."""
    centred = features - features.mean(0)
    scaled = centred / max(centred.std(), 1e-9)
    rows = np.column_stack([scaled, np.full(len(scaled), 100)])  # a barely penalised intercept
    penalty = RIDGE * features.shape[1] * np.eye(rows.shape[1])
    inverse = np.linalg.inv(rows[fitted].T @ rows[fitted] + penalty)
    scores = rows @ (inverse @ (rows[fitted].T @ marks[fitted]))
    leverage = (((rows @ inverse) * rows).sum(1) * fitted)[:, None]
    return (scores - leverage * marks) / (1 - leverage)
