"""Fits, on the validation split, how far a trained model's numbers can be trusted."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from leafdemo.data.dataset import Dataset
from leafdemo.models.config import (
    CONDITION_OUTPUTS,
    NOT_LEAF_OUTPUT,
    SYMPTOM_OUTPUTS,
    UNHEALTHY_OUTPUT,
    Calibration,
    ModelConfig,
)
from leafdemo.models.model import Output
from leafdemo.models.ood import TrainingDistribution
from leafdemo.models.replay import Replay, first_look_features
from leafdemo.models.saved import SavedModel
from leafdemo.trainer.features import Features
from leafdemo.trainer.losses import choice_loss, photo_losses, targets_for
from leafdemo.trainer.optimisers import minimise

PRIOR = 2.0  # keeps a handful of validation photos, all of them right, from promising certainty
FAMILIAR_PHOTOS_PER_CLASS = 30
UNUSUAL_SHARE = 0.02  # of the validation photos
# As a multiple of an unusual leaf's distance. Crops left out of training stay well below it, and so
# do nearly all close-ups and blurred leaves.
NOT_LEAF_DISTANCE = 1.5
_BATCH = 16


def calibrate(
    model: SavedModel, dataset: Dataset, features: Features
) -> tuple[Calibration, dict[str, np.ndarray]]:
    """Also the tensors in which an evidence network remembers its training photos."""

    def are_leaves(positions: list[int]) -> list[bool]:
        return [dataset.truth(dataset.samples[at]).health != "not_leaf" for at in positions]

    validation = dataset.spread(len(dataset.samples), "validation")
    logits, read = _read(model, features, validation)
    targets = targets_for(dataset, model.config)[validation]
    calibration = fit_scales(model.config, torch.from_numpy(logits), targets)
    if not model.has_evidence:
        return calibration, {}

    train = dataset.spread(FAMILIAR_PHOTOS_PER_CLASS * len(dataset.classes), "train")
    train = [at for at in train if dataset.samples[at].labels]
    remembered, width = _read(model, features, train)[1], model.embedding_width
    distribution = TrainingDistribution.fit(remembered[are_leaves(train), width:])
    leaves = read[are_leaves(validation), width:]
    margin = 1 + 2 / len(leaves)  # few photos understate how much photos vary
    similarity = np.quantile(distribution.similarity(leaves), UNUSUAL_SHARE) / margin
    distance = np.quantile(distribution.distance(leaves), 1 - UNUSUAL_SHARE) * margin
    limits = {
        "unfamiliar_below": float(similarity),
        "not_leaf_above": float(distance) * NOT_LEAF_DISTANCE,
    }
    if model.config.task == "leaf":
        limits["look_closer_below"] = calibration.sure_of_health
    labels = [list(model.config.labels).index(dataset.samples[at].labels[0]) for at in train]
    replay = Replay(remembered, np.array(labels), np.zeros(len(train)))
    return calibration.model_copy(update=limits), distribution._asdict() | replay.tensors()


def _read(
    model: SavedModel, features: Features, positions: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Logits, and the features of a network that has them."""
    logits, read = [], []
    for first in range(0, len(positions), _BATCH):
        output = Output(*model.top(features.plain(positions[first : first + _BATCH]).numpy()))
        logits += list(output.logits)
        read += list(first_look_features(output)) if model.has_evidence else []
    return np.array(logits), np.array(read)


def fit_scales(config: ModelConfig, logits: Tensor, targets: Tensor) -> Calibration:
    if config.task == "two_stage":
        bce = functional.binary_cross_entropy_with_logits
        detection, _ = _fit(lambda a, _: bce(logits[:, 0] * a, targets[:, 0], reduction="none"))
        scale, _ = _fit(lambda a, _: choice_loss(logits[:, 1:] * a, targets[:, 1:]))
        return Calibration(temperature=1 / scale, health=(detection, 0))
    if config.task != "leaf":
        scale, _ = _fit(
            lambda a, _: photo_losses(config.task, "cross_entropy", logits * a, targets)
        )
        return Calibration(temperature=1 / scale)

    def platt(rows: Tensor, columns: int | slice) -> tuple[float, float]:
        x, y = logits[rows][:, columns], targets[rows][:, columns]
        return _fit(
            lambda a, b: functional.binary_cross_entropy_with_logits(x * a + b, y, reduction="none")
        )

    scale, _ = _fit(
        lambda a, _: choice_loss(logits[:, CONDITION_OUTPUTS] * a, targets[:, CONDITION_OUTPUTS])
    )
    return Calibration(
        temperature=1 / scale,
        health=platt(targets[:, NOT_LEAF_OUTPUT] == 0, UNHEALTHY_OUTPUT),
        symptoms=platt(targets[:, SYMPTOM_OUTPUTS].any(1), SYMPTOM_OUTPUTS),
    )


def _fit(losses: Callable[[Tensor, Tensor], Tensor]) -> tuple[float, float]:
    """The positive scale and the shift with the least summed loss."""
    fitted = torch.zeros(2, requires_grad=True)
    minimise(
        lambda: losses(fitted[0].exp(), fitted[1]).sum() + PRIOR * fitted.square().sum(), [fitted]
    )
    return fitted[0].exp().item(), fitted[1].item()
