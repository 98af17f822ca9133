"""Trains the lesion model. Each stage keeps its result in the run's folder, so it resumes."""

import math
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader
from tqdm import tqdm

from leafdemo.data.dataset import Dataset
from leafdemo.models.backbones import pin_backbone
from leafdemo.models.config import CONFIG, WEIGHTS, Architecture
from leafdemo.models.halves import trunk_runner
from leafdemo.models.lesion_network import LesionNetwork
from leafdemo.models.lesions import LesionConfig
from leafdemo.system import machine, memory
from leafdemo.system.files import new_folder, replacing, write_text
from leafdemo.trainer.settings import DEFAULT_BACKBONE
from training.leaf_masks import MASKS_FOLDER, make_masks, photos_to_mask
from training.lesion_photos import Examples, masked_photos

EXAMPLES, EPOCHS, BATCH = 8000, 7, 8
RATE, WARM_UP = 4e-3, 0.05
_ARRAYS = ("pixels", "tokens", "masks", "known")


def train(dataset: Dataset, folder: Path) -> None:
    trunk = Architecture(
        kind="evidence", size=224, backbone=pin_backbone(DEFAULT_BACKBONE), depth="blocks"
    )
    config = LesionConfig(trunk=trunk)
    if not (cache := folder / "examples").exists():
        masks = folder.parent / MASKS_FOLDER
        unoutlined = [p.photo for p in masked_photos(dataset.root, "train") if not p.has_leaf]
        make_masks([*unoutlined, *photos_to_mask(dataset)], dataset.root, masks)
        with new_folder(cache) as draft:
            _prepare(Examples(dataset, masks, config), draft)
    network = _fit(
        [np.load(cache / f"{name}.npy", "r") for name in _ARRAYS], folder / "checkpoint.pt"
    )
    state = {name: value.contiguous().numpy() for name, value in network.state_dict().items()}
    safetensors.numpy.save_file(state, folder / WEIGHTS)
    write_text(folder / CONFIG, config.model_dump_json(indent=1) + "\n")


def _prepare(examples: Examples, folder: Path) -> None:
    """The trunk costs as much as the network's own step, so it runs once for each example."""
    size, trunk = examples.config.size, trunk_runner(examples.config.trunk, "cpu")
    kinds = [((3, size, size), "u1"), ((256, 384), "f2"), ((2, size, size), "u1"), ((2,), "f4")]
    pixels, tokens, masks, known = (
        np.lib.format.open_memmap(folder / f"{name}.npy", "w+", kind, (EXAMPLES, *shape))
        for name, (shape, kind) in zip(_ARRAYS, kinds, strict=True)
    )
    loader = DataLoader(examples, BATCH, sampler=range(EXAMPLES), num_workers=1)
    for number, (small, *batch) in enumerate(tqdm(loader, "Preparing examples", disable=None)):
        rows = slice(number * BATCH, (number + 1) * BATCH)
        tokens[rows] = trunk(small.numpy())[0][:, -256:]
        pixels[rows], masks[rows], known[rows] = (part.numpy() for part in batch)


def _fit(arrays: list[np.ndarray], checkpoint: Path) -> LesionNetwork:
    memory.hold()
    torch.manual_seed(0)
    network = LesionNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    first_epoch, steps = 0, len(arrays[0]) // BATCH
    if checkpoint.exists():
        first_epoch, weights, moments = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for epoch in range(first_epoch, EPOCHS):
        rng, losses = np.random.default_rng(epoch), []
        for step, rows in enumerate(rng.permutation(steps * BATCH).reshape(steps, BATCH)):
            done = (epoch + (step + 0.5) / steps) / EPOCHS
            optimiser.param_groups[0]["lr"] = RATE * min(
                done / WARM_UP, math.cos(done * math.pi / 2) ** 2
            )
            pixels, tokens, masks, known = (torch.from_numpy(a[rows]).float() for a in arrays)
            pixels, tokens, masks = _varied(pixels / 255, tokens, masks / 255, rng)
            with torch.autocast("cpu", enabled=machine.has_bfloat16()):
                logits, rough = network(pixels, tokens)
            loss = _loss(logits.float(), rough.float(), masks, known)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimiser.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1} of {EPOCHS}: loss {np.mean(losses):.3f}", flush=True)
        with replacing(checkpoint) as draft:
            torch.save((epoch + 1, network.state_dict(), optimiser.state_dict()), draft)
    return network.eval()


def _varied(
    pixels: Tensor, tokens: Tensor, masks: Tensor, rng: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """The tokens of a mirrored photo are nearly its own tokens, mirrored."""
    grid = tokens.unflatten(1, (16, 16))
    for axis in (1, 2):
        if rng.random() < 0.5:
            pixels, grid, masks = pixels.flip(axis + 1), grid.flip(axis), masks.flip(axis + 1)
    gains = 1 + 0.06 * torch.randn(len(pixels), 1, 1, 1) + 0.02 * torch.randn(len(pixels), 3, 1, 1)
    pixels = (pixels * gains).clamp(0, 1).contiguous(memory_format=torch.channels_last)
    return pixels, functional.dropout(grid.flatten(1, 2), 0.1), masks


def _loss(logits: Tensor, rough: Tensor, masks: Tensor, known: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits
    each = entropy(logits, masks, reduction="none").mean((2, 3)) * torch.tensor([1, 2.0])
    patches = functional.adaptive_avg_pool2d(masks[:, :1], rough.shape[-1])
    each[:, 0] += 0.3 * entropy(rough, patches, reduction="none").mean((1, 2, 3))
    # Dice makes a small lesion count as much as a large one, and a speck on a healthy leaf too.
    said, slack = logits.sigmoid(), 0.002
    overlap = 2 * (said * masks).mean((2, 3)) + slack
    dice = 1 - overlap / ((said + masks).mean((2, 3)) + slack)
    return ((each + dice * torch.tensor([0.5, 1])) * known).sum(1).mean()
