"""Finds the weights of the backbone that a model is pinned to."""

from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from leafdemo import hub
from leafdemo.errors import LeafdemoError
from leafdemo.models.config import WEIGHTS, Backbone
from leafdemo.system.files import sha256


def weights_of(backbone: Backbone) -> Path:
    """The hash decides, so another revision with the same weights serves as well."""
    for revision in (backbone.revision, None):
        cached = try_to_load_from_cache(backbone.repo, WEIGHTS, revision=revision)
        if isinstance(cached, str) and sha256(Path(cached)) == backbone.sha256:
            return Path(cached)
    try:
        path = hub.download(backbone.repo, WEIGHTS, backbone.revision)
    except hub.MissingRevisionError:  # the repository's history was squashed
        path = hub.download(backbone.repo, WEIGHTS)
    if sha256(path) != backbone.sha256:
        raise LeafdemoError(
            f"The weights of {backbone.repo} are not the ones this model was trained with. "
            f"If the download is damaged, run `hf cache rm model/{backbone.repo}` and try again."
        )
    return path
