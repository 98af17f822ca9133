"""Copies a bounded part of a Hub data set into a folder, or fetches just a few of its photos."""

import csv
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from leafdemo.data.dataset import DatasetError
from leafdemo.data.names import has_photo_suffix, split_named
from leafdemo.data.parquet import ParquetSet, RowGroup, Stratum, parquet_files
from leafdemo.data.photo_files import loose_photos, main_archive, unpack_part
from leafdemo.data.questions import NoLabelsError
from leafdemo.data.repository import OverBudgetError, Repository, Token
from leafdemo.data.sampling import by_split, choose_rows, quotas, take_census
from leafdemo.data.viewer import viewed
from leafdemo.system.parallel import Progress, in_parallel

Photo = tuple[bytes, tuple[str, ...]]  # with its classes

CHOSEN_TABLE = "leafdemo-labels.csv"  # of photos that were copied one by one, with their labels
_LARGE_STEP, _SMALL_STEP = 2**22, 2**16  # bytes in a request


@dataclass(frozen=True)
class Download:
    repository: Repository
    folder: Path
    label_column: str | None
    limit: int
    max_bytes: int
    progress: Progress

    def run(self) -> None:
        repository = self.repository
        self.progress(0, self.limit)
        if parquet_files(repository):
            self._copy_rows()
        elif archive := main_archive(repository):
            unpack_part(repository, archive, self.folder, self.limit, self.max_bytes, self.progress)
        elif any(map(has_photo_suffix, repository.sizes)):
            self._copy_files()
        else:
            raise DatasetError(f"{repository.name} holds no photos, parquet files or zip.")

    def _copy_rows(self) -> None:
        data = ParquetSet(self.repository, self.label_column)
        chosen = choose_rows(data, self.limit, lambda: self.progress(0, self.limit))
        photos = (
            (photo, chosen[group][row])
            for group in data.groups
            if group in chosen
            for row, photo in data.photos(group, set(chosen[group]), _LARGE_STEP)
        )
        self._write(photos, sum(map(len, chosen.values())))

    def _copy_files(self) -> None:
        strata = defaultdict(list)
        for file, sample in loose_photos(self.repository, self.label_column).items():
            strata[Stratum(sample.split, sample.labels)].append(file)
        wanted = quotas({stratum: len(files) for stratum, files in strata.items()}, self.limit)
        chosen = {
            file: stratum
            for stratum, files in strata.items()
            for file in random.Random(0).sample(files, wanted[stratum])
        }
        self._require_room(sum(self.repository.sizes[file] for file in chosen))
        photos = in_parallel(self.repository.read, chosen)
        self._write(zip(photos, chosen.values(), strict=True), len(chosen))

    def _write(self, photos: Iterable[tuple[bytes, Stratum]], total: int) -> None:
        if not total:
            raise NoLabelsError(f"No photo in {self.repository.name} has a label.")
        size = 0
        with (self.folder / CHOSEN_TABLE).open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(["file", "labels", "split"])
            for number, (photo, stratum) in enumerate(photos, 1):
                size += len(photo)
                self._require_room(size)
                (self.folder / f"{number:06}.jpg").write_bytes(photo)
                table.writerow([f"{number:06}.jpg", ";".join(stratum.labels), stratum.split])
                self.progress(number, total)

    def _require_room(self, size: int) -> None:
        if size > self.max_bytes:
            raise DatasetError(f"These photos pass {self.max_bytes >> 20:,} MB. Ask for fewer.")


def few_photos(repo: str, count: int, max_bytes: int, token: Token = False) -> list[Photo]:
    """Up to `count` photos, from each class in turn, of the test split if there is one.

    Rather than transfer more than `max_bytes`, it returns fewer or none. The Hub's list of the
    repository's files comes on top. A data set that is a zip gives none.
    """
    repository = Repository.on_hub(repo, None, token)
    repository.budget = max_bytes
    with suppress(OverBudgetError, NoLabelsError):
        if parquet_files(repository):
            return _few_rows(ParquetSet(repository), count)
        if any(map(has_photo_suffix, repository.sizes)):
            return _few_files(repository, count)
    return []


def _few_files(repository: Repository, count: int) -> list[Photo]:
    samples = loose_photos(repository, None)
    files = [file for file in samples if samples[file].split == "test"] or list(samples)
    photos: list[Photo] = []
    for file in _in_turn(files, lambda file: samples[file].labels):
        if len(photos) < count:
            with suppress(OverBudgetError):
                photos.append((repository.read(file), samples[file].labels))
    return photos


def _few_rows(data: ParquetSet, count: int) -> list[Photo]:
    rows = _labelled_rows(data)
    wanted = list(_in_turn(sorted(rows, key=lambda at: data.cost(*at)), rows.__getitem__))[:count]
    photos = []
    while wanted and (photo := viewed(data, *wanted[0])):
        photos.append(photo)
        wanted.pop(0)
    by_group = defaultdict(set)
    for group, row in wanted:
        by_group[group].add(row)
    for group, own in by_group.items():
        with suppress(OverBudgetError):
            for row, content in data.photos(group, own, _SMALL_STEP):
                photos.append((content, rows[group, row]))
    return [photo for photo in photos if photo[0]]


def _labelled_rows(data: ParquetSet) -> dict[tuple[RowGroup, int], tuple[str, ...]]:
    """Of one split. A test split may have its labels withheld, or be a column of another."""
    splits = by_split(data)
    for split in sorted(splits, key=lambda split: split_named(split) != "test"):
        census = take_census(data, splits[split], 0, lambda: None)
        rows = {
            (group, row): stratum
            for group, strata in census.items()
            for row, stratum in enumerate(strata)
            if stratum.labels
        }
        if rows:
            tested = {at: stratum for at, stratum in rows.items() if stratum.split == "test"}
            return {at: stratum.labels for at, stratum in (tested or rows).items()}
    return {}


def _in_turn[Item](
    items: list[Item], classes_of: Callable[[Item], tuple[str, ...]]
) -> Iterator[Item]:
    by_class = defaultdict(list)
    for item in items:
        by_class[classes_of(item)].append(item)
    return filter(None, chain.from_iterable(zip_longest(*by_class.values())))
