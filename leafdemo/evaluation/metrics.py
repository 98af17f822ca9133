"""Scores with their 95% intervals, and the paired test."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Z = 1.959964
RESAMPLES = 500


@dataclass(frozen=True)
class Score:
    value: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low * 100:.1f}-{self.high * 100:.1f})"


def proportion(right: np.ndarray) -> Score | None:
    """With Wilson's interval, which stays honest near 100%."""
    if not (n := len(right)):
        return None
    p, z2 = float(right.mean()), Z * Z / n
    centre, half = (p + z2 / 2) / (1 + z2), math.sqrt(z2 * p * (1 - p) + z2 * z2 / 4) / (1 + z2)
    return Score(p, max(0, min(p, centre - half)), min(1, max(p, centre + half)), n)


def balanced_accuracy(right: np.ndarray, group: np.ndarray) -> Score | None:
    """The mean over the groups present, whose intervals are added in quadrature."""
    parts = [score for kind in np.unique(group) if (score := proportion(right[group == kind]))]
    if not parts:
        return None
    value = sum(part.value for part in parts) / len(parts)
    below = math.hypot(*(part.value - part.low for part in parts)) / len(parts)
    above = math.hypot(*(part.high - part.value for part in parts)) / len(parts)
    return Score(value, value - below, value + above, len(right))


def bootstrap(statistic: Callable[..., float], *columns: np.ndarray) -> Score | None:
    if not (n := len(columns[0])):
        return None
    rng = np.random.default_rng(0)
    draws = (rng.integers(n, size=n) for _ in range(RESAMPLES))
    low, high = np.quantile(
        [statistic(*(c[rows] for c in columns)) for rows in draws], [0.025, 0.975]
    )
    value = statistic(*columns)
    return Score(value, min(value, float(low)), max(value, float(high)), n)


def f1_score(statistic: Callable[..., float], truth: np.ndarray, said: np.ndarray) -> Score | None:
    """Resampling photos that are all right only ever finds them right, so Wilson bounds that."""
    score = bootstrap(statistic, truth, said)
    exact = proportion((truth == said).all(1))
    if score and exact and score.low == score.high:
        return Score(score.value, min(score.low, exact.low), max(score.high, exact.high), score.n)
    return score


def per_class(truth: np.ndarray, said: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Precision, recall and F1 from two boolean [photo, class] arrays."""
    hits, true, claimed = (truth & said).sum(0), truth.sum(0), said.sum(0)
    return hits / claimed.clip(1), hits / true.clip(1), 2 * hits / (true + claimed).clip(1)


def macro_f1(truth: np.ndarray, said: np.ndarray) -> float:
    return float(per_class(truth, said)[2][truth.any(0) | said.any(0)].mean())


def weighted_f1(truth: np.ndarray, said: np.ndarray) -> float:
    return float(np.average(per_class(truth, said)[2], weights=truth.sum(0)))


def mean_photo_f1(truth: np.ndarray, said: np.ndarray) -> float:
    return float(per_class(truth.T, said.T)[2].mean())


def reliability(p: np.ndarray, happened: np.ndarray) -> list[tuple[float, float, int]]:
    """Mean probability, observed share and count, in 10 bins of equal count."""
    bins = np.array_split(np.argsort(p, kind="stable"), 10)
    return [(float(p[b].mean()), float(happened[b].mean()), len(b)) for b in bins if len(b)]


def calibration_error(p: np.ndarray, happened: np.ndarray) -> float:
    return sum(abs(said - seen) * n for said, seen, n in reliability(p, happened)) / len(p)


def mcnemar(first: np.ndarray, second: np.ndarray) -> float:
    """The exact two-sided p-value for two models being right equally often on the same photos."""
    from scipy.stats import binomtest

    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
