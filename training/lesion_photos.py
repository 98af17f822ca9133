"""What the lesion network learns from: masked lesions, outlined leaves, and composites of both."""

import csv
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageEnhance, ImageFilter

from leafdemo.data.dataset import Dataset
from training import compositing
from training.composites import donors_among, outlined_leaves, scenes_in
from training.compositing import SIDE, Leaf
from training.leaf_masks import make_masks, mask_path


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


def examples(dataset: Dataset, masks: Path) -> Iterator[Example]:
    """Without end, each freshly altered."""
    rng, scenes = random.Random(0), scenes_in(dataset)
    masked = masked_photos(dataset.root, "train")
    make_masks([photo.photo for photo in masked if not photo.has_leaf], dataset.root, masks)
    drawn: dict[str, list[Example]] = {}
    for photo in masked:
        drawn.setdefault(photo.source, []).append(_example(photo, dataset.root, masks))
    leaves = outlined_leaves(dataset, masks)
    healthy = [leaf for s, leaf in leaves if dataset.truth(s).health == "healthy"]
    diseased = [leaf for s, leaf in leaves if dataset.truth(s).health == "unhealthy"]
    cut_by_colour = [leaf for own in donors_among(dataset, leaves).values() for leaf in own]
    cut_by_authors = [e.leaf for e in drawn["coffee"] if e.leaf.severity > 0.01]

    def pasted() -> Example:
        leaf = rng.choice(healthy)
        for _ in range(rng.choice([1, 1, 2, 3])):
            donor = rng.choice(cut_by_colour if rng.random() < 0.75 else cut_by_authors)
            leaf = compositing.with_lesions_of(leaf, donor, rng)
        return Example(leaf)

    shares = {
        lambda: rng.choice(drawn["coffee"]): 24,
        lambda: rng.choice(drawn["tomato"]): 14,
        lambda: rng.choice(drawn["rice"]): 10,
        lambda: Example(rng.choice(healthy)): 17,
        lambda: Example(rng.choice(diseased), knows_lesions=False): 13,
        pasted: 22,
    }
    while True:
        example = rng.choices(list(shares), list(shares.values()))[0]()
        leaf = example.leaf
        if example.knows_outline and leaf.is_whole and rng.random() < 0.3:
            leaf = compositing.on_another_background(leaf, scenes, rng)
        yield replace(example, leaf=_relit(_reframed(leaf, rng), rng))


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
    if rng.random() < 0.15:
        photo = photo.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 1.6)))
    return replace(leaf, photo=photo)
