"""Gives numbered classes the names that a file beside them lists."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from leafdemo.data.dataset import DatasetError, Sample
from leafdemo.data.names import (
    has_photo_suffix,
    is_label_header,
    mostly_conditions,
    tidy_text,
    words,
)
from leafdemo.data.sheets import Sheet, UnreadableError, read_text, require_utf8

LEGEND_SUFFIXES = (".json", ".yaml", ".yml", ".txt", ".names", ".labels")
_MAX_BYTES = 2**20
_KEYS = ("names", "id2label", "classes", "class_names", "labels", "categories", "label2id")
_TITLE_WORDS = {"class", "classes", "label", "labels", "labelmap", "names", "map", "legend"}


@dataclass(frozen=True)
class Legend:
    path: Path
    title: str  # of its sheet, in a workbook
    names: dict[str, str]


class Legends:
    def __init__(self, files: Sequence[Path], sheets: Sequence[Sheet]) -> None:
        self._files, self._sheets = files, sheets
        self.used: list[Legend] = []
        self.unreadable: list[UnreadableError] = []

    def naming(self, samples: list[Sample]) -> list[Sample]:
        codes = {label for sample in samples for label in sample.labels}
        if not codes or not all(map(_is_code, codes)) or not (legend := self._fitting(codes)):
            return samples
        require_utf8(legend.path, legend.names.values())
        self.used.append(legend)
        return [
            replace(s, labels=tuple(legend.names.get(_bare(code), code) for code in s.labels))
            for s in samples
        ]

    def _fitting(self, codes: set[str]) -> Legend | None:
        """The one that names most of the codes, and of several such the outermost."""
        codes = set(map(_bare, codes))

        def fit(legend: Legend) -> tuple[int, int]:
            return len(codes & legend.names.keys()), -len(legend.path.parts)

        found = [_counted_for(codes, legend) for legend in self._all]
        found = [legend for legend in found if 2 * fit(legend)[0] > len(codes)]
        best = max(found, key=fit, default=None)
        for other in found:
            if best and fit(other) == fit(best) and _differ(best, other, codes):
                raise DatasetError(
                    f"{best.path.name} and {other.path.name} give the numbered classes different "
                    "names. Keep one."
                )
        if best is None and self.unreadable:
            raise self.unreadable[0]
        return best

    @cached_property
    def _all(self) -> list[Legend]:
        found = [legend for sheet in self._sheets for legend in _in_sheet(sheet)]
        for path in self._files:
            if path.suffix.lower() not in LEGEND_SUFFIXES:
                continue
            try:
                found.append(Legend(path, "", _in_file(path)))
            except (OSError, ValueError, RecursionError, yaml.YAMLError):
                if _has_title(path.name) or path.stem == "data":
                    reason = "cut off, damaged or not UTF-8, so the numbered classes have no names"
                    self.unreadable.append(UnreadableError(path, reason))
        return [one for one in found if not any(map(has_photo_suffix, one.names.values()))]


def _is_code(label: str) -> bool:
    return re.fullmatch(r"-?[a-zA-Z_]{0,6}\d+", label) is not None


def _bare(code: object) -> str:
    return re.sub(r"^0+(?=\d)", "", str(code).strip())


def _has_title(name: str) -> bool:
    return not _TITLE_WORDS.isdisjoint(words(name))


def _differ(first: Legend, second: Legend, codes: set[str]) -> bool:
    return any(first.names.get(code) != second.names.get(code) for code in codes)


def _counted_for(codes: set[str], legend: Legend) -> Legend:
    """Three names are numbered from 0, unless the classes are just 1, 2 and 3."""
    count = len(legend.names)
    from_zero, from_one = (list(map(str, range(start, start + count))) for start in (0, 1))
    if list(legend.names) == from_zero and codes == set(from_one):
        return replace(legend, names=dict(zip(from_one, legend.names.values(), strict=True)))
    return legend


def _in_file(path: Path) -> dict[str, str]:
    suffix = path.suffix.lower()
    if path.stat().st_size > _MAX_BYTES:
        return {}
    if suffix == ".json":
        return _in_document(json.loads(read_text(path)))
    if suffix in {".yaml", ".yml"}:
        return _in_document(yaml.safe_load(read_text(path)))
    if not _has_title(path.name):
        return {}
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    matches = (re.match(r"(\d+)[\s:,]+(.+)", line) for line in lines)
    numbered = {match[1]: match[2] for match in matches if match}
    return _in_document(numbered if len(numbered) == len(lines) else lines)


def _in_document(document: Any) -> dict[str, str]:
    if isinstance(document, dict):
        for key in _KEYS:
            if isinstance(document.get(key), dict | list):
                document = document[key]
                break
    if isinstance(document, dict):
        pairs = list(document.items())
    elif isinstance(document, list):
        pairs = [
            (item.get("id"), item.get("name")) if isinstance(item, dict) else (number, item)
            for number, item in enumerate(document)
        ]
    else:
        return {}
    if all(isinstance(code, int) for _, code in pairs):
        pairs = [(code, name) for name, code in pairs]
    if len({_bare(code) for code, _ in pairs}) < len(pairs):  # counts of photos, perhaps
        return {}
    names = {_bare(code): tidy_text(name) for code, name in pairs if isinstance(name, str)}
    return {code: name for code, name in names.items() if name}


def _in_sheet(sheet: Sheet) -> Iterator[Legend]:
    """A column of codes beside one of names, in either order."""
    if not sheet.rows or len(sheet.rows[0]) != 2:
        return
    for rows in (sheet.rows, [row[::-1] for row in sheet.rows]):
        pairs = [(_bare(code), name) for code, name in rows if _is_code(code) and words(name)]
        names = dict(pairs)
        titled = _has_title(f"{sheet.path.stem} {sheet.title}") or is_label_header(rows[0][1])
        distinct = len(set(names.values())) == len(pairs)  # names that repeat are photos' labels
        if distinct and (titled or mostly_conditions(names.values())):
            yield Legend(sheet.path, sheet.title, names)
