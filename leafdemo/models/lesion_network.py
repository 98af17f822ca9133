"""A small U-Net that outlines the main leaf and its lesions.

The classifier's frozen tokens tell it what is where, and the photo's own pixels give the edges.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


def _convolution(before: int, after: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(before, after, 2 + stride, stride, 1, bias=False),
        nn.BatchNorm2d(after),
        nn.ReLU(),
    )


def _enlarged(features: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(features, like.shape[2:], mode="bilinear")


class LesionNetwork(nn.Module):
    def __init__(self, token_width: int = 384) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.LayerNorm(token_width), nn.Linear(token_width, 64), nn.ReLU())
        # Which of several leaves is the main one is a question about the whole photo.
        self.places = nn.Parameter(torch.zeros(1, 64, 16, 16))
        self.wide = nn.ModuleList(nn.Conv2d(64, 64, 3, 1, step, step) for step in (1, 2, 4))
        self.rough_leaf = nn.Conv2d(64, 1, 1)
        self.down2 = nn.Sequential(_convolution(6, 16, 2), _convolution(16, 16))
        self.down4 = nn.Sequential(_convolution(16, 32, 2), _convolution(32, 32))
        self.down8 = _convolution(32, 64, 2)
        self.up8 = nn.Sequential(_convolution(64, 64), _convolution(64, 32))
        self.up4 = nn.Sequential(_convolution(32, 32), nn.Conv2d(32, 16, 1))
        self.up2 = nn.Sequential(_convolution(16, 16), nn.Conv2d(16, 8, 1), nn.PixelShuffle(2))

    def forward(self, pixels: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of leaf and of lesion for each pixel, and rough ones of leaf for each patch."""
        side = math.isqrt(tokens.shape[1])
        grid = self.embed(tokens[:, -side * side :]).transpose(1, 2).unflatten(2, (side, side))
        grid = grid + self.places
        for convolution in self.wide:
            grid = grid + convolution(grid).relu()
        rough = self.rough_leaf(grid)

        # A lesion differs from its own leaf, whether that is pale, dark or in evening light.
        weights = rough.detach().sigmoid() + 1e-3
        colours = functional.avg_pool2d(pixels, int(pixels.shape[-1]) // side)
        usual = (colours * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True)
        halves = self.down2(torch.cat([4 * pixels - 2, 6 * (pixels - usual)], 1))
        quarters = self.down4(halves)
        eighths = self.down8(quarters)
        features = self.up8(eighths + _enlarged(grid, eighths))
        features = self.up4(quarters + _enlarged(features, quarters))
        return self.up2(halves + _enlarged(features, halves)), rough
