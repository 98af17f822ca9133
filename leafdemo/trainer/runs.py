"""The run: a folder that one training process writes and anyone may read."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import filelock

from leafdemo.data import saving
from leafdemo.data.dataset import Dataset
from leafdemo.errors import LeafdemoError
from leafdemo.models.config import CONFIG, Architecture, Frozen, ModelConfig, read_config
from leafdemo.models.saved import SavedModel
from leafdemo.system.files import write_text
from leafdemo.trainer.settings import Settings

RUN_FORMAT_VERSION = 2
# Enough to resume from, given the photos.
ARCHITECTURE = "architecture.json"
CHECKPOINT_FILES = (
    "run.json",
    "data.json",
    "status.json",
    "metrics.jsonl",
    "checkpoint.pt",
    ARCHITECTURE,
)
STARTING_SECONDS = 60  # a new process takes its lock well within this

State = Literal["queued", "running", "stopped", "finished", "failed", "interrupted"]
Split = Literal["train", "validation"]


class Status(Frozen):
    state: State
    message: str = ""
    progress: float = 0
    seconds_left: float | None = None
    resumable: bool = True

    @property
    def active(self) -> bool:
        return self.state in {"queued", "running"}


class Point(Frozen):
    """One point of a learning curve."""

    split: Split
    step: int
    epoch: float
    time: float  # since 1970, in seconds
    loss: float
    accuracy: float
    f1: float


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def create(
        cls, folder: Path, dataset: Dataset, settings: Settings, base: SavedModel | None = None
    ) -> "Run":
        folder.mkdir(parents=True, exist_ok=True)
        taken = LeafdemoError(
            f"{folder} is not empty, and no run overwrites another. Choose another folder, or "
            "continue the run in it with `leafdemo resume`."
        )
        if any(folder.iterdir()):
            raise taken
        try:
            (folder / "metrics.jsonl").touch(exist_ok=False)  # of two runs that race, one wins
        except FileExistsError as error:
            raise taken from error
        run = cls(folder)
        if base:
            base.save(folder / "base")
        write_text(folder / "data.json", saving.to_json(dataset))
        run.report(Status(state="queued", message="Starting"))
        described = {"format_version": RUN_FORMAT_VERSION, "settings": settings.model_dump()}
        write_text(folder / "run.json", json.dumps(described, indent=1))
        return run

    @classmethod
    def open(cls, folder: Path) -> "Run":
        if not (folder / "run.json").is_file():
            raise LeafdemoError(f"{folder} holds no training run.")
        return cls(folder)

    @classmethod
    def all_in(cls, parent: Path) -> list["Run"]:
        """Newest first."""
        dated = []
        for described in parent.glob("*/run.json"):
            with suppress(FileNotFoundError):
                dated.append((described.stat().st_mtime, described.parent))
        return [cls(folder) for _, folder in sorted(dated, reverse=True)]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.pt"

    @property
    def has_model(self) -> bool:
        return (self.folder / CONFIG).is_file()

    @cached_property
    def settings(self) -> Settings:
        with self._reading("run.json") as content:
            described = json.loads(content)
            if described["format_version"] > RUN_FORMAT_VERSION:
                raise LeafdemoError(
                    f"{self.name} was made by a newer leafdemo. Upgrade to open it."
                )
            fields = described["settings"]
            if described["format_version"] == 1:
                clipped = fields["optimiser"] == "adamw"
                fields |= {"clip_norm": 2.0 if clipped else 0, "precision": "float32"}
            return Settings.model_validate(fields)

    @cached_property
    def dataset(self) -> Dataset:
        with self._reading("data.json") as content:
            return saving.from_json(content)

    @property
    def scored_split(self) -> str:
        return "test" if self.dataset.split("test") else "validation"

    def base_model(self) -> SavedModel:
        """The model that this run extends."""
        folder, name = self.folder / "base", self.settings.extend
        return SavedModel.load(folder, name, read_config(folder / CONFIG, name))

    def pinned_architecture(self) -> Architecture | None:
        """As the run first found it, so that a backbone that changes on the Hub is noticed."""
        if (self.folder / ARCHITECTURE).exists():
            with self._reading(ARCHITECTURE) as content:
                return Architecture.model_validate_json(content)
        if self.has_model:
            with self._reading(CONFIG) as content:
                return ModelConfig.model_validate_json(content).architecture
        return None

    def pin(self, architecture: Architecture) -> None:
        write_text(self.folder / ARCHITECTURE, architecture.model_dump_json())

    @contextmanager
    def _reading(self, name: str) -> Iterator[bytes]:
        try:
            yield (self.folder / name).read_bytes()
        except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
            raise LeafdemoError(
                f"The {name} of the run {self.name} is damaged or missing."
            ) from error

    def move_photos(self, root: Path) -> "Run":
        """Say where the data set's folder is now, as on another machine."""
        old, root = self.dataset, root.resolve()
        samples = tuple(replace(s, path=root / old.file_name(s)) for s in old.samples)
        if missing := next((s.path for s in samples if not s.path.is_file()), None):
            raise LeafdemoError(f"{root} is not this run's data set: it lacks {missing.name}.")
        moved = replace(old, root=root, samples=samples)
        write_text(self.folder / "data.json", saving.to_json(moved))
        return Run(self.folder)

    def status(self) -> Status:
        path = self.folder / "status.json"
        # Asked first: a process writes its last status before it lets go.
        held = is_locked(self.folder / "lock")
        try:
            status = Status.model_validate_json(path.read_bytes())
            age = time.time() - path.stat().st_mtime
        except (ValueError, OSError):  # the next report mends it
            status, age = Status(state="running"), 0
        starting = status.state == "queued" and age < STARTING_SECONDS
        if status.active and not held and not starting:
            message = (
                "Training ended without notice: it was shut down, or ran out of memory or disk. "
                "Resume it to go on from its last checkpoint."
            )
            return Status(state="interrupted", message=message, progress=status.progress)
        return status

    def report(self, status: Status) -> None:
        write_text(self.folder / "status.json", status.model_dump_json())

    def working_on(self, message: str, progress: float = 0, left: float | None = None) -> None:
        self.report(Status(state="running", message=message, progress=progress, seconds_left=left))

    def points(self) -> list[Point]:
        points = []
        with suppress(FileNotFoundError):
            for line in (self.folder / "metrics.jsonl").read_bytes().splitlines():
                with suppress(ValueError):  # the last may be unfinished
                    points.append(Point.model_validate_json(line))
        return points

    def add_point(self, point: Point) -> None:
        with (self.folder / "metrics.jsonl").open("a") as file:
            file.write(point.model_dump_json() + "\n")

    def forget_points_after(self, step: int) -> None:
        kept = [point.model_dump_json() + "\n" for point in self.points() if point.step <= step]
        write_text(self.folder / "metrics.jsonl", "".join(kept))

    def scores(self) -> dict[str, Any] | None:
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.folder / "scores.json").read_bytes())
        return None

    def save_scores(self, scores: dict[str, Any]) -> None:
        write_text(self.folder / "scores.json", json.dumps(scores))

    def request_stop(self) -> None:
        (self.folder / "stop").touch()

    def withdraw_stop(self) -> None:
        (self.folder / "stop").unlink(missing_ok=True)

    @property
    def stop_requested(self) -> bool:
        return (self.folder / "stop").exists()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Be the run's one writer. The system frees the lock however the process ends."""
        lock = filelock.FileLock(self.folder / "lock")
        try:
            lock.acquire(timeout=2)  # a reader may be testing it
        except filelock.Timeout as error:
            raise LeafdemoError(f"{self.name} is already being trained.") from error
        try:
            yield
        finally:
            lock.release()


def is_locked(path: Path) -> bool:
    if not path.exists():  # asking would make it, and the folder of a deleted run with it
        return False
    try:
        with filelock.FileLock(path, timeout=0.02, poll_interval=0.005):
            return False
    except filelock.Timeout:
        return True
