"""Finds a photo from however a label file spells it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote


class Match(NamedTuple):
    photos: Sequence[Path] = ()
    depth: int = 0  # how many parts of the path agree


class PhotoIndex:
    """Case, folders and the suffix may differ or be missing."""

    def __init__(self, root: Path, photos: Sequence[Path]) -> None:
        self.root, self.photos = root, photos

    def find(self, cell: str) -> Match:
        match = self._by_tail(cell)
        if not match.photos and cell.isdigit():  # spreadsheets turn 007 into 7
            return Match(self._numbered.get(cell.lstrip("0"), ()), 1)
        if not match.photos and ("/" in cell or "-" in cell):
            return self._by_address(cell)
        return match

    def parts(self, path: Path) -> tuple[str, ...]:
        """The names on the way from the root to a file."""
        return path.parts[len(self.root.parts) :]

    def _by_tail(self, cell: str) -> Match:
        parts = _fold(cell).replace("\\", "/").split("/")
        for start in range(len(parts)):
            if photos := self._tails.get("/".join(parts[start:])):
                return Match(photos, len(parts) - start)
        return Match()

    def _by_address(self, cell: str) -> Match:
        """Labelling tools give a URL, and Label Studio also renames what is uploaded to it."""
        path = unquote(cell.replace("/?d=", "/").partition("?")[0])
        if (match := self._by_tail(path)).photos:
            return match
        upload = re.fullmatch(r"(?:.*/)?[0-9a-f]{8}-(.+\.\w+)", path)
        return Match(self._uploads.get(_as_uploaded(upload[1]), ()), 1) if upload else Match()

    @cached_property
    def _tails(self) -> dict[str, list[Path]]:
        tails = defaultdict(list)
        for photo in self.photos:
            parts = _fold("/".join(self.parts(photo))).split("/")
            for start in range(len(parts)):
                tail = "/".join(parts[start:])
                for key in {tail, tail.rpartition(".")[0]} - {""}:
                    tails[key].append(photo)
        return tails

    @cached_property
    def _numbered(self) -> dict[str, list[Path]]:
        numbered = defaultdict(list)
        for photo in self.photos:
            numbered[photo.stem.lstrip("0")].append(photo)
        return numbered

    @cached_property
    def _uploads(self) -> dict[str, list[Path]]:
        uploads = defaultdict(list)
        for photo in self.photos:
            uploads[_as_uploaded(photo.name)].append(photo)
        return uploads


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _as_uploaded(name: str) -> str:
    return re.sub(r"[^-\w.]", "", _fold(name).replace(" ", "_"))
