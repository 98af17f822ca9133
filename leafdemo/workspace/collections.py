"""Reading collections: the one kind of photo set that Survey, Compare and Train choose among."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from leafdemo.data.dataset import Skipped
from leafdemo.data.names import class_key
from leafdemo.labels.reader import Reading
from leafdemo.workspace import photos
from leafdemo.workspace.photos import Photo
from leafdemo.workspace.store import Connection, WorkspaceError

READING = TypeAdapter(Reading)
Filters = Mapping[str, str]  # by facet


@dataclass(frozen=True)
class Collection:
    id: str
    name: str
    farm: str
    revision: int
    size: int


@dataclass(frozen=True)
class Class:
    reading: Reading
    note: str = ""


def every(db: Connection) -> list[Collection]:
    """Newest first."""
    rows = db.execute(
        "SELECT id, name, farm, revision, coalesce(count, 0) FROM collections "
        "LEFT JOIN counts ON collection = id AND facet = 'all' ORDER BY collections.rowid DESC"
    )
    return [Collection(*row) for row in rows]


def get(db: Connection, collection: str) -> Collection:
    if found := next((one for one in every(db) if one.id == collection), None):
        return found
    raise WorkspaceError("That collection has been deleted.")


def create(db: Connection, name: str) -> str:
    """A name that is taken gets a number: nothing is replaced."""
    taken = {collection.name for collection in every(db)}
    names = (name if number == 1 else f"{name} ({number})" for number in range(1, len(taken) + 2))
    made = photos.new_id()
    free = next(one for one in names if one not in taken)
    db.execute("INSERT INTO collections (id, name) VALUES (?, ?)", [made, free])
    return made


def rename(db: Connection, collection: str, name: str) -> None:
    if not name or any(other.name == name and other.id != collection for other in every(db)):
        raise WorkspaceError("Give the collection a name that no other has.")
    db.execute("UPDATE collections SET name = ? WHERE id = ?", [name, collection])


def set_farm(db: Connection, collection: str, farm: str) -> None:
    db.execute("UPDATE collections SET farm = ? WHERE id = ?", [farm, collection])


def changed(db: Connection, collection: str) -> None:
    db.execute("UPDATE collections SET revision = revision + 1 WHERE id = ?", [collection])


def classes(db: Connection, collection: str) -> dict[str, Class]:
    rows = db.execute(
        "SELECT name, reading, note FROM classes WHERE collection = ? ORDER BY name COLLATE NOCASE",
        [collection],
    )
    return {name: Class(READING.validate_json(reading), note) for name, reading, note in rows}


def put_class(db: Connection, collection: str, name: str, entry: Class | None) -> None:
    db.execute("DELETE FROM classes WHERE collection = ? AND name = ?", [collection, name])
    if entry:
        row = collection, name, READING.dump_json(entry.reading).decode(), entry.note
        db.execute("INSERT INTO classes VALUES (?, ?, ?, ?)", row)


def spelled_as_known(name: str, known: Mapping[str, Class]) -> str:
    """`Leaf_spot` joins an existing `leaf spot`."""
    return next((own for own in known if class_key(own) == class_key(name)), name)


def counts(db: Connection, collection: str) -> dict[str, Counter[str]]:
    """By facet, then by value."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    rows = db.execute("SELECT facet, value, count FROM counts WHERE collection = ?", [collection])
    for facet, value, count in rows:
        found[facet][value] = count
    return found


def matching(
    db: Connection, collection: str, filters: Filters | None = None, skip: int = 0, limit: int = -1
) -> list[Photo]:
    query, values = _positions(collection, filters or {})
    rows = db.execute(
        f"SELECT * FROM photos WHERE position IN ({query} ORDER BY position LIMIT ? OFFSET ?) "
        "ORDER BY position",
        [*values, limit, skip],
    )
    return [photos.from_row(row) for row in rows]


def count_matching(db: Connection, collection: str, filters: Filters) -> int:
    if len(filters) < 2:
        facet, value = next(iter(filters.items()), (photos.ALL, ""))
        return counts(db, collection)[facet][value]
    query, values = _positions(collection, filters)
    return db.execute(f"SELECT count(*) FROM ({query})", values).fetchone()[0]


def skipped(db: Connection, collection: str, limit: int = -1) -> list[Skipped]:
    rows = db.execute(
        "SELECT file, reason FROM skipped WHERE collection = ? LIMIT ?", [collection, limit]
    )
    return [Skipped(*row) for row in rows]


def plot_notes(db: Connection, collection: str) -> dict[str, str]:
    rows = db.execute("SELECT plot, note FROM plot_notes WHERE collection = ?", [collection])
    return dict(rows.fetchall())


def put_plot_note(db: Connection, collection: str, plot: str, note: str) -> None:
    row = get(db, collection).id, plot, note
    db.execute("INSERT OR REPLACE INTO plot_notes VALUES (?, ?, ?)", row)


def draft(db: Connection, collection: str) -> dict[str, str]:
    """What has been chosen and typed for its next run."""
    row = db.execute("SELECT draft FROM collections WHERE id = ?", [collection]).fetchone()
    return json.loads(row[0]) if row else {}


def keep_draft(db: Connection, collection: str, changes: Mapping[str, str | None]) -> None:
    kept = {
        name: value
        for name, value in {**draft(db, collection), **changes}.items()
        if value is not None
    }
    db.execute("UPDATE collections SET draft = ? WHERE id = ?", [json.dumps(kept), collection])


def result(db: Connection, collection: str, kind: str, computed_from: object = None) -> Any:
    """None unless it was computed from just this. Without `computed_from`, the latest."""
    row = db.execute(
        "SELECT computed_from, value FROM results WHERE collection = ? AND kind = ?",
        [collection, kind],
    ).fetchone()
    current = row and (computed_from is None or row[0] == json.dumps(computed_from))
    return json.loads(row[1]) if current else None


def put_result(
    db: Connection, collection: str, kind: str, computed_from: object, value: Any
) -> None:
    get(db, collection)
    row = collection, kind, json.dumps(computed_from), json.dumps(value)
    db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", row)


def _positions(collection: str, filters: Filters) -> tuple[str, list[str]]:
    wanted = filters or {photos.ALL: ""}
    one = "SELECT position FROM facets WHERE collection = ? AND facet = ? AND value = ?"
    values = [part for facet, value in wanted.items() for part in (collection, facet, value)]
    return " INTERSECT ".join([one] * len(wanted)), values
