"""Timing, test photos and child processes."""

import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image

from leafdemo.data.opening import open_dataset
from leafdemo.photos.loading import load_photo
from leafdemo.system import machine

PHONE = (4000, 3000)


def data() -> Path:
    folder = machine.data_folder()
    assert folder is not None
    return folder


def scratch() -> Path:
    return Path(tempfile.mkdtemp())


@cache
def orchard_photos() -> list[Path]:
    """From the test split of a training source, so that most need one look only."""
    return [s.path for s in open_dataset(data() / "plant_pathology_2021").split("test")]


@cache
def strangers_photos() -> list[Path]:
    photos = [s.path for s in open_dataset(data() / "outside").split("test")]
    return random.Random(0).sample(photos, len(photos))


@cache
def photo_file(
    size: tuple[int, int] = PHONE, suffix: str = "jpg", number: int = 0, strange: bool = False
) -> Path:
    """A test photo enlarged, with enough sensor noise that 12 megapixels take about 3 MB."""
    source = (strangers_photos() if strange else orchard_photos())[number]
    pixels = np.asarray(load_photo(source).resize(size, Image.Resampling.BICUBIC), np.int16)
    noise = np.random.default_rng(number).integers(-6, 7, (*pixels.shape[:2], 1), np.int16)
    path = scratch() / f"photo{number}.{suffix}"
    options: dict[str, Any] = {
        "jpg": {"quality": 90},
        "png": {"compress_level": 1},
        "heic": {"quality": 50, "tile_size": 512, "enc_params": {"preset": "ultrafast"}},
    }
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(path, **options[suffix])
    return path


def trip(count: int) -> list[Path]:
    """A folder of phone photos, in which 25 different ones come round again."""
    folder = scratch()
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        path.hardlink_to(photo_file(number=number % 25))
    return paths


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def race(contestants: dict[str, Callable[[], Any]], rounds: int = 9) -> dict[str, float]:
    """Median seconds of each, after a warm-up, taking turns so that drift hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, work in contestants.items():
            time.sleep(0.1)  # the last contestant's threads spin for a moment
            times[name].append(timed(work)[0])
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def report(title: str, seconds: dict[str, float]) -> None:
    """The first entry is ours, and each peer gets its ratio to that."""
    (name, ours), *peers = seconds.items()
    ratios = "".join(f"; {peer} {_time(theirs)} ({theirs / ours:.1f}x)" for peer, theirs in peers)
    print(f"{title}: {name} {_time(ours)}{ratios}", flush=True)


def run_measured(command: Sequence[object], **options: Any) -> tuple[float, float]:
    """Seconds and peak megabytes of a command."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, psutil.Process(child.pid).memory_info().rss)
            time.sleep(0.05)
        if child.returncode:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return time.perf_counter() - started, peak / 2**20


def _time(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 2 else f"{1000 * seconds:.0f} ms"
