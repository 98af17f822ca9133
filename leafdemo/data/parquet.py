"""Reads the labels and photos of a parquet data set, a row group at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
from pyarrow import parquet

from leafdemo.data.cards import read_card
from leafdemo.data.dataset import DatasetError, Split
from leafdemo.data.names import is_file_header, is_label_header, split_named
from leafdemo.data.questions import LabelQuestion
from leafdemo.data.repository import Repository
from leafdemo.system.parallel import in_parallel

_LABEL_COLUMNS = ("label_names", "labels", "label", "class_label", "class")
MAX_ROWS = 20_000_000  # their labels are held in memory


class Stratum(NamedTuple):
    split: Split | None
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class RowGroup:
    file: str
    footer: parquet.FileMetaData
    number: int  # within its file
    split: str  # as the Hub names it
    offset: int  # of its first row, within the split
    rows: int

    def chunk(self, column: str) -> parquet.ColumnChunkMetaData | None:
        group = self.footer.row_group(self.number)
        chunks = map(group.column, range(group.num_columns))
        return next((chunk for chunk in chunks if chunk.path_in_schema == column), None)


def parquet_files(repository: Repository) -> list[str]:
    """metadata.parquet only labels the photos beside it."""
    files = [file for file in sorted(repository.sizes) if file.endswith(".parquet")]
    return [file for file in files if Path(file).name != "metadata.parquet"]


def holds_photos(path: Path) -> bool:
    with suppress(pyarrow.ArrowException, OSError), path.open("rb") as file:
        return _image_column(parquet.read_schema(file)) is not None
    return False


class ParquetSet:
    def __init__(self, repository: Repository, label_column: str | None = None) -> None:
        self.repository = repository
        self.card = read_card(repository, parquet_files(repository))
        self.groups: list[RowGroup] = []
        files = sorted(self.card.splits)
        footers = dict(zip(files, in_parallel(self._footer, files), strict=True))
        schemas = {file: footer.schema.to_arrow_schema() for file, footer in footers.items()}
        schemas = {file: schema for file, schema in schemas.items() if _image_column(schema)}
        if not schemas:
            raise DatasetError(f"{repository.name} has no column of images.")
        schema = max(schemas.values(), key=len)  # a test split may lack the labels
        self.image = str(_image_column(schema))
        self._bytes = self.image
        if pyarrow.types.is_struct(schema.field(self.image).type):
            self._bytes += ".bytes"
        self._class_names = self.card.class_names | _class_names(schema)
        self.label = self._label_column(schema, label_column)
        self._keys = [self.label, *({"split"} & set(schema.names) - {self.label})]
        offsets = dict.fromkeys(self.card.splits.values(), 0)
        for file in (
            file for file in schemas if {self.image, *self._keys} <= {*schemas[file].names}
        ):
            footer, split = footers[file], self.card.splits[file]
            for number in range(footer.num_row_groups):
                if rows := footer.row_group(number).num_rows:
                    self.groups.append(RowGroup(file, footer, number, split, offsets[split], rows))
                    offsets[split] += rows
        if sum(offsets.values()) > MAX_ROWS:
            raise DatasetError(f"{repository.name} has over {MAX_ROWS:,} rows, which is the limit.")

    def names(self, value: Any) -> tuple[str, ...]:
        """The classes in a cell of the label column. A test split may hide them as -1."""
        if isinstance(value, list):
            return tuple(name for item in value for name in self.names(item))
        known = self._class_names.get(self.label)
        if known and isinstance(value, int):
            return (known[value],) if 0 <= value < len(known) else ()
        return () if value in (None, "", -1) else (str(value),)

    def only_stratum(self, group: RowGroup) -> Stratum | None:
        """What all its rows are, where the footer shows them alike: as in data sorted by class."""
        bounds = [self._bounds(group, key) for key in self._keys]
        if not all(found and found[0] == found[1] for found in bounds):
            return None
        return self._stratum(group, *(found[0] for found in bounds if found))

    def classes_suggested(self, group: RowGroup) -> set[str]:
        """Those that the footer says it may hold."""
        values: Sequence[Any] = self._bounds(group, self.label) or ()
        if values and isinstance(values[0], int):
            values = range(values[0], values[1] + 1)[:1000]
        return {name for value in values for name in self.names(value)}

    def strata(self, group: RowGroup) -> list[Stratum]:
        """For each of its rows."""
        if only := self.only_stratum(group):
            return [only] * group.rows
        with self._reading(group, pre_buffer=True) as file:
            table = file.read_row_group(group.number, self._keys, use_threads=False)
            columns = [table[key].to_pylist() for key in self._keys]
        return [self._stratum(group, *values) for values in zip(*columns, strict=True)]

    def cost(self, group: RowGroup, row: int) -> int:
        """About how many bytes it takes to reach a photo. A dictionary comes as one piece."""
        chunk = group.chunk(self._bytes)
        if chunk is None:
            return 0
        share = 1 if chunk.has_dictionary_page else (row + 1) / group.rows
        return int(share * chunk.total_compressed_size)

    def photos(self, group: RowGroup, rows: set[int], step: int) -> Iterator[tuple[int, bytes]]:
        """Fetched `step` bytes or one page at a time, and no further than the last of the rows."""
        paths: list[Any] = []
        with self._reading(group, pre_buffer=False, buffer_size=step) as file:
            batches = file.iter_batches(1, [group.number], [self._bytes], use_threads=False)
            for row, batch in zip(range(max(rows) + 1), batches, strict=False):
                if row not in rows:
                    continue
                cell = batch[0][0].as_py()
                photo = cell["bytes"] if isinstance(cell, dict) else cell
                if not photo and isinstance(cell, dict):
                    paths = paths or self._paths(group)
                    photo = self._linked(paths[row])
                yield row, photo or b""

    def _paths(self, group: RowGroup) -> list[Any]:
        with self._reading(group) as file:
            table = file.read_row_group(group.number, [f"{self.image}.path"], use_threads=False)
            return table.flatten()[0].to_pylist() if table.num_columns else [None] * group.rows

    def _linked(self, path: Any) -> bytes:
        """Only its own files: a data set must not read this machine's."""
        file = re.sub(rf"^hf://datasets/{re.escape(self.repository.name)}(@[^/]+)?/", "", str(path))
        return self.repository.read(file) if file in self.repository.sizes else b""

    def _stratum(self, group: RowGroup, label: Any, split: Any = None) -> Stratum:
        if isinstance(split, int):
            split = dict(enumerate(self._class_names.get("split", ()))).get(split)
        return Stratum(split_named(str(split or group.split)), self.names(label))

    def _bounds(self, group: RowGroup, column: str) -> tuple[Any, Any] | None:
        chunk = group.chunk(column)
        known = chunk.statistics if chunk else None
        if known and known.has_min_max and known.has_null_count and not known.null_count:
            return known.min, known.max
        return None

    def _label_column(self, schema: pyarrow.Schema, answer: str | None) -> str:
        others = [name for name in schema.names if name != self.image]
        if answer in others:
            return str(answer)
        if not others:
            raise DatasetError(f"{self.repository.name} has no column of labels.")
        named = [name for name in _LABEL_COLUMNS if name in others]
        classed = [name for name in others if name in self._class_names and name != "split"]
        likely = named[:1] or list(filter(is_label_header, others)) or classed
        if answer is None and len(likely) == 1:
            return likely[0]
        raise LabelQuestion(f"Which column of {self.repository.name} holds the labels?", others)

    def _footer(self, file: str) -> parquet.FileMetaData:
        with self._explained(file):
            return parquet.read_metadata(self.repository.open(file))

    @contextmanager
    def _reading(self, group: RowGroup, **options: Any) -> Iterator[parquet.ParquetFile]:
        with self._explained(group.file):
            source = self.repository.open(group.file)
            yield parquet.ParquetFile(source, metadata=group.footer, **options)

    @contextmanager
    def _explained(self, file: str) -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DatasetError(
                f"{file} of {self.repository.name} is cut off or damaged."
            ) from error


def _image_column(schema: pyarrow.Schema) -> str | None:
    for field in schema:
        kind = field.type
        if pyarrow.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
            return field.name
    binary = (pyarrow.binary(), pyarrow.large_binary())
    return next((f.name for f in schema if f.type in binary and is_file_header(f.name)), None)


def _class_names(schema: pyarrow.Schema) -> dict[str, list[str]]:
    """`datasets` stores classes as numbers, and their names in the footer."""
    found = {}
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        for column, kind in json.loads(schema.metadata[b"huggingface"])["info"]["features"].items():
            inner = kind[0] if isinstance(kind, list) else kind.get("feature", kind)
            if inner.get("_type") == "ClassLabel":
                found[column] = list(map(str, inner["names"]))
    return found
