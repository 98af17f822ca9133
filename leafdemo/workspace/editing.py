"""What a person changes in a collection. Each edit notes what it replaces, so it can be undone."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from pydantic import TypeAdapter

from leafdemo.labels.reader import combine, read_label, read_meaning
from leafdemo.workspace import collections, photos
from leafdemo.workspace.collections import Class
from leafdemo.workspace.photos import CLASS, Photo
from leafdemo.workspace.store import Connection, WorkspaceError

KEPT_CHANGES = 100
LONGEST_NAME = 120
_CLASSES = TypeAdapter(dict[str, Class | None])


def tidy(name: str) -> str:
    return " ".join(name.split())[:LONGEST_NAME]


def last_change(db: Connection, collection: str) -> int | None:
    newest = db.execute("SELECT max(id) FROM changes WHERE collection = ?", [collection])
    return newest.fetchone()[0]


class Edit:
    """One step of undo, within its caller's transaction. Use it as a context manager."""

    def __init__(self, db: Connection, collection: str) -> None:
        self._db, self._collection = db, collections.get(db, collection).id
        self._classes = collections.classes(db, collection)
        self._old_photos: dict[str, dict[str, Any]] = {}
        self._old_classes: dict[str, Class | None] = {}

    def __enter__(self) -> "Edit":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind or not (self._old_photos or self._old_classes):
            return
        db, collection = self._db, self._collection
        before = {"photos": self._old_photos, "classes": _CLASSES.dump_python(self._old_classes)}
        db.execute("INSERT INTO changes VALUES (NULL, ?, ?)", [collection, json.dumps(before)])
        db.execute(
            "DELETE FROM changes WHERE id IN (SELECT id FROM changes WHERE collection = ? "
            "ORDER BY id DESC LIMIT -1 OFFSET ?)",
            [collection, KEPT_CHANGES],
        )
        collections.changed(db, collection)

    def label(self, ids: Iterable[str], names: Sequence[str]) -> None:
        """A name that is no class yet becomes one. No names take the labels off."""
        labels = sorted({self._class_named(name) for name in map(tidy, names) if name})
        healths = {self._classes[label].reading.health for label in labels} - {"unknown"}
        if len(healths) > 1:
            raise WorkspaceError("Healthy, a disease and no leaf exclude each other. Choose one.")
        for photo in self._own(ids):
            self._change(photo, labels=tuple(labels), labelled_by="person" if labels else "")

    def place(self, ids: Iterable[str], **fields: str) -> None:
        """Sets any of plot, date and crop."""
        values = {name: tidy(value) for name, value in fields.items()}
        if values.get("date"):
            try:
                values["date"] = date.fromisoformat(values["date"]).isoformat()
            except ValueError as error:
                raise WorkspaceError("Give the date as year-month-day.") from error
        for photo in self._own(ids):
            self._change(photo, **values)

    def rename_class(self, name: str, to: str) -> None:
        """To the name of another class, this merges them."""
        entry, others = self._existing(name), {k: v for k, v in self._classes.items() if k != name}
        to = collections.spelled_as_known(tidy(to), others)
        if not to:
            raise WorkspaceError("Give the class a name.")
        if to == name:
            return
        if to not in others:
            # A reading that came from the old name follows the new one; a corrected one stays.
            read = read_label(to)
            follows = entry.reading == read_label(name) and read.health != "unknown"
            self._put_class(to, replace(entry, reading=read) if follows else entry)
        for photo in self._of_class(name):
            self._change(photo, labels=tuple(sorted({*photo.labels, to} - {name})))
        self._put_class(name, None)

    def remove_class(self, name: str) -> None:
        """Its photos stay, without that label."""
        self._existing(name)
        for photo in self._of_class(name):
            labels = tuple(label for label in photo.labels if label != name)
            self._change(photo, labels=labels, labelled_by=photo.labelled_by if labels else "")
        self._put_class(name, None)

    def read_class_as(self, name: str, meanings: Sequence[str]) -> None:
        entry = self._existing(name)
        reading = combine(read_meaning(meaning, entry.reading.crop) for meaning in meanings or [""])
        if reading.meaning != entry.reading.meaning:
            self._put_class(name, replace(entry, reading=reading))

    def annotate_class(self, name: str, note: str) -> None:
        self._put_class(name, replace(self._existing(name), note=note.strip()[:2000]))

    def _class_named(self, name: str) -> str:
        name = collections.spelled_as_known(name, self._classes)
        if name not in self._classes:
            self._put_class(name, Class(read_label(name)))
        return name

    def _existing(self, name: str) -> Class:
        if name not in self._classes:
            raise WorkspaceError("There is no class '{name}' any more.", name=name)
        return self._classes[name]

    def _own(self, ids: Iterable[str]) -> list[Photo]:
        found = photos.find(self._db, dict.fromkeys(ids))
        return [photo for photo in found if photo.collection == self._collection]

    def _of_class(self, name: str) -> list[Photo]:
        return collections.matching(self._db, self._collection, {CLASS: name})

    def _change(self, photo: Photo, **fields: Any) -> None:
        if (new := replace(photo, **fields)) != photo:
            before = {name: getattr(photo, name) for name in fields}
            self._old_photos[photo.id] = before | self._old_photos.get(photo.id, {})
            photos.update(self._db, new)

    def _put_class(self, name: str, entry: Class | None) -> None:
        if entry != self._classes.get(name):
            self._old_classes.setdefault(name, self._classes.pop(name, None))
            collections.put_class(self._db, self._collection, name, entry)
            if entry:
                self._classes[name] = entry


def undo(db: Connection, collection: str, change: int) -> None:
    """Named by its id, so that a page cannot undo a change that it has not shown."""
    if change != last_change(db, collection):
        raise WorkspaceError("The collection has changed meanwhile, so nothing was undone.")
    before = json.loads(
        db.execute("SELECT before FROM changes WHERE id = ?", [change]).fetchone()[0]
    )
    for photo in photos.find(db, before["photos"]):
        fields = before["photos"][photo.id]
        if "labels" in fields:
            fields["labels"] = tuple(fields["labels"])
        photos.update(db, replace(photo, **fields))
    in_use = collections.counts(db, collection)[CLASS]
    for name, entry in _CLASSES.validate_python(before["classes"]).items():
        if entry or not in_use[name]:  # photos that came since may have the class
            collections.put_class(db, collection, name, entry)
    db.execute("DELETE FROM changes WHERE id = ?", [change])
    collections.changed(db, collection)
