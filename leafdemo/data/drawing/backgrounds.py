"""What lies behind the leaf. It is out of focus, so a small canvas serves every size."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_SIZE = (144, 108)


def paper(rng: np.random.Generator) -> Image.Image:
    tint = rng.uniform(205, 236) + rng.uniform(-0.4, 1) * np.array([7, 1, -10])
    light = 1 + 0.04 * _clouds(rng, 3) + 0.006 * _clouds(rng, 14) + 0.01 * _clouds(rng, 120)
    return _picture(light[..., None] * tint)


def field(rng: np.random.Generator) -> Image.Image:
    # Greyish soil, so that rust and blight stay the only strong browns in the picture.
    soil = rng.uniform(0.7, 1.15) * np.array([rng.uniform(92, 103), 83, rng.uniform(58, 68)])
    light = 1 + 0.3 * _clouds(rng, 5) + 0.25 * _clouds(rng, 18) + 0.35 * _clouds(rng, 50)
    canvas = _picture(light[..., None] * soil)
    lushness = rng.uniform(0.3, 1)
    _foliage(rng, canvas, round(46 * lushness), length=28, light=0.75)
    canvas = _dappled(rng, canvas, 16).filter(ImageFilter.GaussianBlur(0.5 + 1.3 * lushness))
    pen = ImageDraw.Draw(canvas, "RGBA")
    for x, y, size, strength in rng.random((round(24 * lushness**2), 4)).tolist():
        glint = (214, 228, 160, round(20 + 70 * strength**2))
        pen.circle((x * _SIZE[0], y * _SIZE[1]), 2 + 2.5 * size, glint)
    _foliage(rng, canvas, round(2 + 6 * lushness), length=40, light=0.85)
    return _dappled(rng, canvas, 8).filter(ImageFilter.GaussianBlur(1.4))


def _dappled(rng: np.random.Generator, canvas: Image.Image, cells: int) -> Image.Image:
    """Patches of warm sun and cool shade, without which the foliage looks cut from card."""
    sun = _clouds(rng, cells)
    light = np.stack([1 + strength * sun for strength in (0.38, 0.37, 0.33)], axis=-1)
    return _picture(np.asarray(canvas) * light)


def _foliage(
    rng: np.random.Generator, canvas: Image.Image, count: int, length: float, light: float
) -> None:
    pen = ImageDraw.Draw(canvas, "RGBA")
    t = np.linspace(0, 1, 12)
    edge = np.sin(np.pi * t**0.7)
    for x, y, turn, size, breadth, hue, tone in rng.random((count, 7)).tolist():
        # Complex numbers are points that turn and scale by multiplying.
        heading = np.exp(2j * np.pi * turn) * length * (0.6 + 0.7 * size)
        rib = complex(x * _SIZE[0], y * _SIZE[1]) + heading * (t - 0.5 + 0.2j * t * t)
        half = 1j * heading * edge * (0.36 * breadth if breadth > 0.3 else 0.03)
        green = np.array([62 + 42 * hue, 106 + 16 * hue, 58 - 14 * hue]) * light * (0.5 + tone**2)
        shadow = np.concatenate([rib + half, (rib - half)[::-1]]) + (2 + 4j)
        pen.polygon(shadow.view(float).tolist(), (6, 14, 6, 120))
        for side, shade in ((half, 1.1), (-half, 0.9)):
            corners = np.concatenate([rib + side, rib[::-1]]).view(float).tolist()
            pen.polygon(corners, tuple((green * shade).astype(int).tolist()))
        pen.line(rib.view(float).tolist(), (150, 180, 100, 70))


def _clouds(rng: np.random.Generator, cells: int) -> np.ndarray:
    coarse = Image.fromarray(rng.random((cells * 3 // 4, cells), np.float32) * 2 - 1)
    return np.asarray(coarse.resize(_SIZE, Image.Resampling.BICUBIC))


def _picture(colours: np.ndarray) -> Image.Image:
    return Image.fromarray(colours.clip(0, 255).astype(np.uint8))
