"""Opens every photo of a data set once, to find the unreadable ones and the duplicates."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from leafdemo.data import fingerprints
from leafdemo.data.dataset import Dataset, DatasetError, Sample, Skipped
from leafdemo.photos.loading import PhotoError, load_photo
from leafdemo.system.files import printable
from leafdemo.system.parallel import Progress, in_parallel, no_progress


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset  # the readable photos, with their fingerprints
    sizes: list[tuple[int, int]]
    duplicates: list[list[int]]  # groups of near-identical samples, by position

    def findings(self) -> list["Finding"]:
        """What a user should know before training, the gravest first."""
        dataset = self.dataset
        conflicting, leaking, repeated = [], [], []
        for group in self.duplicates:
            samples = [dataset.samples[position] for position in group]
            names = " = ".join(f"{dataset.file_name(s)} ({', '.join(s.labels)})" for s in samples)
            names = printable(names)
            labels_differ = len({sample.labels for sample in samples}) > 1
            splits_differ = len({sample.split for sample in samples} - {None}) > 1
            if labels_differ:
                conflicting.append(names)
            if splits_differ:
                leaking.append(names)
            if not labels_differ and not splits_differ:
                repeated.append(names)
        found = [
            Finding("Same picture under different labels, which confuses training", conflicting),
            Finding("Same picture in different splits, which flatters the scores", leaking),
            Finding("Files left out", list(map(str, dataset.skipped))),
            Finding("Repeated pictures, kept on one side of the split", repeated),
        ]
        return [finding for finding in found if finding.cases]


class Finding(NamedTuple):
    title: str
    cases: list[str]


def inspect(dataset: Dataset, progress: Progress = no_progress) -> Inspection:
    samples, sizes, skipped = [], [], []
    results = in_parallel(_look_at, dataset.samples)
    for done, (sample, result) in enumerate(zip(dataset.samples, results, strict=True), 1):
        if isinstance(result, PhotoError):
            skipped.append(Skipped(printable(dataset.file_name(sample)), str(result)))
        else:
            samples.append(replace(sample, fingerprint=result[0]))
            sizes.append(result[1])
        progress(done, len(dataset.samples))
    if not samples:
        raise DatasetError(f"No photo in {dataset.name} can be read: {skipped[0].reason}.")
    return Inspection(dataset.keeping(samples, skipped), sizes, duplicate_groups(samples))


def _look_at(sample: Sample) -> tuple[str, tuple[int, int]] | PhotoError:
    try:
        photo = load_photo(sample.path, short_side=96)
    except PhotoError as error:
        return error
    return fingerprints.fingerprint(photo), photo.info["full_size"]


def duplicate_groups(samples: list[Sample]) -> list[list[int]]:
    hashes = fingerprints.as_array([sample.fingerprint for sample in samples])
    distinct, rows = np.unique(hashes, axis=0, return_inverse=True)
    groups: dict[int, list[int]] = {}
    for position, number in enumerate(fingerprints.near_groups(distinct)[rows.ravel()].tolist()):
        groups.setdefault(number, []).append(position)
    return [group for group in groups.values() if len(group) > 1]
