"""Runs a part of a network on arrays: as cached ONNX on a CPU, and otherwise in torch.

Each network is written once, in torch. A diagnosis on a CPU needs torch only to fill the cache.
"""

import hashlib
import logging
import sys
import tempfile
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime
import safetensors.numpy
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from leafdemo.models.config import Backbone
from leafdemo.models.sessions import OnnxModule, Runner
from leafdemo.system import machine, memory, processes
from leafdemo.system.files import replacing

if TYPE_CHECKING:
    from torch import Tensor, nn

KEPT_FILES = 24  # most have 6 to 25 MB
GRAPH_VERSION = 4  # raise it when the conversion, or a network's inputs or outputs, change
CONVERSION_BYTES = 1500 * 2**20
_DAMAGED = (
    failures.InvalidProtobuf,
    failures.InvalidArgument,
    failures.InvalidGraph,
    failures.Fail,
)


class Part(ABC):
    """Describes a torch module without importing torch, and can be sent to another process."""

    backbone: Backbone | None = None
    eight_bit = True

    @property
    @abstractmethod
    def identity(self) -> str:
        """Must change whenever the module does: it names the file in the cache."""

    @abstractmethod
    def build(self) -> "tuple[nn.Module, tuple[Tensor, ...]]":
        """The module, and an example of its inputs."""

    def convert(self, path: Path) -> None:
        from leafdemo.models.conversion import export_onnx
        from leafdemo.models.quantisation import quantise

        module, examples = self.build()
        with replacing(path) as draft:
            export_onnx(module, examples, draft)
            if self.eight_bit:
                quantise(draft)


class Runtime:
    """Loads its part on first use. Parts that are equal share one."""

    def __init__(self, part: Part, device: str, onnx: bool) -> None:
        self._part, self._device, self._onnx = part, device, onnx
        self._runner: Runner | None = None
        self._loading = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with self._loading:
            if self._runner is None:
                self._runner = self._load()
        return self._runner(*inputs)

    def _load(self) -> Runner:
        if self._onnx and self._device == "cpu":
            try:
                return _cached_onnx(self._part)
            except (RuntimeError, *_DAMAGED) as error:
                logging.getLogger(__name__).info("Using torch, as ONNX failed: %s", error)
        from leafdemo.models.conversion import on_arrays

        return on_arrays(self._part.build()[0], self._device)


_runtimes: WeakValueDictionary[tuple[str, str], Runtime] = WeakValueDictionary()


def runtime_of(part: Part, device: str, onnx: bool = True) -> Runtime:
    return _runtimes.setdefault((part.identity, device), Runtime(part, device, onnx))


def digest(tensors: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(safetensors.numpy.save(tensors)).hexdigest()


def cache_path(part: Part) -> Path:
    named = f"{part.identity} {GRAPH_VERSION} {onnxruntime.__version__}"
    return machine.cache() / "int8" / f"{hashlib.sha256(named.encode()).hexdigest()[:32]}.onnx"


def _cached_onnx(part: Part) -> OnnxModule:
    path = cache_path(part)
    with suppress(OSError, *_DAMAGED):
        module = OnnxModule(path.read_bytes())
        with suppress(OSError):
            path.touch()
        return module
    graph = _converted(part)
    with suppress(OSError):  # a read-only cache only costs the next start its time
        with replacing(path) as draft:
            draft.write_bytes(graph)
        by_age = sorted(path.parent.glob("[!.]*"), key=lambda file: -file.stat().st_mtime)
        for stale in by_age[KEPT_FILES:]:
            stale.unlink()
    return OnnxModule(graph)


def _converted(part: Part) -> bytes:
    from leafdemo.models.pinned import weights_of

    if part.backbone:
        weights_of(part.backbone)  # here, where its progress and its failures can be told
    with tempfile.TemporaryDirectory() as folder, memory.reserved(CONVERSION_BYTES):
        work = partial(part.convert, Path(folder, "part.onnx"))
        if "torch" in sys.modules:
            work()
        else:  # a server would keep torch's half gigabyte for good
            processes.run_apart(work)
        return Path(folder, "part.onnx").read_bytes()
