"""The files of a Hub data set, or of a local copy of one, read a range at a time."""

import io
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, hf_hub_url
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff

from leafdemo import hub
from leafdemo.data.dataset import DatasetError
from leafdemo.system.files import is_hidden, list_files

TIMEOUT = 20  # seconds
Token = str | bool | None


class OverBudgetError(DatasetError):
    """A read was not made, as it would pass the bytes allowed."""


@dataclass
class Repository:
    name: str
    sizes: dict[str, int]  # by file
    folder: Path | None = None  # of a local copy
    commit: str | None = None
    token: Token = None
    budget: int | None = None  # the bytes that may still be transferred
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def on_hub(cls, repo: str, revision: str | None, token: Token) -> "Repository":
        with hub.explained(repo):
            info = HfApi(token=token).dataset_info(
                repo, revision=revision, timeout=TIMEOUT, files_metadata=True
            )
        sizes = {
            file.rfilename: file.size or 0
            for file in info.siblings or []
            if not any(is_hidden(Path(part)) for part in file.rfilename.split("/"))
        }
        return cls(repo, sizes, commit=info.sha, token=token)

    @classmethod
    def on_disk(cls, folder: Path) -> "Repository":
        files = filter(Path.is_file, list_files(folder))
        sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
        return cls(folder.name, sizes, folder)

    def spend(self, size: int) -> None:
        with self._lock:
            if self.budget is not None:
                if size > self.budget:
                    raise OverBudgetError(f"{self.name} needs a larger download than is allowed.")
                self.budget -= size

    def read(self, file: str, start: int = 0, count: int | None = None) -> bytes:
        """One request, where `HfFileSystem` would first make several about the file."""
        rest = self.sizes[file] - start
        count = rest if count is None else min(count, rest)
        if count <= 0:
            return b""
        self.spend(count)
        if self.folder:
            with (self.folder / file).open("rb") as stream:
                stream.seek(start)
                return stream.read(count)
        url = hf_hub_url(self.name, file, repo_type="dataset", revision=self.commit)
        headers = build_hf_headers(token=self.token)
        headers["Range"] = f"bytes={start}-{start + count - 1}"
        with hub.explained(self.name):
            response = http_backoff("GET", url, headers=headers, timeout=TIMEOUT)
            hf_raise_for_status(response)
        is_part = response.status_code == 206  # a mirror may send the whole file instead
        return response.content if is_part else response.content[start : start + count]

    def open(self, file: str) -> "RangedFile":
        return RangedFile(self, file)


class RangedFile(io.RawIOBase):
    """Each read fetches just the bytes asked for."""

    def __init__(self, repository: Repository, file: str) -> None:
        self._repository, self._file, self._position = repository, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._repository.sizes[self._file])[whence]
        if position < 0:
            raise OSError("seek before the start of the file")
        self._position = position
        return position

    def readall(self) -> bytes:
        return self.read(self._repository.sizes[self._file] - self._position) or b""

    def readinto(self, buffer: Any) -> int:
        content = self._repository.read(self._file, self._position, len(buffer))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)
