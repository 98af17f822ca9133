"""Single photos from the Hub's dataset viewer, which spares fetching their whole row groups."""

import json
from typing import Any

from huggingface_hub import constants
from huggingface_hub.utils import build_hf_headers, get_session, httpx

from leafdemo.data.parquet import ParquetSet, RowGroup
from leafdemo.data.repository import TIMEOUT, OverBudgetError, Repository

# By the Hub's address: a mirror has no viewer, and its users' requests go nowhere else.
VIEWERS = {"https://huggingface.co": "https://datasets-server.huggingface.co"}


def viewed(data: ParquetSet, group: RowGroup, row: int) -> tuple[bytes, tuple[str, ...]] | None:
    """A photo and its classes, or None if the viewer cannot give it."""
    repository = data.repository
    if (viewer := VIEWERS.get(constants.ENDPOINT)) is None:
        return None
    query = {
        "dataset": repository.name,
        "config": data.card.config,
        "split": group.split or "train",
        "offset": group.offset + row,
        "length": 1,
    }
    headers = build_hf_headers(token=repository.token)
    try:
        answer = _get(repository, f"{viewer}/rows", params=query, headers=headers)
        cells = json.loads(answer)["rows"][0]["row"]
        address, names = str(cells[data.image]["src"]), data.names(cells[data.label])
        if not names or not address.startswith(f"{viewer}/"):
            return None
        return _get(repository, address), names
    except (httpx.HTTPError, OSError, ValueError, LookupError, TypeError, OverBudgetError):
        return None


def _get(repository: Repository, url: str, **options: Any) -> bytes:
    with get_session().stream("GET", url, timeout=TIMEOUT, **options) as response:
        response.raise_for_status()
        content = bytearray()
        for piece in response.iter_bytes():
            repository.spend(len(piece))
            content += piece
        return bytes(content)
