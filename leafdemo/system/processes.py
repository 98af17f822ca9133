"""Starting leafdemo's own modules as processes, and yielding the processor to quicker work."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from leafdemo.errors import LeafdemoError

NICENESS = 15


def start(module: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """It finds this copy of leafdemo, installed or not, and no module of the current folder."""
    paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, env=environment, **options)


def detached() -> dict[str, Any]:
    """Options for a process that outlives its parent's terminal, and misses its Ctrl-C."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return {"creationflags": flags | subprocess.BELOW_NORMAL_PRIORITY_CLASS}
    return {"start_new_session": True}


def run_apart[Result](work: Callable[[], Result]) -> Result:
    """In a new process, whose imports and memory go with it. `work` and its result must pickle.

    `multiprocessing` would run a user's script a second time.
    """
    child = start(__name__, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    output, messages = child.communicate(pickle.dumps(work))
    if child.returncode:
        raise RuntimeError(messages.decode(errors="replace").strip().rpartition("\n")[2])
    if isinstance(result := pickle.loads(output), LeafdemoError):
        raise result
    return result


def _work_for_parent() -> None:
    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)  # what a library prints must not mix with the result
        try:
            result = pickle.load(sys.stdin.buffer)()
        except LeafdemoError as error:
            result = error
        pickle.dump(result, parent)


def yield_processor() -> None:
    """Lower this thread's priority for good, and that of the threads it starts. Linux only."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), NICENESS)


if __name__ == "__main__":
    _work_for_parent()
