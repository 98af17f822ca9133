"""The colour and relief of a healthy leaf, and the light that falls on it."""

from dataclasses import dataclass

import numpy as np

from leafdemo.data.drawing.textures import Textures, mix, ramp


@dataclass
class Tissue:
    """One value for each of the leaf's points. Diseases change it in place."""

    colour: np.ndarray  # [3, points], 0 to 255
    height: np.ndarray
    gloss: np.ndarray
    veins: np.ndarray  # 1 on a main vein
    net: np.ndarray  # 1 on a small vein


def grow(textures: Textures, shape: str, tone: np.ndarray, rim: np.ndarray) -> Tissue:
    """`rim` is 1 at the margin and falls to 0 a little way in."""
    rng, u, v = textures.rng, textures.u, textures.v
    veins, net, height = _parallel(textures) if shape == "blade" else _branching(textures, shape)
    broad, mottle, grain = textures.noise(3.5), textures.noise(20), textures.noise(160)
    grain *= ramp(veins, 1, 0.5)

    green = (tone + rng.uniform(-1, 1) * np.array([[7], [3], [-4]])) * rng.uniform(0.95, 1.05)
    colour = mix(green * 0.86, green * [[1.2], [1.1], [0.95]], 0.5 + 0.4 * broad + 0.15 * mottle)
    colour = mix(colour, (140, 176, 84), 0.22 * net + 0.3 * rim**3)
    colour = mix(colour, green * 0.6 + [[116], [110], [72]], 0.75 * veins) * (1 + 0.05 * grain)

    # Each half arches from a fold at the midrib, and the margin waves and curls under.
    height += rng.uniform(0.1, 0.3) * np.hypot(v, 0.01) - rng.uniform(0.5, 0.9) * v * v
    height += (0.012 + 0.13 * np.abs(v)) * textures.noise(5) - 0.15 * (u - 0.5) ** 2
    height += (0.0012 * mottle + 0.00035 * grain) * (0.4 if shape == "blade" else 1)
    height -= 0.002 * rim**2
    return Tissue(colour, height, rng.uniform(0.6, 1.2) * (1 + 0.35 * grain), veins, net)


def shine(tissue: Tissue, inside: np.ndarray, pixel: float, sun: float) -> np.ndarray:
    """The colours under a soft light from the direction `sun`."""
    relief = np.zeros(inside.shape, np.float32)
    relief[inside] = tissue.height
    down, right = (slope[inside] for slope in np.gradient(relief, pixel))
    towards = -(right * float(np.cos(sun)) + down * float(np.sin(sun)))
    norm = np.sqrt(1 + right * right + down * down)
    diffuse = ((0.62 * towards + 0.78) / norm).clip(0)
    glint = ((0.4 * towards + 0.917) / norm).clip(0.5) ** 28
    lit = tissue.colour * (0.3 + 0.9 * diffuse)
    return mix(lit, (222, 234, 238), 0.3 * glint * tissue.gloss)


def _branching(textures: Textures, shape: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng, upper = textures.rng, textures.v > 0
    u, out = textures.u + 0.006 * textures.noise(14), np.abs(textures.v)
    count = 6 if shape == "ovate" else 8
    side = np.ones_like(u)
    for place in (0.8 * np.linspace(0, 1, count) ** 1.15).tolist():
        starts = (place + rng.uniform(0, 0.055 * place**0.3, 2)).astype(np.float32)
        start = np.where(upper, starts[0], starts[1])
        # Low veins spread wide; all of them turn towards the tip as they near the margin.
        slope, curve = 0.3 + 0.7 * place**0.6, rng.uniform(4, 5.5) + 24 * place**1.5
        path = start + slope * out + curve * out**3 - 0.025 * np.exp(-out * 45)
        steep = slope + 3 * curve * out * out
        side = np.minimum(side, np.abs(u - path + 0.015) / np.sqrt(1 + steep * steep))
    midrib = textures.line(out, (0.0085 - 0.0075 * u).clip(0.001))
    midrib = np.maximum(midrib, ramp(u, 0.01, -0.01) * (out < 0.03 + textures.pixel))
    veins = np.maximum(midrib, 0.75 * textures.line(side, (0.003 - 0.007 * out).clip(0.0006)))

    # Cells that are long across the side veins join them like rungs.
    v = textures.v + 0.006 * textures.noise(25)
    coarse = textures.net((u - 0.8 * out) * 12, (v + np.sign(v) * 0.7 * u) * 15) / 17
    fine = textures.net(u * 48, v * 48) / 48
    net = np.maximum(textures.line(coarse, 0.001), 0.6 * textures.line(fine, 0.0007))
    quilt = 0.008 * np.exp(-side * 42) + 0.002 * np.exp(-coarse * 90) + 0.0003 * np.exp(-fine * 300)
    # The two halves' veins do not line up, so both sink to one level at the midrib.
    away = ramp(out, 0.002, 0.04)
    height = (0.008 - quilt) * away + 0.003 * np.exp(-((out / 0.008) ** 2))
    return veins, net * (1 - midrib), height


def _parallel(textures: Textures) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    u, v = textures.u, textures.v
    width = 0.016 - 0.006 * u
    veins = ramp(np.abs(v) / (width + textures.pixel / 2), 1.3, 0.5)
    between = np.abs((v * 36 / (1 - 0.12 * u)) % 1 - 0.5) / 36
    streaks = textures.noise(150, stretch=60)
    net = textures.line(between, 0.0013) + 0.6 * streaks + 0.5 * textures.noise(30, stretch=25)
    ripples = np.sin(u * 24 + 4 * textures.noise(4)) * v * v
    return 1.15 * veins, net, 0.1 * ripples + 0.03 * between + 0.0004 * streaks - 0.003 * veins
