"""Hub data sets that are folders of photos, loose or in a zip."""

import io
import random
import zipfile
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from leafdemo.data.dataset import DatasetError, Sample
from leafdemo.data.label_files import LABEL_SUFFIXES
from leafdemo.data.names import has_photo_suffix
from leafdemo.data.reader import label_photos
from leafdemo.data.repository import Repository
from leafdemo.data.sampling import quotas
from leafdemo.data.sheets import MAX_BYTES
from leafdemo.data.sources import HUB_SETS
from leafdemo.system import archives
from leafdemo.system.parallel import Progress

_MAX_LABEL_FILES = 100  # each takes a request


def loose_photos(repository: Repository, label_column: str | None) -> dict[str, Sample]:
    """By file. They are labelled as in a local folder, before any is fetched."""
    files = [file for file in sorted(repository.sizes) if ".." not in PurePosixPath(file).parts]
    files = [file for file in files if not {"\\", ":"} & set(file) and not file.startswith("/")]
    labelling = [file for file in files if _may_hold_labels(file)]
    size = sum(repository.sizes[file] for file in labelling)
    if len(labelling) > _MAX_LABEL_FILES or size > MAX_BYTES:
        raise DatasetError(
            f"{repository.name} has too many or too large label files to read from here. "
            "Download it, and use the folder."
        )
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "data")
        for file in labelling:
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).write_bytes(repository.read(file))
        photos = [root / file for file in files if has_photo_suffix(file)]
        others = [root / file for file in labelling]
        dataset = label_photos(root, repository.name, photos, others, label_column)
    return {dataset.file_name(sample): sample for sample in dataset.samples}


def main_archive(repository: Repository) -> str | None:
    zips = [file for file in repository.sizes if file.lower().endswith(".zip")]
    known = HUB_SETS[repository.name].archive if repository.name in HUB_SETS else None
    if known in zips:
        return known
    if len(zips) > 1:
        raise DatasetError(
            f"{repository.name} has several zip files. Download the right one, and use that."
        )
    return zips[0] if zips else None


def unpack_part(
    repository: Repository, file: str, folder: Path, limit: int, max_bytes: int, progress: Progress
) -> None:
    """About `limit` of a zip's photos, from each of its folders, with what labels them."""

    def choose(members: archives.Members) -> archives.Members:
        folders = defaultdict(list)
        for member in members:
            if not _may_hold_labels(member.filename):
                folders[PurePosixPath(member.filename).parent].append(member)
        wanted = quotas(Counter({key: len(files) for key, files in folders.items()}), limit)
        chosen = []
        for key, files in folders.items():
            # Neighbours come in one request; scattered files would fetch most of the zip.
            start = random.Random(0).randint(0, len(files) - wanted[key])
            chosen += files[start : start + wanted[key]]
        # A file named after a photo holds its boxes, and is of no use without it.
        passed_over = {_stem(m) for files in folders.values() for m in files}
        passed_over -= set(map(_stem, chosen))
        chosen += [
            m for m in members if _may_hold_labels(m.filename) and _stem(m) not in passed_over
        ]
        return sorted(chosen, key=lambda member: member.header_offset)

    with io.BufferedReader(repository.open(file), 2**19) as stream:
        archives.unpack(stream, folder, max_bytes, choose, progress)


def _may_hold_labels(file: str) -> bool:
    return PurePosixPath(file).suffix.lower() in LABEL_SUFFIXES


def _stem(member: zipfile.ZipInfo) -> str:
    return PurePosixPath(member.filename).stem
