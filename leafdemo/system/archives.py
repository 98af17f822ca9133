"""Unpacks zip files within limits, and never outside their folder."""

import lzma
import re
import shutil
import struct
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from leafdemo.errors import LeafdemoError
from leafdemo.system.files import is_hidden
from leafdemo.system.parallel import Progress, no_progress

MAX_FILES = 250_000
MAX_BYTES = 50 * 2**30
MAX_DEPTH = 3  # of zips in zips, counting the outermost
_UTF8_FLAG = 0x800
_UNICODE_NAME_FIELD = 0x7075
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, ValueError)
# Other alphabets, read in the Western code page, turn into symbols and rows of accents.
_WESTERN = re.compile(r"[ -~ÁÉàáâãäçèéêëíîïñóôõöùúûüß°]*")

Members = list[zipfile.ZipInfo]


def unpack(
    archive: Path | IO[bytes],
    folder: Path,
    max_bytes: int = MAX_BYTES,
    choose: Callable[[Members], Members] = list,
    progress: Progress = no_progress,
) -> None:
    """A zip within the zip becomes a folder of its name. The limits hold for all together."""
    unpacker = _Unpacker(min(max_bytes, shutil.disk_usage(folder).free), progress)
    unpacker.unpack(archive, "The file", folder, choose, depth=1)


@dataclass
class _Unpacker:
    max_bytes: int
    progress: Progress
    size: int = 0
    files: int = 0
    done: int = 0

    def unpack(
        self,
        archive: Path | IO[bytes],
        title: str,
        folder: Path,
        choose: Callable[[Members], Members],
        depth: int,
    ) -> None:
        for path in self._extract(archive, title, folder, choose):
            target = path.with_suffix("")
            # Beside a folder of its name, a zip is what that folder was unpacked from.
            if path.suffix.lower() != ".zip" or target.exists():
                continue
            if depth == MAX_DEPTH:
                raise LeafdemoError(f"{path.name} lies {depth} zips deep. Unpack it first.")
            self.unpack(path, f"{path.name}, in the zip,", target, list, depth + 1)
            path.unlink()

    def _extract(
        self,
        archive: Path | IO[bytes],
        title: str,
        folder: Path,
        choose: Callable[[Members], Members],
    ) -> list[Path]:
        damaged = f"{title} is not a zip file, or it is cut off or damaged."
        paths = []
        try:
            with zipfile.ZipFile(archive) as zipped:
                for member in zipped.infolist():
                    member.filename = _name(member)
                members = choose(list(filter(_is_content, zipped.infolist())))
                self._admit(members, title)
                for member in members:
                    # This strips ".." and drives, and makes no links.
                    paths.append(Path(zipped.extract(member, folder)))
                    self.done += 1
                    self.progress(self.done, self.files)
        except _DAMAGE as error:
            raise LeafdemoError(damaged) from error
        except NotImplementedError as error:
            raise LeafdemoError(f"{title} uses an unusual compression. Zip it again.") from error
        except OSError as error:
            cause = f"{title} cannot be unpacked: {error.strerror}."
            raise LeafdemoError(cause if error.strerror else damaged) from error
        return list(dict.fromkeys(paths))

    def _admit(self, members: Members, title: str) -> None:
        self.files += len(members)
        self.size += sum(member.file_size for member in members)
        if any(member.flag_bits & 1 for member in members):
            raise LeafdemoError(f"{title} has a password. Zip it again without one.")
        if any(map(_has_garbled_folder, members)):
            raise LeafdemoError(
                f"{title} has folder names in a local code page, and a zip does not say which. "
                "Rename the folders in plain letters (a-z), or zip them with a program that "
                "writes UTF-8 names."
            )
        if self.files > MAX_FILES:
            raise LeafdemoError(f"The zip holds {self.files:,} files; the limit is {MAX_FILES:,}.")
        if self.size > self.max_bytes:
            raise LeafdemoError(
                f"The zip unpacks to {self.size >> 20:,} MB, and there is room for "
                f"{self.max_bytes >> 20:,} MB."
            )


def _is_content(member: zipfile.ZipInfo) -> bool:
    parts = [part for part in PurePosixPath(member.filename).parts if part != ".."]
    is_file = bool(parts) and not member.filename.endswith("/")
    return is_file and not any(is_hidden(Path(part)) for part in parts)


def _name(member: zipfile.ZipInfo) -> str:
    name = _unicode_name(member) or member.orig_filename.encode("cp437").decode("cp850")
    return name.replace("\\", "/")


def _unicode_name(member: zipfile.ZipInfo) -> str | None:
    """None where the name is in the code page of the computer that made the zip."""
    if member.flag_bits & _UTF8_FLAG:
        return member.orig_filename
    stored = member.orig_filename.encode("cp437")  # as `zipfile` decoded it
    fields = member.extra
    while len(fields) >= 4:
        kind, size = struct.unpack_from("<HH", fields)
        if kind == _UNICODE_NAME_FIELD:
            stored = fields[9 : 4 + size]  # after a version and a checksum
        fields = fields[4 + size :]
    try:
        return stored.decode()  # macOS omits the UTF-8 flag
    except UnicodeDecodeError:
        return None


def _has_garbled_folder(member: zipfile.ZipInfo) -> bool:
    """A folder's name becomes a class, while a garbled file name does no harm."""
    if _unicode_name(member) is not None:
        return False
    return any(
        not _WESTERN.fullmatch(name) or re.search(r"[^ -~]{3}", name)
        for name in PurePosixPath(member.filename).parent.parts
    )
