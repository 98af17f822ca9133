"""Finds the table in a sheet: its header, and the photo and split of each row."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast, get_args

from leafdemo.data import names
from leafdemo.data.dataset import DatasetError, Sample, Skipped, Split
from leafdemo.data.photo_index import Match, PhotoIndex
from leafdemo.data.sheets import Sheet
from leafdemo.labels.reader import Health, Reading, read_label
from leafdemo.labels.vocabulary import SYMPTOMS

Labels = tuple[str, ...]

_SPLIT_HEADERS = {"split", "set", "subset", "partition"}
_INDEX_HEADERS = {"label", "health", "symptoms"}
_BOX_HEADERS = {"xmin", "x min", "x1", "x", "bbox", "bbox x"}


@dataclass(frozen=True, eq=False)
class Table:
    sheet: Sheet
    index: PhotoIndex
    header: list[str]
    file_column: int
    rows: list[list[str]]  # those that name a photo
    matches: list[Match]  # for each of them
    unmatched: list[str]  # what the other rows name

    @property
    def name(self) -> str:
        file = names.printable("/".join(self.index.parts(self.sheet.path)))
        return f"{file} (sheet {self.sheet.title})" if self.sheet.title else file

    @cached_property
    def columns(self) -> dict[str, int]:
        """The positions of all but the column of photos."""
        keys = enumerate(map(names.header_key, self.header))
        return {key: column for column, key in keys if column != self.file_column}

    @property
    def is_index(self) -> bool:
        """Whether it states each photo's health and symptoms outright, in leafdemo's words."""
        if not self.columns.keys() >= _INDEX_HEADERS:
            return False
        return any(cell.lower() in get_args(Health) for cell in self.cells(self.columns["health"]))

    @property
    def matches_by_chance(self) -> bool:
        """As the days in a weather record may, where photos are called 1.jpg and 2.jpg."""
        header = self.header[self.file_column]
        numbered = all(map(names.is_number, self.cells(self.file_column)))
        return numbered and names.is_title(header) and not names.is_file_header(header)

    @cached_property
    def split_column(self) -> int | None:
        for key, column in self.columns.items():
            cells = set(self.cells(column)) - {""}
            if key in _SPLIT_HEADERS or (cells and all(map(names.split_named, cells))):
                return column
        return None

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def samples(self, labels: list[Labels], stating: bool) -> tuple[list[Sample], list[Skipped]]:
        """Given each row's labels. `stating` takes health and symptoms from an index."""
        missing = list(self.unmatched)
        found = [self._sample(row, stating) for row in range(len(self.rows))]
        closest: Counter[Path] = Counter()
        for sample, match in zip(found, self.matches, strict=True):
            closest[sample.path] = max(closest[sample.path], match.depth)
        by_photo: dict[Path, list[Sample]] = {}
        for row, sample in enumerate(found):
            file = self.rows[row][self.file_column]
            if self.matches[row].depth < closest[sample.path] and {"/", "\\"} & set(file):
                missing.append(file)  # test/1.jpg is not the train/1.jpg of another row
            else:
                by_photo.setdefault(sample.path, []).append(replace(sample, labels=labels[row]))

        samples = []
        skipped = [
            Skipped(f or "(a row)", f"listed in {self.name}, but not found") for f in missing
        ]
        for photo, entries in by_photo.items():
            joined = tuple(dict.fromkeys(label for entry in entries for label in entry.labels))
            if joined and not self._contradict({entry.labels for entry in entries} - {()}):
                samples.append(replace(entries[0], labels=joined))
            else:
                reason = "contradictory labels" if joined else "no label"
                skipped.append(
                    Skipped("/".join(self.index.parts(photo)), f"{reason} in {self.name}")
                )
        return samples, skipped

    def splits(self) -> dict[Path, Split | None]:
        """What its column of splits says, if it has one that holds nothing else."""
        given = [] if self.split_column is None else self.cells(self.split_column)
        is_valid = any(given) and all(map(names.split_named, filter(None, given)))
        if self.matches_by_chance or not is_valid:
            return {}
        samples = (self._sample(row, stating=False) for row in range(len(self.rows)))
        return {sample.path: sample.split for sample in samples}

    def _contradict(self, answers: set[Labels]) -> bool:
        """A photo may have a row for each label or box, but rows may also be rival opinions."""
        if len(answers) < 2 or not _BOX_HEADERS.isdisjoint(self.columns):
            return False
        if "annotator" in self.columns:
            return len(set(map(frozenset, answers))) > 1
        healths = {read_label(label).health for labels in answers for label in labels}
        return healths >= {"healthy", "unhealthy"}

    def _sample(self, number: int, stating: bool) -> Sample:
        row = self.rows[number]
        cells = {key: row[column] for key, column in self.columns.items()}
        split = self._split(row)
        photo = self._photo(row, self.matches[number], split)
        if split is None and self.split_column is None:
            split = names.innermost_split(self.index.parts(photo)[:-1])
        stated = _stated(row[self.file_column], cells) if stating else None
        return Sample(photo, (), split, cells.get("dataset") or cells.get("source", ""), stated)

    def _split(self, row: list[str]) -> Split | None:
        given = "" if self.split_column is None else row[self.split_column]
        if given and not names.split_named(given):
            raise DatasetError(
                f"{self.name}: the split of {row[self.file_column]} is '{given}', not train, "
                "validation or test."
            )
        return names.innermost_split([self.sheet.path.stem, self.sheet.title, given])

    def _photo(self, row: list[str], match: Match, split: Split | None) -> Path:
        """Of several with one name, the one that the table's place or the row's cells point to."""
        if len(match.photos) == 1:
            return match.photos[0]
        hints = set(map(names.class_key, [*row, self.sheet.title]))

        def fit(photo: Path) -> tuple[bool, bool, int]:
            folders = self.index.parts(photo)[:-1]
            in_split = split is not None and names.innermost_split(folders) == split
            hinted = sum(names.class_key(folder) in hints for folder in folders)
            return photo.is_relative_to(self.sheet.path.parent), in_split, hinted

        # Last, a path that leads to the photo from the table's own folder, with nothing between.
        whole = len(self.sheet.path.parent.parts) + match.depth
        fits = {photo: (*fit(photo), len(photo.parts) == whole) for photo in match.photos}
        best, second = sorted(fits, key=fits.__getitem__, reverse=True)[:2]
        if fits[best] == fits[second]:
            raise DatasetError(
                f"{self.name} names {row[self.file_column]}, which fits several photos. "
                "Give each photo's folder and suffix too."
            )
        return best


