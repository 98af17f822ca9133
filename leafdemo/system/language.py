"""Translations, from the gettext catalogues in `locales/`. English unless asked otherwise."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path

from leafdemo.errors import LeafdemoError

ENGLISH = "en"
LOCALES = Path(__file__).parents[1] / "locales"
LANGUAGES = (ENGLISH, *sorted(path.stem for path in LOCALES.glob("*.po")))

current: ContextVar[str] = ContextVar("language", default=ENGLISH)


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = current.set(language)
    try:
        yield
    finally:
        current.reset(token)


def read_language(name: str) -> str:
    """From a code such as `pt` or `pt-BR`."""
    if (code := _code(name)) not in LANGUAGES:
        raise LeafdemoError(f"There is no language '{name}'. Choose from: {', '.join(LANGUAGES)}.")
    return code


@cache
def language_names() -> list[tuple[str, str]]:
    """Each as its speakers write it, with its code."""
    from babel import Locale

    return [((Locale(code).display_name or code).capitalize(), code) for code in LANGUAGES]


def preferred(accept_language: str) -> str:
    """The first of a browser's languages that there is a catalogue for."""
    codes = (_code(part.partition(";")[0]) for part in accept_language.split(","))
    return next((code for code in codes if code in LANGUAGES), ENGLISH)


def _(message: str | None, **values: object) -> str:
    translated = _catalogue(current.get()).gettext(message) if message else ""
    return translated.format(**values) if values else translated


def ngettext(singular: str, plural: str, n: int, **values: object) -> str:
    return _catalogue(current.get()).ngettext(singular, plural, n).format(n=number(n), **values)


def N_(message: str) -> str:
    """Marks a message for the catalogues, where it is translated only later."""
    return message


def in_words(error: LeafdemoError) -> str:
    return _(error.template, **error.values)


def number(value: float, pattern: str = "#,##0.#") -> str:
    from babel.numbers import format_decimal

    return format_decimal(value, pattern, current.get())


def _code(name: str) -> str:
    return name.strip().lower().replace("_", "-").partition("-")[0]


@cache
def _catalogue(language: str) -> NullTranslations:
    """Compiled on first use, so that a language is one file."""
    if language == ENGLISH:
        return NullTranslations()
    from babel.messages import mofile, pofile

    compiled = io.BytesIO()
    with (LOCALES / f"{language}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source))
    return GNUTranslations(io.BytesIO(compiled.getvalue()))
