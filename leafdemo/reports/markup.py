"""HTML from templates, in which users' text is always escaped."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.guidance import guidance
from leafdemo.heatmaps import pictures
from leafdemo.reports import charts
from leafdemo.survey import findings
from leafdemo.system import language

STATIC = Path(__file__).with_name("static")


def jpeg(picture: Image.Image) -> bytes:
    saved = io.BytesIO()
    picture.save(saved, "JPEG", quality=88)
    return saved.getvalue()


def data_address(picture: Image.Image) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(picture)).decode()


def environment(*packages: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(name) for name in (*packages, "leafdemo.reports")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "percent": wording.percent,
        "share": wording.share,
        "readable": wording.readable,
        "capitalised": wording.capitalised,
        "number": language.number,
        "day": findings.day,
    }
    templates.globals |= {
        "_": language._,
        "ngettext": language.ngettext,
        "language": language.current.get,
        "say": wording,
        "findings": findings,
        "charts": charts,
        "guidance": guidance,
        "gradient": pictures.gradient,
        "static": _static,
    }
    return templates


def _static(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


_templates = environment()


def render(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values)
