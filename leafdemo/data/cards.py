"""What a Hub data set's card says of its files: the configuration, its splits and class names."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import yaml

from leafdemo.data.dataset import DatasetError
from leafdemo.data.names import split_named, words
from leafdemo.data.repository import Repository

_CARD = "README.md"
_MAX_BYTES = 2**18  # of a card's start, where its settings stand


@dataclass(frozen=True)
class Card:
    config: str
    splits: dict[str, str]  # the Hub's name for the split of each file, or an empty one
    class_names: dict[str, list[str]]  # by column


def read_card(repository: Repository, files: list[str]) -> Card:
    """Of several configurations the default counts, or else the first."""
    content = repository.read(_CARD, 0, _MAX_BYTES) if _CARD in repository.sizes else b""
    found = re.match(r"\s*---(.*?)\n---", content.decode("utf-8-sig", "replace"), re.DOTALL)
    try:
        settings = (yaml.safe_load(found[1]) if found else None) or {}
        configs = settings.get("configs") or [{}]
        config = max(configs, key=lambda c: c.get("default") or c.get("config_name") == "default")
        name = str(config.get("config_name", "default"))
        return Card(
            name, _splits(config, files) or _splits({}, files), _class_names(settings, name)
        )
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        raise DatasetError(
            f"The settings at the top of {repository.name}'s {_CARD} cannot be read."
        ) from error


def _splits(config: dict[str, Any], files: list[str]) -> dict[str, str]:
    folder = f"{config['data_dir']}/" if config.get("data_dir") else ""
    entries = config.get("data_files") or "*"
    if isinstance(entries, dict):
        entries = [{"split": split, "path": path} for split, path in entries.items()]
    splits: dict[str, str] = {}
    for entry in _listed(entries):
        split, paths = (entry["split"], entry["path"]) if isinstance(entry, dict) else ("", entry)
        for path in _listed(paths):
            pattern = re.sub(r"^\./|(?<=/)/|(?<=\*)\*/", "", folder + path)
            for file in files:
                if fnmatchcase(file, pattern):
                    splits.setdefault(file, str(split) or _split_in(file))
    return splits


def _split_in(file: str) -> str:
    return next(filter(split_named, reversed(words(file))), "")


def _class_names(settings: dict[str, Any], config: str) -> dict[str, list[str]]:
    found = {}
    for info in _listed(settings.get("dataset_info") or []):
        if str(info.get("config_name", config)) != config:
            continue
        for feature in info.get("features") or []:
            kind = feature.get("dtype") or feature.get("sequence") or feature.get("list")
            if isinstance(kind, dict) and "class_label" in kind:
                names = kind["class_label"]["names"]
                if isinstance(names, dict):
                    names = [names[number] for number in sorted(names, key=int)]
                found[feature["name"]] = list(map(str, names))
    return found


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
