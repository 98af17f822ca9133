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
from typing import TYPE_CHECKING, Literal
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime
import safetensors.numpy
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from leafdemo.models.config import Backbone
from leafdemo.models.sessions import OnnxModule, Runner, open_session
from leafdemo.system import machine, memory, processes
from leafdemo.system.files import replacing

if TYPE_CHECKING:
    from torch import Tensor, nn

Precision = Literal["int8", "float32"]

KEPT_FILES = 40  # a trained model has two, of 30 MB together
GRAPH_VERSION = 5  # raise it when the conversion, or a network's inputs or outputs, change
CONVERSION_BYTES = 1500 * 2**20
_DAMAGED = (
    failures.InvalidProtobuf,
    failures.InvalidArgument,
    failures.InvalidGraph,
    failures.NoSuchFile,
    failures.Fail,
)


class Part(ABC):
    """Describes a torch module without importing torch, and can be sent to another process."""

    backbone: Backbone | None = None
    precisions: tuple[Precision, ...] = ("int8", "float32")  # from the fastest to the most exact

    @property
    @abstractmethod
    def identity(self) -> str:
        """Must change whenever the module does: it names the file in the cache."""

    @abstractmethod
    def build(self) -> "tuple[nn.Module, tuple[Tensor, ...]]":
        """The module, and an example of its inputs."""

    def convert(self, folder: Path) -> None:
        """Writes a file for each precision, named after it."""
        from leafdemo.models.conversion import export_onnx
        from leafdemo.models.quantisation import quantise

        export_onnx(*self.build(), folder / "float32.onnx")
        if "int8" in self.precisions:
            quantise(folder / "float32.onnx", folder / "int8.onnx")


class Runtime:
    """Loads its part on first use. Parts that are equal share one."""

    def __init__(self, part: Part, device: str, precision: Precision | None) -> None:
        """Without a precision it runs in torch."""
        self._part, self._device, self._precision = part, device, precision
        self._runner: Runner | None = None
        self._loading = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with self._loading:
            if self._runner is None:
                self._runner = self._load()
        return self._runner(*inputs)

    def _load(self) -> Runner:
        if self._precision:
            try:
                return OnnxModule(partial(_cached_session, self._part, self._precision))
            except (RuntimeError, *_DAMAGED) as error:
                logging.getLogger(__name__).info("Using torch, as ONNX failed: %s", error)
        from leafdemo.models.conversion import on_arrays

        return on_arrays(self._part.build()[0], self._device)


_runtimes: WeakValueDictionary[tuple[str, str, Precision | None], Runtime] = WeakValueDictionary()


def runtime_of(part: Part, device: str, onnx: bool = True, exact: bool = False) -> Runtime:
    precision = part.precisions[-1 if exact else 0] if onnx and device == "cpu" else None
    key = part.identity, device, precision
    return _runtimes.setdefault(key, Runtime(part, device, precision))


def digest(tensors: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(safetensors.numpy.save(tensors)).hexdigest()


def cache_path(part: Part, precision: Precision) -> Path:
    named = f"{part.identity} {precision} {GRAPH_VERSION} {onnxruntime.__version__}"
    return machine.cache() / "int8" / f"{hashlib.sha256(named.encode()).hexdigest()[:32]}.onnx"


def _cached_session(part: Part, precision: Precision, threads: int) -> onnxruntime.InferenceSession:
    path = cache_path(part, precision)
    with suppress(OSError, *_DAMAGED):
        session = open_session(path, threads)
        with suppress(OSError):
            path.touch()
        return session
    graphs = _converted(part)
    with suppress(OSError):  # a read-only cache only costs time
        for own_precision, graph in graphs.items():
            with replacing(cache_path(part, own_precision)) as draft:
                draft.write_bytes(graph)
        by_age = sorted(path.parent.glob("[!.]*"), key=lambda file: -file.stat().st_mtime)
        for stale in by_age[KEPT_FILES:]:
            stale.unlink()
        return open_session(path, threads)
    return open_session(graphs[precision], threads)


def _converted(part: Part) -> dict[Precision, bytes]:
    from leafdemo.models.pinned import weights_of

    if part.backbone:
        weights_of(part.backbone)  # here, where its progress and its failures can be told
    with tempfile.TemporaryDirectory() as folder, memory.reserved(CONVERSION_BYTES):
        work = partial(part.convert, Path(folder))
        if "torch" in sys.modules:
            work()
        else:  # a server would keep torch's half gigabyte for good
            processes.run_apart(work)
        return {name: Path(folder, f"{name}.onnx").read_bytes() for name in part.precisions}
