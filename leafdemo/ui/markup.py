"""HTML from templates, in which users' text is always escaped."""

import base64
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.heatmaps import pictures
from leafdemo.heatmaps.explanation import Explanation, evidence_map
from leafdemo.heatmaps.methods import METHODS
from leafdemo.photos.loading import PhotoError, PhotoSource, load_photo
from leafdemo.system.parallel import in_parallel

THUMBNAIL_SIDE = 200
STATIC = Path(__file__).with_name("static")


def _data_address(picture: Image.Image) -> str:
    saved = io.BytesIO()
    picture.save(saved, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(saved.getbuffer()).decode()


def _gradient(target: str) -> str:
    return ", ".join(f"#{bytes(colour).hex()}" for colour in pictures.palette(target)[::17])


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("leafdemo.ui"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "src": _data_address,
    "gradient": _gradient,
    "percent": wording.percent,
    "heading": wording.title,
}
_templates.globals |= {
    "say": wording,
    "pictures": pictures,
    "methods": METHODS,
    "stylesheet": (STATIC / "style.css").read_text(),
}


def render(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def notice(text: str, kind: str = "hint") -> str:
    """`kind` is hint, wait or problem."""
    return render(
        "notice", text=text[:1].upper() + text[1:] if kind == "problem" else text, kind=kind
    )


def thumbnails(photos: Iterable[PhotoSource]) -> list[Image.Image]:
    return list(in_parallel(_thumbnail, photos))


def _thumbnail(photo: PhotoSource) -> Image.Image:
    try:
        return pictures.for_display(load_photo(photo, THUMBNAIL_SIDE), THUMBNAIL_SIDE)
    except PhotoError:  # deleted since; the rest of the page is still worth showing
        return Image.new("RGB", (THUMBNAIL_SIDE, THUMBNAIL_SIDE), "grey")


def evidence_of(diagnosis: Diagnosis, photo: Image.Image) -> Explanation | None:
    """The map of "why unhealthy" that came with a diagnosis."""
    if (
        diagnosis.evidence is None
        or diagnosis.p_unhealthy is None
        or diagnosis.verdict == "not_leaf"
    ):
        return None
    return evidence_map(photo, "", "unhealthy", diagnosis.p_unhealthy, diagnosis.evidence)
