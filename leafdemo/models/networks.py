"""Every network that leafdemo trains. Each takes RGB pixels in 0-1 and returns logits."""

import math
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn

from leafdemo.errors import LeafdemoError
from leafdemo.models.backbones import load_backbone
from leafdemo.models.config import Architecture

TRAINED_BLOCKS = 3
MAX_LAYER_WEIGHTS = 10**8  # a config alone must not be able to claim gigabytes
CLASS_TOKEN_WEIGHT = 0.25  # small, so that the patches must carry the answer


class Network(nn.Module):
    """A frozen `trunk`, whose output training may cache, under a trained `top`."""

    def __init__(self, trunk: nn.Module, top: nn.Module) -> None:
        super().__init__()
        self.trunk = trunk.requires_grad_(False)
        self.top = top

    def forward(self, pixels: Tensor) -> Tensor:
        return self.top(self.trunk(pixels))

    def trained_state(self) -> dict[str, Tensor]:
        frozen = {name for name, weight in self.top.named_parameters() if not weight.requires_grad}
        return {name: value for name, value in self.top.state_dict().items() if name not in frozen}

    def reading_top(self) -> nn.Module:
        """An evidence top's forward pass then returns all that it reads."""
        return _Reading(self.top).eval() if isinstance(self.top, EvidenceTop) else self.top

    def load_trained_state(self, state: Mapping[str, Any]) -> None:
        shapes = {name: value.shape for name, value in self.trained_state().items()}
        if shapes != {name: value.shape for name, value in state.items()}:
            raise LeafdemoError("The model's tensors do not fit the network that it describes.")
        self.top.load_state_dict({k: torch.as_tensor(v) for k, v in state.items()}, strict=False)


class Normalise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.std


class Tokens(nn.Module):
    """Pixels to tokens, by a vision transformer that has had its blocks taken out."""

    def __init__(self, vit: Any) -> None:
        super().__init__()
        self.normalise = _normalise_for(vit)
        self.vit = vit

    def forward(self, pixels: Tensor) -> Tensor:
        return self.vit.forward_features(self.normalise(pixels))


