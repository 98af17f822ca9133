"""All of the server's computing, shared out fairly.

A job is named by what it computes from. A page asks for the jobs of its current state each time it
is drawn, so an earlier photo's result is never shown, and work that no page asks for is dropped.
"""

import contextvars
import logging
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal, NamedTuple

from cachetools import LRUCache, TTLCache

from leafdemo.errors import LeafdemoError
from leafdemo.system import machine, parallel, processes
from leafdemo.system.parallel import Progress

Lane = Literal["quick", "loading", "maps", "slow", "batch"]

VISITOR_SHARE = 32  # unfinished jobs in one lane
ADDRESS_SHARE = 96  # a visitor's key costs nothing, so their network address counts too
LANE_LENGTH = 400
UNWANTED_SECONDS = 12
KEPT_RESULTS, KEPT_SECONDS = 100, 1800
# A request lets go of the interpreter's lock hundreds of times, and while a slow job runs Python
# it waits this long to get it back, each time. The usual 5 ms add up to seconds.
SWITCH_SECONDS = 0.0005


class BusyError(LeafdemoError):
    """Its messages are in the catalogues."""


class DroppedError(Exception):
    """Raised within a job that nobody waits for."""


class Client(NamedTuple):
    visitor: str
    address: str


@dataclass(eq=False)
class Job:
    client: Client
    lane: Lane
    work: Callable[[Progress], Any]
    patience: float | None  # seconds without being asked for, after which it is dropped
    future: Future[Any] = field(default_factory=Future)
    running: bool = False
    done: int = 0
    total: int = 0
    asked: float = field(default_factory=time.monotonic)

    @property
    def unwanted(self) -> bool:
        return self.patience is not None and time.monotonic() - self.asked > self.patience

    def drop(self) -> None:
        self.patience = -1

    def finish(self, result: Any = None, failure: Exception | None = None) -> None:
        del self.work  # which holds its request, and through that other jobs and their pixels
        if failure:
            self.future.set_exception(failure)
        else:
            self.future.set_result(result)

    def report(self, done: int, total: int) -> None:
        if self.unwanted:
            raise DroppedError
        self.done, self.total = done, total


Key = tuple[Hashable, ...]
_Key = tuple[str, Key]  # with the visitor
_ONCE = "once"


