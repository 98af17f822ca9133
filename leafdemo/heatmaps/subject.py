"""One photo, model and target, as every heatmap method sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from leafdemo.models.lesions import lesion_model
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
    def baseline(self) -> Tensor:
        """What stands in for a hidden part: the leaf in its own green, on a blur of the rest.

        A grey patch would look like a lesion, and so would a blur that mixes leaf and background.
        """
        seen = Image.fromarray((255 * self.pixels[0]).round().byte().permute(1, 2, 0).numpy())
        leaf = self.enlarged(torch.from_numpy(lesion_model().run([seen])[0, 0])).sigmoid()
        red, green, _ = self.pixels[0]
        greenness = (green - red) / (green + red + 0.1)
        greener_half = greenness >= greenness[leaf >= leaf.max() / 2].median()
        return torch.lerp(self._blurred(1 - leaf), self._blurred(leaf * greener_half), leaf)

    def _blurred(self, weights: Tensor) -> Tensor:
        """Of the pixels that have weight. Far from any, it is their mean."""

        def blur(layers: Tensor) -> Tensor:
            cells = functional.adaptive_avg_pool2d(layers, BLUR_CELLS)
            cells = cells + 0.02 * cells.mean((2, 3), keepdim=True)
            return functional.interpolate(cells, self.shape, mode="bilinear")

        weights = weights[None, None] + 1e-6
        return blur(self.pixels * weights) / blur(weights)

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
