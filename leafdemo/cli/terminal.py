"""What the commands share: progress bars, tables and opening a data set."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from unicodedata import category

from tqdm import tqdm

from leafdemo.errors import LeafdemoError
from leafdemo.system.parallel import Progress


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """File and class names must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" or category(c) == "Zs" else "?" for c in text)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    with tqdm(desc=title, disable=None, leave=False, delay=1) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(printable("  ".join(map(str.ljust, row, widths)).rstrip()))


def pairs(texts: list[str], form: str) -> dict[str, str]:
    if wrong := [text for text in texts if "=" not in text]:
        raise LeafdemoError(f"'{wrong[0]}' should look like {form}.")
    return {name: text for name, _, text in (text.partition("=") for text in texts)}
