"""Which columns of a table may hold its labels, and what labels they hold."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product

from leafdemo.data import names
from leafdemo.data.dataset import DatasetError
from leafdemo.data.tables import Labels, Table
from leafdemo.labels.reader import read_label

_YES = {"1", "true", "yes", "y", "x"} | {"sí", "si", "oui", "sim", "ja"}
_YES |= {"verdadero", "vrai", "verdadeiro", "wahr"}  # as Excel saves TRUE in other languages
_NO = {"0", "false", "no", "n", ""} | {"non", "não", "nao", "nein", "falso", "faux", "falsch"}
_NOT_LABELLED = {"unlabeled", "unlabelled", "n/a", "na", "#n/a", "nan", "null", "-", "?"}

# Any of these marks what leafdemo wrote itself, whatever columns were added or removed since.
_OWN_MARKS = (
    {"p unhealthy"},
    {"model verdict"},
    {"top label"},
    {"top answer"},
    {"verdict", "symptom"},
    {"answer", "corrected"},
    {"model", "score", "low", "high"},
)
_OWN_LABEL_HEADERS = {"disease", "diseases", "labels"}


@dataclass(frozen=True)
class Candidate:
    """One way to read a table's labels."""

    table: Table
    columns: tuple[int, ...]  # several are a 0/1 column for each class
    clear: bool = False  # whether it evidently names classes

    @property
    def name(self) -> str:
        """What a user chooses it by."""
        if len(self.columns) == 1:
            return self.table.header[self.columns[0]]
        return "0/1 columns" if self.columns else "sheet names"

    @property
    def is_index(self) -> bool:
        return self.table.is_index and self.columns == (self.table.columns["label"],)

    def labels(self) -> list[Labels]:
        """For each row."""
        table = self.table
        if not self.columns:
            return [(table.sheet.title,)] * len(table.rows)
        cells = table.cells(self.columns[0])
        if self.is_index:
            return [(cell,) if cell else () for cell in cells]
        if len(self.columns) > 1 or (_holds_flags(cells) and _is_class_header(self.name)):
            return _from_flags(table, self.columns)
        return _split_cells(["" if cell.lower() in _NOT_LABELLED else cell for cell in cells])


def holds_answers(table: Table) -> bool:
    """Whether this is a model's answers, from `diagnose`, `evaluate` or a survey."""
    headers = set(map(names.header_key, table.header))
    return any(headers >= mark for mark in _OWN_MARKS)


def every_column(table: Table) -> list[Candidate]:
    others = set(range(len(table.header))) - {table.file_column, table.split_column}
    return [Candidate(table, (column,)) for column in sorted(others) if any(table.cells(column))]


def candidates(table: Table, folder_classes: Collection[str]) -> list[Candidate]:
    """The columns that evidently name classes, or else those that might."""
    if table.is_index:
        return [Candidate(table, (table.columns["label"],), clear=True)]
    header = table.header
    free = [candidate.columns[0] for candidate in every_column(table)]
    if holds_answers(table):  # only a column of labels that a person has added
        free = [c for c in free if names.is_label_header(header[c])]
        free = [c for c in free if names.header_key(header[c]) not in _OWN_LABEL_HEADERS]
    free = [c for c in free if not names.is_remark_header(header[c])]
    folder_keys = set(map(names.class_key, folder_classes))

    def are_classes(texts: Collection[str]) -> bool:
        as_folders = [t for t in texts if names.words(t) and names.class_key(t) in folder_keys]
        return names.mostly_conditions(texts) or 2 * len(as_folders) > len(texts)

    values = {c: set(table.cells(c)) - {""} for c in free}
    titled = [c for c in free if names.is_title(header[c]) and not _is_identifier(header[c])]
    flags = tuple(c for c in titled if _holds_flags(table.cells(c)))
    flags_are_classes = are_classes([header[c] for c in flags])
    named = [c for c in free if names.is_label_header(header[c])]
    if len(flags) > 1 and flags_are_classes:
        named = [c for c in named if c not in flags]  # "disease" beside "healthy"
    telling = [c for c in free if are_classes(values[c])]

    if named:
        likely = [c for c in named if c in telling]
        found = [c for c in named if not _holds_numbers(values[c])] if likely else named + telling
        return [Candidate(table, (c,), clear=True) for c in _without_codes(table, found)]
    clear = [(c,) for c in telling] + ([flags] if flags_are_classes else [])
    if clear:
        return [Candidate(table, columns, clear=True) for columns in clear]
    if table.matches_by_chance:
        return []
    if len(flags) > 1:
        return [Candidate(table, flags)]
    possible = [Candidate(table, (c,)) for c in free if not _holds_measures(header[c], values[c])]
    if not possible and names.is_condition(table.sheet.title):
        return [Candidate(table, (), clear=True)]
    return possible


