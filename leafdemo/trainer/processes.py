"""Trains a run in a process of its own, which outlives a page and yields to diagnoses."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from leafdemo.errors import LeafdemoError
from leafdemo.system import machine, processes
from leafdemo.trainer.runs import Run, Status


def launch(run: Run) -> None:
    """Start or resume a run."""
    run.withdraw_stop()
    run.report(Status(state="queued", message="Starting"))
    with (run.folder / "log.txt").open("ab") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        folder = str(run.folder.resolve())
        process = processes.start(__name__, folder, **streams, **processes.detached())
    threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie


def _main(folder: Path) -> None:
    if hasattr(os, "nice"):
        os.nice(processes.NICENESS)
    from leafdemo.trainer.engine import train

    try:
        train(Run.open(folder), queue=machine.home() / "queue")
    except LeafdemoError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
