"""Opens a data set wherever it is: a folder, a label file, a zip or the Hub."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from leafdemo import hub
from leafdemo.data.dataset import Dataset, DatasetError
from leafdemo.data.names import has_photo_suffix
from leafdemo.data.reader import read_dataset
from leafdemo.data.sheets import TABLE_SUFFIXES
from leafdemo.system import archives, machine
from leafdemo.system.files import new_folder, sha256
from leafdemo.system.parallel import Progress, no_progress

HUB_PHOTOS = 2000


@dataclass(frozen=True)
class Opener:
    store: Path = field(default_factory=lambda: machine.home() / "data")  # for zips and downloads
    label_column: str | None = None
    hub_photos: int = HUB_PHOTOS
    max_bytes: int = archives.MAX_BYTES
    token: str | bool | None = None
    progress: Progress = no_progress

    def anywhere(self, source: str | Path) -> Dataset:
        path = Path(source).expanduser().resolve()
        if path.is_dir():
            return self.folder(path)
        if path.is_file() and path.suffix.lower() in TABLE_SUFFIXES:
            return read_dataset(path.parent, path.parent.name, self.label_column, path)
        if path.is_file() and has_photo_suffix(path.name):
            raise DatasetError(f"{path.name} is one photo. Give a folder or zip of labelled ones.")
        if path.is_file():
            return self.zip(path)
        if hub.parse_repo(str(source)):
            return self.hub(str(source))
        raise DatasetError(f"There is no folder or file {source}, and it is not a Hub id.")

    def folder(self, path: Path) -> Dataset:
        if tables := _parquet_with_photos(path):
            stamps = sorted((str(table), table.stat().st_mtime_ns) for table in tables)
            return self._downloaded(path, None, path.name, repr(stamps))
        return read_dataset(path, path.name, self.label_column)

    def zip(self, path: Path) -> Dataset:
        folder = self._stored(
            sha256(path),
            lambda draft: archives.unpack(path, draft, self.max_bytes, progress=self.progress),
        )
        return read_dataset(folder, path.stem, self.label_column)

    def hub(self, address: str) -> Dataset:
        if (found := hub.parse_repo(address)) is None:
            raise DatasetError(f"'{address}' is not a Hub id, which looks like owner/name.")
        repo, revision = found
        return self._downloaded(repo, revision, repo, f"{repo}@{revision}")

    def _downloaded(
        self, source: str | Path, revision: str | None, name: str, identity: str
    ) -> Dataset:
        # Only Hub data sets should wait for the import of pyarrow.
        from leafdemo.data.downloads import CHOSEN_TABLE, Download
        from leafdemo.data.repository import Repository

        def download(draft: Path) -> None:
            if isinstance(source, Path):
                repository = Repository.on_disk(source)
            else:
                repository = Repository.on_hub(source, revision, self.token)
            limits = self.hub_photos, self.max_bytes
            Download(repository, draft, self.label_column, *limits, self.progress).run()

        folder = self._stored(f"{identity} {self.hub_photos} {self.label_column!r}", download)
        is_answered = (folder / CHOSEN_TABLE).exists()
        return read_dataset(folder, name, None if is_answered else self.label_column)

    def _stored(self, identity: str, fill: Callable[[Path], None]) -> Path:
        folder = self.store / hashlib.sha256(identity.encode()).hexdigest()[:16]
        if not folder.exists():
            with new_folder(folder) as draft:
                fill(draft)
        return folder


def _parquet_with_photos(folder: Path) -> list[Path]:
    tables = [*folder.glob("*.parquet"), *folder.glob("*/*.parquet")]
    if not tables:
        return []
    from leafdemo.data.parquet import holds_photos

    return tables if any(map(holds_photos, tables)) else []


def open_dataset(source: str | Path) -> Dataset:
    return Opener().anywhere(source)
