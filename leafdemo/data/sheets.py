"""Reads CSV, workbooks and JSON as rows of text."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leafdemo.data.dataset import DatasetError
from leafdemo.data.names import tidy_text
from leafdemo.data.records import names_in, rows_of
from leafdemo.system.files import printable

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SPREADSHEET_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
TABLE_SUFFIXES = (*SPREADSHEET_SUFFIXES, ".json", ".jsonl", ".ndjson", ".parquet")
MAX_BYTES = 200 * 2**20
MAX_COLUMNS = 2000  # beyond these lie only stray cells
UNDECODED = "\N{REPLACEMENT CHARACTER}"

Pages = Iterator[tuple[str, Iterable[Iterable[Any]]]]  # each sheet's title and rows

warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")  # on lost formatting


class UnreadableError(DatasetError):
    """A file that may hold labels cannot be read."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{printable(path.name)} is {reason}.")
        self.path, self.reason = path, reason


@dataclass(frozen=True)
class Sheet:
    path: Path
    title: str  # empty, except in a workbook
    rows: list[list[str]]  # none is empty, and all are of one length


def read_text(path: Path) -> str:
    """Bytes that are not UTF-8 become UNDECODED: a fault only in a file that proves to matter."""
    if path.stat().st_size > MAX_BYTES:
        raise UnreadableError(path, f"larger than the {MAX_BYTES >> 20} MB that labels may take")
    return path.read_text(encoding="utf-8-sig", errors="replace").replace("\0", "")


def require_utf8(path: Path, texts: Iterable[str]) -> None:
    if any(UNDECODED in text for text in texts):
        raise UnreadableError(path, "not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel)")


def read_sheets(path: Path) -> list[Sheet]:
    try:
        return [make_sheet(path, title, rows) for title, rows in _pages(path)]
    except (DatasetError, ImportError):
        raise
    except PermissionError as error:
        raise UnreadableError(path, "locked, or open in another program") from error
    except Exception as error:  # damage surfaces as whatever a parser's next line trips over
        raise UnreadableError(
            path, "cut off, damaged, locked with a password, or not what its name says"
        ) from error


def make_sheet(path: Path, title: str, values: Iterable[Iterable[Any]]) -> Sheet:
    rows = [dict(_filled_cells(row)) for row in values]
    used = sorted({column for row in rows for column in row})
    return Sheet(path, title, [[row.get(column, "") for column in used] for row in rows if row])


def _filled_cells(row: Iterable[Any]) -> Iterator[tuple[int, str]]:
    for column, value in zip(range(MAX_COLUMNS), row, strict=False):
        if value is not None and value != "" and (text := _cell(value)):
            yield column, text


def _pages(path: Path) -> Pages:
    suffix = path.suffix.lower()
    if suffix in {".xlsx", ".xlsm"}:
        yield from _xlsx_pages(path)
    elif suffix in WORKBOOK_SUFFIXES:
        yield from _other_workbook_pages(path)
    elif suffix == ".parquet":
        import pyarrow.parquet

        yield "", rows_of(pyarrow.parquet.read_table(path).to_pylist())
    elif suffix in {".csv", ".tsv"}:
        yield "", _csv_rows(read_text(path))
    else:
        yield "", rows_of(_json_document(path))


def _xlsx_pages(path: Path) -> Pages:
    # calamine would fill the rectangle out to the farthest cell, which can take gigabytes.
    import openpyxl

    content = io.BytesIO(path.read_bytes())
    with closing(openpyxl.load_workbook(content, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # else every row is as long as the longest
            yield sheet.title, filter(None, sheet.values)


def _other_workbook_pages(path: Path) -> Pages:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())) as book:
        for title in book.sheet_names:
            yield title, book.get_sheet_by_name(title, load_merged_cells=False).iter_rows()


def _csv_rows(text: str) -> Iterable[list[str]]:
    lines = [line for line in text.split("\n", 200)[:200] if not line.startswith("sep=")]
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    separator = max("\t;,|", key=lambda mark: sum(mark in line for line in unquoted))
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _json_document(path: Path) -> Any:
    text = read_text(path)
    try:
        # Whatever the suffix says, records often stand one to a line.
        if not text.strip() or re.match(r"\s*\{.*\}\s*\n\s*\{", text):
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        document = json.loads(text)
    except json.JSONDecodeError as error:
        require_utf8(path, [text])
        raise UnreadableError(path, f"cut off, or not valid JSON: {error.msg}") from error
    return document if path.suffix.lower() == ".json" or isinstance(document, list) else [document]


def _cell(value: Any) -> str:
    if isinstance(value, str) and value.startswith(("[", "{")):
        value = _unwrapped(value)
    text = ";".join(names_in(value)) if isinstance(value, list | dict) else str(value)
    text = tidy_text(text)
    whole = re.fullmatch(r"(\d+)(?:[.,]0+)?(?:[eE][-+]?0+)?", text)  # spreadsheets turn 7 into 7.0
    return whole[1] if whole else text


def _unwrapped(cell: str) -> Any:
    """Label Studio writes JSON into a cell, and pandas a list in single quotes."""
    for spelling in (cell, cell.replace("'", '"')):
        with suppress(json.JSONDecodeError):
            return json.loads(spelling)
    return cell
