import re
from string import Formatter

import pytest

from leafdemo.diagnosis import wording
from leafdemo.diagnosis.answer import Diagnosis
from leafdemo.system import language
from training import catalogues


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


@pytest.fixture(scope="module")
def needed():
    return {message.id for message in catalogues.messages() if message.id}


@pytest.mark.parametrize("code", language.LANGUAGES[1:])
def test_no_message_is_missing_or_stale(code, needed):
    """`python -m training.catalogues` brings the catalogues up to date."""
    catalogue = catalogues.read(language.LOCALES / f"{code}.po")
    messages = [message for message in catalogue if message.id]
    assert {message.id for message in messages} == needed
    assert "model-written" in catalogue.header_comment
    for message in messages:
        wanted = placeholders(forms(message.id)[-1]) - {"n"}
        for translated in forms(message.string):
            assert translated and not message.fuzzy, message.id
            assert placeholders(translated) - {"n"} == wanted, message.id


def test_the_browsers_first_known_language_is_spoken():
    assert language.preferred("de-CH, pt-BR;q=0.9, en;q=0.8") == "pt"
    assert language.preferred("de") == language.preferred("") == "en"


def test_words_are_translated_and_json_is_not():
    answer = Diagnosis({}, "unhealthy", 0.9, "rust", {"rust": 0.9}, "bean", {"bean rust": 1})
    english = answer.to_json()
    with language.speaking("es"):
        assert "roya" in wording.headline(answer)
        assert answer.to_json() == english


def test_no_message_hides_in_an_f_string_where_babel_cannot_find_it():
    sources = language.LOCALES.parent.rglob("*.py")
    assert [p.name for p in sources if re.search(r"\{_\(['\"]", p.read_text("utf-8"))] == []