def _without_codes(table: Table, columns: list[int]) -> list[int]:
    """Of a class's number and its name, the name says more."""
    texts = [c for c in columns if not _holds_numbers(table.cells(c))]

    def codes_for(column: int, text: int) -> bool:
        pairs = set(zip(table.cells(column), table.cells(text), strict=True))
        return len(pairs) == len(set(table.cells(column))) == len(set(table.cells(text)))

    return [c for c in columns if c in texts or not any(codes_for(c, text) for text in texts)]


def _is_class_header(header: str) -> bool:
    return names.is_title(header) and not names.is_label_header(header)


def _is_identifier(header: str) -> bool:
    return names.words(header)[-1:] == ("id",)


def _holds_numbers(cells: Collection[str]) -> bool:
    return all(map(names.is_number, filter(None, cells)))


def _holds_measures(header: str, cells: Collection[str]) -> bool:
    """Identifiers, fractions and dates, which no one takes for classes."""
    if _is_identifier(header):
        return True
    return not any(re.search(r"[^-+\d.,:/ ]", cell) for cell in cells) and any(
        re.search(r"\d[-.:/]\d", cell) for cell in cells
    )


def _holds_flags(cells: list[str]) -> bool:
    """Mostly yes and no. A stray word is a slip, to be reported, but a 2 makes it a count."""
    strays = [cell for cell in cells if cell.lower() not in _YES and cell.lower() not in _NO]
    return 4 * len(strays) <= sum(map(bool, cells)) and not any(map(names.is_number, strays))


def _from_flags(table: Table, flags: tuple[int, ...]) -> list[Labels]:
    """A 0/1 column per class. Where each is a disease, a row of zeros is a healthy leaf."""
    for row, c in product(table.rows, flags):
        if row[c].lower() not in _YES and row[c].lower() not in _NO:
            raise DatasetError(
                f"{table.name}: {table.header[c]} is '{row[c]}' for "
                f"{row[table.file_column]}, not 0 or 1."
            )
    classes = {c: table.header[c] for c in flags if table.header[c].lower() not in _NOT_LABELLED}
    diseases = all(read_label(name).health == "unhealthy" for name in classes.values())
    nothing = "healthy" if diseases else f"not {' or '.join(classes.values())}"
    # Where other rows spell out their zeros, a blank row was never labelled.
    spelled_out = any(row[c] and row[c].lower() in _NO for row in table.rows for c in flags)

    def labels_of(row: list[str]) -> Labels:
        if ticked := [c for c in flags if row[c].lower() in _YES]:
            return tuple(classes[c] for c in ticked if c in classes)
        return () if spelled_out and not any(row[c] for c in flags) else (nothing,)

    return list(map(labels_of, table.rows))


def _split_cells(cells: list[str]) -> list[Labels]:
    """Tell "scab rust", which is two labels, from "early blight", which is one."""
    alone = {cell.casefold() for cell in cells}

    def is_list(parts: Labels) -> bool:
        symptoms = [read_label(part).symptoms for part in parts if part not in alone]
        repeats = len({read_label(part).symptoms for part in parts}) == 1  # "cercospora spot"
        return all(map(str.isdigit, parts)) or (all(symptoms) and not (symptoms and repeats))

    split = {cell: _parts(cell, "[;|]") for cell in set(cells)}
    for separator in ("[,+]", " "):
        unsplit = {c for c, parts in split.items() if len(parts) == 1 < len(_parts(c, separator))}
        lists = {cell for cell in unsplit if is_list(_parts(cell.casefold(), separator))}
        # Where most are lists, so are those with a class that never stands alone.
        for cell in unsplit if len(lists) >= 2 * len(unsplit - lists) else lists:
            split[cell] = _parts(cell, separator)
    return [split[cell] for cell in cells]


def _parts(cell: str, separator: str) -> Labels:
    return tuple(filter(None, (part.strip() for part in re.split(separator, cell))))
