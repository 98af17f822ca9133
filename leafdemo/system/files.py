"""Listing files, and writing them whole or not at all."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

REPLACE_TRIES = 50
_BLOCK = 4096


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only if the writing succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield draft
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while another process has the file open, as a page does to poll a run."""
    for _ in range(REPLACE_TRIES):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.02)
    draft.replace(path)


def remove_drafts(folder: Path, older_than: float = 0) -> None:
    """What `replacing` and `new_folder` leave behind when their process is killed."""
    for draft in folder.glob("." + "[0-9a-f]" * 32 + "*"):
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime >= older_than:
                remove(draft)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def size_of(path: Path) -> int:
    """On disk. Files may vanish while they are counted."""
    total = 0
    paths = (Path(top, name) for top, _, names in os.walk(path) for name in names)
    for file in (path, *paths):
        with suppress(FileNotFoundError):
            total += max(_BLOCK, file.lstat().st_size)
    return total


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `folder` only if the filling succeeds."""
    draft = folder.with_name(f".{uuid4().hex}")
    try:
        draft.mkdir(parents=True)
        yield draft
        if not folder.exists():  # else someone did the same work meanwhile
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def is_hidden(path: Path) -> bool:
    """Whether this is an operating system's litter, such as `__MACOSX` or `.DS_Store`."""
    return path.name.startswith(".") or path.name in {"__MACOSX", "Thumbs.db", "desktop.ini"}


def list_files(folder: Path) -> list[Path]:
    """Every file below a folder that is not hidden, in a fixed order."""
    found = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [
            name
            for name in folders
            if not is_hidden(Path(name)) and os.path.realpath(Path(parent, name)) not in visited
        ]
        found += [Path(parent, name) for name in names if not is_hidden(Path(name))]
    return sorted(found)


def printable(name: str) -> str:
    """A file name as valid text: bytes that are not UTF-8 are spelled out."""
    spelled = re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:x}", name)
    return spelled.encode(errors="replace").decode()  # JSON can hold half a character


def name_within(path: Path, folder: Path) -> str:
    return printable(path.relative_to(folder).as_posix())
