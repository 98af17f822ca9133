"""Adds composited photos to the default model's training split."""

import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from PIL import Image

from leafdemo.data.dataset import Dataset, Sample
from leafdemo.data.fingerprints import fingerprint
from leafdemo.data.sources import COMPOSITES, describe_source
from leafdemo.labels.reader import Reading
from training import compositing
from training.compositing import Leaf
from training.leaf_masks import mask_path

PASTED, MOVED = 1000, 1400
# The symptoms whose marks can be told by their colour and cut out.
LOCAL_SYMPTOMS = {"blight", "rot", "rust", "scab", "scorch", "spot"}
DONOR_SEVERITY = (0.01, 0.5)
LEAST_PASTED = 0.012  # of the leaf's area; less could not fairly be seen


def outlined_leaves(dataset: Dataset, masks: Path) -> list[tuple[Sample, Leaf]]:
    leaves = []
    for sample in dataset.split("train"):
        path = mask_path(sample.path, dataset.root, masks)
        if path.exists() and (outline := Image.open(path)).getbbox():
            leaves.append((sample, Leaf.of(sample.path, outline)))
    return leaves


def scenes_in(dataset: Dataset) -> list[Path]:
    """Backgrounds with no lesion in them. Hands count several times, as they are few and common."""
    scenes = []
    for sample in dataset.split("train"):
        health, setting = dataset.truth(sample).health, describe_source(sample.source).setting
        if sample.path.parent.name == "Hand":
            scenes += [sample.path] * 15
        elif sample.source == "not_leaf" or (health == "healthy" and setting == "field"):
            scenes.append(sample.path)
    return scenes


def donors_among(
    dataset: Dataset, leaves: list[tuple[Sample, Leaf]]
) -> dict[tuple[str, ...], list[Leaf]]:
    """Diseased leaves with their lesions marked, by their symptoms."""
    donors = defaultdict(list)
    for sample, leaf in leaves:
        symptoms = dataset.truth(sample).symptoms
        if (
            len(dataset.truth(sample).diseases) <= 1
            and symptoms
            and set(symptoms) <= LOCAL_SYMPTOMS
        ):
            donor = compositing.with_lesions_by_colour(leaf)
            if DONOR_SEVERITY[0] < donor.severity < DONOR_SEVERITY[1]:
                donors[symptoms].append(donor)
    return donors


def with_composites(dataset: Dataset, masks: Path, folder: Path) -> Dataset:
    rng, scenes = random.Random(0), scenes_in(dataset)
    leaves = outlined_leaves(dataset, masks)
    healthy = [(s, leaf) for s, leaf in leaves if dataset.truth(s).health == "healthy"]
    donors = donors_among(dataset, leaves)

    made: list[Sample] = []
    folder.mkdir(parents=True, exist_ok=True)

    def add(sample: Sample, leaf: Leaf) -> None:
        leaf.photo.save(path := folder.resolve() / f"{len(made)}.jpg", quality=92)
        made.append(
            replace(sample, path=path, source=COMPOSITES, fingerprint=fingerprint(leaf.photo))
        )

    while len(made) < PASTED:
        (symptoms,) = rng.choices(list(donors), [len(own) ** 0.5 for own in donors.values()])
        sample, leaf = rng.choice(healthy)
        leaf = compositing.with_lesions_of(leaf, rng.choice(donors[symptoms]), rng)
        if leaf.severity > LEAST_PASTED:
            if leaf.is_whole and rng.random() < 0.3:
                leaf = compositing.on_another_background(leaf, scenes, rng)
            # It has a symptom, but is no disease of its crop, so it gets no class.
            add(replace(sample, labels=(), stated=Reading("unhealthy", symptoms)), leaf)
    whole = [(sample, leaf) for sample, leaf in leaves if leaf.is_whole]
    for _ in range(MOVED):
        sample, leaf = rng.choice(whole)
        add(sample, compositing.on_another_background(leaf, scenes, rng))
    return dataset.keeping([*dataset.samples, *made])
