"""An app in a process of its own, on loopback. The tests use this too."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

# Still loopback, but not the address that counts as this computer's own.
PUBLIC = "127.0.0.2"
_STARTING_SECONDS = 120


class Server(NamedTuple):
    url: str
    process: psutil.Process
    folder: Path
    port: int

    def megabytes(self) -> int:
        """With its child processes."""
        total = 0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total >> 20


@contextmanager
def serving(
    folder: Path,
    host: str = "127.0.0.1",
    module: Sequence[str] = ("leafdemo", "serve"),
    port: int = 0,
    **environment: str,
) -> Iterator[Server]:
    """Its files and its log go into `folder`. A traceback in the log is an error."""
    with socket.create_server((host, port)) as free:
        port = free.getsockname()[1]
    own = {
        "LEAFDEMO_HOME": str(folder / "home"),
        "GRADIO_TEMP_DIR": str(folder / "uploads"),
        "GRADIO_SERVER_NAME": host,
        "GRADIO_SERVER_PORT": str(port),
    }
    log = folder / "server.log"
    with log.open("w") as file:
        server = psutil.Popen(
            [sys.executable, "-m", *module],
            env=os.environ | own | environment,
            stdout=file,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + _STARTING_SECONDS
        while not _listening(host, port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield Server(f"http://{host}:{port}", server, folder, port)
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (*server.children(), server):
                process.kill()
        server.wait()
    assert "Traceback" not in log.read_text(), log.read_text()


def _listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
