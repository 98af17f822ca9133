"""Where training starts: the network, and for an evidence network its first weights."""

from typing import Any

import torch
from torch import Tensor

from leafdemo.errors import LeafdemoError
from leafdemo.models.backbones import is_vision_transformer, pin_backbone
from leafdemo.models.config import Architecture, ModelConfig, NetworkKind
from leafdemo.models.library import load_shipped
from leafdemo.models.networks import CLASS_TOKEN_WEIGHT, EvidenceTop, Network
from leafdemo.models.saved import SavedModel
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.trainer.features import Features
from leafdemo.trainer.losses import photo_losses
from leafdemo.trainer.optimisers import minimise
from leafdemo.trainer.runs import Run
from leafdemo.trainer.settings import Settings
from leafdemo.trainer.tasks import task_and_labels

PROBE_DECAY = 30.0
_HEAD = ("patch_scores.", "context.")


def describe_model(run: Run) -> ModelConfig:
    dataset, settings = run.dataset, run.settings
    task, labels = task_and_labels(dataset, settings.goal)
    architecture = run.pinned_architecture() or _architecture(settings)
    run.pin(architecture)
    return ModelConfig(
        task=task,
        labels=labels,
        architecture=architecture,
        notes=settings.notes,
        recipe=settings.recipe,
        trained_on=f"{len(dataset.split('train')):,} photos of {dataset.origin}",
    )


def _architecture(settings: Settings) -> Architecture:
    if settings.network == "simple_cnn":
        two_stage = settings.goal == "two_stage"
        return Architecture(kind="two_stage" if two_stage else "simple_cnn", size=settings.size)
    if settings.network == "scratch_cnn":
        if settings.size < 76:
            raise LeafdemoError("The scratch CNN needs a size of at least 76 px.")
        return Architecture(kind="scratch_cnn", size=settings.size)
    backbone = pin_backbone(settings.backbone)
    kind: NetworkKind = "evidence" if is_vision_transformer(backbone) else "pooled"
    head = settings.model_dump(include={"hidden", "flatten"}) if kind == "pooled" else {}
    return Architecture(
        kind=kind, size=settings.size, backbone=backbone, depth=settings.depth, **head
    )


def warm_start(
    run: Run, config: ModelConfig, network: Network, features: Features, targets: Tensor
) -> str:
    """Fit the head on a few photos, over the backbone's last blocks or the shipped model's.

    Keeps whichever validates better, and says which. Training then begins near a good answer,
    and the gradients of a random head never disturb the pretrained blocks.
    """
    top, settings = network.top, run.settings
    shipped = load_shipped(DEFAULT_MODEL) if settings.start != "backbone" else None
    fits = isinstance(shipped, SavedModel) and shipped.architecture == config.architecture
    if settings.start == "shipped" and not fits:
        raise LeafdemoError(
            "Starting from the shipped model needs its backbone, size and depth. "
            "Leave those at their defaults, or start from the backbone."
        )
    if not isinstance(top, EvidenceTop):
        return "backbone"
    starts = {} if settings.start == "shipped" else {"backbone": _copy(network.trained_state())}
    if isinstance(shipped, SavedModel) and fits:
        own_head = {k: v for k, v in network.trained_state().items() if k.startswith(_HEAD)}
        starts["shipped"] = _copy({**shipped.trained_state, **own_head})

    train = run.dataset.spread(settings.probe_photos, "train")
    validation = (
        run.dataset.spread(settings.probe_photos // 2, "validation") if len(starts) > 1 else []
    )
    losses = dict.fromkeys(starts, 0.0)
    for name, state in starts.items() if train else ():
        network.load_trained_state(state)
        pooled = _pooled(run, top, features, train + validation, name)
        weight, bias = _fit_head(pooled[: len(train)], targets[train], config, settings)
        state["patch_scores.weight"], state["context.weight"] = weight.chunk(2, dim=1)
        state["context.bias"] = bias / CLASS_TOKEN_WEIGHT
        logits = pooled[len(train) :] @ weight.T + bias
        losses[name] = (
            photo_losses(config.task, settings.loss, logits, targets[validation]).sum().item()
        )
    best = min(losses, key=losses.__getitem__)
    network.load_trained_state(starts[best])
    return best


def _copy(state: dict[str, Any]) -> dict[str, Tensor]:
    return {name: torch.as_tensor(value).clone() for name, value in state.items()}


@torch.no_grad()
def _pooled(
    run: Run, top: EvidenceTop, features: Features, positions: list[int], start: str
) -> Tensor:
    """What the head's two linear layers see, side by side."""
    parts = []
    for first in range(0, len(positions), 16):
        run.working_on(f"Trying the {start} weights: photo {first + 1} of {len(positions)}")
        tokens = features.plain(positions[first : first + 16]).to(top.context.weight.device)
        patches, attention, embedding = top.attend(tokens)
        parts.append(torch.cat([(attention * patches).sum(1), CLASS_TOKEN_WEIGHT * embedding], 1))
    return torch.cat(parts)


def _fit_head(
    pooled: Tensor, targets: Tensor, config: ModelConfig, settings: Settings
) -> tuple[Tensor, Tensor]:
    centre, spread = pooled.mean(0), pooled.std(0, correction=0).clamp(min=1e-3)
    weight = pooled.new_zeros(config.outputs, pooled.shape[1], requires_grad=True)
    bias = pooled.new_zeros(config.outputs, requires_grad=True)

    def loss() -> Tensor:
        logits = (pooled - centre) / spread @ weight.T + bias
        penalty = PROBE_DECAY * (weight.square().sum() + bias.square().sum() / 100)
        return photo_losses(config.task, settings.loss, logits, targets).sum() + penalty

    minimise(loss, [weight, bias])
    unscaled = weight.detach() / spread
    return unscaled, bias.detach() - unscaled @ centre
