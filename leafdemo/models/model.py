"""The model: a network with its own preprocessing, labels and calibration."""

import math
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from leafdemo.models.config import ModelConfig
from leafdemo.models.ood import TrainingDistribution
from leafdemo.models.probabilities import Array, Postprocessor
from leafdemo.models.second_look import SecondLookNetwork
from leafdemo.system import devices

if TYPE_CHECKING:
    from torch import nn

Box = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the photo
WHOLE_PHOTO: Box = (0.0, 0.0, 1.0, 1.0)
_NUDGE = 0.05  # of a logit, to measure the slope of the log-odds


@dataclass(frozen=True)
class Output:
    """What a network makes of a batch of photos."""

    logits: np.ndarray  # [photo, output]
    evidence: np.ndarray | None = None  # [photo, patch, output]
    embedding: np.ndarray | None = None  # [photo, width]
    pooled: np.ndarray | None = None  # [photo, width], the patches under their attention
    tokens: np.ndarray | None = None  # what the frozen trunk passed to the top

    def replace_rows(self, rows: list[int], other: "Output") -> None:
        for own, new in zip(vars(self).values(), vars(other).values(), strict=True):
            if own is not None:
                own[rows] = new


class Model(ABC):
    """Safe to share between threads. Its network is built on first use."""

    def __init__(self, name: str, config: ModelConfig, input_side: int) -> None:
        self.name = name
        self.config = config
        self.input_side = input_side
        self.postprocess = Postprocessor(config)
        self.device = devices.device()
        self.distribution: TrainingDistribution | None = None
        self.second_look: SecondLookNetwork | None = None
        self.seen: np.ndarray | None = None  # fingerprints of the training photos
        self._network: nn.Module | None = None
        self.is_warm = self.is_quantised = False
        self._building = threading.RLock()

    @abstractmethod
    def prepare(self, photo: Image.Image) -> np.ndarray:
        """The network's input for a photo: [3, height, width], from black at 0 to white at 1."""

    @abstractmethod
    def build_network(self) -> "nn.Module": ...

    @property
    @abstractmethod
    def megabytes(self) -> float:
        """Size of the weights in float32, backbone included."""

    @property
    @abstractmethod
    def identity(self) -> str:
        """Changes whenever the model's answers could."""

    @property
    def network(self) -> "nn.Module":
        """Prepared pixels to logits, in float32 torch."""
        with self._building:
            if self._network is None:
                network = self.build_network().eval().requires_grad_(False)
                with devices.exclusive(self.device):
                    self._network = network.to(self.device)
            return self._network

    @property
    def has_evidence(self) -> bool:
        return self.config.architecture is not None and self.config.architecture.kind == "evidence"

    def field_of_view(self, size: tuple[int, int]) -> Box:
        """The part of a photo of this size that `prepare` keeps."""
        return WHOLE_PHOTO

    def run(self, pixels: np.ndarray, exact: bool = False) -> Output:
        """`exact` asks a quantised model for float32."""
        from leafdemo.models.conversion import on_arrays

        return Output(*on_arrays(self.network, self.device)(pixels))

    def similarity(self, embeddings: Array) -> Array:
        """To the training photos. Only for a model that has kept their distribution."""
        assert self.distribution is not None
        return self.distribution.similarity(embeddings)

    def evidence_for(self, target: str, evidence: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """What each patch of one photo adds to the log-odds of a target, as a square grid."""
        logits = logits.astype(float)
        nudges = _NUDGE * np.eye(len(logits))
        up, down = (self.postprocess.log_odds(target, logits + sign * nudges) for sign in (1, -1))
        patches = evidence @ ((up - down) / (2 * _NUDGE)).astype(np.float32)
        return patches.reshape(math.isqrt(len(patches)), -1)


def squash(photo: Image.Image, size: int) -> np.ndarray:
    """The whole photo as a square, so that no lesion at its edge is cropped away."""
    square = np.asarray(photo.resize((size, size), Image.Resampling.BICUBIC), np.float32)
    return square.transpose(2, 0, 1) / 255
