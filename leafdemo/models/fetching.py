"""Fetches a model from the Hub, if it is a classifier and is not too large."""

import re
from pathlib import Path

from huggingface_hub import HfApi, try_to_load_from_cache

from leafdemo import hub
from leafdemo.errors import LeafdemoError
from leafdemo.models.config import CONFIG, read_config

MAX_WEIGHT_BYTES = 1500 * 2**20
_MAX_CONFIG_BYTES = 20 * 2**20
PROCESSOR_CONFIGS = ("preprocessor_config.json", "processor_config.json")
_WEIGHTS = (
    r"model\.safetensors",
    r"model-\d+-of-\d+\.safetensors|model\.safetensors\.index\.json",
    r"pytorch_model\.bin",
)


def fetch_model(
    repo: str, revision: str | None, token: str | bool | None, cache: Path | None, pickles: bool
) -> Path:
    """The folder with the model's files. Without the Hub, an earlier download serves."""
    try:
        with hub.explained(repo):
            info = HfApi(token=token).model_info(
                repo, revision=revision, files_metadata=True, timeout=20
            )
    except hub.UnreachableError:
        if isinstance(cached := try_to_load_from_cache(repo, CONFIG, cache, revision), str):
            return Path(cached).parent
        raise

    sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
    configs = [name for name in (CONFIG, *PROCESSOR_CONFIGS) if name in sizes]
    if CONFIG not in configs or sum(sizes[name] for name in configs) > _MAX_CONFIG_BYTES:
        raise LeafdemoError(f"{repo} is not an image classifier in timm's or transformers' format.")
    # Fetching by the revision's name records its commit, which finds the files again offline.
    config_file = hub.download(repo, CONFIG, revision, token=token, cache_dir=cache)
    config = read_config(config_file, repo)
    if "format_version" not in config:
        from leafdemo.models.foreign import check_classifier

        check_classifier(repo, config)

    choices = ([name for name in sizes if re.fullmatch(pattern, name)] for pattern in _WEIGHTS)
    weights = next(filter(None, choices), None)
    if weights is None:
        raise LeafdemoError(
            f"{repo} has no PyTorch weights: no model.safetensors or pytorch_model.bin."
        )
    if not pickles and weights == ["pytorch_model.bin"]:
        raise no_safetensors(repo)
    if (size := sum(sizes[name] for name in weights)) > MAX_WEIGHT_BYTES:
        raise LeafdemoError(
            f"{repo} is too large: {size >> 20:,} MB, "
            f"and the limit is {MAX_WEIGHT_BYTES >> 20:,} MB."
        )
    for name in (*configs[1:], *weights):
        hub.download(repo, name, config_file.parent.name, token=token, cache_dir=cache)
    return config_file.parent


def no_safetensors(name: str) -> LeafdemoError:
    return LeafdemoError(
        f"{name} has its weights only as pytorch_model.bin, and a public server takes only "
        "model.safetensors. It works on your own computer."
    )
