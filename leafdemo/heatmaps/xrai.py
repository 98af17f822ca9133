"""XRAI (Kapishnikov et al. 2019): regions ranked by the integrated gradients inside them."""

import numpy as np
import torch
from captum.attr import IntegratedGradients
from scipy import ndimage, sparse
from skimage.morphology import disk
from skimage.segmentation import felzenszwalb
from torch import Tensor

from leafdemo.heatmaps.subject import Subject
from leafdemo.system.parallel import in_parallel

STEPS = 8  # for each baseline; sums over regions settle long before single pixels do
SCALES = (50, 100, 150, 250, 500, 1200)
SIDE = 224  # the sizes below are for photos this large
SMALLEST_SEGMENT = 150
DILATION = 5
SMALLEST_GAIN = 50  # a segment that adds fewer pixels is dropped, as in the reference
_BATCH_PIXELS = 4 * 224 * 224  # the backward pass needs about 100 MB for each 224 px photo


def xrai(subject: Subject) -> Tensor:
    pixels = subject.pixels
    attribution = _from_black_and_white(subject).amax(0)
    both = torch.cat([pixels, attribution[None, None]], 1)
    both = torch.nn.functional.interpolate(both, (SIDE, SIDE), mode="bilinear", antialias=True)[0]
    ranked = torch.from_numpy(rank_regions(both[:3].permute(1, 2, 0).numpy(), both[3].numpy()))
    # The maximum over channels is positive nearly everywhere, so zero is set at the coldest region.
    ranked = ranked - ranked.min()
    return torch.nn.functional.interpolate(ranked[None, None].float(), subject.shape)[0, 0]


def _from_black_and_white(subject: Subject) -> Tensor:
    done, pixels = 0, subject.pixels

    def log_odds(batch: Tensor) -> Tensor:
        nonlocal done
        subject.progress(done, 2 * STEPS)
        done += len(batch)
        return subject.log_odds(batch)

    size, method = max(1, _BATCH_PIXELS // pixels[0, 0].numel()), IntegratedGradients(log_odds)
    parts = [method.attribute(pixels, x, n_steps=STEPS, internal_batch_size=size) for x in (0, 1)]
    return torch.stack(parts).mean(0)[0].detach().float()


def rank_regions(image: np.ndarray, attribution: np.ndarray) -> np.ndarray:
    """Give each pixel the mean attribution of the uncovered part of the segment that took it."""
    segments = _segments(image)  # [segment, pixel]
    by_pixel = segments.T.tocsr()
    values = attribution.ravel().astype(np.float64)
    sums, areas = segments @ values, segments @ np.ones(len(values))
    heat = np.full(len(values), np.nan)
    while (candidates := areas >= SMALLEST_GAIN).any():
        gains = np.where(candidates, sums / areas.clip(1), -np.inf)
        best = int(gains.argmax())
        pixels = segments.indices[segments.indptr[best] : segments.indptr[best + 1]]
        pixels = pixels[np.isnan(heat[pixels])]
        heat[pixels] = gains[best]
        # Only segments that overlap the new pixels change, so nothing is summed twice.
        overlap = by_pixel[pixels].T
        sums -= overlap @ values[pixels]
        areas -= overlap @ np.ones(len(pixels))
    if (left := np.isnan(heat)).any():
        heat[left] = values[left].mean()
    return heat.reshape(attribution.shape)


def _segments(image: np.ndarray) -> sparse.csr_array:
    stretched = (image.astype(np.float64) - image.min()) / max(np.ptp(image), 1e-9) * 2 - 1
    numbers = np.arange(image.shape[0] * image.shape[1]).reshape(image.shape[:2])

    def at_scale(scale: int) -> list[np.ndarray]:
        labels = felzenszwalb(stretched, scale=scale, sigma=0.8, min_size=SMALLEST_SEGMENT)
        found = []
        for label, box in enumerate(ndimage.find_objects(labels + 1)):
            box = tuple(slice(max(0, side.start - DILATION), side.stop + DILATION) for side in box)
            found.append(
                numbers[box][ndimage.binary_dilation(labels[box] == label, disk(DILATION))]
            )
        return found

    members = [pixels for found in in_parallel(at_scale, SCALES) for pixels in found]
    starts = np.cumsum([0, *map(len, members)])
    return sparse.csr_array(
        (np.ones(starts[-1]), np.concatenate(members), starts), (len(members), numbers.size)
    )
