"""Makes a training photo look as if it had been taken another way."""

import io
import random

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from leafdemo.trainer.negatives import backdrop


def flips(pixels: np.ndarray, rng: random.Random) -> np.ndarray:
    return np.flip(pixels, tuple(axis for axis in (-1, -2) if rng.random() < 0.2))


def field(photo: Image.Image, rng: random.Random, scenery: Image.Image | None) -> Image.Image:
    """What phones do to a leaf. Crops and hue shifts are mild, as they can remove the symptom."""
    if (turn := rng.choice([None, *Image.Transpose])) is not None:
        photo = photo.transpose(turn)
    framing = rng.random()
    if framing < 0.5:
        photo = _closer(photo, rng)
    elif framing < 0.7:
        photo = _farther(photo, rng, scenery)

    if rng.random() < 0.6:
        photo = ImageEnhance.Brightness(photo).enhance(2 ** rng.triangular(-1.3, 0.5, 0))
        photo = ImageEnhance.Contrast(photo).enhance(rng.uniform(0.75, 1.25))
        photo = ImageEnhance.Color(photo).enhance(rng.uniform(0.7, 1.3))
        red, green, blue = (rng.uniform(0.92, 1.08) for _ in range(3))  # white balance
        photo = photo.convert("RGB", (red, 0, 0, 0, 0, green, 0, 0, 0, 0, blue, 0))
    if rng.random() < 0.06:
        photo = photo.convert("L").convert("RGB")
    if rng.random() < 0.12:
        photo = photo.filter(ImageFilter.GaussianBlur(rng.uniform(0.002, 0.006) * min(photo.size)))
    if rng.random() < 0.2:
        saved = io.BytesIO()
        photo.save(saved, "JPEG", quality=rng.randint(25, 75))
        photo = Image.open(saved)
    return photo


def _closer(photo: Image.Image, rng: random.Random) -> Image.Image:
    width, height = (round(side * rng.uniform(0.68, 1)) for side in photo.size)
    left, top = rng.randint(0, photo.width - width), rng.randint(0, photo.height - height)
    return photo.crop((left, top, left + width, top + height))


def _farther(photo: Image.Image, rng: random.Random, scenery: Image.Image | None) -> Image.Image:
    """The photo as a tilted part of a larger frame, which may have another shape."""
    zoom, shape = rng.uniform(1, 2), 2 ** rng.uniform(-0.4, 0.4)
    size = round(photo.width * max(1, zoom * shape)), round(photo.height * max(1, zoom / shape))
    frame = scenery.resize(size) if scenery and rng.random() < 0.5 else backdrop(rng, size)
    tilt = rng.choice([0, rng.uniform(-45, 45)])
    part = photo.convert("RGBA").rotate(tilt, Image.Resampling.BILINEAR)
    corner = rng.randint(0, size[0] - photo.width), rng.randint(0, size[1] - photo.height)
    frame.paste(part, corner, part)
    return frame
