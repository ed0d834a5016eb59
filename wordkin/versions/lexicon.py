"""From a word as someone typed it to a row, a composed vector, or the reason that there is neither."""

from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats
from wordkin.errors import BadInput, Unknown, UnknownWords
from wordkin.text.subwords import ngrams
from wordkin.text.tokenizer import Tokenizer
from wordkin.versions.keys import Keys
from wordkin.versions.manifest import Manifest

_REMEMBERED = 100_000  # keys whose rows are kept in a dict, which is quicker than the mapped table
_EXPLAINED = 100  # unknown words of one request that get suggestions


# A caller that must not be held up turns this off, and is then told to ask again from elsewhere.
slow_lookups_allowed = ContextVar("slow_lookups_allowed", default=True)


class SlowLookup(Exception):
    """The answer needs a word composed from its n-grams, or close spellings, which take a scan of every key."""


class Entry(NamedTuple):
    key: str
    row: int  # -1 for a word composed from its n-grams
    vector: Floats


class Found(NamedTuple):
    """For each of some words, its row and a copy of its vector, or None."""

    rows: list[int | None]  # -1 for a composed word
    vectors: list[Floats | None]
    composed_keys: dict[int, str]  # by place


def is_key(given: object) -> bool:
    return isinstance(given, str | int | np.integer) and not isinstance(given, bool)


def as_key(given: object) -> str:
    """An integer is its decimal string."""
    if not is_key(given):
        raise BadInput(f"A word is a string or an integer, and {given!r:.60} is neither.") from None
    return str(given)


class Lexicon:
    def __init__(self, ref: str, manifest: Manifest, arrays: Mapping[str, Array]) -> None:
        self.keys = Keys("words", arrays)
        self.tokenizer = Tokenizer(**manifest["tokenizer"])
        self._ref, self._arrays = ref, arrays
        self._remembered: dict[str, int] = {}
        self._ngrams = Keys("ngrams", arrays) if "ngram_vectors" in arrays else None
        self._stop_words = set(map(self.tokenizer.normalize, manifest.get("config", {}).get("stop_words", ())))

    def row(self, word: str) -> int | None:
        try:
            return self._remembered[word]
        except (KeyError, TypeError):
            return self._look_up(word)

    def rows(self, words: Sequence[str]) -> Sequence[int | None]:
        try:
            return list(map(self._remembered.__getitem__, words))
        except (KeyError, TypeError):
            return list(map(self.row, words))

    def _look_up(self, given: object) -> int | None:
        word = as_key(given)
        row = self.keys.find(word)
        if row is None:
            row = next((row for row in map(self.keys.find, self.tokenizer.respellings(word)) if row is not None), None)
        elif len(self._remembered) < _REMEMBERED:
            self._remembered[word] = row
        return row

    def find(self, word: str) -> Entry | None:
        if (row := self.row(word)) is not None:
            return Entry(self.keys.at([row])[0], row, self._arrays["vectors"][row])
        if self._ngrams is None or (key := self.tokenizer.normalize(as_key(word))) in self._stop_words:
            return None
        if not slow_lookups_allowed.get():
            raise SlowLookup
        rows = [row for row in map(self._ngrams.find, ngrams(key)) if row is not None]
        return Entry(key, -1, self._arrays["ngram_vectors"][rows].mean(0)) if rows else None

    def look_up_all(self, words: Sequence[str]) -> Found:
        rows = list(self.rows(words))
        vectors: list[Floats | None] = list(self._arrays["vectors"].take([row or 0 for row in rows], 0))
        composed_keys = {}
        for at in [at for at, row in enumerate(rows) if row is None]:
            if entry := self.find(words[at]):
                composed_keys[at], rows[at], vectors[at] = entry
            else:
                vectors[at] = None
        return Found(rows, vectors, composed_keys)

    def require(self, words: Sequence[str]) -> list[Entry]:
        entries = [entry for word in words if (entry := self.find(word))]
        if len(entries) < len(words):
            raise UnknownWords(self._ref, self.explain(word for word in words if not self.find(word)))
        return entries

    def gather(self, words: Sequence[str]) -> tuple[list[int], Floats]:
        """The rows of words that must all have a vector, and those vectors in float64."""
        rows: Any = self.rows(words)
        if None not in rows:
            return rows, self._arrays["vectors"].take(rows, 0).astype(np.float64)
        entries = self.require(words)
        return [entry.row for entry in entries], np.array([entry.vector for entry in entries], np.float64)

    def composed(self, words: Iterable[str]) -> list[str]:
        """Those of `words` that were never seen, and get a vector from their n-grams."""
        if self._ngrams is None:
            return []
        return [word for word in dict.fromkeys(words) if (entry := self.find(word)) and entry.row < 0]

    def explain(self, words: Iterable[str], suggest: bool = True) -> list[Unknown]:
        unknown = []
        for at, word in enumerate(dict.fromkeys(map(as_key, words))):
            if self.tokenizer.normalize(word) in self._stop_words:
                unknown.append(Unknown(word=word, reason="stop_word", suggestions=[]))
            else:
                suggestions = self._close(word) if suggest and at < _EXPLAINED else []
                unknown.append(Unknown(word=word, reason="not_in_vocabulary", suggestions=suggestions))
        return unknown

    def _close(self, word: str) -> list[str]:
        """The word's own pieces, then the keys that are fewest edits away, the more frequent first."""
        if not slow_lookups_allowed.get():
            raise SlowLookup
        from rapidfuzz import distance, process  # noqa: PLC0415 (12 ms)

        word = self.tokenizer.normalize(word[:100].encode(errors="replace").decode())
        pieces = [word.lower(), word.title(), word.upper(), *Tokenizer(lowercase=False).split(word)]
        near = process.extract(
            word, self.keys.all, scorer=distance.OSA.distance, score_cutoff=1 + (len(word) > 4), limit=5
        )
        known = [piece for piece in pieces if self.keys.find(piece) is not None]
        return list(dict.fromkeys(known + [key for key, _, _ in near]))[:5]
