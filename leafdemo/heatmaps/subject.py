"""One photo, model and target, as every heatmap method sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from leafdemo.models.model import Model, Output
from leafdemo.system import devices
from leafdemo.system.parallel import Progress, no_progress

BLUR_CELLS = 6  # across the photo; lesions vanish at this coarseness, and its colours stay


@dataclass(frozen=True)
class Subject:
    model: Model
    photo: Image.Image
    output: Output
    target: str
    progress: Progress = no_progress

    @cached_property
    def pixels(self) -> Tensor:
        """[1, 3, height, width], as the model takes them."""
        return torch.from_numpy(self.model.prepare(self.photo))[None]

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[2], self.pixels.shape[3]

    @cached_property
    def blurred(self) -> Tensor:
        """What stands in for a hidden part. A black or grey patch would look like a lesion."""
        cells = functional.adaptive_avg_pool2d(self.pixels, BLUR_CELLS)
        return functional.interpolate(cells, self.shape, mode="bicubic").clamp(0, 1)

    @torch.enable_grad()
    def mapped_by(self, method: Callable[["Subject"], Tensor]) -> np.ndarray:
        with devices.exclusive(self.model.device):
            return method(self).numpy()

    def log_odds(self, pixels: Tensor) -> Tensor:
        """Through the float32 network, so that it has gradients."""
        logits = self.model.network(pixels.to(self.model.device))
        return self.model.postprocess.log_odds(self.target, logits)

    def quick_log_odds(self, pixels: Tensor) -> Tensor:
        """By the runtime that gives the answers."""
        logits = self.model.run(pixels.numpy()).logits
        return torch.from_numpy(self.model.postprocess.log_odds(self.target, logits))

    def enlarged(self, grid: Tensor) -> Tensor:
        return functional.interpolate(grid[None, None].float(), self.shape, mode="bicubic")[0, 0]
