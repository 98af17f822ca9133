"""The shipped lesion model. It serves every classifier, and shares the default one's trunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from PIL import Image

from leafdemo.models import shipped
from leafdemo.models.config import CONFIG, WEIGHTS, Architecture, Frozen
from leafdemo.models.halves import trunk_runner
from leafdemo.models.model import squash
from leafdemo.models.runtime import Part, digest, runtime_of
from leafdemo.system import devices

if TYPE_CHECKING:
    from torch import Tensor, nn

# Chosen on validation photos, among which one healthy leaf in 200 is that brown.
BROWN_ABOVE, WITHERED_ABOVE = 0.04, 0.3


class LesionConfig(Frozen):
    trunk: Architecture
    size: int = 320


@dataclass
class _Network(Part):
    state: dict[str, np.ndarray]
    size: int
    precisions = ("float32",)

    @cached_property
    def identity(self) -> str:
        return f"lesions {self.size} {digest(self.state)}"

    def build(self) -> "tuple[nn.Module, tuple[Tensor, ...]]":
        import torch

        from leafdemo.models.conversion import probe
        from leafdemo.models.lesion_network import LesionNetwork

        network = LesionNetwork()
        network.load_state_dict({name: torch.tensor(value) for name, value in self.state.items()})
        return network.eval(), (probe(self.size), torch.ones(1, 261, 384))


class LesionModel:
    def __init__(self, folder: Path) -> None:
        self.config = LesionConfig.model_validate_json((folder / CONFIG).read_bytes())
        network = _Network(safetensors.numpy.load_file(folder / WEIGHTS), self.config.size)
        self.identity = network.identity
        self._trunk = trunk_runner(self.config.trunk, devices.device())
        self._network = runtime_of(network, devices.device())

    def shares_trunk_with(self, architecture: Architecture | None) -> bool:
        return bool(
            architecture and architecture.trunk_identity == self.config.trunk.trunk_identity
        )

    def run(self, photos: Sequence[Image.Image], tokens: np.ndarray | None = None) -> np.ndarray:
        """Logits as [photo, leaf or lesion, size, size]. `tokens` saves running the trunk."""
        if tokens is None:
            tokens = self._trunk(np.stack([squash(p, self.config.trunk.size) for p in photos]))[0]
        pixels = np.stack([squash(photo, self.config.size) for photo in photos])
        return np.stack(list(map(_with_dead_tissue, self._network(pixels, tokens)[0], pixels)))


def _with_dead_tissue(logits: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The network finds what stands out from its leaf, and on a withered leaf brown does not."""
    (leaf, lesion), (red, green, blue) = logits, pixels
    brown = (leaf > 0) & (red - green > BROWN_ABOVE * (red + green)) & (green > blue)
    if brown.sum() <= WITHERED_ABOVE * (leaf > 0).sum():
        return logits
    return np.stack([leaf, np.where(brown, np.maximum(lesion, 1), lesion)])


@cache
def lesion_model() -> LesionModel:
    return LesionModel(shipped.LESIONS)
