"""The data set: photos, labels and splits, whatever layout they came in."""

import os
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Literal

from leafdemo.data.sources import source_heading
from leafdemo.errors import LeafdemoError
from leafdemo.labels.reader import Reading, combine, read_meaning

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")
MAX_PHOTOS = 200_000

_SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class DatasetError(LeafdemoError):
    """The data cannot be used as it is."""


def read_split(name: str) -> Split | None:
    words = re.findall(r"[^\W_]+", name.lower())
    if len(words) == 2 and words[1] in {"set", "data", "images"}:
        words.pop()
    return _SPLIT_NAMES.get(" ".join(words))


@dataclass(frozen=True)
class Sample:
    path: Path
    labels: tuple[str, ...]
    split: Split | None = None
    source: str = ""  # which collection it is from, in a data set that pools several
    stated: Reading | None = None  # health and symptoms where a table states them outright
    fingerprint: str = ""  # hexadecimal; known once the photo has been inspected
    name: str = ""  # where its path does not tell, as in a collection


@dataclass(frozen=True)
class Skipped:
    file: str
    reason: str

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


@dataclass(frozen=True)
class Dataset:
    name: str
    root: Path
    samples: tuple[Sample, ...]
    readings: dict[str, Reading]  # by class
    skipped: tuple[Skipped, ...] = field(default=())

    @property
    def classes(self) -> list[str]:
        return sorted(self.counts())

    @property
    def multi_label(self) -> bool:
        return any(len(sample.labels) != 1 for sample in self.samples)

    @property
    def states_health(self) -> bool:
        return all(sample.stated for sample in self.samples)

    @property
    def origin(self) -> str:
        sources = sorted({sample.source or self.name for sample in self.samples})
        if len(sources) > 8:
            return f"{len(sources)} sources"
        return ", ".join(map(source_heading, sources))

    def counts(self) -> Counter[str]:
        return Counter(label for sample in self.samples for label in sample.labels)

    def truth(self, sample: Sample) -> Reading:
        return sample.stated or combine(self.readings[label] for label in sample.labels)

    def split(self, split: Split) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == split]

    def spread(self, limit: int, split: Split | None = None) -> list[int]:
        """Positions of up to `limit` photos, taking from each class in turn."""
        by_class = defaultdict(list)
        for position, sample in enumerate(self.samples):
            if split in (None, sample.split):
                by_class[sample.source, sample.labels].append(position)
        for positions in by_class.values():
            random.Random(0).shuffle(positions)
        turns = chain.from_iterable(zip_longest(*by_class.values()))
        return [position for position in turns if position is not None][:limit]

    def file_name(self, sample: Sample) -> str:
        return sample.name or Path(os.path.relpath(sample.path, self.root)).as_posix()

    def keeping(self, samples: Iterable[Sample], skipped: Iterable[Skipped] = ()) -> "Dataset":
        return replace(self, samples=tuple(samples), skipped=(*self.skipped, *skipped))

    def reading_as(self, meanings: Mapping[str, str]) -> "Dataset":
        """Correct how classes are read. A meaning is spelled as `Reading.meaning` spells it."""
        readings = dict(self.readings)
        for name, meaning in meanings.items():
            if name not in readings:
                raise DatasetError(f"There is no class '{name}' in {self.name}.")
            if meaning.strip() != readings[name].meaning:
                readings[name] = read_meaning(meaning, readings[name].crop)
        changed = {name for name in readings if readings[name] != self.readings[name]}
        samples = (
            replace(s, stated=combine(map(readings.__getitem__, s.labels)))
            if s.stated and changed & set(s.labels)
            else s
            for s in self.samples
        )
        return replace(self.keeping(samples), readings=readings)
