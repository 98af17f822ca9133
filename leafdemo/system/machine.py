"""What leafdemo reads from its surroundings: folders, cores and environment variables."""

import math
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from leafdemo.errors import LeafdemoError


def home() -> Path:
    """Where users' runs, uploads and imported models are kept."""
    return Path(os.environ.get("LEAFDEMO_HOME") or platformdirs.user_data_dir("leafdemo"))


def cache() -> Path:
    """Where files are kept that can be made again."""
    return Path(os.environ.get("LEAFDEMO_CACHE") or platformdirs.user_cache_dir("leafdemo"))


def data_folder() -> Path | None:
    folder = os.environ.get("LEAFDEMO_DATA")
    return Path(folder).resolve() if folder else None


def on_space() -> bool:
    return os.environ.get("SYSTEM") == "spaces" and "SPACE_ID" in os.environ


def on_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in {"1", "t", "true"}


def number_from(variable: str) -> float | None:
    if not (text := os.environ.get(variable, "").strip()):
        return None
    with suppress(ValueError):
        if 0 < (value := float(text)) < math.inf:
            return value
    raise LeafdemoError(f"{variable} is '{text}'. It must be a positive number.")


def cores() -> int:
    # A Space sees all of its host's cores but may use only CPU_CORES of them.
    if stated := number_from("CPU_CORES"):
        return max(1, int(stated))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def has_bfloat16() -> bool:
    with suppress(OSError):  # only Linux tells
        return "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    return False
