"""Noise, cells and blending, as functions of position so that they suit any resolution."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

_SIDE = 64


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at `start`, easing to 1 at `end`, which may be the smaller."""
    share = ((values - start) / (end - start)).clip(0, 1)
    return share * share * (3 - 2 * share)


def mix(under: ArrayLike, over: ArrayLike, share: np.ndarray | float) -> np.ndarray:
    """Blend colours, each one RGB triple or an array [3, points]."""
    first, second = (np.asarray(colour, np.float32).reshape(3, -1) for colour in (under, over))
    return first + (second - first) * share


class Textures:
    """Random patterns over the points (u, v), which lie `pixel` apart."""

    def __init__(
        self, rng: np.random.Generator, u: np.ndarray, v: np.ndarray, pixel: float
    ) -> None:
        self.rng, self.u, self.v, self.pixel = rng, u, v, pixel

    def noise(self, frequency: float, stretch: float = 1) -> np.ndarray:
        """Smooth values from -1 to 1, fading out where they are finer than the pixels."""
        table = self.rng.random(_SIDE**2, np.float32) * 2 - 1
        u, v = self.u * (frequency / stretch), self.v * frequency
        # A turned grid does not show as squares; streaks have to follow the leaf, though.
        x, y, index = _grid(u + 0.5 * v, v - 0.5 * u if stretch == 1 else v)
        x, y = x * x * (3 - 2 * x), y * y * (3 - 2 * y)
        a, b, c, d = (_look_up(table, index + step) for step in (0, 1, _SIDE, _SIDE + 1))
        top, bottom = a + (b - a) * x, c + (d - c) * x
        return (top + (bottom - top) * y) * min(1, 0.6 / (frequency * self.pixel))

    def net(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Roughly the distance to the walls between irregular cells of size 1."""
        nearest = second = np.full_like(u, 9)
        for squared, _ in self._seeds(u, v):
            second = np.minimum(second, np.maximum(nearest, squared))
            nearest = np.minimum(nearest, squared)
        return (np.sqrt(second) - np.sqrt(nearest)) / 2

    def dots(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The distance to the nearest of unequal dots, about 1 apart, relative to its size."""
        scales = self.rng.uniform(0.6, 2.4, _SIDE**2).astype(np.float32)
        each = [squared * _look_up(scales, index) for squared, index in self._seeds(u, v)]
        return np.sqrt(np.minimum.reduce(each))

    def line(self, distance: np.ndarray, radius: np.ndarray | float) -> np.ndarray:
        """How much of each pixel a line covers: a thin one turns faint instead of jagged."""
        soft = max(self.pixel, 0.003)
        return np.minimum((radius - distance) / soft + 0.5, 2 * radius / soft).clip(0, 1)

    def _seeds(self, u: np.ndarray, v: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Squared distance to, and number of, the random point in each of nine squares around."""
        xs, ys = self.rng.random((2, _SIDE**2), np.float32)
        x, y, index = _grid(u, v)
        for right, down in product((-1, 0, 1), repeat=2):
            at = index + (right + down * _SIDE)
            yield (_look_up(xs, at) + right - x) ** 2 + (_look_up(ys, at) + down - y) ** 2, at


def _grid(u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    column, row = np.floor(u), np.floor(v)
    return u - column, v - row, (column + row * _SIDE).astype(np.intp)


def _look_up(table: np.ndarray, index: np.ndarray) -> np.ndarray:
    return table.take(index & (_SIDE**2 - 1))
