"""Fits the heads of the second look on training photos: one of text prompts, and a linear one."""

from functools import cache

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn import functional

from leafdemo.labels.reader import Reading
from leafdemo.labels.vocabulary import CROPS, SYMPTOMS
from leafdemo.models.config import (
    CONDITION_OUTPUTS,
    NOT_LEAF_OUTPUT,
    SYMPTOM_OUTPUTS,
    UNHEALTHY_OUTPUT,
    ModelConfig,
)
from leafdemo.models.ood import unit
from leafdemo.models.second_look import Heads
from leafdemo.trainer.losses import photo_losses
from leafdemo.trainer.optimisers import minimise
from training.looks import SIGLIP, Looks
from training.prompts import prompts

CENTRING = 0.5  # of the mean leaf's embedding, which favours some prompts whatever the photo
NAMED_DISEASE_BIAS = 1.0  # a disease that exists is likelier than any symptom on any crop
LINEAR_DECAY = 0.0003


def fit_heads(config: ModelConfig, train: Looks) -> Heads:
    """Without blends, which are fitted on other photos."""
    readings = [prompt.reading for prompt in prompts()]
    of_crop = np.array([[r.crop == crop for crop in CROPS] for r in readings], np.float32)
    label_sides = _sides(config, list(config.labels.values()))
    for side in label_sides:  # the first look has said what it thinks of each label
        side[:, CONDITION_OUTPUTS] = 0
    nothing = np.zeros(0, np.float32)
    heads = Heads(
        _prompt_embeddings(),
        nothing,
        *_sides(config, readings),
        of_crop,
        *label_sides,
        *_linear_head(train),
        nothing,
        nothing,
    )
    return _with_prompt_biases(heads, readings, train)


@cache
@torch.no_grad()
def _prompt_embeddings() -> np.ndarray:
    transformers.logging.set_verbosity_error()  # it would list each weight of the image tower
    tower = transformers.SiglipTextModel.from_pretrained(SIGLIP.repo)
    tokeniser = transformers.AutoTokenizer.from_pretrained(SIGLIP.repo)
    rows = []
    for prompt in prompts():
        # SigLIP was trained on sentences padded to 64 tokens, and reads its last token.
        tokens = tokeniser(list(prompt.sentences), padding="max_length", max_length=64)
        embeddings = tower(torch.tensor(tokens["input_ids"])).pooler_output
        rows.append(functional.normalize(embeddings).mean(0).numpy())
    return unit(np.stack(rows))


def _sides(config: ModelConfig, readings: list[Reading]) -> tuple[np.ndarray, np.ndarray]:
    """[reading, output]: which readings speak for each output, and which against it."""
    health = np.array([reading.health for reading in readings])
    sides = [
        (health == "not_leaf", health != "not_leaf"),
        (health == "unhealthy", health == "healthy"),
    ]
    for symptom in SYMPTOMS:
        shown = np.array([symptom in reading.symptoms for reading in readings])
        sides.append((shown, (health == "unhealthy") & ~shown))
    for label in config.labels.values():  # under a softmax, so all have the same rivals
        sides.append((np.array([_describes(r, label) for r in readings]), health != ""))
    speaking_for, rivals = (
        np.stack(side, 1).astype(np.float32) for side in zip(*sides, strict=True)
    )
    return speaking_for, rivals


def _describes(prompt: Reading, label: Reading) -> bool:
    if (prompt.health, prompt.crop) != (label.health, label.crop):
        return False
    if prompt.diseases:
        return prompt.diseases[0] in label.diseases
    return not label.symptoms or prompt.symptoms[0] in label.symptoms


def _linear_head(train: Looks) -> tuple[np.ndarray, np.ndarray]:
    rows, targets = torch.from_numpy(train.embeddings), torch.from_numpy(train.targets)
    centre, spread = rows.mean(0), (rows - rows.mean(0)).std()
    scaled, weights = (rows - centre) / spread, balancing_weights(targets)
    weight = torch.zeros(rows.shape[1], targets.shape[1], requires_grad=True)
    bias = torch.zeros(targets.shape[1], requires_grad=True)

    def loss() -> Tensor:
        each = photo_losses("leaf", "cross_entropy", scaled @ weight + bias, targets)
        return (each * weights).mean() + LINEAR_DECAY * weight.square().sum()

    for _ in range(3):
        minimise(loss, [weight, bias])
    unscaled = weight.detach() / spread
    return unscaled.numpy(), (bias.detach() - centre @ unscaled).numpy()


def _with_prompt_biases(heads: Heads, readings: list[Reading], train: Looks) -> Heads:
    """One scale, and one bias for each kind of prompt: too few numbers to learn a source."""
    rows, targets = torch.from_numpy(train.embeddings), torch.from_numpy(train.targets)
    texts = torch.from_numpy(heads.prompts)
    usual = -CENTRING * texts @ rows[targets[:, NOT_LEAF_OUTPUT] == 0].mean(0)
    named = NAMED_DISEASE_BIAS * torch.tensor([bool(r.diseases) for r in readings])
    answered = slice(SYMPTOM_OUTPUTS.stop)
    kinds, rivals = (
        torch.from_numpy(side[:, answered]) for side in (heads.prompts_for, heads.prompts_against)
    )
    cosines, weights = rows @ texts.T + usual, balancing_weights(targets)
    scale, biases = (
        torch.zeros(1, requires_grad=True),
        torch.zeros(kinds.shape[1], requires_grad=True),
    )

    def loss() -> Tensor:
        shares = (100 * scale.exp() * cosines + kinds @ biases + named).softmax(1)
        logits = (shares @ kinds + 1e-20).log() - (shares @ rivals + 1e-20).log()
        each = answer_losses(logits, targets) * weights[:, None]
        return each.sum(1).mean() + 1e-3 * biases.square().sum()

    minimise(loss, [scale, biases])
    factor = 100 * scale.detach().exp()
    bias = factor * usual + kinds @ biases.detach() + named
    return heads._replace(prompts=(factor * texts).numpy(), prompt_bias=bias.numpy())


def answer_losses(logits: Tensor, targets: Tensor) -> Tensor:
    """[photo, 3]: for leaf or not, health, and symptom, of which any true one is right."""
    each = functional.binary_cross_entropy_with_logits(
        logits[:, :2], targets[:, :2], reduction="none"
    )
    shown = targets[:, SYMPTOM_OUTPUTS]
    right = (logits[:, SYMPTOM_OUTPUTS].sigmoid() * shown).sum(1).clamp(1e-9, 1)
    # Rare symptoms count for more, or "spot" would be the answer to everything.
    rarity = (shown / shown.sum(0).clamp(min=30).sqrt()).amax(1)
    health = each[:, UNHEALTHY_OUTPUT] * (1 - targets[:, NOT_LEAF_OUTPUT])
    return torch.stack([each[:, NOT_LEAF_OUTPUT], health, -right.log() * rarity / rarity.mean()], 1)


def balancing_weights(targets: Tensor) -> Tensor:
    """Healthy leaves together count as much as unhealthy ones."""
    ill = targets[:, UNHEALTHY_OUTPUT]
    healthy = 1 - ill - targets[:, NOT_LEAF_OUTPUT]
    weights = 1 + healthy * (ill.sum() / healthy.sum() - 1)
    return weights / weights.mean()
