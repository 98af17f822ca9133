"""Reads a folder of photos as a data set, and says what became of every file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from leafdemo.data.columns import holds_answers
from leafdemo.data.dataset import MAX_PHOTOS, Dataset, DatasetError, Sample, Skipped
from leafdemo.data.folders import read_folders
from leafdemo.data.label_files import LABEL_SUFFIXES, LabelFiles, find_label_files
from leafdemo.data.labelling import choose_labels
from leafdemo.data.listing import Listing
from leafdemo.data.names import class_key, has_photo_suffix
from leafdemo.data.photo_index import PhotoIndex
from leafdemo.data.questions import NoLabelsError
from leafdemo.data.sheets import SPREADSHEET_SUFFIXES, require_utf8
from leafdemo.labels.reader import read_labels
from leafdemo.photos.formats import is_photo
from leafdemo.system.files import list_files, printable

_ARCHIVE_SUFFIXES = {".zip", ".rar", ".7z", ".tar", ".gz", ".tgz"}


def read_dataset(
    root: Path, name: str, label_column: str | None = None, table: Path | None = None
) -> Dataset:
    """`label_column` answers a LabelQuestion, and `table` is the only label file to be read."""
    photos, others = [], []
    for file in list_files(root):
        if file.suffix.lower() not in LABEL_SUFFIXES and is_photo(file):
            photos.append(file)
        else:
            others.append(file)
    return label_photos(root, printable(name), photos, others, label_column, table)


def label_photos(
    root: Path,
    name: str,
    photos: Sequence[Path],
    others: Sequence[Path],
    label_column: str | None = None,
    table: Path | None = None,
) -> Dataset:
    """No photo is opened, so they need not have been downloaded yet."""
    _check_count(name, photos, others)
    index = PhotoIndex(root, photos)
    files = find_label_files(others, index, table)
    if table and not files.tables:
        raise DatasetError(f"No column of {printable(table.name)} names the photos beside it.")
    listing = choose_labels([] if table else read_folders(root, photos), files, label_column)
    if not listing.samples:
        raise NoLabelsError(f"No photo in {name} has a label. {_advice(files)}")
    samples = _one_spelling([listing.samples[p] for p in photos if p in listing.samples])
    readings = read_labels(sorted({label for sample in samples for label in sample.labels}))
    skipped = [*_photos_left_out(photos, listing, index), *_unused(others, files, listing, index)]
    return Dataset(name, root, tuple(samples), readings, tuple(skipped))


def _check_count(name: str, photos: Sequence[Path], others: Sequence[Path]) -> None:
    if len(photos) > MAX_PHOTOS:
        raise DatasetError(f"{name} holds {len(photos):,} photos; the limit is {MAX_PHOTOS:,}.")
    if photos:
        return
    if packed := [file.name for file in others if file.suffix.lower() in _ARCHIVE_SUFFIXES]:
        raise DatasetError(f"{name} holds no photos, but {printable(packed[0])}. Unpack it first.")
    raise DatasetError(f"{name} holds no photos.")


def _advice(files: LabelFiles) -> str:
    if files.tables:
        table = files.tables[0]
        if holds_answers(table):
            return f"{table.name} holds a model's answers, which are not taken for labels."
        return f"{table.name} names the photos, but has no labels. Head their column 'label'."
    for sheet in files.unrelated:
        cells = [cell for row in sheet.rows for cell in row]
        if listed := [cell for cell in cells if has_photo_suffix(cell)]:
            require_utf8(sheet.path, listed)
            advice = f"{printable(sheet.path.name)} lists other photos, such as {listed[0]}."
            if not listed[0].isascii():
                advice += " A zip made on Windows may have garbled their names."
            return advice
    return (
        "Put them in a folder for each class, or add a CSV or xlsx file with a column of file "
        "names and one of labels."
    )


def _photos_left_out(photos: Sequence[Path], listing: Listing, index: PhotoIndex) -> list[Skipped]:
    reason = "not in the label file" if listing.sources else "not in a class folder"
    reasons = {entry.file: entry.reason for entry in listing.skipped}
    for photo in photos:
        file = "/".join(index.parts(photo))
        if photo in listing.samples:
            reasons.pop(file, None)  # another table, or its folder, has a label for it
        else:
            reasons.setdefault(file, reason)
    return [Skipped(printable(file), reason) for file, reason in reasons.items()]


def _unused(
    others: Sequence[Path], files: LabelFiles, listing: Listing, index: PhotoIndex
) -> Iterator[Skipped]:
    reasons = {error.path: error.reason for error in files.unreadable}
    indexed = any(source.table.is_index for source in listing.sources)
    for table in () if indexed else files.tables:  # an index stands for the tables of its parts
        reasons[table.sheet.path] = (
            "a model's answers, not labels" if holds_answers(table) else "not used for the labels"
        )
    used = {source.table.sheet.path for source in listing.sources}
    used |= files.box_files | {legend.path for legend in files.legends.used}
    for path in others:
        if path not in used and (
            path in reasons or path.suffix.lower() not in SPREADSHEET_SUFFIXES
        ):
            yield Skipped(printable("/".join(index.parts(path))), reasons.get(path, "not a photo"))


def _one_spelling(samples: list[Sample]) -> list[Sample]:
    """Each class is spelled the commoner way."""
    counts = Counter(label for sample in samples for label in sample.labels)
    spelling = {class_key(label): label for label in sorted(counts, key=lambda k: (counts[k], k))}
    return [
        replace(s, labels=tuple(sorted({spelling[class_key(label)] for label in s.labels})))
        for s in samples
    ]
