"""Occlusion from coarse to fine: only tiles that matter are split and tried again."""

import torch
from captum.attr import FeatureAblation
from torch import Tensor

from leafdemo.heatmaps.gradients import smoothed
from leafdemo.heatmaps.subject import Subject

# Tiles across the photo, and how many of the hottest are then split in four.
LEVELS = ((4, 6), (8, 6), (16, 0))
_BATCH = 8


def occlusion(subject: Subject) -> Tensor:
    total = LEVELS[0][0] ** 2 + sum(4 * split for _, split in LEVELS)
    done = 0
    heat = torch.zeros(1, 1)
    chosen = torch.ones(1, 1, dtype=torch.bool)
    for tiles, split in LEVELS:
        heat, chosen = _tiled(heat, (tiles, tiles)), _tiled(chosen, (tiles, tiles)).bool()
        drops = _drops(subject, chosen, done, total)
        done += len(drops)
        # A drop on a smaller tile is denser evidence. The coarse level stays underneath.
        heat[chosen] += drops * tiles
        hottest = heat.masked_fill(~chosen, -torch.inf).flatten().topk(split).indices
        chosen = (
            torch.zeros(tiles * tiles, dtype=torch.bool)
            .index_fill(0, hottest, True)
            .view(tiles, tiles)
        )
    return smoothed(_tiled(heat, subject.shape))


def _drops(subject: Subject, chosen: Tensor, done: int, total: int) -> Tensor:
    """How far the log-odds fall when each chosen tile is hidden."""

    def log_odds(shown: Tensor) -> Tensor:
        nonlocal done
        subject.progress(min(done, total), total)
        done += len(shown)
        grids = torch.ones(len(shown), *chosen.shape)
        grids[:, chosen] = shown
        masks = torch.stack([_tiled(grid, subject.shape) for grid in grids])[:, None]
        return subject.quick_log_odds(torch.lerp(subject.baseline, subject.pixels, masks))

    every_tile = torch.ones(1, int(chosen.sum()))
    drops = FeatureAblation(log_odds).attribute(every_tile, perturbations_per_eval=_BATCH)
    return drops[0].float()


def _tiled(grid: Tensor, shape: tuple[int, int]) -> Tensor:
    return torch.nn.functional.interpolate(grid[None, None].float(), shape, mode="nearest-exact")[
        0, 0
    ]
