"""The lesion model against its authors' masks, beside PlantCV's colour thresholds."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import leafdemo
from benchmarks.common import data, race, scratch
from leafdemo.diagnosis.severity import LESION, Outline
from leafdemo.models.lesions import lesion_model
from leafdemo.models.prediction import predict
from leafdemo.photos.loading import load_photo
from leafdemo.system import machine
from training.lesion_photos import Masked, masked_photos


def concordance(said: np.ndarray, truth: np.ndarray) -> float:
    """Lin's: 1 only where all points lie on the diagonal."""
    covariance = np.cov(said, truth, bias=True)[0, 1]
    return float(2 * covariance / (said.var() + truth.var() + (said.mean() - truth.mean()) ** 2))


def describe(name: str, photos: Sequence[Masked], masks: Sequence[np.ndarray]) -> None:
    """`masks` have 0, 0.5 and 1 for background, leaf and lesion."""
    for source in dict.fromkeys(photo.source for photo in photos):
        own = [(p, m) for p, m in zip(photos, masks, strict=True) if p.source == source]
        pairs = [(p.levels == 255, m == LESION) for p, m in own]
        iou = sum((a & b).sum() for a, b in pairs) / sum((a | b).sum() for a, b in pairs)
        line = f"{name}, {source}, {len(own)} photos: lesion IoU {iou:.3f}"
        if own[0][0].has_leaf:
            truth = np.array([(p.levels == 255).sum() / (p.levels > 64).sum() for p, _ in own])
            said = np.array([(m == LESION).sum() / max(1, (m > 0).sum()) for _, m in own])
            line += f", error {100 * np.abs(said - truth).mean():.2f} points"
            line += f", concordance {concordance(said, truth):.3f}"
        print(line, flush=True)


def against_masks(split: str = "test") -> None:
    photos, model = masked_photos(data(), split), lesion_model()
    outlines = [Outline(*model.run([load_photo(photo.photo)])[0]) for photo in photos]
    sizes = (photo.levels.shape[::-1] for photo in photos)
    describe("leafdemo", photos, [o.mask(size) for o, size in zip(outlines, sizes, strict=True)])
    print(f"No clear outline: {sum(not outline.is_clear for outline in outlines)} of {len(photos)}")


def plantcv() -> None:
    """In an environment of its own, as it needs older libraries than leafdemo does."""
    if not (python := machine.cache() / "plantcv/bin/python").exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "plantcv"], check=True)
    train, test, folder = masked_photos(data(), "train"), masked_photos(data(), "test"), scratch()
    work = {
        "train": [[str(p.photo), str(p.mask)] for p in train],
        "test": [str(p.photo) for p in test],
    }
    script = Path(__file__).with_name("plantcv_peer.py")
    subprocess.run([python, "-I", script, folder], input=json.dumps(work), text=True, check=True)
    describe("PlantCV", test, [np.load(folder / f"{number}.npy") for number in range(len(test))])


def cost() -> None:
    model, photo = leafdemo.load_model(), load_photo(masked_photos(data(), "test")[0].photo)
    tokens = predict(model, [photo]).first.tokens
    pixels = model.prepare(photo)[None]
    seconds = race(
        {
            "first look": lambda: model.run(pixels),
            "severity": lambda: lesion_model().run([photo], tokens),
        }
    )
    print(f"Severity adds {seconds['severity'] / seconds['first look']:.0%} to a first look alone.")


PARTS = (against_masks, plantcv, cost)
