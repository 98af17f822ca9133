"""One budget for the large, passing allocations: decoding photos and loading models."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

BUDGET_BYTES = 1500 * 2**20
SMALL_BYTES = 200 * 2**20  # never waits: a phone's photo must not queue behind a poster
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


class Budget:
    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._changed = threading.Condition()

    @contextmanager
    def reserved(self, size: float) -> Iterator[None]:
        """Wait until `size` bytes fit. More than the whole budget gets it to itself."""
        size = min(int(size), self._total) if size > SMALL_BYTES else 0
        with self._changed:
            self._changed.wait_for(lambda: self._free >= size)
            self._free -= size
        try:
            yield
        finally:
            if size:
                release()
                with self._changed:
                    self._free += size
                    self._changed.notify_all()


reserved = Budget(BUDGET_BYTES).reserved


def hold() -> None:
    """glibc would hand each step's large tensors back to the system, and fault them in again."""
    _tell_glibc("mallopt", _M_MMAP_THRESHOLD, 2**25)
    _tell_glibc("mallopt", _M_TRIM_THRESHOLD, 2**29)


def share_heaps() -> None:
    """glibc would give most threads a heap, each with a free end that `release` cannot reach."""
    _tell_glibc("mallopt", _M_ARENA_MAX, 4)


def release() -> None:
    """glibc keeps what each thread has freed, so a server would grow with every heatmap."""
    _tell_glibc("malloc_trim", 0)


def _tell_glibc(function: str, *arguments: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None)[function](*arguments)
