"""Keeps a public server's disk use bounded: what is stored where, and what goes first."""

import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cachetools import TTLCache

from leafdemo.system import machine
from leafdemo.system.files import remove, size_of

KEPT_HOURS = 24  # a visitor's files, after their last visit
SWEEP_SECONDS = 15
RESERVE_BYTES = 200 * 2**20  # left free, so that a run under way can still save its checkpoint


def uploads() -> Path:
    """Where Gradio keeps what API clients send. Its default is shared with other apps."""
    usual = Path(tempfile.gettempdir(), "gradio-leafdemo")
    return Path(os.environ.get("GRADIO_TEMP_DIR") or usual).resolve()


def visitors() -> Path:
    return machine.home() / "visitors"


def visitors_hub(repo: str = "") -> Path:
    """Apart from the host's Hub cache, which may hold private models and must not be trimmed.

    A whole cache for each repository, as Xet keeps its files beside the repositories' folders.
    """
    name = hashlib.sha256(repo.encode()).hexdigest()[:16] if repo else ""
    return machine.cache() / "visitors-hub" / name


class Storage:
    """Of the total, half is for visitors' own files, and a quarter each for the two caches."""

    def __init__(self, total_bytes: int) -> None:
        self.total_bytes = total_bytes
        # Counting a folder at each of thousands of uploads would take ever longer.
        self._sizes: TTLCache[Path, list[int]] = TTLCache(1000, SWEEP_SECONDS)
        self._lock = threading.Lock()

    def used(self, folder: Path) -> int:
        with self._lock:
            if (size := self._sizes.get(folder)) is None:
                size = self._sizes[folder] = [size_of(folder)]
            return size[0]

    def charge(self, folder: Path, size: int) -> None:
        with self._lock:
            for counted in (folder, visitors()):
                self._sizes.get(counted, [0])[0] += size

    def recount(self, folder: Path) -> None:
        with self._lock:
            self._sizes.pop(folder, None)

    def room_for_visitors(self) -> int:
        return self.total_bytes // 2 - self.used(visitors())

    def sweep(self) -> None:
        for folder in visitors().glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > KEPT_HOURS * 3600:
                    remove(folder)
        _trim(uploads().glob("*"), self.total_bytes // 4)
        _trim(visitors_hub().glob("*"), self.total_bytes // 4)


def _trim(entries: Iterable[Path], limit: int) -> None:
    """Delete the oldest until the rest fit."""
    dated = []
    for entry in entries:
        with suppress(FileNotFoundError):
            dated.append((entry.stat().st_mtime, entry))
    for _, entry in sorted(dated, reverse=True):
        limit -= size_of(entry)
        if limit < 0:
            remove(entry)
