"""What the lesion network learns from: masked lesions, outlined leaves, and composites of both."""

import csv
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageChops, ImageEnhance, ImageFilter

from leafdemo.data.dataset import Dataset
from leafdemo.models.lesions import LesionConfig
from leafdemo.models.model import squash
from training import compositing
from training.composites import donors_among, outlined_leaves, scenes_in
from training.compositing import SIDE, Leaf
from training.leaf_masks import mask_path

SHARES = {
    "coffee": 24,
    "tomato": 12,
    "rice": 10,
    "healthy": 17,
    "unhealthy": 11,
    "cut by colour": 4,
    "pasted": 22,
}
MOTTLED = 0.3  # the share of photos with glare and shade


class Masked(NamedTuple):
    """A photo whose lesions its authors drew."""

    source: str
    photo: Path
    mask: Path  # 255 is lesion; 128 is leaf, if `has_leaf`
    has_leaf: bool

    @property
    def levels(self) -> np.ndarray:
        return np.asarray(Image.open(self.mask).convert("L"))


@dataclass(frozen=True)
class Example:
    leaf: Leaf
    knows_outline: bool = True
    knows_lesions: bool = True


def masked_photos(data: Path, split: str) -> list[Masked]:
    folder = data / "lesions"
    with (folder / "index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    return [
        Masked(r["source"], folder / r["image"], folder / r["mask"], r["leaf_is_masked"] == "yes")
        for r in rows
    ]


class Examples(torch.utils.data.Dataset[tuple[np.ndarray, ...]]):
    """Without end, each freshly altered. The same index gives the same example."""

    def __init__(self, dataset: Dataset, masks: Path, config: LesionConfig) -> None:
        self.config, self.scenes = config, scenes_in(dataset)
        self.pools: dict[str, list[Example]] = defaultdict(list)
        for photo in masked_photos(dataset.root, "train"):
            self.pools[photo.source].append(_example(photo, dataset.root, masks))
        leaves = outlined_leaves(dataset, masks)
        for sample, leaf in leaves:
            health = dataset.truth(sample).health
            self.pools[health].append(Example(leaf, knows_lesions=health == "healthy"))
        donors = donors_among(dataset, leaves).values()
        self.pools["cut by colour"] = [Example(leaf) for own in donors for leaf in own]
        self.cut_by_authors = [e for e in self.pools["coffee"] if e.leaf.severity > 0.01]

    def __getitem__(self, index: int) -> tuple[np.ndarray, ...]:
        """The photo for the trunk and for the network, its masks, and which of them are known."""
        rng, size = random.Random(index), self.config.size
        (kind,) = rng.choices(list(SHARES), list(SHARES.values()))
        example = self._pasted(rng) if kind == "pasted" else rng.choice(self.pools[kind])
        leaf = example.leaf
        if example.knows_outline and leaf.is_whole and rng.random() < 0.3:
            leaf = compositing.on_another_background(leaf, self.scenes, rng)
        leaf = _relit(_reframed(leaf, rng), rng)
        return (
            squash(leaf.photo, self.config.trunk.size),
            (255 * squash(leaf.photo, size)).round().astype(np.uint8),
            np.array([mask.resize((size, size)) for mask in (leaf.outline, leaf.lesions)]),
            np.array([example.knows_outline, example.knows_lesions], np.float32),
        )

    def _pasted(self, rng: random.Random) -> Example:
        leaf = rng.choice(self.pools["healthy"]).leaf
        for _ in range(rng.choice([1, 1, 2, 3])):
            donors = self.pools["cut by colour"] if rng.random() < 0.75 else self.cut_by_authors
            leaf = compositing.with_lesions_of(leaf, rng.choice(donors).leaf, rng)
        return Example(leaf)


def _example(photo: Masked, root: Path, masks: Path) -> Example:
    lesions = Image.fromarray(photo.levels == 255).convert("L")
    if photo.has_leaf:
        return Example(Leaf.of(photo.photo, Image.fromarray(photo.levels > 64), lesions))
    leaf = Leaf.of(photo.photo, Image.open(mask_path(photo.photo, root, masks)), lesions)
    marked = np.asarray(leaf.lesions) > 127
    # SAM may have outlined another leaf than the one with the lesions.
    outlined = leaf.inside.any() and (marked & ~leaf.inside).sum() <= 0.3 * marked.sum()
    return Example(
        replace(leaf, outline=ImageChops.lighter(leaf.outline, leaf.lesions)), bool(outlined)
    )


def _reframed(leaf: Leaf, rng: random.Random) -> Leaf:
    least = rng.choice([1, 0.8, 0.8, 0.4])
    width, height = (SIDE * rng.uniform(least, 1) for _ in range(2))
    left, top = ((SIDE - side) * rng.triangular() for side in (width, height))
    box, turn = (left, top, left + width, top + height), rng.choice([None, *Image.Transpose])
    layers = [
        layer.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box)
        for layer in (leaf.photo, leaf.outline, leaf.lesions)
    ]
    return Leaf(*(layer if turn is None else layer.transpose(turn) for layer in layers))


def _relit(leaf: Leaf, rng: random.Random) -> Leaf:
    """Strongly, so that a pale or yellowish leaf is not taken for one large lesion."""
    photo = leaf.photo
    if rng.random() < 0.65:
        photo = ImageEnhance.Color(photo).enhance(2 ** rng.triangular(-1, 0.6, 0))
        gamma = 2 ** rng.triangular(-0.9, 0.6, 0)
        gains = [rng.triangular(0.85, 1.15) for _ in range(3)]
        curve = [min(255, gain * 255 * (v / 255) ** gamma) for gain in gains for v in range(256)]
        photo = photo.point(list(map(round, curve)))
    if rng.random() < MOTTLED:
        photo = _mottled(photo, rng)
    if rng.random() < 0.2:
        photo = photo.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2)))
    return replace(leaf, photo=photo)


def _mottled(photo: Image.Image, rng: random.Random) -> Image.Image:
    """Glare, wax and dappled shade are patches too, but they leave the tissue's hue alone."""
    grain = [round(2 ** rng.uniform(1.5, 6)) for _ in range(2)]
    noise = np.random.default_rng(rng.getrandbits(32)).normal(size=grain).astype(np.float32)
    patches = np.asarray(Image.fromarray(noise).resize(photo.size, Image.Resampling.BICUBIC))
    alpha = (patches - rng.uniform(-0.5, 1)).clip(0, 1) * rng.uniform(0.15, 0.5)
    light = Image.new("RGB", photo.size, rng.choice(["white", "white", "black"]))
    return Image.composite(light, photo, Image.fromarray((255 * alpha).astype(np.uint8)))
