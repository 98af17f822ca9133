"""What one visitor's diagnosis takes while others do their worst."""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from PIL import Image

from benchmarks.common import data, photo_file, scratch, timed
from benchmarks.server import PUBLIC, Server, serving
from benchmarks.visitor import RefusedError, Visitor, values_of

HEATMAPS, POSTERS = 200, 3
DIAGNOSES = 40


def _diagnoses(server: Server) -> tuple[list[float], int]:
    """Seconds for each, and the server's peak megabytes meanwhile."""
    visitor, times, peak = Visitor(server.url), [], 0
    for _ in range(DIAGNOSES):
        seconds, drawn = timed(lambda: visitor.show(photo_file()))
        assert "data-verdict" in drawn
        times.append(seconds)
        for _ in range(10):
            peak = max(peak, server.megabytes())
            time.sleep(0.1)
    return times, peak


def _compare(title: str, server: Server, idle: list[float]) -> None:
    times, peak = _diagnoses(server)
    usual = statistics.median(idle)
    median, slowest = statistics.median(times) / usual, max(times) / usual
    print(f"{title}: {median:.1f} times as long, {slowest:.1f} at most; {peak} MB", flush=True)


def _queue_heatmaps(url: str) -> list[Visitor]:
    """A page asks for a few maps at most, so this one comes with many keys."""
    pages = [Visitor(url, address="192.0.2.2") for _ in range(HEATMAPS // 4)]
    for page in pages:
        page.show(photo_file((448, 336)))
        page.do("explain", "choose", methods=["gradcam", "ig", "occlusion", "xrai"])
    return pages


def _keep_asking(pages: list[Visitor], stop: threading.Event) -> None:
    while not stop.wait(5):
        for page in pages:
            page.do("explain")


def _posting(visitor: Visitor, poster: Path, stop: threading.Event) -> None:
    while not stop.is_set():
        with suppress(RefusedError):
            visitor.post(poster)


def crowded() -> None:
    Image.new("RGBA", (16_000, 12_500), "green").save(poster := scratch() / "poster.png")
    with serving(scratch(), PUBLIC) as server, ThreadPoolExecutor() as pool:
        Visitor(server.url).show(photo_file())
        idle, _ = _diagnoses(server)
        print(f"Idle: {1000 * statistics.median(idle):.0f} ms")
        pages, stop = _queue_heatmaps(server.url), threading.Event()
        others = [pool.submit(_keep_asking, pages, stop)]
        for number in range(POSTERS):
            visitor = Visitor(server.url, address=f"192.0.2.{10 + number}")
            others.append(pool.submit(_posting, visitor, poster, stop))
        try:
            _compare(f"{HEATMAPS} heatmaps and {POSTERS} posters", server, idle)
        finally:
            stop.set()
        for other in others:
            other.result()


def during_training() -> None:
    with serving(scratch()) as server:
        owner = Visitor(server.url)
        owner.show(photo_file())
        idle, _ = _diagnoses(server)
        owner.do("train", "bring_folder", tab="train", folder=data() / "beans")
        owner.do("train", "start", **values_of(owner.settled("train"), "start"), epochs=20)
        while "Epoch" not in owner.do("train"):
            time.sleep(1)
        _compare("During training", server, idle)


PARTS = (crowded, during_training)
