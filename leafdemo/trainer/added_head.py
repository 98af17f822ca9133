"""Fits the linear head of an extension."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from leafdemo.models.replay import Replay
from leafdemo.trainer.optimisers import minimise

DECAY = 0.004
AS_BEFORE_WEIGHT = 3.0  # all old photos together, against each new class


class Head(NamedTuple):
    weight: np.ndarray  # [feature, 1 + class]
    bias: np.ndarray  # of the first look's part
    second_bias: np.ndarray

    def logits(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weight + self.bias + self.second_bias


def fit_head(features: np.ndarray, marks: np.ndarray, replay: Replay, width: int) -> Head:
    """`marks` is [photo, 1 + class]. The first `2 * width` features are the first look's.

    That part is also fitted to stand alone, as it must say when a second look is needed.
    """
    rows = torch.from_numpy(np.concatenate([features, replay.features])).float()
    targets = np.concatenate([marks, np.eye(marks.shape[1])[replay.added]])
    shares = torch.from_numpy(targets / targets.sum(1, keepdims=True)).float()
    weights = shares @ (1 / shares.sum(0).clamp(min=1))
    weights[shares[:, 0] > 0] *= AS_BEFORE_WEIGHT
    centre = rows.mean(0)
    parts = (rows - centre).tensor_split([width, 2 * width], 1)
    scale = torch.cat([part.std().expand(part.shape[1]) for part in parts if part.numel()])
    first, second = ((rows - centre) / scale).tensor_split([2 * width], 1)
    weight = torch.zeros(rows.shape[1], marks.shape[1], requires_grad=True)
    biases = torch.zeros(2, marks.shape[1], requires_grad=True)

    def loss() -> Tensor:
        alone = first @ weight[: 2 * width] + biases[0]
        both = alone + second @ weight[2 * width :] + biases[1] if second.numel() else alone
        each = sum(functional.cross_entropy(x, shares, reduction="none") for x in (alone, both))
        return (each * weights).sum() / weights.sum() + DECAY * weight.square().sum()

    minimise(loss, [weight, biases])
    unscaled = weight.detach() / scale[:, None]
    offsets = [part.sum(0) for part in (centre[:, None] * unscaled).tensor_split([2 * width])]
    return Head(unscaled.numpy(), *(biases.detach() - torch.stack(offsets)).numpy())
