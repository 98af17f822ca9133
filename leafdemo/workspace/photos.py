"""A photo in the store: its row, its facets and its files."""

import json
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from pydantic import TypeAdapter

from leafdemo.data.dataset import Split
from leafdemo.labels.reader import Reading
from leafdemo.photos.metadata import Position
from leafdemo.workspace.store import Connection

FOLDER = "photos"
Labeller = Literal["files", "person", ""]
# Facets, beside one for each model's verdicts. A photo has at least one value of each.
ALL, CLASS, PLOT, DATE, CROP, CHECKED = "all", "class", "plot", "date", "crop", "checked"
_OWN_FACETS = (ALL, CLASS, PLOT, DATE, CROP, CHECKED)


@dataclass(frozen=True)
class Facts:
    """What was read from a photo's file, and from the label file that came with it."""

    fingerprint: str = ""
    size: tuple[int, int] = (0, 0)
    position: Position | None = None
    split: Split | None = None
    source: str = ""
    stated: Reading | None = None


@dataclass(frozen=True)
class Photo:
    id: str
    collection: str | None
    name: str
    path: Path  # relative to the workspace, which then owns the file; or else the user's own
    facts: Facts = Facts()
    labels: tuple[str, ...] = ()
    labelled_by: Labeller = ""
    plot: str = ""
    date: str = ""  # ISO
    crop: str = ""
    position: int = 0  # in the order of arrival

    @property
    def thumbnail(self) -> Path:
        return Path(FOLDER, f"{self.id}.small")

    @property
    def owned_files(self) -> list[Path]:
        return [self.thumbnail] if self.path.is_absolute() else [self.thumbnail, self.path]


_FACTS = TypeAdapter(Facts)


def new_id() -> str:
    """Unguessable, as a photo's address is all that guards its picture."""
    return uuid4().hex


def owned_path(photo_id: str) -> Path:
    return Path(FOLDER, f"{photo_id}.photo")


def from_row(row: sqlite3.Row) -> Photo:
    parsed: dict[str, Any] = {
        "path": Path(os.fsdecode(row["path"])),
        "facts": _FACTS.validate_json(row["facts"]),
        "labels": tuple(json.loads(row["labels"])),
    }
    return Photo(**dict(row) | parsed)


def find(db: Connection, ids: Iterable[str]) -> list[Photo]:
    """Those that still exist, in the order asked."""
    rows = (db.execute("SELECT * FROM photos WHERE id = ?", [one]).fetchone() for one in ids)
    return [from_row(row) for row in rows if row]


def at(db: Connection, path: Path, workspace: Path) -> Photo | None:
    """The photo of any collection that lies at a path, as a run's data set has it."""
    if path.parent == workspace / FOLDER:
        return next(iter(find(db, [path.stem])), None)
    row = db.execute(
        "SELECT * FROM photos WHERE path = ?", [os.fsencode(path.as_posix())]
    ).fetchone()
    return from_row(row) if row else None


def insert(db: Connection, photo: Photo) -> None:
    facts = _FACTS.dump_json(photo.facts).decode()
    fixed = photo.id, photo.collection, photo.name, os.fsencode(photo.path.as_posix()), facts
    cursor = db.execute(
        "INSERT INTO photos VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [*fixed, *_editable(photo)],
    )
    _index(db, photo, cursor.lastrowid or 0)


def update(db: Connection, photo: Photo) -> None:
    db.execute(
        "UPDATE photos SET labels = ?, labelled_by = ?, plot = ?, date = ?, crop = ? WHERE id = ?",
        [*_editable(photo), photo.id],
    )
    stale = [(photo.position, facet) for facet in _OWN_FACETS]
    db.executemany("DELETE FROM facets WHERE position = ? AND facet = ?", stale)
    _index(db, photo, photo.position)


def _editable(photo: Photo) -> tuple[str, ...]:
    return json.dumps(photo.labels), photo.labelled_by, photo.plot, photo.date, photo.crop


def _index(db: Connection, photo: Photo, position: int) -> None:
    if photo.collection is None:
        return
    values = [(ALL, ""), (PLOT, photo.plot), (DATE, photo.date), (CROP, photo.crop)]
    values += [(CHECKED, "yes" if photo.labelled_by == "person" else "no")]
    values += [(CLASS, label) for label in photo.labels or [""]]
    rows = [(photo.collection, facet, value, position) for facet, value in values]
    db.executemany("INSERT INTO facets VALUES (?, ?, ?, ?)", rows)
