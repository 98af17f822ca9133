"""Completes a data set's splits: stratified, seeded, and with near-duplicates on one side."""

import random
from collections import Counter
from dataclasses import replace

from leafdemo.data.dataset import SPLITS, Dataset, DatasetError, Split
from leafdemo.data.inspection import Inspection


def complete_splits(
    inspection: Inspection, validation: float = 0.15, test: float = 0.15, seed: int = 0
) -> Dataset:
    """Keep the given splits, and draw the missing ones from the photos meant for training."""
    dataset = inspection.dataset
    shares: dict[Split, float] = {"validation": validation, "test": test}
    missing = {
        split: share for split, share in shares.items() if share and not dataset.split(split)
    }
    splits = [sample.split for sample in dataset.samples]

    grouped = {position for group in inspection.duplicates for position in group}
    free = []
    for group in [*inspection.duplicates, *([i] for i in range(len(splits)) if i not in grouped)]:
        held = next((splits[i] for i in group if splits[i] in shares), None)
        for position in group:
            splits[position] = splits[position] or held or "train"
        if held is None:
            free.append(sorted(group))
    free.sort()
    random.Random(seed).shuffle(free)

    labels = [{label for i in group for label in dataset.samples[i].labels} for group in free]
    counts = Counter(label for own in labels for label in own)
    remaining = counts.copy()
    drawn: dict[Split, Counter[str]] = {split: Counter() for split in missing}
    # The rarest class of each group decides, and rare classes choose first.
    rarest = [min(own, key=lambda label: (counts[label], label)) for own in labels]
    for number in sorted(range(len(free)), key=lambda number: counts[rarest[number]]):
        label = rarest[number]
        for split, share in missing.items():
            wanted = drawn[split][label] < max(1, round(share * counts[label]))
            if wanted and all(remaining[own] > 1 for own in labels[number]):
                drawn[split].update(labels[number])
                remaining.subtract(labels[number])
                for position in free[number]:
                    splits[position] = split
                break

    result = dataset.keeping(
        replace(s, split=to) for s, to in zip(dataset.samples, splits, strict=True)
    )
    needed = [split for split in SPLITS if split == "train" or split in missing]
    present = [{label for s in result.split(split) for label in s.labels} for split in needed]
    if small := [label for label in result.classes if any(label not in found for found in present)]:
        names = ", ".join(f"'{label}' ({counts[label]})" for label in small)
        raise DatasetError(
            f"Too few different photos to train on in {names}. Each class needs at least "
            f"{len(needed)}, to have one for each of: {', '.join(needed)}. Add photos, "
            "or remove it."
        )
    return result
