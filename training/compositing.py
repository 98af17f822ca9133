"""Real leaves on other backgrounds, and real lesions on other leaves.

In the data a crop mostly comes from one place, and some crops are only ever healthy, so a network
can learn the place in place of the lesion. These pictures break that link.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageFilter
from scipy import ndimage

from leafdemo.photos.loading import load_photo
from leafdemo.trainer.negatives import backdrop

SIDE = 336
BILINEAR = Image.Resampling.BILINEAR


@dataclass(frozen=True)
class Leaf:
    """A square photo with two soft masks, in mode L."""

    photo: Image.Image
    outline: Image.Image
    lesions: Image.Image

    @classmethod
    def of(cls, photo: Path, outline: Image.Image, lesions: Image.Image | None = None) -> "Leaf":
        masks = outline, lesions or Image.new("L", (SIDE, SIDE))
        return cls(
            load_photo(photo).resize((SIDE, SIDE), Image.Resampling.BICUBIC),
            *(mask.convert("L").resize((SIDE, SIDE), BILINEAR) for mask in masks),
        )

    @property
    def inside(self) -> np.ndarray:
        return np.asarray(self.outline) > 127

    @property
    def is_whole(self) -> bool:
        """A close-up that fills the frame would be cut out as a square."""
        return bool(self.inside.mean() < 0.75)

    @property
    def severity(self) -> float:
        return float(np.asarray(self.lesions)[self.inside].mean() / 255)

    def moved(self, zoom: float, degrees: float, to: tuple[float, float]) -> "Leaf":
        """Enlarged and turned about the leaf's centre, which lands on `to`."""
        y, x = ndimage.center_of_mass(self.inside)
        cos, sin = np.cos(np.radians(degrees)) / zoom, np.sin(np.radians(degrees)) / zoom
        back = cos, sin, x - cos * to[0] - sin * to[1], -sin, cos, y + sin * to[0] - cos * to[1]
        layers = self.photo, self.outline, self.lesions
        size = self.photo.size
        return Leaf(
            *(part.transform(size, Image.Transform.AFFINE, back, BILINEAR) for part in layers)
        )


def with_lesions_by_colour(leaf: Leaf) -> Leaf:
    """Marks what is browner than the leaf's own green. Good enough to cut out, not to measure."""
    red, green, _ = np.asarray(leaf.photo, np.float32).transpose(2, 0, 1)
    brownness = ndimage.gaussian_filter((red - green) / (red + green + 30), 0.7)
    inner = ndimage.binary_erosion(leaf.inside, iterations=4)
    usual = np.quantile(brownness[leaf.inside], 0.35)
    alpha = ((brownness - usual - 0.035) / 0.05).clip(0, 1) * inner
    return Leaf(leaf.photo, leaf.outline, Image.fromarray((255 * alpha).astype(np.uint8)))


def with_lesions_of(leaf: Leaf, donor: Leaf, rng: random.Random) -> Leaf:
    zoom = (leaf.inside.sum() / donor.inside.sum()) ** 0.5 * 2 ** rng.uniform(-0.3, 0.5)
    places = np.argwhere(ndimage.minimum_filter(leaf.inside, 5))
    y, x = places[rng.randrange(len(places))]
    centre_y, centre_x = ndimage.center_of_mass(leaf.inside)
    placed = donor.moved(zoom, rng.uniform(0, 360), ((x + centre_x) / 2, (y + centre_y) / 2))
    light = (_lightness(leaf) / _lightness(donor)) ** 0.7
    relit = placed.photo.point(lambda value: min(255, round(value * light)))
    lesions = ImageChops.multiply(placed.lesions, leaf.outline)
    # A little of the tissue around a lesion comes along, so that its rim looks grown and not cut.
    halo = lesions.filter(ImageFilter.GaussianBlur(1.5)).point(lambda value: min(255, 2 * value))
    alpha = ImageChops.multiply(halo, ImageChops.multiply(leaf.outline, placed.outline))
    photo = Image.composite(relit, leaf.photo, ImageChops.lighter(alpha, lesions))
    return Leaf(photo, leaf.outline, ImageChops.lighter(leaf.lesions, lesions))


def on_another_background(leaf: Leaf, scenes: Sequence[Path], rng: random.Random) -> Leaf:
    share = leaf.inside.mean()
    zoom = min(1.15, (rng.uniform(0.15, 0.6) / share) ** 0.5)
    centre = rng.uniform(0.42, 0.58) * SIDE, rng.uniform(0.42, 0.58) * SIDE
    placed = leaf.moved(zoom, rng.uniform(0, 360), centre)
    ground = _paper(rng) if rng.random() < 0.35 else _scene(rng.choice(scenes), rng)
    shadow = ImageChops.offset(placed.outline, rng.randint(-9, 9), rng.randint(-9, 9))
    depth = rng.uniform(0, 0.6)
    shadow = shadow.filter(ImageFilter.GaussianBlur(rng.uniform(1, 7))).point(lambda v: v * depth)
    ground.paste((0, 0, 0), mask=shadow)
    edge = placed.outline.filter(ImageFilter.MinFilter(3)).filter(ImageFilter.GaussianBlur(0.7))
    return Leaf(Image.composite(placed.photo, ground, edge), edge, placed.lesions)


def _lightness(leaf: Leaf) -> float:
    return float(np.median(np.asarray(leaf.photo.convert("L"))[leaf.inside])) + 5


def _paper(rng: random.Random) -> Image.Image:
    if rng.random() < 0.3:
        return backdrop(rng, (SIDE, SIDE))
    grey = rng.uniform(150, 250) + np.array([rng.uniform(-12, 12) for _ in range(3)])
    shading = np.array([[rng.uniform(-18, 18) for _ in range(3)] for _ in range(3)])
    corners = (grey + shading[..., None]).clip(0, 255).astype(np.uint8)
    return Image.fromarray(corners).resize((SIDE, SIDE), Image.Resampling.BICUBIC)


def _scene(path: Path, rng: random.Random) -> Image.Image:
    """A corner of a photo, where its soil, litter and other plants are, a little out of focus."""
    photo, share = load_photo(path), rng.uniform(0.4, 0.7)
    left, top = (rng.choice([0, 1 - share]) * side for side in photo.size)
    box = left, top, left + share * photo.width - 1, top + share * photo.height - 1
    corner = photo.resize((SIDE, SIDE), BILINEAR, box)
    return corner.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2)))
