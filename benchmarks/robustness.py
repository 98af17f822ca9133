"""What the default model loses when a photo is taken differently, and what it refuses."""

import io
import os
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

import leafdemo
from benchmarks.common import data, scratch
from leafdemo.data.opening import open_dataset
from leafdemo.data.sources import describe_source
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.diagnosis.pipeline import BATCH, diagnose_files, diagnose_photos
from leafdemo.evaluation.scorecard import true_answers
from leafdemo.photos.loading import load_photo
from leafdemo.system.files import list_files


def _framed(photo: Image.Image, width: float, height: float) -> Image.Image:
    """The photo whole, in a larger frame filled with a blur of itself."""
    frame = photo.filter(ImageFilter.GaussianBlur(40)).resize(
        (round(photo.width * width), round(photo.height * height))
    )
    frame.paste(photo, ((frame.width - photo.width) // 2, (frame.height - photo.height) // 2))
    return frame


def _compressed(photo: Image.Image) -> Image.Image:
    photo.save(file := io.BytesIO(), "JPEG", quality=40)
    return load_photo(file.getvalue())


def _cut_out(photo: Image.Image, ground: str) -> Image.Image:
    """The middle of the photo, where the leaf is, as an oval on a plain ground."""
    oval = Image.new("L", photo.size)
    ImageDraw.Draw(oval).ellipse((0, 0, *photo.size), 255)
    return Image.composite(photo, Image.new("RGB", photo.size, ground), oval)


Change = Callable[[Image.Image], Image.Image]
CHANGES: dict[str, Change] = {
    "unchanged": lambda photo: photo,
    "turned and mirrored": lambda photo: photo.transpose(Image.Transpose.TRANSPOSE),
    "half the light": lambda photo: ImageEnhance.Brightness(photo).enhance(0.5),
    "JPEG quality 40": _compressed,
    "4:3 frame": lambda photo: _framed(photo, 4 / 3, 1),
    "9:16 frame": lambda photo: _framed(photo, 1, 16 / 9),
    "a quarter of the frame": lambda photo: _framed(photo, 2, 2),
}
# These remove symptoms or the photo's quality, so what counts is the refusals and the advice.
HARSH_CHANGES: dict[str, Change] = {
    "cut out on black": lambda photo: _cut_out(photo, "black"),
    "cut out on white": lambda photo: _cut_out(photo, "white"),
    "close-up of the middle third": lambda photo: ImageOps.crop(photo, min(photo.size) // 3),
    "dark": lambda photo: ImageEnhance.Brightness(photo).enhance(0.15),
    "blurred": lambda photo: photo.filter(ImageFilter.GaussianBlur(photo.width / 80)),
}


def changed_photos() -> None:
    model, dataset = leafdemo.load_model(), open_dataset(data())
    field = [s for s in dataset.split("test") if describe_source(s.source).setting == "field"]
    named = [s for s in field if true_answers(dataset.truth(s))]
    for title, change in (CHANGES | HARSH_CHANGES).items():
        samples = named[:: 3 if title in CHANGES else 12]
        answers = [
            answer
            for first in range(0, len(samples), BATCH)
            for answer in diagnose_photos(
                model, [change(load_photo(s.path)) for s in samples[first : first + BATCH]]
            )
        ]
        truths = (true_answers(dataset.truth(sample)) for sample in samples)
        right = sum(a.top_answer in truth for a, truth in zip(answers, truths, strict=True))
        print(
            f"{title}, {len(samples)} photos: diagnosis {right / len(samples):.1%}, "
            f"refused {sum(answer.verdict == 'not_leaf' for answer in answers)}, "
            f"advised to retake {sum(bool(answer.advice) for answer in answers)}",
            flush=True,
        )


def other_pictures() -> None:
    """Sample pictures of installed packages, rendered plots and pages, and NOT_LEAVES if set."""
    packaged = [Path(str(files(name))) for name in ("skimage.data", "sklearn.datasets.images")]
    packaged.append(Path(str(files("gradio")), "media_assets", "images"))
    groups = {"packages": packaged, "rendered": [_rendered()]}
    if folder := os.environ.get("NOT_LEAVES"):
        groups |= {kind.name: [kind] for kind in sorted(Path(folder).iterdir())}
    for title, folders in groups.items():
        paths = [p for f in folders for p in list_files(f) if p.suffix in {".png", ".jpg", ".jpeg"}]
        answers = zip(paths, diagnose_files(leafdemo.load_model(), paths), strict=True)
        verdicts = {path: a.verdict for path, a in answers if isinstance(a, Diagnosis)}
        passed = [f"{path.stem} ({v})" for path, v in verdicts.items() if v != "not_leaf"]
        print(f"{title}: refused {len(verdicts) - len(passed)} of {len(verdicts)}", *passed)


def _rendered() -> Path:
    """Drawn by Matplotlib, unlike any that training draws, and mostly in green."""
    folder, rng = scratch(), np.random.default_rng(0)
    for number in range(40):
        figure = Figure((5, 4))
        axes, values = figure.subplots(), rng.random((2, 7, 7))
        greens = matplotlib.colormaps["YlGn"](values[0, 0])
        match number % 5:
            case 0:
                axes.pie(values[1, 0], colors=greens.tolist())
            case 1:
                axes.contourf(values[0], cmap="YlGn")
            case 2:
                axes.stackplot(range(7), values[0], colors=greens)
            case 3:
                axes.scatter(values[0], values[1], s=300, color="green")
            case 4:
                axes.table(values[0].round(2).astype(str).tolist(), loc="center")
        figure.savefig(folder / f"{number}.png")
    return folder


PARTS = (changed_photos, other_pictures)
