"""The two halves of a classifier: the frozen trunk, and the trained top."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from leafdemo.models.config import Architecture
from leafdemo.models.runtime import Part, digest, runtime_of
from leafdemo.models.sessions import Runner

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass
class Trunk(Part):
    architecture: Architecture

    def __post_init__(self) -> None:
        self.backbone = self.architecture.backbone

    @property
    def identity(self) -> str:
        return self.architecture.trunk_identity

    def build(self) -> "tuple[nn.Module, tuple[Tensor, ...]]":
        import torch

        from leafdemo.models.conversion import probe
        from leafdemo.models.networks import build_network

        with torch.random.fork_rng([]):  # a run must not depend on whether this was cached
            return build_network(self.architecture, 1).trunk, (probe(self.architecture.size),)


@dataclass
class Top(Part):
    architecture: Architecture
    outputs: int
    state: dict[str, np.ndarray]

    def __post_init__(self) -> None:
        self.backbone = self.architecture.backbone

    @cached_property
    def identity(self) -> str:
        return f"{self.architecture.model_dump_json()} {self.outputs} {digest(self.state)}"

    def build(self) -> "tuple[nn.Module, tuple[Tensor, ...]]":
        from leafdemo.models.conversion import probe
        from leafdemo.models.networks import build_network

        network = build_network(self.architecture, self.outputs)
        network.load_trained_state(self.state)
        return network.reading_top(), (network.trunk(probe(self.architecture.size)),)


def trunk_runner(architecture: Architecture, device: str, exact: bool = False) -> Runner:
    """Training and diagnosis share it, so that both see the same rounding."""
    if architecture.depth == "all" or (architecture.kind, architecture.depth) == (
        "pooled",
        "blocks",
    ):
        return lambda pixels: [pixels]
    return runtime_of(Trunk(architecture), device, architecture.kind == "evidence", exact)
