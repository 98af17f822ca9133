"""The label reader: what a class name such as `Tomato___Late_blight` says about a leaf."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Literal

from leafdemo.errors import LeafdemoError
from leafdemo.labels.phrases import Phrases, taken_apart, words_of
from leafdemo.labels.vocabulary import CROPS, DISEASES, SYMPTOM_PHRASES, SYMPTOMS, WORDS

Health = Literal["healthy", "unhealthy", "not_leaf", "unknown"]

_NO_CROP = "-"
_CROPS = Phrases.of(CROPS | {_NO_CROP: WORDS["not_a_crop"]})
_NOT_LEAF = Phrases.of({True: WORDS["not_leaf"]})


@dataclass(frozen=True)
class Reading:
    health: Health = "unknown"
    symptoms: tuple[str, ...] = ()
    crop: str | None = None
    diseases: tuple[str, ...] = ()

    @property
    def meaning(self) -> str:
        """Its symptoms, or else its health."""
        return " ".join(self.symptoms) or self.health


@lru_cache(maxsize=4096)
def read_label(name: str, crop: str | None = None) -> Reading:
    """Read one class name. `crop` stands in where the name gives none."""
    words = _words(name)
    if _NOT_LEAF.whole(words):
        return Reading("not_leaf")
    crop = next((found for found in _CROPS.find(words) if found != _NO_CROP), crop)
    if _is_bare_leaf(words):
        return Reading("healthy", crop=crop)
    parts = list(_terms(crop).find(words))
    if len({part.health for part in parts}) != 1:  # no word on health, or words that conflict
        return Reading(crop=crop)
    return replace(combine(parts), crop=crop)


def read_crop(name: str) -> str | None:
    """The crop that this is a whole name of: a sweet potato is no potato."""
    found = _CROPS.whole(words_of(name))
    return None if found == _NO_CROP else found


def nearest_crop(name: str, likely: Container[str] = ()) -> str | None:
    """The crop that a name may be a misspelling of; of several, a likely one."""
    spellings = {phrase: crop for crop, phrases in CROPS.items() for phrase in phrases}
    spellings |= {f"{phrase}s": crop for phrase, crop in spellings.items()}
    near = [spellings[own] for own in get_close_matches(name.strip().lower(), spellings, 3, 0.8)]
    return max(near, key=lambda crop: crop in likely, default=None)


def read_labels(names: Sequence[str]) -> dict[str, Reading]:
    """Read the classes of one model or data set, each in the light of the others."""
    readings = {name: read_label(name) for name in names}
    if not any(reading.health == "unhealthy" for reading in readings.values()):
        # "Apple leaf" means healthy only beside "Apple rust leaf"; alone it names a species.
        for name in names:
            if _is_bare_leaf(_words(name)):
                readings[name] = replace(readings[name], health="unknown")
    understood = sum(reading.health != "unknown" for reading in readings.values())
    if understood * 5 < len(names):  # chance matches, like ImageNet's "spotlight, spot"
        return dict.fromkeys(names, Reading())
    return readings


def read_meaning(meaning: str, crop: str | None = None) -> Reading:
    """A reading that a user spelled out."""
    if _words(meaning) in (["unknown"], []):
        return Reading(crop=crop)
    reading = read_label(meaning)
    if reading.health == "unknown":
        raise LeafdemoError(
            f"'{meaning}' is not understood. Use healthy, unhealthy, not_leaf, unknown, or any of: "
            f"{', '.join(SYMPTOMS)}."
        )
    return replace(reading, crop=reading.crop or crop)


def combine(readings: Iterable[Reading]) -> Reading:
    """What several labels on one photo say together."""
    readings = list(readings)
    healths = {reading.health for reading in readings}
    agreed: Health = next(iter(healths)) if len(healths) == 1 else "unknown"
    return Reading(
        "unhealthy" if "unhealthy" in healths else agreed,
        _in_order({symptom for reading in readings for symptom in reading.symptoms}),
        next((reading.crop for reading in readings if reading.crop), None),
        tuple(dict.fromkeys(disease for reading in readings for disease in reading.diseases)),
    )


@lru_cache(maxsize=128)
def _terms(crop: str | None) -> Phrases[Reading]:
    """What each phrase says of a leaf of this crop. A disease is named only on its own crop."""
    entries = [(p, Reading("unhealthy", d.symptoms)) for d in DISEASES for p in d.phrases]
    entries += [(p, Reading("unhealthy", (s,))) for s in SYMPTOMS for p in SYMPTOM_PHRASES[s]]
    entries += [(phrase, Reading("unhealthy")) for phrase in WORDS["unhealthy"]]
    entries += [(phrase, Reading("healthy")) for phrase in WORDS["healthy"]]
    entries += [(phrase, Reading()) for phrase in WORDS["negation"]]
    for disease in DISEASES:
        if disease.crop == crop:
            named = Reading("unhealthy", disease.symptoms, crop, (disease.name,))
            entries += [(phrase, named) for phrase in disease.phrases]
    return Phrases(entries)


def _words(name: str) -> list[str]:
    return [part for word in words_of(name) for part in taken_apart(word, _known_words())]


@cache
def _known_words() -> frozenset[str]:
    lists = [*CROPS.values(), *SYMPTOM_PHRASES.values(), *(d.phrases for d in DISEASES)]
    lists += [WORDS["healthy"], WORDS["unhealthy"]]
    return frozenset(words_of(" ".join(phrase for phrases in lists for phrase in phrases)))


def _is_bare_leaf(words: list[str]) -> bool:
    return words[-1:] == ["leaf"] and _CROPS.whole(words[:-1]) in CROPS


def _in_order(symptoms: set[str]) -> tuple[str, ...]:
    return tuple(symptom for symptom in SYMPTOMS if symptom in symptoms)
