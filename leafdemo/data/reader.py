"""Reads a folder of photos as a data set, finding out its layout."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from leafdemo.data.dataset import MAX_PHOTOS, Dataset, DatasetError, Sample, Skipped
from leafdemo.data.folders import read_folders
from leafdemo.data.tables import TABLE_SUFFIXES, PhotoIndex, open_table, read_table
from leafdemo.labels.reader import read_labels
from leafdemo.photos.formats import is_photo
from leafdemo.system.files import list_files


def read_dataset(
    root: Path, name: str, label_column: str | None = None, table: Path | None = None
) -> Dataset:
    """A label file that names the photos is used if there is one, else the folders' names."""
    files = list_files(root)
    photos = [file for file in files if is_photo(file)]
    if not photos:
        raise DatasetError(f"{name} holds no photos.")
    if len(photos) > MAX_PHOTOS:
        raise DatasetError(f"{name} holds {len(photos):,} photos; the limit is {MAX_PHOTOS:,}.")
    tables = [
        file
        for file in files
        if file.suffix.lower() in TABLE_SUFFIXES
        and not file.name.startswith("~$")  # Excel's lock file
        and "submission" not in file.stem.lower()  # Kaggle's placeholder labels
    ]
    samples, skipped = _read_tables(root, photos, [table] if table else tables, label_column)
    if not samples and not skipped:
        if table:
            raise DatasetError(f"No column of {table.name} names the photos beside it.")
        samples, skipped = read_folders(root, photos)
    if not samples:
        raise DatasetError(
            f"No photo in {name} has a label. Put them in a folder for each class, or add a CSV "
            "or xlsx file with a column of file names and one of labels."
        )
    others = set(files) - set(photos) - set(tables)
    skipped += [
        Skipped(file.relative_to(root).as_posix(), "not a photo") for file in sorted(others)
    ]
    samples = _one_spelling(samples)
    readings = read_labels(sorted({label for sample in samples for label in sample.labels}))
    return Dataset(name, root, tuple(samples), readings, tuple(skipped))


def _read_tables(
    root: Path, photos: list[Path], paths: list[Path], label_column: str | None
) -> tuple[list[Sample], list[Skipped]]:
    index = PhotoIndex(root, photos if paths else [])
    listed: dict[Path, Sample] = {}
    skipped: list[Skipped] = []
    depth = None
    for path in sorted(paths, key=lambda path: len(path.parts)):
        if depth is not None and len(path.parts) > depth:
            break  # an index of everything outranks the tables of its parts
        table = open_table(path, index)
        if table is None:
            continue
        depth = len(path.parts)
        samples, missing = read_table(table, index, label_column)
        skipped += missing
        earlier = dict(listed)
        for sample in samples:
            known = listed.setdefault(sample.path, sample)
            if set(sample.labels) <= set(known.labels):
                continue
            if sample.path in earlier:
                raise DatasetError(
                    f"{path.name} and another label file disagree on {sample.path.name}. Keep one."
                )
            # One row for each label of a photo.
            listed[sample.path] = replace(known, labels=(*known.labels, *sample.labels))
    if depth is not None:
        mentioned = {entry.file for entry in skipped}
        names = (photo.relative_to(root).as_posix() for photo in photos if photo not in listed)
        skipped += [
            Skipped(name, "not in the label file") for name in names if name not in mentioned
        ]
    return sorted(listed.values(), key=lambda sample: sample.path), skipped


def _one_spelling(samples: list[Sample]) -> list[Sample]:
    """`Leaf_spot` and `leaf spot.` are one class, spelled the commoner way."""
    counts = Counter(label for sample in samples for label in sample.labels)
    spelling = {_plain(label): label for label in sorted(counts, key=lambda k: (counts[k], k))}
    return [
        replace(sample, labels=tuple(sorted({spelling[_plain(label)] for label in sample.labels})))
        for sample in samples
    ]


def _plain(label: str) -> str:
    return label.casefold().replace("_", " ").rstrip(".")
