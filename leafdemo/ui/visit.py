"""One request of one visitor: their workspace, and the work that is done for them."""

import hashlib
import secrets
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cachetools import TTLCache
from PIL import Image

from leafdemo import hub
from leafdemo.diagnosis.comparison import Opinion, opinion_of
from leafdemo.diagnosis.pipeline import warm_up
from leafdemo.errors import LeafdemoError
from leafdemo.models.config import ModelConfig
from leafdemo.models.shipped import HOSTED
from leafdemo.photos.loading import WORKING_SIDE, is_slow_to_decode, load_photo
from leafdemo.server.hosting import Host
from leafdemo.server.jobs import KEPT_SECONDS, UNWANTED_SECONDS, BusyError, Client, Job, Jobs, Lane
from leafdemo.system.language import in_words
from leafdemo.system.parallel import Progress
from leafdemo.workspace import current
from leafdemo.workspace.models import Models
from leafdemo.workspace.photos import Photo

EVERYONE = Client("everyone", "server")  # for work that all visitors share
KEPT_PICTURES = 150


@dataclass(frozen=True)
class Outcome[Value]:
    """Of some work: its value, or why there is none, or else how far it has come."""

    value: Value | None = None
    problem: str = ""
    done: int = 0
    total: int = 0

    @property
    def waiting(self) -> bool:
        return self.value is None and not self.problem

    def without_value(self) -> "Outcome[Any]":
        return Outcome(None, self.problem, self.done, self.total)


@dataclass(frozen=True)
class ReadyModel:
    """What a page needs to know of a model. The model itself stays under the library's budget."""

    name: str
    title: str
    identity: str
    config: ModelConfig
    megabytes: float
    input_side: int
    has_evidence: bool


class Pictures:
    """Each is drawn only when the browser asks for it, so no answer waits for its pictures."""

    def __init__(self) -> None:
        self._salt, self._lock = secrets.token_hex(), threading.Lock()
        self._makers: TTLCache[str, tuple[str, Any, Callable[[], Image.Image]]]
        self._makers = TTLCache(KEPT_PICTURES, KEPT_SECONDS)

    def offer(self, visitor: str, key: Hashable, make: Callable[[], Image.Image]) -> str:
        token = hashlib.sha256(f"{self._salt} {visitor} {key!r}".encode()).hexdigest()[:32]
        with self._lock:
            self._makers[token] = visitor, key, make
        return token

    def maker(self, token: str) -> Callable[[], Image.Image] | None:
        with self._lock:
            return self._makers[token][2] if token in self._makers else None

    def forget(self, visitor: str, matches: Callable[[Any], bool]) -> None:
        with self._lock:
            for token, (own, key, _) in list(self._makers.items()):
                if own == visitor and matches(key):
                    del self._makers[token]


@dataclass
class Server:
    host: Host
    jobs: Jobs = field(default_factory=Jobs)
    pictures: Pictures = field(default_factory=Pictures)
    # By visitor, the upload that may become their current photo. An earlier one may not.
    latest_photo: TTLCache[str, Path] = field(
        default_factory=lambda: TTLCache(10_000, KEPT_SECONDS)
    )
    addresses: list[str] = field(default_factory=list)  # at which other devices reach it


class Visit:
    """A key begins with the id of the photo or collection that its work is about."""

    def __init__(self, server: Server, client: Client, address: str = "") -> None:
        self.server, self.client, self.host = server, client, server.host
        self.address = address  # of the page, as this visitor sees it
        self.workspace = server.host.workspace(client.visitor)
        self.store = self.workspace.store
        self.models = Models(self.workspace, server.host.model)
        self.pending: list[Job] = []
        self.watching = False  # something outside the server's jobs, such as a run

    @cached_property
    def preferences(self) -> dict[str, Any]:
        return self.store.preferences()

    @cached_property
    def current(self) -> current.Current:
        with self.store.reading() as db:
            return current.read(db)

    @property
    def model_name(self) -> str:
        name, gone = self.current.model, self.current.model == HOSTED and not self.host.model
        return self.host.default_model if gone or not name else name

    def compute[Value](
        self,
        key: tuple[Hashable, ...],
        lane: Lane,
        work: Callable[[Progress], Value],
        patience: float | None = UNWANTED_SECONDS,
        shared: bool = False,
    ) -> Outcome[Value]:
        """Never waits. While the work is under way, the panel is drawn again and again."""
        try:
            job = self.server.jobs.need(
                EVERYONE if shared else self.client, key, lane, work, patience
            )
        except BusyError as error:
            return Outcome(problem=in_words(error))
        if not job.future.done():
            self.pending.append(job)
            return Outcome(done=job.done, total=job.total)
        failure = job.future.exception()
        if isinstance(failure, LeafdemoError):
            return Outcome(problem=in_words(failure))
        self.watching |= failure is not None  # it was dropped just now, and starts again
        return Outcome(None if failure else job.future.result())

    def later(self, lane: Lane, work: Callable[[Progress], Any]) -> Job:
        """For an action's slow part."""
        return self.server.jobs.once(self.client, lane, work)

    def picture(
        self, key: tuple[Hashable, ...], make: Callable[[], Image.Image], shared: bool = False
    ) -> str:
        visitor = (EVERYONE if shared else self.client).visitor
        return f"app/pictures/{self.server.pictures.offer(visitor, key, make)}"

    def photo_address(self, photo_id: str, size: str = "small") -> str:
        return f"app/photos/{self.client.visitor}/{photo_id}/{size}"

    def forget(self, matches: Callable[[Any], bool] = lambda key: True) -> None:
        self.server.jobs.forget(self.client.visitor, matches)
        self.server.pictures.forget(self.client.visitor, matches)

    def model(self, name: str | None = None) -> Outcome[ReadyModel]:
        chosen = name or self.model_name

        def load(progress: Progress) -> ReadyModel:
            hub.download_progress.set(progress)
            warm_up(model := self.models.load(chosen))
            facts = model.config, model.megabytes, model.input_side, model.has_evidence
            return ReadyModel(chosen, self.models.title(chosen), model.identity, *facts)

        key, shared = ("model", chosen, self.models.version(chosen)), self.models.is_shared(chosen)
        return self.compute(key, "loading", load, None if shared else UNWANTED_SECONDS, shared)

    def decoded(self, photo: Photo, side: int = WORKING_SIDE) -> Outcome[Image.Image]:
        path, side = self.workspace.folder / photo.path, max(side, WORKING_SIDE)
        key = photo.id, "decoded", side
        known = self.server.jobs.knows(self.client.visitor, key)
        lane: Lane = "batch" if not known and is_slow_to_decode(path) else "quick"
        return self.compute(key, lane, lambda _: load_photo(path, side))

    def opinion(self, photo: Photo, model: ReadyModel, severity: bool = True) -> Outcome[Opinion]:
        if (image := (decoded := self.decoded(photo, model.input_side)).value) is None:
            return decoded.without_value()
        return self.compute(
            (photo.id, "opinion", model.identity, severity or model.has_evidence),
            "quick",
            lambda _: opinion_of(
                self.models.load(model.name), image, severity or model.has_evidence
            ),
        )