class Jobs:
    def __init__(self) -> None:
        sys.setswitchinterval(SWITCH_SECONDS)
        self._changed = threading.Condition()
        self._unfinished: dict[_Key, Job] = {}
        self._finished: TTLCache[_Key, Job] = TTLCache(KEPT_RESULTS, KEPT_SECONDS)
        self._turns, self._last_turn = count(1), LRUCache[str, int](10_000)
        workers: dict[Lane, int] = {
            "quick": machine.cores(),
            "loading": 4,
            "maps": 1,
            "slow": 1,
            "batch": 4,
        }
        for lane, number in workers.items():
            for _ in range(number):
                threading.Thread(target=self._serve, args=[lane], daemon=True).start()

    def need(
        self,
        client: Client,
        key: Key,
        lane: Lane,
        work: Callable[[Progress], Any],
        patience: float | None = UNWANTED_SECONDS,
    ) -> Job:
        """The job of that key, which is started if it is neither under way nor remembered."""
        own = client.visitor, key
        with self._changed:
            if job := self._finished.get(own) or self._unfinished.get(own):
                job.asked = time.monotonic()
                return job
            self._admit(client, lane)
            job = self._unfinished[own] = Job(client, lane, work, patience)
            self._changed.notify_all()
            return job

    def once(self, client: Client, lane: Lane, work: Callable[[Progress], Any]) -> Job:
        """A job whose result only its caller gets. It keeps the caller's language."""
        context = contextvars.copy_context()
        return self.need(
            client, ("", _ONCE, object()), lane, lambda report: context.run(work, report)
        )

    def knows(self, visitor: str, key: Key) -> bool:
        with self._changed:
            return (visitor, key) in self._finished

    def remember(self, client: Client, key: Key, result: Any) -> None:
        """What was computed anyway, on the way to something else."""
        job = Job(client, "quick", lambda _: result, None)
        job.finish(result)
        with self._changed:
            self._finished[client.visitor, key] = job

    def forget(self, visitor: str, matches: Callable[[Any], bool], finished: bool = True) -> None:
        """Stops a visitor's jobs, and drops their results."""
        with self._changed:
            for own in [*self._unfinished, *(self._finished if finished else ())]:
                if own[0] == visitor and own[1][1] != _ONCE and matches(own[1]):
                    self._drop(own)

    def forget_failures(self, visitor: str) -> None:
        """So that they are tried again."""
        with self._changed:
            for own, job in list(self._finished.items()):
                if own[0] == visitor and job.future.exception():
                    self._drop(own)

    def _drop(self, own: _Key) -> None:
        self._finished.pop(own, None)
        if job := self._unfinished.pop(own, None):
            job.drop()
            if not job.running:
                job.finish(failure=DroppedError())

    def _admit(self, client: Client, lane: Lane) -> None:
        self._drop_unwanted()
        clients = [job.client for job in self._unfinished.values() if job.lane == lane]
        if (
            sum(other.visitor == client.visitor for other in clients) >= VISITOR_SHARE
            or sum(other.address == client.address for other in clients) >= ADDRESS_SHARE
        ):
            raise BusyError("You have asked for a lot at once. Wait for that to finish.")
        if len(clients) >= LANE_LENGTH:
            raise BusyError("The server is busy. Try again in a minute.")

    def _drop_unwanted(self) -> None:
        for own in [own for own, job in self._unfinished.items() if job.unwanted]:
            self._drop(own)

    def _next(self, lane: Lane) -> tuple[_Key, Job] | None:
        """From the address, and then the visitor, whose last turn is longest ago."""
        self._drop_unwanted()
        jobs = [pair for pair in self._unfinished.items() if pair[1].lane == lane]
        busy = Counter(job.client.visitor for _, job in jobs if job.running)
        # Long jobs leave some of the lane's workers to other visitors.
        waiting = [p for p in jobs if not p[1].running and (lane == "quick" or busy[p[0][0]] < 2)]

        def last_turns(pair: tuple[_Key, Job]) -> list[int]:
            visitor, address = pair[1].client
            return [self._last_turn.get(f"{lane} {name}", 0) for name in (address, visitor)]

        return min(waiting, key=last_turns, default=None)

    def _serve(self, lane: Lane) -> None:
        if lane in ("maps", "slow", "batch"):
            processes.yield_processor()
        while True:
            with self._changed:
                chosen = self._changed.wait_for(lambda: self._next(lane))
                assert chosen is not None
                own, job = chosen
                job.running = True
                for name in job.client:
                    self._last_turn[f"{lane} {name}"] = next(self._turns)
                crowded = sum(other.lane == "quick" for other in self._unfinished.values()) > 1
            parallel.keep_to_one_core(lane == "quick" and crowded)
            self._run(own, job)
            del chosen, job  # or an idle worker would hold on to the result

    def _run(self, own: _Key, job: Job) -> None:
        result = None
        failure: Exception | None = None
        try:
            result = contextvars.Context().run(job.work, job.report)
        except (LeafdemoError, DroppedError) as error:
            failure = error.with_traceback(None)  # its frames hold pixels
            failure.__cause__ = failure.__context__ = None
        except OSError as error:
            failure = LeafdemoError(f"A file could not be used: {error.strerror or error}.")
        except Exception as error:
            logging.getLogger(__name__).exception("A job failed")
            failure = LeafdemoError(f"Something went wrong: {type(error).__name__}: {error}")
        with self._changed:
            job.finish(result, failure)
            if self._unfinished.get(own) is job:
                del self._unfinished[own]
                if not isinstance(failure, DroppedError) and own[1][1] != _ONCE:
                    self._finished[own] = job
            self._changed.notify_all()
