"""Labels and splits from a CSV or Excel file."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product, takewhile
from pathlib import Path
from typing import cast, get_args

from leafdemo.data.dataset import DatasetError, Sample, Skipped, read_split
from leafdemo.data.folders import split_of
from leafdemo.labels.reader import Health, Reading, read_label
from leafdemo.labels.vocabulary import SYMPTOMS
from leafdemo.photos.formats import SUFFIXES

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_LABEL_HEADERS = (
    r"(class |disease )?(labels?|class(es)?|category|diagnosis|diseases?|target)( names?)?"
)
_SPLIT_HEADERS = {"split", "set", "subset", "partition"}
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}
_INDEX_COLUMNS = {"label", "health", "symptoms"}


class AmbiguousColumnsError(DatasetError):
    """Several columns could hold the labels, and the user must choose."""

    def __init__(self, table: str, choices: list[str]) -> None:
        super().__init__(
            f"Which column of {table} holds the labels: {', '.join(choices)}? "
            "Choose it in the page, or with --label-column."
        )
        self.choices = choices


class PhotoIndex:
    """Finds a photo from however a table spells it: any case, with or without folders or suffix."""

    def __init__(self, root: Path, photos: Sequence[Path]) -> None:
        self.root = root
        self._by_key: dict[str, list[Path]] = defaultdict(list)
        for photo in photos:
            parts = _fold(photo.relative_to(root).as_posix()).split("/")
            for start in range(len(parts)):
                tail = "/".join(parts[start:])
                for key in {tail, tail.rpartition(".")[0]} - {""}:
                    self._by_key[key].append(photo)

    def find(self, cell: str) -> list[Path]:
        parts = _fold(cell).replace("\\", "/").split("/")
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((self._by_key[tail] for tail in tails if tail in self._by_key), [])


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[list[str]]  # those that name a photo
    file_column: int
    unmatched: list[str]  # what the other rows name

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]


def open_table(path: Path, index: PhotoIndex) -> Table | None:
    """The table in a file, or None if none of its columns names these photos."""
    for sheet in _sheets(path):
        width = max(map(len, sheet), default=0)
        rows = [row + [""] * (width - len(row)) for row in sheet if any(row)]
        named = [{row[c] for row in rows if index.find(row[c])} for c in range(width)]
        if width < 2 or not any(named):
            continue
        column = max(range(width), key=lambda c: len(named[c]))
        above = list(takewhile(lambda row: row[column] not in named[column], rows))  # noqa: B023
        header = _find_header([row for row in above if not _looks_like_file(row[column])])
        body = rows[above.index(header) + 1 :] if header else rows
        return Table(
            path,
            header or [f"column {c + 1}" for c in range(width)],
            [row for row in body if row[column] in named[column]],
            column,
            [row[column] for row in body if row[column] not in named[column] and row != header],
        )
    return None


def _find_header(rows: list[list[str]]) -> list[str] | None:
    """Of the rows above the data, the one that is no title, note or row of units."""

    def likeness(row: list[str]) -> tuple[int, int]:
        names = [_header(cell) for cell in row if cell]
        return len(names), sum(
            bool(re.fullmatch(_LABEL_HEADERS, name)) or name in _SPLIT_HEADERS for name in names
        )

    return max((row for row in rows if sum(map(bool, row)) > 1), key=likeness, default=None)


def read_table(
    table: Table, index: PhotoIndex, label_column: str | None = None
) -> tuple[list[Sample], list[Skipped]]:
    columns = {_header(name): c for c, name in enumerate(table.header) if c != table.file_column}
    is_index = set(columns) >= _INDEX_COLUMNS and label_column is None
    labels = (
        [(cell,) for cell in table.column(columns["label"])]
        if is_index
        else _labels(table, columns, label_column)
    )
    samples = []
    skipped = [
        Skipped(file or "(a row)", f"listed in {table.path.name}, but not found")
        for file in table.unmatched
    ]
    for row, names in zip(table.rows, labels, strict=True):
        file, cells = row[table.file_column], {name: row[c] for name, c in columns.items()}
        given = next((cells[name] for name in _SPLIT_HEADERS if name in cells), "")
        if given and not read_split(given):
            raise DatasetError(
                f"{table.path.name}: the split of {file} is '{given}', not train, "
                "validation or test."
            )
        split = read_split(given) or read_split(table.path.stem)
        found = index.find(file)
        if len(found) > 1:  # train/1.jpg and test/1.jpg, each listed in a table of its own
            found = [
                p for p in found if p.parent == table.path.parent or _in(p, index, split)
            ] or found
        if len(found) > 1:
            raise DatasetError(f"{table.path.name} names {file}, which fits several photos.")
        if not any(names):
            skipped.append(Skipped(_relative(found[0], index), f"no label in {table.path.name}"))
        else:
            if not split and not _SPLIT_HEADERS & set(cells):
                split = split_of(found[0].parent.relative_to(index.root).parts)
            sample = Sample(found[0], names, split, cells.get("dataset") or cells.get("source", ""))
            samples.append(replace(sample, stated=_stated(file, cells)) if is_index else sample)
    return samples, skipped


def _labels(table: Table, columns: dict[str, int], chosen: str | None) -> list[tuple[str, ...]]:
    free = {
        name: c
        for name, c in columns.items()
        if name not in _SPLIT_HEADERS and any(table.column(c))
    }
    flags = [c for name, c in free.items() if name and _holds_flags(table.column(c))]
    named = [c for name, c in free.items() if re.fullmatch(_LABEL_HEADERS, name)]
    texts = [c for c in free.values() if not all(map(_is_number, filter(None, table.column(c))))]

    if chosen is not None:
        if _header(chosen) not in free:
            raise AmbiguousColumnsError(table.path.name, [table.header[c] for c in free.values()])
        candidates = [free[_header(chosen)]]
    elif named:
        candidates = [c for c in named if c in texts] or named  # names say more than numbers
    elif len(flags) > 1:
        return _from_flags(table, flags)
    else:
        candidates = list(free.values())
    if not candidates:
        raise DatasetError(f"{table.path.name} has no column of labels.")
    if len(candidates) > 1:
        raise AmbiguousColumnsError(table.path.name, [table.header[c] for c in candidates])
    if candidates[0] in flags and candidates[0] not in named:
        return _from_flags(table, candidates)
    return _split_cells(table.column(candidates[0]))


def _holds_flags(cells: list[str]) -> bool:
    """Mostly yes and no. A stray word is a slip, to be reported, but a 2 makes it a count."""
    strays = [cell for cell in cells if cell.lower() not in _YES | _NO]
    return 4 * len(strays) <= sum(map(bool, cells)) and not any(map(_is_number, strays))


def _from_flags(table: Table, flags: list[int]) -> list[tuple[str, ...]]:
    """A 0/1 column per class. Where each is a disease, a row of zeros is a healthy leaf."""
    for row, c in product(table.rows, flags):
        if row[c].lower() not in _YES | _NO:
            raise DatasetError(
                f"{table.path.name}: {table.header[c]} is '{row[c]}' for "
                f"{row[table.file_column]}, not 0 or 1."
            )
    names = [table.header[c] for c in flags]
    diseases = all(read_label(name).health == "unhealthy" for name in names)
    nothing = "healthy" if diseases else f"not {' or '.join(names)}"
    # Where other rows spell out their zeros, a blank row was never labelled.
    spelled_out = any(row[c].lower() in _NO - {""} for row in table.rows for c in flags)
    return [
        tuple(table.header[c] for c in flags if row[c].lower() in _YES)
        or (() if spelled_out and not any(row[c] for c in flags) else (nothing,))
        for row in table.rows
    ]


def _split_cells(cells: list[str]) -> list[tuple[str, ...]]:
    """Tell "scab rust", which is two labels, from "early blight", which is one."""
    alone = {cell.casefold() for cell in cells}

    def is_list(parts: tuple[str, ...]) -> bool:
        symptoms = [read_label(part).symptoms for part in parts if part not in alone]
        repeats = len({read_label(part).symptoms for part in parts}) == 1  # "cercospora spot"
        return all(symptoms) and not (symptoms and repeats)

    split = {cell: _parts(cell, "[;|]") for cell in cells}
    for separator in ("[,+]", " "):
        candidates = {
            c for c, parts in split.items() if len(parts) == 1 < len(_parts(c, separator))
        }
        lists = {cell for cell in candidates if is_list(_parts(cell.casefold(), separator))}
        # Where most are lists, so are those with a class that never stands alone.
        for cell in candidates if len(lists) >= 2 * len(candidates - lists) else lists:
            split[cell] = _parts(cell, separator)
    return [split[cell] for cell in cells]


def _parts(cell: str, separator: str) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for part in re.split(separator, cell))))


def _stated(file: str, cells: dict[str, str]) -> Reading:
    health, symptoms = cells["health"].lower(), tuple(cells["symptoms"].lower().split())
    if health not in get_args(Health) or not set(symptoms) <= set(SYMPTOMS):
        raise DatasetError(
            f"{file}: health must be healthy, unhealthy or not_leaf, and symptoms among "
            f"{' '.join(SYMPTOMS)}."
        )
    read = read_label(cells["label"], cells.get("crop", "").lower() or None)
    crop = None if cells.get("crop") == "" and health == "healthy" else read.crop
    return Reading(cast(Health, health), symptoms, crop, read.diseases)


def _sheets(path: Path) -> list[list[list[str]]]:
    try:
        if path.suffix.lower() == ".xlsx":
            import openpyxl

            book = openpyxl.load_workbook(
                io.BytesIO(path.read_bytes()), read_only=True, data_only=True
            )
            return [[[_cell(value) for value in row] for row in sheet.values] for sheet in book]
        text = path.read_text(encoding="utf-8-sig")
        lines = [line for line in text.splitlines()[:200] if not line.startswith("sep=")]
        separator = max(",;\t|", key=lambda mark: sum(mark in line for line in lines))
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return [[[_cell(value) for value in row] for row in rows]]
    except UnicodeDecodeError as error:
        raise DatasetError(
            f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8' or xlsx."
        ) from error
    except (csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise DatasetError(f"{path.name} is damaged, or is not what its name says.") from error


def _cell(value: object) -> str:
    text = unicodedata.normalize("NFKC", "" if value is None else str(value))
    text = " ".join(text.replace("\0", "").split())
    return re.sub(
        r"^(\d+)(?:[.,]0+)?(?:[eE][-+]?0+)?$", r"\1", text
    )  # spreadsheets turn 7 into 7.0


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _header(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name.lower())).strip()


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?[\d.,]+", cell) is not None


def _looks_like_file(cell: str) -> bool:
    return _is_number(cell) or Path(cell).suffix.lower() in SUFFIXES


def _relative(photo: Path, index: PhotoIndex) -> str:
    return photo.relative_to(index.root).as_posix()


def _in(photo: Path, index: PhotoIndex, split: str | None) -> bool:
    return split is not None and split_of(photo.parent.relative_to(index.root).parts) == split
