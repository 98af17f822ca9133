"""Who may do what: the owner of this computer, or the visitors of a public server."""

import hashlib
import hmac
import logging
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from uuid import uuid4

from leafdemo.errors import LeafdemoError
from leafdemo.models import shipped
from leafdemo.system import machine, memory
from leafdemo.trainer.recipes import BACKBONES
from leafdemo.trainer.runs import Run
from leafdemo.trainer.settings import Settings
from leafdemo.workspace.storage import SWEEP_SECONDS, Storage, visitors
from leafdemo.workspace.workspace import Workspace

PUBLIC_UPLOAD_BYTES = 500 * 2**20
PUBLIC_PHOTOS = 3000
PUBLIC_MINUTES = 20
PUBLIC_GIGABYTES = 20
PUBLIC_WAITING_RUNS = 4
PUBLIC_BATCH_PIXELS = 48 * 224 * 224
LOCAL_UPLOAD_BYTES = 20 * 2**30
LOOPBACK = {"127.0.0.1", "localhost", "::1"}
OWNER = "owner"  # the name of a local server's one workspace
TIDY_EVERY = 240  # sweeps


@dataclass(frozen=True)
class Host:
    public: bool
    training: bool = True
    training_password: str = ""
    storage: Storage = field(default_factory=lambda: Storage(PUBLIC_GIGABYTES * 2**30))
    model: str | None = None  # the page's default, in place of the shipped one

    @classmethod
    def at(cls, address: str, public: bool = False, model: str | None = None) -> "Host":
        gigabytes = machine.number_from("LEAFDEMO_DISK_GB") or PUBLIC_GIGABYTES
        training = os.environ.get("LEAFDEMO_TRAINING", "").lower()
        deployed = str(shipped.DEPLOYED) if shipped.DEPLOYED.is_dir() else None
        return cls(
            public=public or machine.on_space() or address.strip("[]") not in LOOPBACK,
            training=training not in {"off", "0", "false", "no"},
            training_password=os.environ.get("LEAFDEMO_TRAINING_PASSWORD", ""),
            storage=Storage(int(gigabytes * 2**30)),
            model=model or deployed,
        )

    @property
    def default_model(self) -> str:
        return shipped.HOSTED if self.model else shipped.DEFAULT_MODEL

    @property
    def upload_bytes(self) -> int:
        return PUBLIC_UPLOAD_BYTES if self.public else LOCAL_UPLOAD_BYTES

    def name_for(self, key: str | None) -> str:
        """Of a visitor's workspace, from the secret that their browser keeps.

        Without one, nothing is remembered.
        """
        if not self.public:
            return OWNER
        return hashlib.sha256((key if key and is_token(key) else uuid4().hex).encode()).hexdigest()[
            :32
        ]

    def workspace(self, name: str) -> Workspace:
        if not self.public:
            return Workspace(machine.home(), False, self.storage)
        if not is_token(name):
            raise LeafdemoError("There is no such workspace.")
        with suppress(FileNotFoundError):
            os.utime(visitors() / name)  # it is kept for a day from now
        return Workspace(visitors() / name, True, self.storage)

    def keep_tidy(self) -> None:
        """Runs for as long as the server does, whatever one sweep meets."""
        for sweep in count():
            try:
                if self.public:
                    self.storage.sweep()
                folders = list(visitors().glob("*")) if self.public else [machine.home()]
                for folder in folders if sweep % TIDY_EVERY == 0 else ():
                    with suppress(LeafdemoError):
                        Workspace(folder, self.public, self.storage).tidy()
            except Exception as error:
                logging.getLogger(__name__).warning("Tidying up failed: %s", error)
            memory.release()
            time.sleep(SWEEP_SECONDS)

    def admit_training(self, workspace: Workspace, password: str | None) -> None:
        if not self.training:
            raise LeafdemoError("Training is turned off on this server.")
        if not hmac.compare_digest((password or "").encode(), self.training_password.encode()):
            raise LeafdemoError("Training on this server needs the host's password.")
        if not self.public:
            return
        workspace.room()
        if any(run.status().active for run in workspace.runs()):
            raise LeafdemoError("You have a run under way. Stop it, or wait for it to finish.")
        runs = [run for folder in visitors().glob("*/runs") for run in Run.all_in(folder)]
        if sum(run.status().active for run in runs) > PUBLIC_WAITING_RUNS:
            raise LeafdemoError("The training queue is full. Try again in a few minutes.")

    def limited(self, settings: Settings, photos: int) -> Settings:
        if not self.public:
            return settings
        if min(photos, settings.max_photos or photos) > PUBLIC_PHOTOS:
            raise LeafdemoError(
                f"This server trains on at most {PUBLIC_PHOTOS:,} photos; this set has {photos:,}."
            )
        if settings.backbone not in BACKBONES:
            raise LeafdemoError("This server offers only the backbones in the list.")
        if settings.batch * settings.size**2 > PUBLIC_BATCH_PIXELS:
            raise LeafdemoError(
                "That needs more memory than this server gives. Lower the batch or size."
            )
        return settings.changed(max_minutes=PUBLIC_MINUTES)


def is_token(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{32}", text) is not None
