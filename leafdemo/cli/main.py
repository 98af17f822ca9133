"""The `leafdemo` command. It imports only what the chosen command needs, so `--help` is instant."""

import errno
import io
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence

from leafdemo.cli.arguments import parser
from leafdemo.errors import LeafdemoError


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = parser(with_settings="train" in arguments).parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _command(options.command)(options) or 0
    except BrokenPipeError:  # as under `| head`; Python would complain again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except LeafdemoError as error:
        print(f"leafdemo: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        # A full disk is met in a draft, whose name would mean nothing.
        where = f": {error.filename}" if error.filename and error.errno != errno.ENOSPC else ""
        print(f"leafdemo: {error.strerror or error}{where}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _command(name: str) -> Callable[[Namespace], int | None]:
    match name:
        case "diagnose" | "explain":
            from leafdemo.cli import photos

            return photos.diagnose if name == "diagnose" else photos.explain
        case "survey":
            from leafdemo.cli.survey import survey

            return survey
        case "inspect" | "evaluate":
            from leafdemo.cli import datasets

            return datasets.inspect if name == "inspect" else datasets.evaluate
        case "train" | "resume":
            from leafdemo.cli import runs

            return runs.train if name == "train" else runs.resume
    from leafdemo.cli import models

    return models.COMMANDS[name]
