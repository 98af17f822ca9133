"""Work through many photos on every core, in flat memory."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

from leafdemo.system import machine

# Told how much is done out of how much. It may raise, which cancels the work.
Progress = Callable[[int, int], None]

_thread = threading.local()


def no_progress(done: int, total: int) -> None:
    pass


def keep_to_one_core(keep: bool = True) -> None:
    """For a thread whose siblings fill the other cores."""
    _thread.has_one_core = keep


def has_one_core() -> bool:
    return getattr(_thread, "has_one_core", False)


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`, in order. Unlike `Executor.map` it stays only a few items ahead."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or has_one_core():
        yield from map(work, chain(first, items))
        return
    workers = machine.cores()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers, initializer=keep_to_one_core) as pool:
        try:
            for item in chain(first, items):
                pending.append(pool.submit(contextvars.copy_context().run, work, item))
                if len(pending) > 4 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
