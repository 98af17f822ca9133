"""Finds known phrases in a name, however it is cased, accented, spaced or run together."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping

_LONGEST_PHRASE = 7  # in words
_SHORTEST_PART = 3  # of a word that is taken apart, in letters


def words_of(name: str) -> list[str]:
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", plain)
    return re.findall(r"[^\W\d_]+", spaced.lower())


class Phrases[Meaning]:
    def __init__(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        """Of two entries for one phrase, the later counts."""
        self._meanings = {"".join(words_of(phrase)): meaning for phrase, meaning in entries}

    @classmethod
    def of(cls, spellings: Mapping[Meaning, Iterable[str]]) -> "Phrases[Meaning]":
        return cls((phrase, key) for key, phrases in spellings.items() for phrase in phrases)

    def whole(self, words: list[str]) -> Meaning | None:
        joined = "".join(words)
        return self._meanings.get(joined) or self._meanings.get(joined.removesuffix("s"))

    def find(self, words: list[str]) -> Iterator[Meaning]:
        """From left to right, each time the longest phrase."""
        start = 0
        while start < len(words):
            for end in range(min(len(words), start + _LONGEST_PHRASE), start, -1):
                if meaning := self.whole(words[start:end]):
                    yield meaning
                    break
            start = end


def taken_apart(word: str, known: frozenset[str]) -> list[str]:
    """The known words that were run together in one, as in "leafblast"; or else that word."""
    splits: dict[int, list[str]] = {0: []}
    for end in range(_SHORTEST_PART, len(word) + 1) if len(word) < 50 else ():
        for start in splits.copy():
            if end - start >= _SHORTEST_PART and word[start:end] in known:
                splits.setdefault(end, [*splits[start], word[start:end]])
    return splits.get(len(word), [word])
