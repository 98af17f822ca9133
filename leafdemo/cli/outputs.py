"""Keeps a command from writing over an input, or over a file of another kind than its own."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from leafdemo.errors import LeafdemoError

_START_BYTES = 4096
Recogniser = Callable[[bytes], bool]  # whether a file that starts so was written by the command


def check_output(path: Path, kinds: Mapping[str, Recogniser], inputs: Iterable[Path] = ()) -> str:
    """`kinds` is by suffix, where "" stands for any. Returns the suffix."""
    suffix = path.suffix.lower()
    if (is_own := kinds.get(suffix) or kinds.get("")) is None:
        raise LeafdemoError(f"--out must end in {' or '.join(kinds)}.")
    if not path.exists():
        return suffix
    if path.is_dir():
        raise LeafdemoError(f"{path} is a folder. Give --out a file's name.")
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise LeafdemoError(f"--out is {path.name}, which is an input. Choose another name.")
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if start and not is_own(start):
        raise LeafdemoError(
            f"{path} exists, and this command did not write it. Choose another name, or delete it."
        )
    return suffix
