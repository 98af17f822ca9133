"""A workspace's SQLite file. Every change is one transaction."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from leafdemo.errors import LeafdemoError

FORMAT_VERSION = 1
FILE = "workspace.sqlite"
Connection = sqlite3.Connection


class WorkspaceError(LeafdemoError):
    """Its messages are in the catalogues, as the page shows them in any language."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view. Reading a workspace that does not exist yet does not make it."""
        exists = (self.folder / FILE).exists()
        with self._transaction(self.folder / FILE if exists else ":memory:", "BEGIN") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._transaction(self.folder / FILE, "BEGIN IMMEDIATE") as db:
            yield db

    def preferences(self) -> dict[str, Any]:
        with self.reading() as db:
            return preferences(db)

    def prefer(self, **values: Any) -> None:
        with self.writing() as db:
            prefer(db, **values)

    @contextmanager
    def _transaction(self, path: Path | str, begin: str) -> Iterator[Connection]:
        try:
            with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA secure_delete = ON")  # or a deleted position stays readable
                _bring_up_to_date(db)
                with db:
                    db.execute(begin)
                    yield db
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise WorkspaceError("The disk is full. Free some space and try again.") from error
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise WorkspaceError(
                    "The file {file} is damaged. Restore it from a backup, or move it away "
                    "together with the folder 'photos' to start afresh.",
                    file=FILE,
                ) from error
            raise


def preferences(db: Connection) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in db.execute("SELECT * FROM preferences")}


def prefer(db: Connection, **values: Any) -> None:
    rows = [(name, json.dumps(value)) for name, value in values.items()]
    db.executemany("INSERT OR REPLACE INTO preferences VALUES (?, ?)", rows)


def _bring_up_to_date(db: Connection) -> None:
    if _version(db) > FORMAT_VERSION:
        raise WorkspaceError("This workspace was made by a newer leafdemo. Upgrade to open it.")
    if _version(db) == 0:
        schema = Path(__file__).with_name("schema.sql").read_text()
        try:
            db.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = 1; COMMIT;")
        except sqlite3.OperationalError:
            db.rollback()
            if _version(db) == 0:  # else another request made it first
                raise


def _version(db: Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]
