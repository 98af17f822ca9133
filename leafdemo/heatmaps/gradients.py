"""Integrated gradients, with more steps where the path from the baseline is rough."""

from bisect import insort
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torchvision.transforms.functional import gaussian_blur

from leafdemo.heatmaps.subject import Subject

FIRST_STEPS, FEWEST_STEPS, MOST_STEPS = 9, 16, 80
TOLERANCE = 0.05  # of the change in log-odds, which the attributions must add up to


class _Step(NamedTuple):
    position: float  # from 0 at the baseline to 1 at the photo
    log_odds: float
    slopes: Tensor  # each pixel's gradient, times its distance from the baseline


def integrated_gradients(subject: Subject) -> Tensor:
    return smoothed(attribute(subject))


def attribute(subject: Subject) -> Tensor:
    """Each pixel's share of the rise in log-odds from the baseline.

    A transformer's answer jumps within small parts of that path, which even steps pass over. So
    the step whose slopes account worst for its own rise is halved, until the sum comes out right.
    """
    difference = subject.pixels - subject.baseline

    def step_at(position: float) -> _Step:
        pixels = (subject.baseline + position * difference).requires_grad_()
        log_odds = subject.log_odds(pixels)
        (gradient,) = torch.autograd.grad(log_odds, pixels)
        return _Step(position, log_odds.item(), (gradient * difference)[0].sum(0))

    steps: list[_Step] = []
    waiting = np.linspace(0, 1, FIRST_STEPS).tolist()
    while waiting:
        subject.progress(len(steps), max(2 * FEWEST_STEPS, len(steps) + 4))
        insort(steps, step_at(waiting.pop()), key=lambda step: step.position)
        if not waiting and len(steps) < MOST_STEPS:
            waiting = _next_position(steps)
    slopes = torch.stack([step.slopes for step in steps])
    return torch.trapezoid(slopes, torch.tensor([step.position for step in steps]), dim=0)


def _next_position(steps: list[_Step]) -> list[float]:
    positions, log_odds, slopes = np.array([(*step[:2], step.slopes.sum()) for step in steps]).T
    errors = np.diff(positions) * (slopes[1:] + slopes[:-1]) / 2 - np.diff(log_odds)
    complete = abs(errors.sum()) <= TOLERANCE * abs(log_odds[-1] - log_odds[0])
    if complete and len(steps) >= FEWEST_STEPS:
        return []
    worst = np.abs(errors).argmax()
    return [float(positions[worst : worst + 2].mean())]


def smoothed(attribution: Tensor) -> Tensor:
    """Single pixels' attributions flicker in sign; their local sum is what can be read."""
    sigma = max(attribution.shape) / 56
    return gaussian_blur(attribution[None], [2 * round(3 * sigma) + 1] * 2, [sigma] * 2)[0]
