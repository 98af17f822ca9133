"""Severity by PlantCV's thresholds. `severity.py` runs this, where leafdemo is not installed."""

import json
import sys
from pathlib import Path

import numpy as np
from plantcv import plantcv as pcv


def leaf_and_channels(path: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """In each channel, lesions are lighter than healthy tissue."""
    photo = pcv.readimage(path)[0]
    leaf = pcv.threshold.otsu(pcv.rgb2gray_lab(photo, "b"), "light")
    leaf = pcv.fill_holes(pcv.fill(leaf, 200)) > 0
    return leaf, {"a": pcv.rgb2gray_lab(photo, "a"), "hue": 255 - pcv.rgb2gray_hsv(photo, "h")}


def best_threshold(pairs: list[list[str]]) -> tuple[str, int]:
    """The channel and level with the best lesion IoU on the training photos."""
    counts, lesion_pixels = {name: np.zeros((2, 256)) for name in ("a", "hue")}, 0
    for photo, mask in pairs:
        leaf, channels = leaf_and_channels(photo)
        lesion = pcv.readimage(mask, "gray")[0] == 255
        lesion_pixels += lesion.sum()
        for name, channel in channels.items():
            for row, where in enumerate((leaf & lesion, leaf & ~lesion)):
                counts[name][row] += np.bincount(channel[where], minlength=256)
    scores: dict[tuple[str, int], float] = {}
    for name, own in counts.items():
        hits, false_alarms = own.sum(1, keepdims=True) - own.cumsum(1)
        scores |= {(name, n): iou for n, iou in enumerate(hits / (lesion_pixels + false_alarms))}
    return max(scores, key=scores.__getitem__)


if __name__ == "__main__":
    work = json.load(sys.stdin)
    chosen, level = best_threshold(work["train"])
    for number, path in enumerate(work["test"]):
        inside, found = leaf_and_channels(path)
        lesions = pcv.threshold.binary(found[chosen], level, "light") > 0
        np.save(Path(sys.argv[1], f"{number}.npy"), inside * (0.5 + 0.5 * lesions))
