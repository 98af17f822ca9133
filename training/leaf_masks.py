"""Model-labelled outlines of the main leaf in training photos, by SAM 2.1.

They teach the lesion network where a leaf ends, and let augmentation cut leaves out.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch.nn import functional
from tqdm import tqdm

from leafdemo.data.dataset import Dataset
from leafdemo.models.model import squash
from leafdemo.models.networks import Normalise
from leafdemo.photos.loading import load_photo
from leafdemo.system import machine
from leafdemo.system.files import replacing

SAM = "facebook/sam2.1-hiera-tiny"
SIDE = 512  # half of SAM's own: the photos have no more, and it is four times as fast
MASK_SIDE = 256
MASKS_FOLDER = "leaf-masks"  # beside the runs, which share it
PROMPTS = ((0.5, 0.5), (0.36, 0.36), (0.64, 0.36), (0.36, 0.64), (0.64, 0.64))
HEALTHY_PHOTOS, DISEASED_PHOTOS = 24, 7  # of each class in each source

# Below any of these there is no one clear leaf, and the mask is left empty.
LEAST_QUALITY = 0.92  # SAM's own estimate of its IoU
LEAST_STABILITY = 0.91
LEAST_CENTRALITY = 0.22
LEAST_GREEN = 0.25


def photos_to_mask(dataset: Dataset) -> list[Path]:
    classes: dict[tuple[str, tuple[str, ...]], list[Path]] = {}
    limits = {}
    for sample in dataset.split("train"):
        health = dataset.truth(sample).health
        if health != "not_leaf":
            key = sample.source, sample.labels
            classes.setdefault(key, []).append(sample.path)
            limits[key] = HEALTHY_PHOTOS if health == "healthy" else DISEASED_PHOTOS
    rng = random.Random(0)
    return [
        path
        for key, paths in classes.items()
        for path in rng.sample(paths, min(len(paths), limits[key]))
    ]


def mask_path(photo: Path, root: Path, folder: Path) -> Path:
    return folder / photo.relative_to(root).with_suffix(".png")


def make_masks(photos: Sequence[Path], root: Path, folder: Path) -> None:
    """Writes those that `folder` lacks."""
    missing = [photo for photo in photos if not mask_path(photo, root, folder).exists()]
    sam = _load_sam() if missing else None
    for photo in tqdm(missing, "Outlining leaves", disable=None):
        with replacing(mask_path(photo, root, folder)) as draft:
            Image.fromarray(_main_leaf(sam, load_photo(photo))).save(draft)


def _load_sam() -> Any:
    from transformers import Sam2Config, Sam2Model

    config: Any = Sam2Config.from_pretrained(SAM)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_config.image_size = [SIDE, SIDE]
    config.vision_config.backbone_feature_sizes = [[SIDE // step] * 2 for step in (4, 8, 16)]
    return Sam2Model.from_pretrained(SAM, config=config).eval()


@torch.no_grad()
def _main_leaf(sam: Any, photo: Image.Image) -> np.ndarray:
    normalise = Normalise(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
    points = torch.tensor(PROMPTS)[None, :, None] * SIDE
    with torch.autocast("cpu", enabled=machine.has_bfloat16()):
        output = sam(
            normalise(torch.from_numpy(squash(photo, SIDE))[None]),
            input_points=points,
            input_labels=torch.ones(points.shape[:3], dtype=torch.long),
        )
    enlarged = functional.interpolate(output.pred_masks[0].float(), MASK_SIDE, mode="bilinear")
    logits = enlarged.flatten(0, 1).numpy()  # [candidate, row, column]
    masks, quality = logits > 0, output.iou_scores.float().flatten().numpy()

    red, green, blue = squash(photo, MASK_SIDE) * 255
    leafy = (green > blue + 6) & (green > red - 15)
    distance = np.linspace(-1, 1, MASK_SIDE) ** 2
    centre = np.exp(-(distance + distance[:, None]) / 0.3)
    greenness = (masks & leafy).sum((1, 2)) / masks.sum((1, 2)).clip(1)
    stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clip(1)
    centrality = (masks * centre).sum((1, 2)) / centre.sum()

    best = ((quality * stability) ** 2 * centrality**0.5 * greenness.clip(max=0.6)).argmax()
    if (
        quality[best] < LEAST_QUALITY
        or stability[best] < LEAST_STABILITY
        or centrality[best] < LEAST_CENTRALITY
        or greenness[best] < LEAST_GREEN
    ):
        return np.zeros_like(masks[best])
    # SAM leaves some lesions out, and scatters specks over the background.
    return ndimage.binary_opening(ndimage.binary_fill_holes(masks[best]), iterations=2)
