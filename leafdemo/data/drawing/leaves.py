"""Draw a whole picture: a leaf, its disease, its shadow and what lies behind it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from leafdemo.data.drawing import backgrounds
from leafdemo.data.drawing.diseases import Infection
from leafdemo.data.drawing.outlines import draw_outline
from leafdemo.data.drawing.textures import Textures, mix, ramp
from leafdemo.data.drawing.tissue import grow, shine

KINDS = ("healthy", "rust", "spot", "blight", "powdery_mildew")
SHAPES = ("ovate", "toothed", "blade")
BACKGROUNDS = ("field", "paper")
_SMALLEST = 16
# Rusted leaves yellow and spotted ones dull. That also keeps the kinds apart in a thumbnail.
_GREENS = {
    "healthy": (74, 132, 54),
    "rust": (114, 132, 42),
    "spot": (60, 94, 56),
    "blight": (84, 124, 50),
    "powdery_mildew": (60, 110, 52),
}


@dataclass(frozen=True)
class Drawing:
    photo: Image.Image
    leaf: np.ndarray  # bool [height, width], with the stalk
    lesions: np.ndarray  # bool [height, width], without the faint outer part of halos

    @property
    def severity(self) -> float:
        return float(self.lesions.sum() / self.leaf.sum())


def draw_leaf(
    kind: str = "healthy",
    seed: int = 0,
    size: tuple[int, int] = (512, 384),
    shape: str = "ovate",
    severity: float | None = None,
    background: str = "field",
) -> Drawing:
    """Draw the same picture for the same arguments, at any size of the same proportions.

    `severity` is the share of the leaf in lesions, 10 to 25% if None. Healthy leaves ignore it.
    """
    for name, choices in ((kind, KINDS), (shape, SHAPES), (background, BACKGROUNDS)):
        if name not in choices:
            raise ValueError(f"{name!r} is not one of {', '.join(choices)}")
    if severity is not None and not 0 <= severity <= 1:
        raise ValueError(f"severity must be from 0 to 1, not {severity}")
    if min(size) < _SMALLEST:
        raise ValueError(f"each side needs at least {_SMALLEST} pixels, not {size}")

    # The scene has its own generator, so that severity changes nothing but the leaf.
    rng, scene = np.random.default_rng([seed, KINDS.index(kind), SHAPES.index(shape)]).spawn(2)
    sun, usual = scene.uniform(-2.7, -0.45), scene.uniform(0.18, 0.24)
    severity = usual if severity is None else severity
    on_paper = background == "paper"
    # In the field the stalk leaves the frame, or the leaf would float.
    outline = draw_outline(rng, shape, size, stalk=0.15 if on_paper else 1.2)
    leaf = np.asarray(outline.cover) > 127

    # Only the leaf is worked on, with a border that keeps its slopes right at the margin.
    inside = np.asarray(outline.cover.filter(ImageFilter.BoxBlur(1))) > 0
    textures = Textures(rng, outline.u[inside], outline.v[inside], outline.pixel)
    blurred = outline.cover.filter(ImageFilter.GaussianBlur(0.008 / outline.pixel))
    rim = ramp(np.asarray(blurred, np.float32)[inside], 255, 110)
    tone = mix(_GREENS["healthy"], _GREENS[kind], min(1, severity / 0.18))
    tissue = grow(textures, shape, tone, rim)
    lesions = np.zeros_like(leaf)
    if kind != "healthy" and severity > 0:
        infection = Infection(
            tissue, textures, leaf[inside], outline.margin, severity, shape == "blade"
        )
        lesions[inside] = getattr(infection, kind)() <= 1
    colours = np.zeros((*leaf.shape, 3), np.uint8)
    colours[inside] = shine(tissue, inside, outline.pixel, sun).clip(0, 255).T

    behind = backgrounds.paper(scene) if on_paper else backgrounds.field(scene)
    photo = ImageOps.fit(behind, size, Image.Resampling.BICUBIC)
    for drop in (0.008, 0.03) if on_paper else (0.05,):
        photo.paste((14, 16, 18), mask=_shadow(outline.cover, sun, drop * min(size)))
    photo.paste(Image.fromarray(colours), mask=outline.cover)
    return Drawing(photo, leaf, lesions & leaf)


def _shadow(cover: Image.Image, sun: float, drop: float) -> Image.Image:
    shift = (1, 0, drop * np.cos(sun), 0, 1, drop * np.sin(sun))
    moved = cover.transform(cover.size, Image.Transform.AFFINE, shift)
    return moved.filter(ImageFilter.GaussianBlur(0.7 * drop)).point(lambda level: level // 3)
