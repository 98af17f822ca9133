"""All that one person has made: a folder with the store, and their photos, runs and models."""

import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leafdemo.errors import LeafdemoError
from leafdemo.system import archives
from leafdemo.system.files import remove, remove_drafts
from leafdemo.trainer.runs import Run
from leafdemo.workspace import collections, photos
from leafdemo.workspace.photos import Photo
from leafdemo.workspace.storage import Storage
from leafdemo.workspace.store import Store, WorkspaceError

PUBLIC_DISK_BYTES = 2 * 2**30  # for each visitor
ABANDONED_SECONDS = 3600  # no upload or draft is still being written after this long


@dataclass(frozen=True)
class Workspace:
    folder: Path
    public: bool
    storage: Storage

    @property
    def store(self) -> Store:
        return Store(self.folder)

    @property
    def hub_token(self) -> bool | None:
        return False if self.public else None  # the host's login is never a visitor's

    def inbox(self, name: str) -> Path:
        """Where uploads wait to be imported."""
        if not re.fullmatch(r"[0-9a-f]{32}", name):
            raise WorkspaceError("That upload is not valid. Reload the page and try again.")
        return self.folder / "inbox" / name

    def scratch_file(self) -> Path:
        """For a download. `tidy` removes one that was never fetched."""
        (self.folder / "inbox").mkdir(parents=True, exist_ok=True)
        return self.inbox(photos.new_id())

    def room(self) -> int:
        """How many more bytes may be stored."""
        if not self.public:
            return archives.MAX_BYTES
        if (own := PUBLIC_DISK_BYTES - self.storage.used(self.folder)) <= 0:
            raise WorkspaceError(
                "You have used your {limit} GB on this server. Delete a collection or a run.",
                limit=PUBLIC_DISK_BYTES >> 30,
            )
        if (shared := self.storage.room_for_visitors()) <= 0:
            raise WorkspaceError("This server has no room for more files. Try again tomorrow.")
        return min(own, shared)

    def runs(self) -> list[Run]:
        return Run.all_in(self.folder / "runs")

    def run(self, name: str) -> Run:
        if found := next((run for run in self.runs() if run.name == name), None):
            return found
        raise LeafdemoError("Choose one of your runs first.")

    def delete_photos(self, ids: Iterable[str]) -> None:
        with self.store.writing() as db:
            doomed = photos.find(db, ids)
            self._check_unused(doomed)
            db.executemany("DELETE FROM photos WHERE id = ?", [[photo.id] for photo in doomed])
            for collection in {photo.collection for photo in doomed if photo.collection}:
                collections.changed(db, collection)
                db.execute("DELETE FROM results WHERE collection = ?", [collection])
        self.remove_files(doomed)

    def delete_collection(self, collection: str) -> None:
        with self.store.writing() as db:
            doomed = collections.matching(db, collection)
            self._check_unused(doomed)
            imports = db.execute(
                "SELECT id FROM imports WHERE collection = ?", [collection]
            ).fetchall()
            db.execute("DELETE FROM collections WHERE id = ?", [collection])
        self.remove_files(doomed)
        for (name,) in imports:
            remove(self.inbox(name))

    def delete_everything(self) -> None:
        if not self.public:
            raise LeafdemoError(f"Your files are in {self.folder}. Delete them there.")
        if any(run.status().active for run in self.runs()):
            raise WorkspaceError("Stop your training run first.")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.storage.recount(self.folder)

    def remove_files(self, doomed: Iterable[Photo]) -> None:
        for photo in doomed:
            for file in photo.owned_files:
                (self.folder / file).unlink(missing_ok=True)
        self.storage.recount(self.folder)

    def tidy(self) -> None:
        """Removes what a killed server left half made or half deleted."""
        for parent in (".", "models", "data"):
            remove_drafts(self.folder / parent, ABANDONED_SECONDS)
        with self.store.reading() as db:
            kept = {
                row[0] for row in db.execute("SELECT id FROM photos UNION SELECT id FROM imports")
            }
        for path in (*self.folder.glob("inbox/*"), *self.folder.glob(f"{photos.FOLDER}/*")):
            with suppress(FileNotFoundError):
                # A link has the date of its upload, but its status changed when it was made.
                if path.stem not in kept and time.time() - path.stat().st_ctime > ABANDONED_SECONDS:
                    remove(path)

    def _check_unused(self, doomed: list[Photo]) -> None:
        paths = {self.folder / photo.path for photo in doomed if not photo.path.is_absolute()}
        for run in self.runs() if paths else ():
            if run.status().active and paths & {sample.path for sample in run.dataset.samples}:
                raise WorkspaceError("A training run is using these photos. Stop it first.")
