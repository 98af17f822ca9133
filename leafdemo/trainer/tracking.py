"""Mirrors a run to MLflow or Weights & Biases. The run's folder stays the record."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from leafdemo.models.config import MODEL_FILES
from leafdemo.trainer.runs import CHECKPOINT_FILES, Run

PROJECT = "leafdemo"


class Trackers:
    """Does nothing for a run that names no tracker, or on any process but the first."""

    def __init__(self, run: Run, accelerator: Accelerator, architecture: str) -> None:
        self._run, self._accelerator = run, accelerator
        self._names = run.settings.track if accelerator.is_main_process else ()
        self._logged = len(run.points())
        if not self._names:
            return
        options = {"mlflow": {"run_name": run.name}, "wandb": {"name": run.name, "dir": run.folder}}
        accelerator.init_trackers(PROJECT, run.settings.model_dump(mode="json"), options)
        (run.folder / "architecture.txt").write_text(architecture)
        self._log_files("architecture", ("architecture.txt",))

    def log_new_points(self) -> None:
        points = self._run.points() if self._names else []
        for point in points[self._logged :]:
            values = {
                f"{point.split}/{name}": getattr(point, name) for name in ("loss", "accuracy", "f1")
            }
            self._accelerator.log(values, step=point.step)
        self._logged = len(points)

    def log_checkpoint(self) -> None:
        self._log_files("checkpoint", CHECKPOINT_FILES)

    def log_model(self) -> None:
        self.log_new_points()
        self._log_files("model", MODEL_FILES)

    def _log_files(self, kind: str, files: tuple[str, ...]) -> None:
        for name in self._names:
            with self._gathered(files) as folder:
                tracker: Any = self._accelerator.get_tracker(name)
                if name == "mlflow":
                    tracker.log_artifacts(str(folder), kind)
                else:
                    tracker.run.log_artifact(str(folder), f"{kind}-{tracker.run.id}", kind)

    @contextmanager
    def _gathered(self, files: tuple[str, ...]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            for file in files:
                shutil.copy(self._run.folder / file, folder)
            yield Path(folder)
