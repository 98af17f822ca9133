"""Finds a model by name, folder or Hub id, and keeps recent ones within a memory budget."""

import hashlib
import threading
from collections.abc import Callable
from pathlib import Path
from weakref import WeakValueDictionary

from cachetools import LRUCache

from leafdemo import hub
from leafdemo.errors import LeafdemoError
from leafdemo.models import shipped
from leafdemo.models.config import CONFIG, read_config
from leafdemo.models.model import Model
from leafdemo.models.saved import SavedModel
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.system import machine, memory
from leafdemo.system.archives import unpack
from leafdemo.system.files import new_folder, sha256

BUDGET_MEGABYTES = 2000  # holds the default beside the largest model that may be fetched
MAX_ZIP_BYTES = 2 * 2**30

_models: LRUCache[str, Model] = LRUCache(
    BUDGET_MEGABYTES, getsizeof=lambda model: min(BUDGET_MEGABYTES, model.megabytes + 10)
)
_models_lock = threading.Lock()
_loading: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()


def load_model(source: str | Path = DEFAULT_MODEL) -> Model:
    """A shipped model's name, a model folder or its zip, or a Hub id or address."""
    name, path = str(source), Path(source).expanduser()
    if isinstance(source, str) and name in shipped.TITLES:
        return load_shipped(name)
    if path.is_file() and path.suffix.lower() == ".zip":
        return load_folder(_unpacked(path), name)
    if path.is_dir():
        return load_folder(path, name)
    return load_from_hub(name)


def load_shipped(name: str) -> Model:
    return load_folder(shipped.FOLDER / name, name)


def load_folder(folder: Path, name: str, pickles: bool = True) -> Model:
    config = folder / CONFIG
    changed = config.stat().st_mtime_ns if config.is_file() else 0  # a resumed run saves anew
    return _cached(
        f"{name} {folder.resolve()} {changed}", lambda: read_folder(folder, name, pickles)
    )


def load_from_hub(
    name: str, token: str | bool | None = None, cache: Path | None = None, pickles: bool = True
) -> Model:
    """`token` is as in huggingface_hub: None uses the stored login, and False uses none."""
    from leafdemo.models.fetching import fetch_model

    if (repo := hub.parse_repo(name)) is None:
        raise LeafdemoError(
            f"There is no model '{name}'. Give a Hub id such as owner/name, a model's folder, "
            f"or one of: {', '.join(shipped.TITLES)}."
        )
    key = f"{name} {hashlib.sha256(repr(token).encode()).hexdigest()}"
    return _cached(
        key, lambda: read_folder(fetch_model(*repo, token, cache, pickles), name, pickles)
    )


def is_warm(name: str) -> bool:
    with _models_lock:
        return any(model.name == name and model.is_warm for model in _models.values())


def forget(name: str) -> None:
    with _models_lock:
        for key in [key for key, model in _models.items() if model.name == name]:
            del _models[key]


def model_folder(unpacked: Path) -> Path:
    """The folder with the config, which a zip may have wrapped in others."""
    return next(unpacked.rglob(CONFIG), unpacked / CONFIG).parent


def _unpacked(archive: Path) -> Path:
    folder = machine.cache() / "models" / sha256(archive)[:16]
    if not folder.exists():
        with new_folder(folder) as draft:
            unpack(archive, draft, MAX_ZIP_BYTES)
    return model_folder(folder)


def read_folder(folder: Path, name: str, pickles: bool = True) -> Model:
    config = read_config(folder / CONFIG, name)
    if "format_version" in config:
        return SavedModel.load(folder, name, config)
    from leafdemo.models.fetching import no_safetensors
    from leafdemo.models.foreign import load_foreign  # which imports torch

    weights = [*folder.glob("*.safetensors")]
    if not pickles and (not weights or any(folder.glob("*.bin"))):
        raise no_safetensors(name)
    with memory.reserved(2 * sum(file.stat().st_size for file in weights or folder.glob("*.bin"))):
        return load_foreign(folder, name, config)


def _cached(key: str, load: Callable[[], Model]) -> Model:
    """A model is loaded once however many ask, and holds up no other."""
    with _models_lock:
        loading = _loading.setdefault(key, threading.Semaphore())
    with loading:
        with _models_lock:
            model = _models.get(key)
        if model is None:
            model = load()
            with _models_lock:
                _models[key] = model
        return model