class EvidenceTop(nn.Module):
    """Scores each patch for each output, and sums the scores under learned attention.

    So the heatmap is the very terms of the sum that gives the answer.
    """

    def __init__(
        self, embed: nn.Module, blocks: nn.Module, norm: nn.Module, vit: Any, outputs: int
    ) -> None:
        super().__init__()
        self.prefix = vit.num_prefix_tokens
        self.kept_patches = 1.0  # the share that training sees
        self.embed = embed  # does nothing where the trunk has made the tokens
        self.blocks = blocks
        self.norm = norm
        self.attention = nn.Sequential(nn.Linear(vit.embed_dim, 128), nn.Tanh(), nn.Linear(128, 1))
        self.patch_scores = nn.Linear(vit.embed_dim, outputs, bias=False)
        self.context = nn.Linear(vit.embed_dim, outputs)
        for weight in (*self.patch_scores.parameters(), *self.context.parameters()):
            nn.init.zeros_(weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.read(tokens)[0]

    def read(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Logits, evidence, an embedding and the pooled patches, shaped as in `Output`."""
        patches, attention, embedding = self.attend(tokens)
        evidence = attention * self.patch_scores(patches)
        logits = evidence.sum(1) + CLASS_TOKEN_WEIGHT * self.context(embedding)
        return logits, evidence, embedding, (attention * patches).sum(1)

    def attend(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        tokens = self.embed(tokens)
        if self.training:
            tokens = self._drop_patches(tokens)
        tokens = self.norm(self.blocks(tokens))
        patches = tokens[:, self.prefix :]
        embedding = tokens[:, 0] if self.prefix else patches.mean(1)
        return patches, self.attention(patches).softmax(1), embedding

    def _drop_patches(self, tokens: Tensor) -> Tensor:
        order = torch.rand(tokens.shape[:2], device=tokens.device)
        order[:, : self.prefix] = torch.arange(-self.prefix, 0)  # these stay, and stay first
        count = self.prefix + math.ceil(self.kept_patches * (tokens.shape[1] - self.prefix))
        return tokens.take_along_dim(order.argsort(1)[:, :count, None], dim=1)


class _Reading(nn.Module):
    """An evidence top whose forward pass returns all that it reads."""

    def __init__(self, top: Any) -> None:
        super().__init__()
        self.top = top

    def forward(self, tokens: Tensor) -> tuple[Tensor, ...]:
        return self.top.read(tokens)


class TwoStage(nn.Module):
    """Two SimpleCNNs that share no weights: one detects, the other names the symptom."""

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__()
        self.detection = _simple_cnn(size, 1)
        self.symptom = _simple_cnn(size, outputs - 1)

    def forward(self, pixels: Tensor) -> Tensor:
        return torch.cat([self.detection(pixels), self.symptom(pixels)], dim=1)


def build_network(architecture: Architecture, outputs: int) -> Network:
    """The backbone's pretrained weights under an untrained head, in evaluation mode."""
    match architecture.kind:
        case "evidence":
            network = _evidence_network(architecture, outputs)
        case "pooled":
            network = _pooled_network(architecture, outputs)
        case "simple_cnn":
            network = Network(nn.Identity(), _simple_cnn(architecture.size, outputs))
        case "two_stage":
            network = Network(nn.Identity(), TwoStage(architecture.size, outputs))
        case "scratch_cnn":
            network = Network(nn.Identity(), _scratch_cnn(outputs))
    if architecture.kind != "evidence":  # convolutions and pooling run up to half faster so
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.eval()


def _backbone(architecture: Architecture, **options: Any) -> Any:
    if architecture.backbone is None:
        raise LeafdemoError("The model's config names no backbone.")
    return load_backbone(architecture.backbone, **options)


def _normalise_for(backbone: Any) -> Normalise:
    return Normalise(backbone.pretrained_cfg["mean"], backbone.pretrained_cfg["std"])


def _evidence_network(architecture: Architecture, outputs: int) -> Network:
    vit = _backbone(architecture, img_size=architecture.size)
    blocks, norm = vit.blocks, vit.norm
    vit.blocks, vit.norm = nn.Identity(), nn.Identity()  # they move to the trunk and the top
    if architecture.depth == "all":
        return Network(nn.Identity(), EvidenceTop(Tokens(vit), blocks, norm, vit, outputs))
    cut = len(blocks) - (TRAINED_BLOCKS if architecture.depth == "blocks" else 0)
    trunk = nn.Sequential(Tokens(vit), *blocks[:cut])
    return Network(
        trunk, EvidenceTop(nn.Identity(), nn.Sequential(*blocks[cut:]), norm, vit, outputs)
    )


class _FeatureMap(nn.Module):
    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone
        for part in ("pre_logits", "head"):  # VGG's dense layers: 120 million unused weights
            if hasattr(backbone, part):
                setattr(backbone, part, nn.Identity())

    def forward(self, pixels: Tensor) -> Tensor:
        return self.backbone.forward_features(pixels).flatten(1)


def _pooled_network(architecture: Architecture, outputs: int) -> Network:
    backbone = _backbone(architecture)
    body = nn.Sequential(
        _normalise_for(backbone), _FeatureMap(backbone) if architecture.flatten else backbone
    ).eval()
    try:
        with torch.no_grad():
            width = body(torch.zeros(1, 3, architecture.size, architecture.size)).shape[1]
    except (RuntimeError, AssertionError) as error:
        raise LeafdemoError(f"This backbone cannot take {architecture.size} px: {error}") from error
    head = _dense(width, architecture.hidden, outputs)
    if architecture.depth == "head":
        return Network(body, head)
    if architecture.depth == "blocks":
        layers = timm.models.group_parameters(
            backbone, backbone.group_matcher(), return_values=True
        )
        for layer in sorted(layers)[:-TRAINED_BLOCKS]:
            for weight in layers[layer]:
                weight.requires_grad_(False)
    return Network(nn.Identity(), nn.Sequential(OrderedDict(body=body, head=head)))


def _dense(width: int, hidden: Sequence[int], outputs: int, dropout: float = 0) -> nn.Sequential:
    layers: list[nn.Module] = []
    if width * (*hidden, outputs)[0] > MAX_LAYER_WEIGHTS:
        raise LeafdemoError("That network is too large. Use a smaller photo size.")
    for next_width in hidden:
        layers += [nn.Linear(width, next_width), nn.ReLU(), nn.Dropout(dropout)]
        width = next_width
    return nn.Sequential(*layers, nn.Linear(width, outputs))


def _simple_cnn(size: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in ((3, 16), (16, 32)):
        # Pooling before the ReLU gives the same numbers for a quarter of its work.
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), _dense(32 * (size // 4) ** 2, [128], outputs))


class _AveragePool(nn.Module):
    """`AdaptiveAvgPool2d` as a product, as ONNX has it only for sizes that divide evenly."""

    def __init__(self, cells: int) -> None:
        super().__init__()
        self.cells = cells

    def forward(self, features: Tensor) -> Tensor:
        side = int(features.shape[-1])
        weights = np.zeros((self.cells, side), np.float32)
        for cell, row in enumerate(weights):
            row[cell * side // self.cells : math.ceil((cell + 1) * side / self.cells)] = 1
        means = torch.from_numpy(weights / weights.sum(1, keepdims=True)).to(features)
        return means @ features @ means.T


def _scratch_cnn(outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in ((3, 16), (16, 32), (32, 64), (64, 64)):
        layers += [nn.Conv2d(before, after, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Dropout(0.25)]
    head = _dense(64 * 4 * 4, [128, 64], outputs, dropout=0.5)
    return nn.Sequential(*layers, _AveragePool(4), nn.Flatten(), head)
