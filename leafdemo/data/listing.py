"""What a data set's tables say together: which column of each is read, and which tables count."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leafdemo.data.columns import Candidate, candidates, every_column
from leafdemo.data.dataset import DatasetError, Sample, Skipped
from leafdemo.data.legends import Legends
from leafdemo.data.names import class_key, header_key
from leafdemo.data.questions import LabelQuestion
from leafdemo.data.sheets import require_utf8
from leafdemo.data.tables import Table


@dataclass
class Listing:
    sources: list[Candidate] = field(default_factory=list)
    samples: dict[Path, Sample] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)


def likely_columns(tables: Sequence[Table], folder_classes: Collection[str]) -> list[Candidate]:
    """Those that evidently name classes, if any does."""
    found = [candidate for table in tables for candidate in candidates(table, folder_classes)]
    # A table with the same header as a clear one is another part of the same list.
    headers = [candidate.table.header for candidate in found if candidate.clear]
    clear = {candidate.name for candidate in found if candidate.clear}
    return [c for c in found if c.name in clear and c.table.header in headers] or found


def answered(
    tables: Sequence[Table], likely: list[Candidate], answer: str, also: Sequence[str]
) -> list[Candidate]:
    """The chosen column of each table that has one. Of the others, what is clear still counts."""
    every = [*likely, *(candidate for table in tables for candidate in every_column(table))]
    meant = {header_key(c.name) for c in every if answer == _full_name(c)} | {header_key(answer)}
    chosen: dict[Table, Candidate] = {}
    for candidate in every:
        if header_key(candidate.name) in meant:
            chosen.setdefault(candidate.table, candidate)
    if not chosen:
        question = f"No label file has a column '{answer}'. Which one holds the labels?"
        raise LabelQuestion(question, [*(candidate.name for candidate in every), *also])
    labelled = {photo for table in chosen for match in table.matches for photo in match.photos}
    elsewhere = [
        candidate
        for candidate in likely
        if candidate.clear and all(labelled.isdisjoint(m.photos) for m in candidate.table.matches)
    ]
    return [*chosen.values(), *elsewhere]


def read_listing(
    columns: list[Candidate], legends: Legends, answer: str | None = None, also: Sequence[str] = ()
) -> Listing:
    """A table outranks those in folders below it, and an index leaves them unread.

    A question between columns offers the choices in `also` too.
    """
    if indexes := [_depth(column) for column in columns if column.table.is_index]:
        columns = [column for column in columns if _depth(column) <= min(indexes)]
    for column in columns:
        rivals = [other.name for other in columns if other.table is column.table]
        if len(rivals) > 1:
            question = f"Which column of {column.table.name} holds the labels?"
            raise LabelQuestion(question, [*rivals, *also])

    readings = {column: _read(column, legends) for column in columns}
    as_legends = {(legend.path, legend.title) for legend in legends.used}
    listing = Listing()
    origin: dict[Path, Candidate] = {}
    for column in sorted(columns, key=lambda c: (_full_name(c) != answer, _depth(c))):
        if (column.table.sheet.path, column.table.sheet.title) in as_legends:
            continue  # its numbers are classes, though photos may have the same names
        samples, skipped = readings[column]
        if disputed := next((s.path for s in samples if _disputes(s, listing)), None):
            _require_outranked(column, origin[disputed], disputed, answer)
            continue
        listing.sources.append(column)
        listing.skipped += skipped
        for sample in samples:
            listing.samples.setdefault(sample.path, sample)
            origin.setdefault(sample.path, column)
    return listing


def _read(column: Candidate, legends: Legends) -> tuple[list[Sample], list[Skipped]]:
    sheet = column.table.sheet
    require_utf8(sheet.path, (cell for row in sheet.rows for cell in row))
    samples, skipped = column.table.samples(column.labels(), column.is_index)
    return legends.naming(samples), skipped


def _disputes(sample: Sample, listing: Listing) -> bool:
    known = listing.samples.get(sample.path, sample)
    return set(map(class_key, sample.labels)) != set(map(class_key, known.labels))


def _require_outranked(
    column: Candidate, earlier: Candidate, photo: Path, answer: str | None
) -> None:
    if _full_name(earlier) == answer or _depth(earlier) < _depth(column):
        return
    dispute = f"{earlier.table.name} and {column.table.name} disagree on {photo.name}."
    if answer is not None and ": " in answer:  # there is room for only one answer
        raise DatasetError(f"{dispute} Keep one of them.")
    raise LabelQuestion(f"{dispute} Which holds the labels?", map(_full_name, (earlier, column)))


def _full_name(column: Candidate) -> str:
    return f"{column.table.name}: {column.name}"


def _depth(column: Candidate) -> int:
    return len(column.table.sheet.path.parts)
