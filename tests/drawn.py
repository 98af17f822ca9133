"""Drawn leaves, so that most tests need no outside photo."""

import zipfile
from functools import cache

from leafdemo.data.drawing.leaves import draw_leaf

KINDS = ("healthy", "rust", "spot")
_drawing = cache(draw_leaf)


def leaf(kind="healthy", seed=0, size=(96, 72), background="paper"):
    return _drawing(kind, seed, size, background=background).photo.copy()


def save(photo, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    photo.save(path, **options)
    return path


def class_folders(root, count=20, kinds=KINDS, **options):
    for kind in kinds:
        for seed in range(count):
            save(leaf(kind, seed, **options), root / kind / f"{kind}{seed}.jpg")
    return root


def zipped(folder, archive):
    with zipfile.ZipFile(archive, "w") as file:
        for path in sorted(folder.rglob("*")):
            file.write(path, path.relative_to(folder))
    return archive


UNSEEN_RUST = leaf("rust", seed=999)
