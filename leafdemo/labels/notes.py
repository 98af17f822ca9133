"""The field notes: what causes a symptom or disease, how to confirm it, and what to do."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def notes() -> dict[str, dict[str, dict[str, Any]]]:
    """Under "symptoms" by symptom, and under "diseases" by "crop: disease"."""
    return tomllib.loads(Path(__file__).with_name("notes.toml").read_text(encoding="utf-8"))


def note_on(crop: str | None, name: str) -> dict[str, Any] | None:
    """On a disease of that crop or, without a crop, on a symptom."""
    return (
        notes()["symptoms"].get(name)
        if crop is None
        else notes()["diseases"].get(f"{crop}: {name}")
    )


def first_sentence(text: str) -> str:
    """That of a disease's `confirm` tells it from the crop's other diseases."""
    return text.partition(". ")[0].rstrip(".") + "."
