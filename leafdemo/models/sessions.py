"""Runs an ONNX file on the CPU, on all cores or with a photo to each."""

import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime

from leafdemo.system import machine
from leafdemo.system.parallel import has_one_core, in_parallel

INPUTS = ["pixels", "tokens"]  # a module's first argument, whatever it holds, and its second
Runner = Callable[..., list[np.ndarray]]  # from batches of inputs to each of a module's outputs

onnxruntime.disable_telemetry_events()
_all_cores = threading.Lock()


class OnnxModule:
    """Runs photos one by one, so that no photo's rounding depends on its batch."""

    def __init__(self, open_with_threads: Callable[[int], onnxruntime.InferenceSession]) -> None:
        self._open_with_threads = open_with_threads
        self._on_all_cores = open_with_threads(machine.cores())

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        def run(session: onnxruntime.InferenceSession, row: int) -> list[np.ndarray]:
            parts = (np.ascontiguousarray(batch[row : row + 1]) for batch in inputs)
            return session.run(None, dict(zip(INPUTS, parts, strict=False)))

        count = len(inputs[0])
        if count == 1 and not has_one_core() and _all_cores.acquire(blocking=False):
            try:
                return run(self._on_all_cores, 0)
            finally:
                _all_cores.release()
        session = self._on_one_core
        runs = in_parallel(lambda row: run(session, row), range(count))
        return [np.concatenate(parts) for parts in zip(*runs, strict=True)]

    @cached_property
    def _on_one_core(self) -> onnxruntime.InferenceSession:
        return self._open_with_threads(1)  # a photo to each core beats every core on each photo


def open_session(graph: Path | bytes, threads: int) -> onnxruntime.InferenceSession:
    """A path saves memory, as a session keeps any bytes that it is given."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised, and need not be printed as well
    # Idle threads that spin would take the cores from decoding and from torch.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
