"""The editor over HTTP, on a small collection and on a large one."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np
from PIL import Image

from benchmarks.common import race, scratch, timed
from benchmarks.server import serving
from benchmarks.visitor import Visitor, pictures_in, values_of

SIZES = (100, 10_000)


def _collection(visitor: Visitor, size: int) -> str:
    folder, rng = scratch(), np.random.default_rng(size)
    for number in range(size):
        path = folder / ("healthy", "rust", "spot")[number % 3] / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(rng.integers(256, size=(12, 16, 3), dtype="u1")).resize((320, 240)).save(
            path
        )
    visitor.do("compare", "switch_view", view="collection")
    visitor.do("compare", "bring_folder", tab="compare", folder=folder)
    seconds, drawn = timed(lambda: visitor.settled("compare"))
    print(f"Bringing {size:,} photos: {seconds:.1f} s")
    return values_of(drawn, "score")["collection"]


def editor() -> None:
    work: dict[str, Callable[[], object]] = {}
    with serving(scratch()) as server:
        visitor = Visitor(server.url)
        for size in SIZES:
            ask = partial(visitor.do, "editor", collection=_collection(visitor, size))
            photo, labels = pictures_in(ask())[0].split("/")[-2], cycle(["rust", "scab"])

            def correct(ask: partial = ask, photo: str = photo, labels: cycle = labels) -> None:
                ask("label", selected=photo, only=next(labels))

            work |= {
                f"open {size}": ask,
                f"last page {size}": partial(ask, "look", page=size),
                f"filtered page {size}": partial(ask, "look", page=2, **{"class": "=rust"}),
                f"correction {size}": correct,
            }
        seconds = race(work, 25)
    for name in ("open", "last page", "filtered page", "correction"):
        small, large = (1000 * seconds[f"{name} {size}"] for size in SIZES)
        print(f"{name}: {small:.1f} ms and {large:.1f} ms ({large / small:.2f}x)")


PARTS = (editor,)
