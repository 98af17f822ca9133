"""Detection sets with a file for each photo: YOLO, Pascal VOC and LabelMe.

A photo's labels are the classes of its boxes.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from leafdemo.data.photo_index import PhotoIndex
from leafdemo.data.records import names_in
from leafdemo.data.sheets import Sheet, UnreadableError, make_sheet, read_text, require_utf8

BOX_SUFFIXES = (".txt", ".xml", ".json")
_YOLO_LINE = re.compile(r"(\d+)(?:\.0+)?(?:\s+[-+.\deE]+){4,}")


class Boxes(NamedTuple):
    sheet: Sheet | None
    files: set[Path]  # those that it was made from
    unreadable: list[UnreadableError]


def read_boxes(files: Sequence[Path], index: PhotoIndex) -> Boxes:
    rows, used, unreadable = [], set(), []
    for path in files:
        if path.suffix.lower() not in BOX_SUFFIXES or not (photo := _photo_of(path, index)):
            continue
        try:
            classes = _classes(path)
        except UnreadableError as error:
            unreadable.append(error)
            continue
        if classes is not None:
            rows.append(["/".join(index.parts(photo)), classes])
            used.add(path)
    if not any(classes for _, classes in rows):
        return Boxes(None, set(), unreadable)
    sheet = make_sheet(index.root / "the box files", "", [["file", "boxes"], *rows])
    return Boxes(sheet, used, unreadable)


def _photo_of(path: Path, index: PhotoIndex) -> Path | None:
    """Of the photos with the same name, the nearest; a PNG among them may be a mask."""

    def nearness(photo: Path) -> tuple[int, bool]:
        return len(set(photo.parent.parts) & set(path.parent.parts)), photo.suffix != ".png"

    return max(index.find(path.stem).photos, key=nearness, default=None)


def _classes(path: Path) -> list[str] | None:
    """None if the file holds something else than boxes, such as a caption or a photo's EXIF."""
    read = {".txt": _yolo_classes, ".xml": _voc_classes, ".json": _labelme_classes}
    try:
        classes = read[path.suffix.lower()](read_text(path))
    except (OSError, ValueError, RecursionError, ElementTree.ParseError) as error:
        raise UnreadableError(path, "cut off or damaged") from error
    require_utf8(path, classes or ())
    return classes


def _yolo_classes(text: str) -> list[str] | None:
    boxes = [_YOLO_LINE.fullmatch(line.strip()) for line in text.splitlines() if line.strip()]
    return [box[1] for box in boxes if box] if all(boxes) else None


def _voc_classes(text: str) -> list[str] | None:
    root = ElementTree.fromstring(text.strip())
    if root.tag != "annotation":
        return None
    return [name.text for name in root.iterfind("object/name") if name.text]


def _labelme_classes(text: str) -> list[str] | None:
    document = json.loads(text)
    if not isinstance(document, dict) or "shapes" not in document:
        return None
    flags = document.get("flags")
    ticked = [name for name in flags if flags[name]] if isinstance(flags, dict) else []
    return names_in(document["shapes"]) + ticked
