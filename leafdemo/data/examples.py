"""Something to try: example leaves, a sample survey and a sample set to train on.

No photo is shipped, as they are other people's work. They come from LEAFDEMO_DATA, or else from the
Hub; without either, leafdemo draws leaves.
"""

import hashlib
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from leafdemo.data.drawing.leaves import draw_leaf
from leafdemo.data.opening import open_dataset
from leafdemo.data.sources import describe_source
from leafdemo.errors import LeafdemoError
from leafdemo.labels.reader import Reading, combine, read_label
from leafdemo.photos.loading import PhotoError, load_photo
from leafdemo.system import machine
from leafdemo.system.files import replacing, write_text

GALLERY, EACH_CLASS, FEWEST_OF_A_CLASS = 8, 12, 6
# The source, the photos asked for, and the most that may be transferred: under 10 MB in all.
HUB_GALLERY = "geraldmc/plantdoc-full", "plantdoc", 12, 3_500_000
HUB_SAMPLE = "AI-Lab-Makerere/beans", "beans", 3 * EACH_CLASS, 6_000_000
# By plot, the diseased leaves among eight on each of two visits.
SAMPLE_PLOTS = {"North": (2, 6), "River": (2, 2), "Hill": (0, 0)}
_DRAWN_GALLERY = (
    ("rust", "blade", 1),
    ("healthy", "ovate", 0),
    ("blight", "blade", 2),
    ("spot", "toothed", 1),
    ("powdery_mildew", "ovate", 0),
    ("healthy", "toothed", 3),
    ("spot", "ovate", 0),
    ("rust", "ovate", 0),
)


class Example(NamedTuple):
    path: Path
    label: str  # according to the data set's authors
    answer: str  # healthy, or a symptom
    crop: str = ""
    credit: str = ""  # none for a drawing

    @property
    def drawn(self) -> bool:
        return not self.credit


_EXAMPLES = TypeAdapter(list[Example])
_lock = threading.Lock()


def gallery() -> list[Example]:
    return _examples("gallery", machine.data_folder(), machine.cache())


def sample_set() -> dict[str, Example]:
    """By file name, in a folder for each class."""
    return {f"{e.label}/{n}.jpg": e for n, e in enumerate(_sample(), 1)}


def sample_survey() -> dict[str, Example]:
    """By file name, in invented plots and visits."""
    healthy = cycle(example for example in _sample() if example.answer == "healthy")
    diseased = cycle(example for example in _sample() if example.answer != "healthy")
    files = {}
    for plot, counts in SAMPLE_PLOTS.items():
        for days_ago, count in zip((14, 0), counts, strict=True):
            for number in range(8):
                name = f"{plot}/{date.today() - timedelta(days_ago)}/{number + 1}.jpg"
                files[name] = next(diseased if number < count else healthy)
    return files


def _sample() -> list[Example]:
    return _examples("sample", machine.data_folder(), machine.cache())


@cache
def _examples(kind: str, data: Path | None, cache_folder: Path) -> list[Example]:
    """Real ones are kept on disk. Where drawings stood in, the next start tries again."""
    folder = cache_folder / "examples"
    kept = folder / f"{kind}-{hashlib.sha256(str(data).encode()).hexdigest()[:16]}.json"
    with _lock:
        with suppress(OSError, ValueError):
            found = _EXAMPLES.validate_json(kept.read_bytes())
            if all(example.path.exists() for example in found):
                return found
        choose = _varied if kind == "gallery" else _three_classes
        with suppress(LeafdemoError):
            source = HUB_GALLERY if kind == "gallery" else HUB_SAMPLE
            if found := choose(list(_on_disk(data) if data else _from_hub(*source, folder))):
                write_text(kept, _EXAMPLES.dump_json(found).decode())
                return found
        return _drawings(kind, folder)


def _on_disk(data: Path) -> Iterator[Example]:
    """Test photos from the field, in a blind order."""
    dataset = open_dataset(data)
    samples = dataset.split("test") or list(dataset.samples)
    for sample in random.Random(0).sample(samples, len(samples)):
        source = describe_source(sample.source or data.name)
        if source.setting != "lab":
            credit = f"{source.title}: {source.credit}" if source.credit else source.title
            yield _example(sample.path, sample.labels, dataset.truth(sample), credit)


def _from_hub(repo: str, name: str, count: int, max_bytes: int, folder: Path) -> Iterator[Example]:
    from leafdemo.data.downloads import few_photos  # pyarrow is slow to import

    source, crop = describe_source(name), read_label(name).crop
    for number, (content, labels) in enumerate(few_photos(repo, count, max_bytes)):
        with suppress(PhotoError), replacing(path := folder / f"{name}-{number}.jpg") as draft:
            load_photo(content).save(draft, quality=92)
        if path.exists():
            truth = combine(read_label(label, crop) for label in labels)
            yield _example(path, labels, truth, f"{source.title}: {source.credit}")


def _example(path: Path, labels: tuple[str, ...], truth: Reading, credit: str) -> Example:
    plain = truth.health == "healthy" or len(truth.symptoms) == 1
    return Example(path, " ".join(labels), truth.meaning if plain else "", truth.crop or "", credit)


def _varied(examples: list[Example]) -> list[Example]:
    """As many crops and answers as there are, with a healthy leaf among them."""
    usable = [example for example in examples if example.answer and example.crop]
    chosen = [example for example in usable if example.answer == "healthy"][:1]
    tests: list[Callable[[Example, Example], bool]] = [
        lambda a, b: a.crop != b.crop and a.answer != b.answer,
        lambda a, b: a.crop != b.crop,
        lambda a, b: a.label != b.label,
    ]
    for differs in tests:
        for example in usable:
            if all(differs(example, other) for other in chosen):
                chosen.append(example)
    return chosen[:GALLERY] if len(chosen) >= 3 else []


def _three_classes(examples: list[Example]) -> list[Example]:
    by_class: dict[str, list[Example]] = {}
    for example in examples:
        if example.crop == "bean" and example.answer:
            by_class.setdefault(example.answer, []).append(example)
    enough = {answer: own for answer, own in by_class.items() if len(own) >= FEWEST_OF_A_CLASS}
    if "healthy" not in enough or len(enough) < 2:
        return []
    return [example for own in enough.values() for example in own[:EACH_CLASS]]


def _drawings(kind: str, folder: Path) -> list[Example]:
    sample = product(("healthy", "rust", "blight"), ["blade"], range(10, 10 + EACH_CLASS))
    found = []
    for symptom, shape, seed in _DRAWN_GALLERY if kind == "gallery" else sample:
        if not (path := folder / f"drawing-{symptom}-{shape}-{seed}.jpg").exists():
            with replacing(path) as draft:
                draw_leaf(symptom, seed, shape=shape).photo.save(draft, quality=92)
        found.append(Example(path, symptom, symptom))
    return found
