"""A leaf's margin and its pose in the frame.

Leaf coordinates: u runs along the midrib, from 0 at the base to 1 at the tip, and v across it.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

_FINER = 3


@dataclass(frozen=True)
class Outline:
    cover: Image.Image  # how much of each pixel is leaf
    u: np.ndarray
    v: np.ndarray
    pixel: float  # a pixel's side in leaf coordinates
    margin: np.ndarray  # [points, 2]: (u, v) around the edge, without the stalk


def draw_outline(
    rng: np.random.Generator, shape: str, size: tuple[int, int], stalk: float
) -> Outline:
    upper, lower = _sides(rng, shape)
    margin = np.concatenate([upper, lower[::-1]])
    # Roughly along the longer side, as a photographer would fill the frame.
    angle = np.pi * (rng.integers(2) + rng.uniform(-0.22, 0.22) + (size[1] > size[0]) / 2)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    bend = rng.uniform(-0.2, 0.2) * (0.6 if shape == "blade" else 1)

    def posed(points: np.ndarray) -> np.ndarray:
        a = points[:, 0] - 0.5
        b = points[:, 1] + bend * a * a
        return np.stack([a * cos - b * sin, a * sin + b * cos], axis=1)

    if shape == "blade":
        points, length = margin, rng.uniform(0.95, 1.15) * max(min(size), max(size) / 2)
        centre = rng.uniform(0.45, 0.55, 2) * size
    else:
        along = np.linspace(0, -stalk, 16)
        half = np.stack([along, 0.0085 - 0.006 * along], axis=1)
        points = np.concatenate([margin, half * (1, -1), half[::-1]])
        low, high = posed(margin).min(axis=0), posed(margin).max(axis=0)
        length = rng.uniform(0.87, 0.96) * float((size / (high - low)).min())
        centre = rng.uniform(0.3, 0.7, 2) * (size - (high - low) * length) - low * length
    cover = Image.new("L", (size[0] * _FINER, size[1] * _FINER))
    ImageDraw.Draw(cover).polygon(
        ((posed(points) * length + centre) * _FINER).ravel().tolist(), 255
    )

    # The pose undone, for each pixel.
    x = (np.arange(size[0], dtype=np.float32) + 0.5 - float(centre[0])) / length
    y = (np.arange(size[1], dtype=np.float32)[:, None] + 0.5 - float(centre[1])) / length
    a, b = x * cos + y * sin, y * cos - x * sin
    return Outline(cover.reduce(_FINER), a + 0.5, b - bend * a * a, 1 / length, margin)


def _sides(rng: np.random.Generator, shape: str) -> list[np.ndarray]:
    t = np.linspace(0, 1, 360) ** 1.3
    breadth, widest = rng.uniform(0.94, 1.08), rng.uniform(-0.05, 0.05)
    sides = []
    for sign in (1, -1):
        waves = sum(np.sin(t * n + rng.uniform(0, 7)) / n for n in (7, 16, 29, 47, 83))
        if shape == "blade":
            u = 5 * t - 2
            v = breadth * (0.25 - 0.03 * u) + 0.09 * waves + 0.004 * np.sin(u * 17 + 30 * waves)
        else:
            lean, full, half = (0.6, 0.95, 0.36) if shape == "ovate" else (0.78, 0.8, 0.3)
            v = half * breadth * np.sin(np.pi * t ** (lean + widest)).clip(0) ** full
            v *= 1 + 0.22 * waves
            v *= 1 - 0.6 * np.exp(-(((1 - t) / 0.13) ** 2))  # drawn out into a tip
            u = t - (0.3 if shape == "ovate" else 0.1) * v * np.exp(-t / 0.1)
            if shape == "toothed":
                tooth = (t * 40 + 4 * waves) % 1
                tooth = np.minimum(tooth / 0.75, (1 - tooth) / 0.25) * np.minimum(v * 6, 1)
                u, v = u + 0.009 * tooth * (2 * t - 0.6), v + (0.01 + 0.015 * waves) * tooth
        sides.append(np.stack([u, sign * np.maximum(v, 0.0085 * (1 - t) ** 2)], axis=1))
    return sides
