"""From an inspected data set and settings to a run that is ready to train."""

import math
import random
import re
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path

from leafdemo.data.dataset import Dataset, DatasetError, Skipped
from leafdemo.data.inspection import Inspection
from leafdemo.data.splits import complete_splits
from leafdemo.labels.reader import read_crop
from leafdemo.models.model import Model
from leafdemo.models.replay import Replay
from leafdemo.models.saved import SavedModel
from leafdemo.trainer.runs import Run
from leafdemo.trainer.settings import Settings
from leafdemo.trainer.tasks import labels_within, on_crop, relabel, renamed, resolve_goal

USUAL_EPOCHS = 3
FEWEST_STEPS = 40  # a small set gets more epochs, so that it has these


def plan_run(
    inspection: Inspection, settings: Settings, folder: Path, base: Model | None = None
) -> Run:
    """`base` is the model that `settings.extend` names."""
    if base is None:
        return Run.create(folder, *plan(inspection, settings))
    Replay.of(base)  # which refuses a model that cannot be extended
    assert isinstance(base, SavedModel)
    dataset, settings = _split(inspection, settings), settings.changed(goal="classes")
    labels = labels_within(base.config, dataset)
    notes = {labels[name][0]: note for name, note in settings.notes.items() if name in labels}
    return Run.create(folder, renamed(dataset, labels), settings.changed(notes=notes), base)


def plan(inspection: Inspection, settings: Settings) -> tuple[Dataset, Settings]:
    goal = resolve_goal(inspection.dataset, settings)
    if len(classes := inspection.dataset.classes) < 2:
        raise DatasetError(
            f"There is only one class, '{classes[0]}'. A new model needs two to tell apart. "
            "Add another, or extend a model with this one."
        )
    dataset = relabel(_split(inspection, settings), goal)
    steps = settings.steps_per_epoch(len(dataset.split("train")))
    epochs = settings.epochs or max(USUAL_EPOCHS, math.ceil(FEWEST_STEPS / steps))
    return dataset, settings.changed(goal=goal, epochs=epochs)


def warnings_for(dataset: Dataset, settings: Settings) -> list[str]:
    """What a person would not expect of the model that these photos give."""
    healths = {dataset.readings[name].health for name in dataset.classes}
    if settings.extend:
        unknown = [name for name in dataset.classes if dataset.readings[name].health == "unknown"]
        found = [
            f"'{name}' is not read as healthy or diseased, so it gets no verdict."
            for name in unknown
        ]
        if "unhealthy" in healths and "healthy" not in healths:
            found.append("No class is healthy. Some healthy leaves of this crop would help a lot.")
        return found
    if "unhealthy" in healths and "healthy" not in healths and not dataset.multi_label:
        return [
            "No class is healthy, so this model will give no health verdict, and cannot be used "
            "for a survey. Add healthy leaves, or extend the default model instead."
        ]
    return []


def _split(inspection: Inspection, settings: Settings) -> Dataset:
    dataset = inspection.dataset
    if unknown := settings.notes.keys() - dataset.classes:
        raise DatasetError(
            f"There is no class '{unknown.pop()}' in {dataset.name} to put a note on."
        )
    if crop := settings.crop.strip():
        dataset = on_crop(dataset, read_crop(crop) or crop)
    if settings.resplit:
        dataset = dataset.keeping(replace(sample, split=None) for sample in dataset.samples)
    shares = settings.validation, settings.test
    dataset = complete_splits(replace(inspection, dataset=dataset), *shares, settings.seed)
    return thin_out(dataset, settings.max_photos, settings.seed) if settings.max_photos else dataset


def unused_folder(parent: Path, title: str) -> Path:
    words = "-".join(re.findall(r"\w+", title))[:40] or "run"
    stem = f"{words}-{datetime.now():%m%d-%H%M}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(parent / name for name in names if not (parent / name).exists())


def thin_out(dataset: Dataset, limit: int, seed: int) -> Dataset:
    """About `limit` photos, with the same share of each class in each split, and one at least."""
    strata = defaultdict(list)
    for position, sample in enumerate(dataset.samples):
        strata[sample.split, sample.labels].append(position)
    share, rng = min(1, limit / len(dataset.samples)), random.Random(seed)
    kept = {
        position
        for positions in strata.values()
        for position in rng.sample(positions, max(1, round(share * len(positions))))
    }
    return dataset.keeping(
        (sample for position, sample in enumerate(dataset.samples) if position in kept),
        (
            Skipped(dataset.file_name(sample), f"beyond the limit of {limit} photos")
            for position, sample in enumerate(dataset.samples)
            if position not in kept
        ),
    )
