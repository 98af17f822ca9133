"""Turns what the loop measures into curve points and a status that others can read."""

import time
from typing import Literal

import torch
from torch import Tensor

from leafdemo.evaluation.metrics import weighted_f1
from leafdemo.models.config import ModelConfig
from leafdemo.models.probabilities import Postprocessor
from leafdemo.trainer.losses import label_matrix
from leafdemo.trainer.runs import Point, Run

POINT_SECONDS = 1.0
POINTS_IN_A_RUN = 400  # at most, besides one at each validation
WINDOW_PHOTOS = 128  # a training point averages at least the last so many


class Curves:
    def __init__(self, run: Run, config: ModelConfig, steps_per_epoch: int) -> None:
        self._run, self._steps_per_epoch = run, steps_per_epoch
        self._steps = steps_per_epoch * run.settings.epochs
        self._postprocess = Postprocessor(config)
        self._marks = label_matrix(run.dataset.samples, list(config.labels)).bool()
        self._recent: list[tuple[list[int], Tensor, Tensor]] = []
        self._last_step, self._last_time = 0, 0.0
        self._pace_from: tuple[int, float] | None = None

    def trained(self, step: int, batch: list[int], logits: Tensor, losses: Tensor) -> None:
        self._recent.append((batch, logits.detach(), losses.detach()))
        if time.monotonic() - self._last_time >= POINT_SECONDS:
            if not self._last_step or step - self._last_step >= self._steps / POINTS_IN_A_RUN:
                self._flush(step)
            self._report(step)

    def validated(self, step: int, positions: list[int], logits: Tensor, losses: Tensor) -> None:
        self._flush(step)
        self._add("validation", step, positions, logits, losses)

    def _flush(self, step: int) -> None:
        if step == self._last_step or not self._recent:
            return
        batches, logits, losses = zip(*self._recent, strict=True)
        positions = [position for batch in batches for position in batch]
        self._add("train", step, positions, torch.cat(logits), torch.cat(losses))
        self._recent = self._recent[-max(1, WINDOW_PHOTOS // len(batches[0])) :]
        self._last_step = step

    def _report(self, step: int) -> None:
        now = self._last_time = time.monotonic()
        first_step, then = self._pace_from = self._pace_from or (step, now)
        left = (
            (self._steps - step) * (now - then) / (step - first_step) if step > first_step else None
        )
        message = f"Epoch {(step - 1) // self._steps_per_epoch + 1} of {self._run.settings.epochs}"
        self._run.working_on(message, step / self._steps, left)

    def _add(
        self,
        split: Literal["train", "validation"],
        step: int,
        positions: list[int],
        logits: Tensor,
        losses: Tensor,
    ) -> None:
        truth = self._marks[positions]
        probabilities = self._postprocess(logits.cpu()).labels
        top = probabilities.argmax(1, keepdim=True)
        said = (probabilities > 0.5).scatter(1, top, True)
        point = Point(
            split=split,
            step=step,
            epoch=step / self._steps_per_epoch,
            time=time.time(),
            loss=losses.mean().item(),
            accuracy=truth.gather(1, top).float().mean().item(),
            f1=weighted_f1(truth.numpy(), said.numpy()),
        )
        self._run.add_point(point)
