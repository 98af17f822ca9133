"""The plot and the date that a photo's folders give, as in `north/2026-05-01` or the reverse."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from leafdemo.data.dataset import read_split
from leafdemo.errors import LeafdemoError
from leafdemo.system.language import LANGUAGES, N_

DAY_FIRST, MONTH_FIRST = N_("day first"), N_("month first")
_GAP = r"[-_./: ]"
_YEAR, _SMALL, _WORD = r"(?P<year>20\d\d)", r"\d\d?", r"(?P<word>[^\W\d_]{3,9})\.?"
_PATTERNS = (
    rf"{_YEAR}(?P<gap>{_GAP})(?P<month>{_SMALL})(?P=gap)(?P<day>{_SMALL})",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    rf"(?P<one>{_SMALL})(?P<gap>{_GAP})(?P<two>{_SMALL})(?P=gap){_YEAR}",
    r"(?P<one>\d\d)(?P<gap>[-.])(?P<two>\d\d)(?P=gap)(?P<year>[23]\d)",
    rf"(?P<day>{_SMALL})(?:st|nd|rd|th|er)?{_GAP}?(?:de )?{_WORD}{_GAP}?(?:de )?{_YEAR}",
    rf"{_WORD}{_GAP}?(?P<day>{_SMALL})(?:st|nd|rd|th)?,?{_GAP}{_YEAR}",
)
_CAMERA_FOLDERS = re.compile(r"dcim|\d{3}(?:apple|andro|canon|media|_?pana)|images?|photos", re.I)


class Place(NamedTuple):
    plot: str
    date: date | None


class DateQuestion(LeafdemoError):
    """A date such as 01-02-2026 that nothing else in the photos settles."""

    choices = (DAY_FIRST, MONTH_FIRST)


def places_of(
    taken: dict[str, date | None], order: str | None = None, ignored: Collection[str] = ()
) -> dict[str, Place]:
    """By file, from its path and the date that its camera noted. A folder's date comes first."""
    folders = {file: PurePosixPath(file).parent.as_posix() for file in taken}
    found = {folder: _split_off_date(folder) for folder in set(folders.values())}
    order = order or _order_of({(found[folders[file]][1], day) for file, day in taken.items()})
    parts = {folder: _meaningful(rest, ignored) for folder, (rest, _) in found.items()}
    # A zip often wraps everything in one folder, which is no plot unless it is the only one.
    deepest = max(map(len, parts.values()), default=0)
    shared = takewhile(lambda level: len(set(level)) == 1, zip(*parts.values(), strict=False))
    wrapper = min(len(list(shared)), max(0, deepest - 1))

    places = {}
    for file, folder in folders.items():
        readings = [day for day in found[folder][1] if day]
        if len(set(readings)) > 1 and order is None:
            raise DateQuestion(
                "Is the day or the month first in the folder '{folder}'? "
                "Dates written as 2026-05-01 are never in doubt.",
                folder=folder,
            )
        day = readings[-1 if order == MONTH_FIRST else 0] if readings else taken[file]
        places[file] = Place("/".join(parts[folder][wrapper:]), day)
    return places


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key by which plot 2 comes before plot 10."""
    parts = re.findall(r"(\d{1,9})|(\D+)", name.casefold())
    return [(int(digits or 0), text) for digits, text in parts]


_Readings = tuple[date | None, date | None]  # with the day first, and with the month first


def _split_off_date(folder: str) -> tuple[str, _Readings]:
    folder = unicodedata.normalize("NFC", folder)
    for pattern in _PATTERNS:
        # The innermost counts: a trip's own folder may be named after its first day.
        for match in reversed(list(re.finditer(rf"(?<!\d){pattern}(?!\d)", folder))):
            if any(readings := _read(match.groupdict())):
                return f"{folder[: match.start()]}/{folder[match.end() :]}", readings
    return folder, (None, None)


def _read(fields: dict[str, str]) -> _Readings:
    def day(month: str | int, day: str) -> date | None:
        with suppress(ValueError):
            return date(2000 + int(fields["year"]) % 100, int(month), int(day))
        return None

    if "one" in fields:
        return day(fields["two"], fields["one"]), day(fields["one"], fields["two"])
    only = day(fields.get("month") or _months().get(_plain(fields["word"]), 0), fields["day"])
    return only, only


def _order_of(evidence: Iterable[tuple[_Readings, date | None]]) -> str | None:
    """From a date that fits one order only, or that a camera confirms."""
    orders = set()
    for (day_first, month_first), taken in evidence:
        if day_first != month_first:
            if month_first is None or (taken and taken == day_first):
                orders.add(DAY_FIRST)
            elif day_first is None or taken == month_first:
                orders.add(MONTH_FIRST)
    return orders.pop() if len(orders) == 1 else None


def _meaningful(folder: str, ignored: Collection[str]) -> list[str]:
    parts = (part.strip(" _-.,") for part in folder.split("/"))
    return [
        part
        for part in parts
        if part
        and part not in ignored
        and not (read_split(part) or _CAMERA_FOLDERS.fullmatch(part))
    ]


@cache
def _months() -> dict[str, int]:
    from babel.dates import get_month_names

    return {
        _plain(name): month
        for language in LANGUAGES
        for width in ("abbreviated", "wide")
        for month, name in get_month_names(width, locale=language).items()
    } | {"sept": 9}


def _plain(word: str) -> str:
    return unicodedata.normalize("NFKD", word.lower()).encode("ascii", "ignore").decode().strip(".")
