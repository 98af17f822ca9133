"""The `train` and `resume` commands."""

import os
import threading
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from leafdemo.cli.datasets import describe, inspected, print_scores
from leafdemo.cli.terminal import note, pairs, print_table, progress_bar
from leafdemo.errors import LeafdemoError
from leafdemo.evaluation.tables import score_table
from leafdemo.labels.reader import read_crop
from leafdemo.models.library import load_model
from leafdemo.system import machine
from leafdemo.trainer.baseline import beside_shipped
from leafdemo.trainer.planning import plan_run, unused_folder, warnings_for
from leafdemo.trainer.recipes import settings_for
from leafdemo.trainer.runs import Run
from leafdemo.trainer.settings import EXTEND, OPTIONS


def train(options: Namespace) -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise LeafdemoError("Make the run with --plan-only, then launch `resume` on every process.")
    changes = {name: getattr(options, name) for name in (*OPTIONS, "track", "extend", "crop")}
    recipe = options.recipe or (EXTEND if options.extend else "default")
    settings = settings_for(
        recipe, options.quick, notes=pairs(options.note, "CLASS=TEXT"), **changes
    )
    settings.require_trackers()
    base = load_model(settings.extend) if settings.extend else None
    inspection = inspected(options)
    describe(inspection)
    dataset = inspection.dataset
    if base:  # a card must not name a folder of this computer
        settings = settings.changed(
            extend=Path(base.name).name, crop=settings.crop or read_crop(dataset.name)
        )
    for warning in warnings_for(dataset, settings):
        note(warning)
    folder = options.out or unused_folder(machine.home() / "runs", dataset.name)
    run = plan_run(inspection, settings, folder, base)
    sizes = ", ".join(f"{len(run.dataset.split(s)):,} {s}" for s in ("train", "validation", "test"))
    note(
        f"Run folder: {run.folder}\nPhotos: {sizes}; "
        f"{len(run.dataset.skipped):,} files left out, all listed in data.json"
    )
    if not options.plan_only:
        _train_aloud(run)


def resume(options: Namespace) -> None:
    from leafdemo.trainer import engine

    run = Run.open(options.folder)
    if os.environ.get("RANK", "0") != "0":
        engine.train(run)
        return
    if options.data:
        run = run.move_photos(options.data)
    _train_aloud(run)


def _train_aloud(run: Run) -> None:
    from leafdemo.trainer import engine

    finished = threading.Event()

    def follow(told: int) -> None:
        with progress_bar("Training") as progress:
            while True:
                last_round = finished.wait(1)
                checks = [point for point in run.points() if point.split == "validation"]
                for point in checks[told:]:
                    note(
                        f"epoch {point.epoch:.2f}: validation loss {point.loss:.3f}, "
                        f"accuracy {point.accuracy:.1%}, F1 {point.f1:.3f}"
                    )
                told = len(checks)
                progress(round(100 * run.status().progress), 100)
                if last_round:
                    return

    follower = threading.Thread(
        target=follow, args=[sum(p.split == "validation" for p in run.points())]
    )
    follower.start()
    try:
        engine.train(run)
    finally:
        finished.set()
        follower.join()
    if scores := run.scores():
        print(f"Scores on the {scores['split']} split, with 95% intervals\n")
        print_scores([scores])
        if left_out := scores["trained_on_these"]:
            print(f"{left_out} more photos were left out, as it had learnt from them.")
    if scores and run.settings.extend:
        with suppress(LeafdemoError):
            both = beside_shipped(run)
            print("Beside the shipped model, on the same photos\n")
            print_table(
                score_table(both["models"], ["accuracy", "health", "diagnosis"], sources=False)
            )
    note(f"{run.status().message}\nUse it with --model {run.folder}")
