"""Where torch's networks run: the processor, or an accelerator that has passed a trial."""

import logging
import os
import platform
import shutil
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from leafdemo.errors import LeafdemoError
from leafdemo.system import machine

_accelerator = threading.RLock()


@cache
def device() -> str:
    chosen = os.environ.get("LEAFDEMO_DEVICE", "").strip().lower() or "auto"
    if chosen == "auto":
        return _found()
    if chosen != "cpu" and (fault := _trial(chosen)):
        raise LeafdemoError(f"LEAFDEMO_DEVICE is '{chosen}', which does not work here: {fault}")
    return chosen


def exclusive(name: str) -> AbstractContextManager[object]:
    """Hold this while using a device. Two threads at once on Apple's GPU can kill the process."""
    return nullcontext() if name == "cpu" else _accelerator


def _found() -> str:
    """torch is slow to import, so only a driver earns asking it."""
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    driver = any(map(shutil.which, ("nvidia-smi", "rocm-smi", "xpu-smi")))
    # ZeroGPU lends its GPU for single calls, each of which costs more than a diagnosis takes.
    if machine.on_zero_gpu() or not (apple or driver):
        return "cpu"
    import torch

    name = str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    if name != "cpu" and (fault := _trial(name)):
        logging.getLogger(__name__).warning("Using the processor, as %s fails: %s", name, fault)
        return "cpu"
    return name


def _trial(name: str) -> str | None:
    """What goes wrong in a small pass. A card older than torch's build is found, yet cannot run."""
    import torch

    try:
        pixels = torch.ones(1, 3, 8, 8, device=name)
        features = torch.nn.functional.conv2d(pixels, pixels[..., :3, :3])
        total = (features @ features).sum().item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).strip().partition("\n")[0]
    return None if total == 27 * 27 * 6**3 else "it computes wrong results"
