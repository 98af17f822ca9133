"""Out-of-distribution scores: how far a photo lies from those that a model learnt from."""

from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from leafdemo.models.probabilities import Array

# Added to each direction's variance, as a share of the mean variance, so that few photos suffice.
SHRINKAGE = 0.1
PROTOTYPES = 256


class TrainingDistribution(NamedTuple):
    """The training leaves' embeddings, as prototypes and as one Gaussian.

    A leaf of another crop is unlike every prototype, yet differs only in ways that leaves vary
    anyway, which the Gaussian allows for. A fruit differs in other ways.
    """

    prototypes: np.ndarray
    centre: np.ndarray
    whitening: np.ndarray

    @classmethod
    def fit(cls, embeddings: np.ndarray) -> "TrainingDistribution":
        units = prototypes = unit(embeddings.astype(float))
        if len(units) > PROTOTYPES:
            from sklearn.cluster import KMeans

            prototypes = unit(KMeans(PROTOTYPES, random_state=0).fit(units).cluster_centers_)
        variances, directions = np.linalg.eigh(np.cov(units.T, bias=True))
        spreads = np.sqrt(variances.clip(0) + SHRINKAGE * max(variances.mean(), 1e-8))
        parts = prototypes, units.mean(0), directions / spreads
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def similarity(self, embeddings: Array) -> Array:
        """The cosine to the nearest prototype."""
        xp = array_namespace(embeddings)
        return xp.max(unit(embeddings) @ xp.asarray(self.prototypes).T, axis=1)

    def distance(self, embeddings: Array) -> Array:
        """Mahalanobis's, from the Gaussian."""
        xp = array_namespace(embeddings)
        return _length((unit(embeddings) - xp.asarray(self.centre)) @ xp.asarray(self.whitening))


def _length(rows: Array) -> Array:
    return array_namespace(rows).sum(rows * rows, axis=1) ** 0.5


def unit(rows: Array) -> Array:
    return rows / _length(rows)[:, None]
