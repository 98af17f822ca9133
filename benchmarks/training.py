"""Training through the command line, timed from the start of the process."""

import os
import random
import statistics
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

import leafdemo
from benchmarks import plain_training
from benchmarks.common import data, report, run_measured, scratch, timed
from leafdemo.data.opening import open_dataset
from leafdemo.models.config import Architecture
from leafdemo.models.networks import build_network
from leafdemo.trainer.runs import Run

SEEDS = 3


class Trained(NamedTuple):
    run: Run
    started: float
    seconds: float
    megabytes: float


def train(
    dataset: Path, *options: object, cold: bool = False, folder: Path | None = None
) -> Trained:
    folder, started = folder or scratch() / "run", time.time()
    environment = os.environ | ({"LEAFDEMO_CACHE": str(scratch())} if cold else {})
    command = [sys.executable, "-m", "leafdemo", "train", dataset, "--out", folder, *options]
    return Trained(Run(folder), started, *run_measured(command, env=environment))


def accuracy_of(run: Run) -> float:
    return (run.scores() or {})["scores"]["all"]["accuracy"]["value"]


def beans() -> None:
    """From a cold cache and the bare backbone, as the default model knows these photos."""
    reached = []
    for seed in range(SEEDS):
        folder, options = scratch() / "run", ("--start", "backbone", "--seed", seed)
        threading.Thread(target=_stop_at_goal, args=[Run(folder)], daemon=True).start()
        ours = train(data() / "beans", *options, cold=True, folder=folder)
        validated = [point for point in ours.run.points() if point.split == "validation"]
        record, started = scratch() / "checks", time.time()
        peer = [sys.executable, "-m", "benchmarks.plain_training", data() / "beans", record, seed]
        run_measured(peer)
        checks: dict[str, list[tuple[float, float]]] = {
            "leafdemo": [(point.time - ours.started, point.accuracy) for point in validated],
            "full fine-tune": [(at - started, right) for at, right in np.loadtxt(record, ndmin=2)],
        }
        for name, own in checks.items():
            print(f"{name}: " + ", ".join(f"{right:.1%} at {at:.0f} s" for at, right in own))
        reached.append([_time_to_goal(own) for own in checks.values()])
        print(
            f"Stopped there, saved and scored: {ours.seconds:.0f} s, {ours.megabytes:.0f} MB, "
            f"test accuracy {accuracy_of(ours.run):.1%}",
            flush=True,
        )
    means = dict(zip(checks, np.mean(reached, 0).tolist(), strict=True))
    report("To 95% validation accuracy, or else to the last check", means)


def _stop_at_goal(run: Run) -> None:
    goal = plain_training.GOAL
    while not any(p.split == "validation" and p.accuracy >= goal for p in run.points()):
        time.sleep(1)
    run.request_stop()


def _time_to_goal(checks: list[tuple[float, float]]) -> float:
    return next((at for at, right in checks if right >= plain_training.GOAL), checks[-1][0])


def twenty_a_class() -> None:
    times, scores = [], []
    for draw in range(5):
        folder = scratch()
        for kind in sorted((data() / "beans/train").iterdir()):
            (folder / kind.name).mkdir()
            for photo in random.Random(draw).sample(sorted(kind.iterdir()), 20):
                (folder / kind.name / photo.name).symlink_to(photo)
        trained = train(folder, "--start", "backbone")
        times.append(trained.seconds)
        scores.append(
            leafdemo.evaluate(data() / "beans", trained.run.folder)
            .cards[0]
            .scores["all"]["accuracy"]
            .value
        )
    print(
        "Seconds:",
        *(f"{t:.1f}" for t in times),
        "| accuracy on the beans test split:",
        *(f"{s:.1%}" for s in scores),
        f"| mean {np.mean(scores):.1%}",
    )


def simple_cnn_epoch() -> None:
    """On orchard photos, as they are and enlarged. Ours includes validating; the peer does not."""
    samples = open_dataset(data() / "plant_pathology_2021").samples
    for side, chosen in ((448, samples), (1200, samples[::8])):
        folder = scratch()
        for sample in chosen:
            path = folder / str(sample.split) / sample.labels[0] / sample.path.name
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.open(sample.path).resize((side, side)).save(path, quality=90)
        _race_epochs(folder, f"An epoch after the first, {side} px")


def _race_epochs(folder: Path, title: str) -> None:
    run = train(folder, "--recipe", "simplecnn-detection", "--epochs", 10).run
    ends = [point.time for point in run.points() if point.split == "validation"]
    network = build_network(Architecture(kind="simple_cnn", size=32), 6)
    optimiser, batches = (
        torch.optim.SGD(network.parameters(), 0.01),
        plain_training.loader(folder / "train", 32, 32),
    )

    def epoch() -> None:
        for batch in batches:
            plain_training.step(network, optimiser, batch)

    ours = statistics.median(later - earlier for earlier, later in pairwise(ends))
    report(
        title,
        {"leafdemo": ours, "DataLoader": min(timed(epoch)[0] for _ in range(2))},
    )


def growth() -> None:
    """The default recipe for one epoch at 28 px: at 224 px, 20,000 photos take half an hour."""
    rng = np.random.default_rng(0)
    for count in (2000, 20_000):
        folder = scratch()
        for number in range(count):
            path = folder / f"class{number % 4}" / f"{number}.jpg"
            path.parent.mkdir(exist_ok=True)
            Image.fromarray(rng.integers(256, size=(16, 16, 3), dtype=np.uint8)).resize(
                (128, 128)
            ).save(path)
        trained = train(folder, "--size", 28, "--epochs", 1, "--batch", 64)
        print(f"{count:,} photos: {trained.seconds:.0f} s, {trained.megabytes:.0f} MB", flush=True)


PARTS = (beans, twenty_a_class, simple_cnn_epoch, growth)
