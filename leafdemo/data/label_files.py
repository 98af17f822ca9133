"""Gathers the files beside the photos that may label them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leafdemo.data.boxes import BOX_SUFFIXES, read_boxes
from leafdemo.data.legends import LEGEND_SUFFIXES, Legends
from leafdemo.data.photo_index import PhotoIndex
from leafdemo.data.sheets import TABLE_SUFFIXES, Sheet, UnreadableError, read_sheets
from leafdemo.data.tables import Table, find_table

LABEL_SUFFIXES = frozenset({*TABLE_SUFFIXES, *BOX_SUFFIXES, *LEGEND_SUFFIXES})


@dataclass(frozen=True)
class LabelFiles:
    tables: list[Table]  # those that name photos, the outermost first
    unrelated: list[Sheet]
    unreadable: list[UnreadableError]
    box_files: set[Path]
    legends: Legends


def find_label_files(files: Sequence[Path], index: PhotoIndex, only: Path | None) -> LabelFiles:
    """With `only`, the other files can name numbered classes, but label no photo."""
    boxes = read_boxes([] if only else files, index)
    unreadable = list(boxes.unreadable)
    taken = boxes.files | {error.path for error in unreadable}
    others = [file for file in files if file not in taken]
    sheets = []
    for path in filter(_may_be_table, others):
        if path != only:
            try:
                sheets += read_sheets(path)
            except UnreadableError as error:
                unreadable.append(error)
    if only:
        sheets += read_sheets(only)
    legends = Legends(others, list(sheets))
    if boxes.sheet:
        sheets.append(boxes.sheet)

    tables, unrelated = [], []
    for sheet in sorted(sheets, key=lambda sheet: len(sheet.path.parts)):
        if only in (None, sheet.path) and (table := find_table(sheet, index)):
            tables.append(table)
        else:
            unrelated.append(sheet)
    return LabelFiles(tables, unrelated, unreadable, boxes.files, legends)


def _may_be_table(path: Path) -> bool:
    return (
        path.suffix.lower() in TABLE_SUFFIXES
        and not path.name.startswith("~$")  # Excel's lock file
        and "submission" not in path.stem.lower()  # Kaggle's placeholder labels
    )
