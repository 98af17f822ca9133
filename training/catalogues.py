"""Brings the translations up to date with the code and the notes.

python -m training.catalogues        updates every catalogue
python -m training.catalogues de     adds German
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, pofile
from babel.messages.extract import extract_from_dir

from leafdemo.diagnosis.crops import ANOTHER_CROP
from leafdemo.labels.notes import notes
from leafdemo.labels.vocabulary import CROPS, DISEASES
from leafdemo.system.language import LANGUAGES, LOCALES

# These errors reach the translated tabs, which translate their messages.
_ERRORS = ("PhotoError", "WorkspaceError", "BusyError", "SurveyError", "DateQuestion")
_MARKERS = {"ngettext": (1, 2), **dict.fromkeys(("_", "N_", *_ERRORS), (1,))}
_SOURCES = [("**.py", "python"), ("**/templates/*.html", "jinja2")]
_HEADER = "# This translation is model-written, and has not been reviewed by a native speaker."


def messages() -> Catalog:
    catalogue = Catalog()
    options = {"**/templates/*.html": {"silent": "false"}}
    for file, _line, message, *_ in extract_from_dir(LOCALES.parent, _SOURCES, options, _MARKERS):
        catalogue.add(message, locations=[(file, 0)])
    for place, text in _vocabulary():
        catalogue.add(text, locations=[(place, 0)])
    return catalogue


def _vocabulary() -> Iterator[tuple[str, str]]:
    yield from (("crop", crop) for crop in (*CROPS, ANOTHER_CROP))
    yield from ((f"disease/{disease.crop}", disease.name) for disease in DISEASES)
    for name, note in (notes()["symptoms"] | notes()["diseases"]).items():
        texts = [text for text in note.values() if isinstance(text, str)] + note["next_steps"]
        yield from ((f"note/{name.replace(': ', '/').replace(' ', '_')}", text) for text in texts)


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return pofile.read_po(file)


def update(language: str, template: Catalog) -> int:
    """Returns the number of messages that still need translating."""
    path = LOCALES / f"{language}.po"
    new = Catalog(
        language,
        header_comment=_HEADER,
        project="leafdemo",
        last_translator="model-written",
        fuzzy=False,
    )
    catalogue = read(path) if path.exists() else new
    catalogue.update(template, no_fuzzy_matching=True, update_creation_date=False)
    for message in catalogue:
        message.flags.discard("python-format")  # which Babel sees in "95% interval"
    with path.open("wb") as file:
        pofile.write_po(file, catalogue, width=0, ignore_obsolete=True, include_lineno=False)
    return sum(not message.string or "" in tuple(message.string) for message in catalogue)


if __name__ == "__main__":
    current = messages()
    for code in dict.fromkeys([*LANGUAGES[1:], *sys.argv[1:]]):
        print(f"{code}: {update(code, current)} messages to translate")