def find_table(sheet: Sheet, index: PhotoIndex) -> Table | None:
    """None if no column of the sheet names these photos."""
    columns = list(zip(*sheet.rows, strict=True))
    found = [
        {cell: match for cell in set(cells) if (match := index.find(cell)).photos}
        for cells in columns
    ]
    if not any(found):
        return None

    def likeness(column: int) -> tuple[int, bool]:
        """Row numbers also match photos called 1.jpg and 2.jpg, so a suffix counts for more."""
        matched = len(found[column]) + sum(map(names.has_photo_suffix, found[column]))
        return matched, any(map(names.is_file_header, columns[column][:10]))

    column = max(range(len(columns)), key=likeness)
    matches = found[column]
    is_sparse = 2 * len(matches) < min(len(set(columns[column])) - 1, len(index.photos))
    if is_sparse and all(map(names.is_number, matches)):
        return None  # a few of its measurements happen to be the names of photos
    first = next(number for number, cell in enumerate(columns[column]) if cell in matches)
    header = _find_header([row for row in sheet.rows[:first] if not _is_file(row[column])])
    body = sheet.rows[sheet.rows.index(header) + 1 :] if header else sheet.rows
    rows = [row for row in body if row[column] in matches]
    titles = header or [""] * len(columns)
    return Table(
        sheet,
        index,
        [title or f"column {number}" for number, title in enumerate(titles, 1)],
        column,
        rows,
        [matches[row[column]] for row in rows],
        [row[column] for row in body if row[column] not in matches and row != header],
    )


def _find_header(rows: list[list[str]]) -> list[str] | None:
    """Of the rows above the data, the one that is no title, note or row of units."""

    def likeness(row: list[str]) -> tuple[int, int]:
        known = [names.is_label_header(c) or names.header_key(c) in _SPLIT_HEADERS for c in row]
        return sum(map(bool, row)), sum(known)

    headers = (row for row in rows if sum(map(bool, row)) > 1 or likeness(row)[1])
    return max(headers, key=likeness, default=None)


def _is_file(cell: str) -> bool:
    return names.is_number(cell) or names.has_photo_suffix(cell)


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
