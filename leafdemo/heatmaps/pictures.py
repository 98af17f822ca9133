"""Heatmaps as pictures: alone, over the photo, and as a figure for a slide."""

import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.severity import BACKGROUND, LESION, Outline
from leafdemo.heatmaps.explanation import Explanation
from leafdemo.heatmaps.methods import METHODS
from leafdemo.photos.loading import fitted

OPACITY = 0.7
DISPLAY_SIDE = 640
LEAF_COLOUR, LESION_COLOUR = (0, 190, 255), (255, 0, 200)


@cache
def palette(target: str) -> np.ndarray:
    """256 perceptually even colours. Evidence of health gets cool ones, unlike any lesion."""
    import matplotlib

    name, top = ("viridis", 0.65) if target == "healthy" else ("inferno", 1)
    return matplotlib.colormaps[name](np.linspace(0, top, 256), bytes=True)[:, :3]


def gradient(target: str) -> str:
    """The palette as CSS colours."""
    return ", ".join(f"#{bytes(colour).hex()}" for colour in palette(target)[::17])


def heatmap(explanation: Explanation, keep: float = 1, side: int = DISPLAY_SIDE) -> Image.Image:
    heat = explanation.heat_at(fitted(explanation.photo, side).size)
    return _mark_unseen(_coloured(heat * _kept(heat, keep), explanation.target), heat)


def overlay(
    explanation: Explanation, opacity: float = OPACITY, keep: float = 1, side: int = DISPLAY_SIDE
) -> Image.Image:
    """The photo under the map. With `keep` below 1, all but that share of the area is dimmed."""
    photo = fitted(explanation.photo, side)
    if explanation.outline:
        return outlined(photo, explanation.outline)
    heat = explanation.heat_at(photo.size)
    kept = _kept(heat, keep)
    # Cold parts stay nearly clear, so that the leaf can still be seen.
    cover = opacity * (0.3 * explanation.probability + 0.7 * np.sqrt(np.nan_to_num(heat)))
    mask = Image.fromarray((255 * np.where(kept, cover, 0.85)).astype(np.uint8))
    return _mark_unseen(
        Image.composite(_coloured(heat * kept, explanation.target), photo, mask), heat
    )


def outlined(photo: Image.Image, outline: Outline) -> Image.Image:
    """In two colours that no leaf has, and that the colour-blind can tell apart."""
    mask, drawn = outline.mask(photo.size), photo.copy()
    regions = [(mask == LESION, LESION_COLOUR)]
    if outline.is_clear:
        regions.insert(0, (mask != BACKGROUND, LEAF_COLOUR))
    for region, colour in regions:
        inside = Image.fromarray(region).convert("L")
        grown = inside.filter(ImageFilter.BoxBlur(max(1, max(photo.size) // 250)))
        drawn.paste(
            colour, mask=ImageChops.subtract(grown.point(lambda v: min(255, 6 * v)), inside)
        )
    return drawn


def caption(explanation: Explanation) -> str:
    if explanation.outline:
        severity = explanation.severity
        found = "not measured" if severity is None else f"{wording.damage(severity)} of the leaf"
        return f"Lesions: {found}"
    target = wording.readable(explanation.target)
    return (
        f"{METHODS[explanation.method].title}: {target}, "
        f"{wording.percent(explanation.probability)} likely"
    )


def save_figure(
    explanations: Sequence[Explanation],
    file: Path | BinaryIO,
    opacity: float = OPACITY,
    keep: float = 1,
) -> None:
    """A 16:9 PNG: the photo, then one map alone and overlaid, or several maps overlaid."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap
    from matplotlib.figure import Figure

    first = explanations[0]
    panels: list[tuple[str, Image.Image, Explanation | None]] = [
        ("Photo", fitted(first.photo, DISPLAY_SIDE), None)
    ]
    if len(explanations) == 1 and not first.outline:
        panels.append(("Heatmap", heatmap(first, keep), None))
    panels += [
        (f"{caption(e)}\nModel: {e.model}", overlay(e, opacity, keep), e) for e in explanations
    ]
    columns = len(panels) if len(panels) <= 3 else (len(panels) + 1) // 2
    figure = Figure((12.8, 7.2), dpi=150, layout="constrained")
    for number, (title, picture, explanation) in enumerate(panels, 1):
        axes = figure.add_subplot(-(-len(panels) // columns), columns, number)
        axes.imshow(picture)
        axes.set_axis_off()
        wrapped = "\n".join(textwrap.shorten(line, 56) or line[:56] for line in title.split("\n"))
        axes.set_title(wrapped, fontsize=12, parse_math=False)
        if explanation and not explanation.outline:
            colours = ScalarMappable(cmap=ListedColormap(palette(explanation.target) / 255))
            legend = figure.colorbar(
                colours, axes.inset_axes((0.1, -0.07, 0.8, 0.035)), orientation="horizontal"
            )
            legend.set_ticks([0, 1], labels=["no evidence", "strong"])
    notes = [METHODS[first.method].reading] if len({e.method for e in explanations}) == 1 else []
    if any(e.crops for e in explanations):
        notes.append("Striped parts were cropped away before the model looked.")
    figure.supxlabel(" ".join(notes), fontsize=12, wrap=True)
    figure.savefig(
        file, format="png", metadata={"Software": "leafdemo"}, pil_kwargs={"compress_level": 2}
    )


def _kept(heat: np.ndarray, keep: float) -> np.ndarray:
    if keep >= 1:
        return np.ones(heat.shape, bool)
    return (heat >= np.nanquantile(heat, 1 - keep)) & (heat > 0)


def _coloured(heat: np.ndarray, target: str) -> Image.Image:
    levels = Image.fromarray((np.nan_to_num(heat) * 255).astype(np.uint8))
    levels.putpalette(palette(target).tobytes())
    return levels.convert("RGB")


def _mark_unseen(picture: Image.Image, heat: np.ndarray) -> Image.Image:
    unseen = np.isnan(heat)
    if not unseen.any():
        return picture
    stripes = np.indices(heat.shape).sum(0) // 6 % 2
    cover = Image.fromarray((unseen * (130 + 110 * stripes)).astype(np.uint8))
    return Image.composite(Image.new("RGB", picture.size, "grey"), picture, cover)
