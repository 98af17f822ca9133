"""Gives the default model its second look, and chooses how far each of its answers is trusted.

Weights are fitted on training photos. Validation photos choose only the blends and thresholds:
the training sources' own, and other photographers'.
"""

from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from leafdemo.data.dataset import Dataset
from leafdemo.data.sources import COMPOSITES
from leafdemo.labels.vocabulary import CROPS
from leafdemo.models.config import (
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
from leafdemo.models.second_look import Heads, Opinions, blended
from leafdemo.trainer.losses import photo_losses
from leafdemo.trainer.optimisers import minimise
from training.looks import SIGLIP, Looks, look_at
from training.second_heads import balancing_weights, fit_heads

TRAINING_PHOTOS, REPLAYED_PHOTOS = 4500, 2000
PRIOR = 5.0  # pulls the few numbers of a blend towards an even one
STRANGER_WEIGHT = 2.0  # they are few
SKIP_ABOVE, SURE_OF_CROP = 0.925, 0.97
STRANGERS_SKIPPED = 0.05  # the share of them that may look familiar enough for one look
# Of strangers' definite answers, and of their diseased leaves. These are the photos that the blends
# were chosen on; a source that is left out of that choice fares a few points worse.
MOST_WRONG, MOST_MISSED = 0.07, 0.03
_THRESHOLDS = np.arange(0.5, 0.99, 0.025).round(3).tolist()


def with_second_look(first: SavedModel, own: Dataset, outside: Dataset, cache: Path) -> SavedModel:
    real = own.keeping(sample for sample in own.samples if sample.source != COMPOSITES)
    chosen = training_photos(real)
    train = look_at(first, chosen, cache)
    familiar = look_at(first, own.keeping(own.split("validation")), cache)
    leaves = [s for s in outside.split("validation") if outside.truth(s).health != "not_leaf"]
    strange = look_at(first, outside.keeping(leaves), cache)

    second_look = SecondLook(
        backbone=SIGLIP,
        crops=tuple(CROPS),
        skip_above=SKIP_ABOVE,
        skip_similarity=float(np.quantile(strange.similarity, 1 - STRANGERS_SKIPPED)),
        strange_below=float(np.quantile(strange.similarity, 0.05)),
        familiar_above=float(np.quantile(familiar.similarity, 0.95)),
    )
    heads = _with_blends(fit_heads(first.config, train), second_look, familiar, strange)
    tensors = first.tensors | _replay(first, chosen, train).tensors()
    for name, part in heads._asdict().items():
        tensors[SECOND_LOOK + name] = np.ascontiguousarray(part, np.float16)
    calibration = Calibration(  # the blends have calibrated the logits
        unfamiliar_below=first.config.calibration.unfamiliar_below,
        not_leaf_above=first.config.calibration.not_leaf_above,
        unfamiliar_doubt=1,
        sure_of_crop=SURE_OF_CROP,
    )

    def finished(calibration: Calibration) -> SavedModel:
        changes = {"second_look": second_look, "calibration": calibration}
        return SavedModel(first.name, first.config.model_copy(update=changes), tensors)

    model = finished(calibration)
    thresholds = _thresholds(model.postprocess(final_logits(model, strange)), strange.targets)
    return finished(calibration.model_copy(update=thresholds))


def training_photos(real: Dataset) -> Dataset:
    """An even share of each class, but every non-leaf: they are one class of endless variety."""
    some = [real.samples[at] for at in real.spread(TRAINING_PHOTOS, "train")]
    non_leaves = [s for s in real.split("train") if real.truth(s).health == "not_leaf"]
    return real.keeping(dict.fromkeys([*some, *non_leaves]))


def final_logits(model: SavedModel, looks: Looks) -> np.ndarray:
    assert model.second_look is not None
    logits = looks.first.logits
    blended = model.second_look.blend(logits, looks.similarity, looks.embeddings)[0]
    return np.where(needs_second_look(model, logits, looks.similarity)[:, None], blended, logits)


def _with_blends(heads: Heads, config: SecondLook, familiar: Looks, strange: Looks) -> Heads:
    """All symptoms share their five numbers in a blend, and so do all diseases."""
    question = torch.full((familiar.targets.shape[1],), 3)
    question[NOT_LEAF_OUTPUT], question[UNHEALTHY_OUTPUT], question[SYMPTOM_OUTPUTS] = 0, 1, 2
    changes = torch.zeros(2, 5, 4, requires_grad=True)  # [blend, opinion or shift, question]

    def factors() -> Tensor:
        return torch.cat([changes[:, :4].exp() / 4, 3 * changes[:, 4:]], 1)[:, :, question]

    def losses_on(looks: Looks) -> Callable[[], Tensor]:
        opinions = heads.read(looks.first.logits, looks.embeddings)[0]
        opinions = Opinions(*map(torch.from_numpy, opinions))
        similarity, targets = torch.from_numpy(looks.similarity), torch.from_numpy(looks.targets)

        def losses() -> Tensor:
            logits = blended(config, opinions, similarity, *factors())
            shown = targets[:, SYMPTOM_OUTPUTS]
            # Only the likeliest symptom is headlined, so the order among them counts too.
            right = (logits[:, SYMPTOM_OUTPUTS].softmax(1) * shown).sum(1).clamp(min=1e-9)
            ordering = -right.log() * shown.amax(1)
            return photo_losses("leaf", "cross_entropy", logits, targets) + ordering

        return losses

    own, others = losses_on(familiar), losses_on(strange)
    weights = STRANGER_WEIGHT * balancing_weights(torch.from_numpy(strange.targets))
    minimise(
        lambda: own().sum() + (others() * weights).sum() + PRIOR * changes.square().sum(), [changes]
    )
    near, far = factors().detach().numpy()
    return heads._replace(familiar_blend=near, strange_blend=far)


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
