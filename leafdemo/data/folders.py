"""Labels and splits from the names of folders."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from leafdemo.data.dataset import Sample
from leafdemo.data.names import innermost_split, is_condition, is_place, split_named
from leafdemo.labels.reader import read_label
from leafdemo.system.files import printable

_PACKAGING = {"images", "image", "img", "imgs", "photos", "pictures", "jpegimages"}

Folders = tuple[str, ...]  # from the outermost to the innermost


def read_folders(root: Path, photos: Sequence[Path]) -> list[Sample]:
    """The photos that lie in a class folder."""
    parents = {parent: parent.relative_to(root).parts for parent in {p.parent for p in photos}}
    paths = {
        parent: tuple(
            unicodedata.normalize("NFC", printable(part)).strip()  # macOS decomposes accents
            for part in parts
            if not split_named(part) and part.lower() not in _PACKAGING
        )
        for parent, parts in parents.items()
    }
    names = _class_names(set(paths.values()))
    # A folder such as not_leaf/ or rust/ is a class by itself.
    only_class = printable(root.name) if not names and is_condition(root.name) else None
    samples = []
    for photo in photos:
        if name := names.get(paths[photo.parent], only_class):
            samples.append(Sample(photo, (name,), innermost_split(parents[photo.parent])))
    return samples


def _class_names(paths: set[Folders]) -> dict[Folders, str]:
    """Name each class by its innermost folder, with the outer ones where those matter."""
    wrapper = _wrapper_depth(paths)
    inner = {path: _without_batches(path[wrapper:]) for path in paths if path[wrapper:]}
    distinct = set(inner.values())
    above_crops = {
        parts[:depth]
        for parts in distinct
        for depth, name in enumerate(parts[:-1])
        if _is_crop(name)
    }
    above_conditions = {parts[:-1] for parts in distinct if is_condition(parts[-1])}
    parents = defaultdict(set)
    for parts in distinct:
        parents[parts[-1].casefold()].add(parts[:-1])

    def name(parts: Folders) -> str:
        sharing = parents[parts[-1].casefold()]
        if len(sharing) > 1 and sharing.isdisjoint(above_conditions):
            return "/".join(parts)  # nothing tells which of the folders is the class
        own = read_label(parts[-1])
        kept = []
        for depth, outer in enumerate(parts[:-1]):
            # What lies beside a crop is one too, though leafdemo may not know it.
            gives_crop = parts[:depth] in above_crops and not own.crop
            if gives_crop or read_label(f"{outer}/{parts[-1]}") != own:
                kept.append(outer)
        return "/".join([*kept, parts[-1]])

    return {path: name(parts) for path, parts in inner.items()}


def _is_crop(name: str) -> bool:
    return read_label(name).crop is not None and not is_condition(name)


def _without_batches(parts: Folders) -> Folders:
    """rust/a and rust/b are both rust; unhealthy/a and unhealthy/b may differ, as crops do."""
    parts = tuple(part for part in parts if not is_place(part)) or parts
    for depth in reversed(range(len(parts))):
        if read_label(parts[depth]).meaning not in {"unknown", "unhealthy"}:
            return (*parts[: depth + 1], *filter(_is_crop, parts[depth + 1 :]))
    return parts


def _wrapper_depth(paths: set[Folders]) -> int:
    """How many outer folders all classes share."""
    depth = 0
    while True:
        deeper = [path for path in paths if len(path) > depth]
        if len({path[depth] for path in deeper}) != 1:
            return depth
        if all(len(path) == depth + 1 for path in deeper):
            return depth  # a single class, not a wrapper
        depth += 1
