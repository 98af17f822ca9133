"""A data set as JSON text.

pydantic's own writer and reader refuse a file name that is not UTF-8. The standard library's
escape it, so that it comes back as it was.
"""

import json

from pydantic import TypeAdapter

from leafdemo.data.dataset import Dataset

_DATASET = TypeAdapter(Dataset)


def to_json(dataset: Dataset) -> str:
    return json.dumps(_DATASET.dump_python(dataset), default=str, separators=(",", ":"))


def from_json(text: str | bytes) -> Dataset:
    """Raises ValueError if the text is damaged."""
    return _DATASET.validate_python(json.loads(text))
