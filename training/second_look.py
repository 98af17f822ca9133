"""Gives the default model its second look, and chooses how far each of its answers is trusted.

Weights are fitted on training photos. Validation photos choose only the blends and thresholds:
those of the training sources for familiar photos, and other photographers' for strange ones.
"""

from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from leafdemo.data.dataset import Dataset
from leafdemo.data.sources import COMPOSITES
from leafdemo.labels.vocabulary import CROPS
from leafdemo.models.config import (
    CONDITION_OUTPUTS,
    NOT_LEAF_OUTPUT,
    SYMPTOM_OUTPUTS,
    UNHEALTHY_OUTPUT,
    Calibration,
    SecondLook,
)
from leafdemo.models.prediction import needs_second_look
from leafdemo.models.probabilities import Probabilities
from leafdemo.models.replay import Replay, first_look_features
from leafdemo.models.saved import SECOND_LOOK, SavedModel
from leafdemo.models.second_look import Heads
from leafdemo.trainer.losses import photo_losses
from leafdemo.trainer.optimisers import minimise
from training.looks import SIGLIP, Looks, look_at
from training.second_heads import balancing_weights, fit_heads

TRAINING_PHOTOS, REPLAYED_PHOTOS = 4500, 2000
PRIOR = 10.0  # pulls the few numbers of a blend towards an even one
SKIP_ABOVE = 0.97
STRANGERS_SKIPPED = 0.05  # the share of them that may look familiar enough for one look
MOST_WRONG, MOST_MISSED = 0.08, 0.03  # of strangers' definite answers, and of their diseased leaves
_THRESHOLDS = np.arange(0.5, 0.99, 0.025).round(3).tolist()


def with_second_look(first: SavedModel, own: Dataset, outside: Dataset, cache: Path) -> SavedModel:
    real = own.keeping(sample for sample in own.samples if sample.source != COMPOSITES)
    chosen = [real.samples[at] for at in real.spread(TRAINING_PHOTOS, "train")]
    train = look_at(first, real.keeping(chosen), cache)
    familiar = look_at(first, own.keeping(own.split("validation")), cache)
    leaves = [s for s in outside.split("validation") if outside.truth(s).health != "not_leaf"]
    strange = look_at(first, outside.keeping(leaves), cache)

    heads = fit_heads(first.config, train)
    heads = heads._replace(familiar_blend=_blend(heads, familiar, balanced=False))
    strange_blend = _blend(heads, strange, balanced=True)
    # Strangers' photos have no non-leaves to learn from, and other classes than the model's.
    strange_blend[:, NOT_LEAF_OUTPUT] = heads.familiar_blend[:, NOT_LEAF_OUTPUT]
    strange_blend[:3, CONDITION_OUTPUTS] = strange_blend[:3, SYMPTOM_OUTPUTS.start, None]
    heads = heads._replace(strange_blend=strange_blend)

    tensors = first.tensors | _replay(first, real.keeping(chosen), train).tensors()
    for name, part in heads._asdict().items():
        tensors[SECOND_LOOK + name] = np.ascontiguousarray(part, np.float16)
    like_no_stranger = float(np.quantile(strange.similarity, 1 - STRANGERS_SKIPPED))
    second_look = SecondLook(
        backbone=SIGLIP,
        crops=tuple(CROPS),
        skip_above=SKIP_ABOVE,
        skip_similarity=like_no_stranger,
        strange_below=float(np.median(strange.similarity)),
        familiar_above=like_no_stranger,
    )
    calibration = Calibration(  # the blends have calibrated the logits
        unfamiliar_below=first.config.calibration.unfamiliar_below,
        not_leaf_above=first.config.calibration.not_leaf_above,
        unfamiliar_doubt=1,
        sure_of_crop=SKIP_ABOVE,
    )

    def finished(calibration: Calibration) -> SavedModel:
        changes = {"second_look": second_look, "calibration": calibration}
        return SavedModel(first.name, first.config.model_copy(update=changes), tensors)

    model = finished(calibration)
    thresholds = _thresholds(model.postprocess(final_logits(model, strange)), strange.targets)
    return finished(calibration.model_copy(update=thresholds))


def final_logits(model: SavedModel, looks: Looks) -> np.ndarray:
    assert model.second_look is not None
    logits = looks.first.logits
    blended = model.second_look.blend(logits, looks.similarity, looks.embeddings)[0]
    return np.where(needs_second_look(model, logits, looks.similarity)[:, None], blended, logits)


def _blend(heads: Heads, looks: Looks, balanced: bool) -> np.ndarray:
    """[4, output]. All symptoms share their four numbers, and so do all diseases."""
    opinions = np.stack([looks.first.logits, *heads.read(looks.embeddings)[:2]])
    terms = torch.from_numpy(np.concatenate([opinions, np.ones_like(opinions[:1])])).float()
    targets = torch.from_numpy(looks.targets)
    weights = balancing_weights(targets) if balanced else torch.ones(len(targets))
    question = torch.full((targets.shape[1],), 3)
    question[NOT_LEAF_OUTPUT], question[UNHEALTHY_OUTPUT], question[SYMPTOM_OUTPUTS] = 0, 1, 2
    changes = torch.zeros(4, 4, requires_grad=True)

    def factors() -> Tensor:
        return torch.cat([changes[:3].exp() / 3, 3 * changes[3:]])[:, question]

    def loss() -> Tensor:
        each = photo_losses("leaf", "cross_entropy", (factors()[:, None] * terms).sum(0), targets)
        return (each * weights).sum() + PRIOR * changes.square().mean(0).sum()

    minimise(loss, [changes])
    return factors().detach().numpy()


def _thresholds(said: Probabilities, targets: np.ndarray) -> dict[str, float]:
    """Those that give the most definite answers within the limits on mistakes."""
    ill, shown = targets[:, UNHEALTHY_OUTPUT] > 0, targets[:, SYMPTOM_OUTPUTS] > 0
    symptom_is_right = shown[np.arange(len(shown)), said.symptoms.argmax(1)]
    scored, sure_of_health = ~ill | shown.any(1), Calibration().sure_of_health
    counts = {}
    for healthy, symptom in product(_THRESHOLDS, _THRESHOLDS):
        cleared = 1 - said.unhealthy >= max(healthy, sure_of_health)
        named = scored & (said.unhealthy >= sure_of_health) & (said.symptoms.max(1) >= symptom)
        definite = (cleared & scored).sum() + named.sum()
        wrong = (cleared & scored & ill).sum() + (named & ~symptom_is_right).sum()
        if wrong <= MOST_WRONG * definite and cleared[ill].mean() <= MOST_MISSED:
            counts[healthy, symptom] = definite
    healthy, symptom = max(counts, key=lambda pair: (counts[pair], pair))
    return {"sure_of_healthy": healthy, "sure_of_symptom": symptom}


def _replay(first: SavedModel, dataset: Dataset, looks: Looks) -> Replay:
    features = np.concatenate([first_look_features(looks.first), looks.embeddings], 1)
    labels = [list(first.config.labels).index(sample.labels[0]) for sample in dataset.samples]
    whole = Replay(features, np.array(labels), np.zeros(len(labels)))
    return Replay(*(part[:REPLAYED_PHOTOS] for part in whole))  # they take turns by class
