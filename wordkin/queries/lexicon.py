"""From a word as someone typed it to a row, a composed vector, or the reason that there is neither."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import Unknown, UnknownWords
from wordkin.search.index import Index
from wordkin.system.limits import MAX_TOKEN
from wordkin.text.keys import Keys, as_key
from wordkin.text.subwords import hash_ngrams, ngrams
from wordkin.text.tokenizer import Tokenizer
from wordkin.version import Version

_REMEMBERED = 100_000  # keys whose rows are kept in a dict, which is quicker than the mapped table
_EXPLAINED = 100  # unknown words of one request that get suggestions
_COMPARISONS = 1_000_000  # of spellings for one request, which take about 50 ms
_COMPARED_AT_ONCE = 10_000  # keys, while no other thread can run


@dataclass(frozen=True)
class NewItems:
    """Those that joined the catalogue after training. Their rows follow the version's own."""

    keys: list[str]
    index: Index


class Entry(NamedTuple):
    key: str
    row: int  # -1 for a word composed from its n-grams
    vector: Floats


class Found(NamedTuple):
    """For each of some words, its row and a copy of its vector, or None."""

    rows: list[int | None]  # -1 for a composed word
    vectors: list[Floats | None]
    composed_keys: dict[int, str]  # by place


class Lexicon:
    def __init__(self, version: Version, new_items: NewItems | None = None) -> None:
        self.keys, self.tokenizer, self.new_items = version.vocabulary, version.tokenizer, new_items
        self._version, self._stored = version, len(version)
        self._new_rows = dict(zip(new_items.keys, count(self._stored), strict=False)) if new_items else {}
        self._remembered: dict[str, int] = {}
        self._ngram_vectors, self._hashing = version.arrays.get("ngram_vectors"), version.manifest.get("hashed_ngrams")
        self._ngrams = Keys("ngrams", version.arrays) if "ngrams.index" in version.arrays else None
        stop_words = version.manifest.get("config", {}).get("stop_words", ())
        self._stop_words = set(map(self.tokenizer.normalize, stop_words))

    def keys_at(self, rows: list[int]) -> list[str]:
        if not self.new_items or max(rows, default=0) < self._stored:
            return self.keys.at(rows)
        new = self.new_items.keys
        return [self.keys.at([row])[0] if row < self._stored else new[row - self._stored] for row in rows]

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
        row = self._new_rows[word] if word in self._new_rows else self.keys.find(word)
        if row is None:
            row = next((row for row in map(self.keys.find, self._respellings(word)) if row is not None), None)
        elif len(self._remembered) < _REMEMBERED:
            self._remembered[word] = row
        return row

    def _respellings(self, word: str) -> list[str]:
        """An import may have a few keys with capitals, or many. fastText composes what a cased model of its own lacks."""
        if self._hashing and not self.tokenizer.lowercase:
            return []
        forms = self.tokenizer.respellings(word)
        if self._version.is_imported and (lower := word.lower()) != word:
            forms += [lower, *self.tokenizer.respellings(lower)]
        return forms

    def find(self, word: str) -> Entry | None:
        if (row := self.row(word)) is not None:
            if self.new_items and row >= self._stored:
                return Entry(str(word), row, self.new_items.index.vectors[row - self._stored])
            return Entry(self.keys.at([row])[0], row, self._version.matrix[row])
        if self._ngram_vectors is None:
            return None
        key = as_key(word) if self._hashing else self.tokenizer.normalize(as_key(word))
        rows = [] if key in self._stop_words else self._ngram_rows(key, len(self._ngram_vectors))
        return Entry(key, -1, self._ngram_vectors[rows].mean(0)) if rows else None

    def _ngram_rows(self, key: str, size: int) -> list[int]:
        if self._ngrams:
            return [row for row in map(self._ngrams.find, ngrams(key)) if row is not None]
        if not self._hashing or not 0 < len(key) <= MAX_TOKEN:
            return []
        marked = f"<{key}>".encode(errors="replace")
        rows = [0] * (len(marked) * self._hashing["longest"])
        return rows[: hash_ngrams(marked, self._hashing["shortest"], self._hashing["longest"], size, rows)]

    def look_up_all(self, words: Sequence[str]) -> Found:
        rows = [row if row is None or row < self._stored else None for row in self.rows(words)]
        vectors: list[Floats | None] = list(self._version.matrix.take([row or 0 for row in rows], 0))
        composed_keys = {}
        for at in [at for at, row in enumerate(rows) if row is None]:
            if entry := self.find(words[at]):
                composed_keys[at], rows[at], vectors[at] = entry.key, -1, entry.vector.copy()
            else:
                vectors[at] = None
        return Found(rows, vectors, composed_keys)

    def require(self, words: Sequence[str]) -> list[Entry]:
        entries = [entry for word in words if (entry := self.find(word))]
        if len(entries) < len(words):
            raise UnknownWords(self._version.ref, self.explain(word for word in words if not self.find(word)))
        return entries

    def gather(self, words: Sequence[str]) -> tuple[list[int], Floats]:
        """The rows of words that must all have a vector, and those vectors in float64."""
        rows: Any = self.rows(words)
        if None not in rows and not self.new_items:
            return rows, self._version.matrix.take(rows, 0).astype(np.float64)
        entries = self.require(words)
        return [entry.row for entry in entries], np.array([entry.vector for entry in entries], np.float64)

    def composed(self, words: Iterable[str]) -> list[str]:
        """Those of `words` that were never seen, and get a vector from their n-grams or their features."""
        if self._ngram_vectors is None and not self.new_items:
            return []
        entries = ((word, self.find(word)) for word in dict.fromkeys(words))
        return [word for word, entry in entries if entry and not 0 <= entry.row < self._stored]

    def explain(self, words: Iterable[str], suggest: bool = True) -> list[Unknown]:
        unknown, suggest = [], suggest and not self._version.is_log  # an id's close spellings mean nothing
        asked = dict.fromkeys(map(as_key, words))
        among = _COMPARISONS // min(len(asked) or 1, _EXPLAINED)
        for at, word in enumerate(asked):
            if self.tokenizer.normalize(word) in self._stop_words:
                unknown.append(Unknown(word=word, reason="stop_word", suggestions=[]))
            else:
                suggestions = self._close(word, among) if suggest and at < _EXPLAINED else []
                unknown.append(Unknown(word=word, reason="not_in_vocabulary", suggestions=suggestions))
        return unknown

    def _close(self, word: str, among: int) -> list[str]:
        """The word's own pieces, then those of the first `among` keys that are fewest edits away, the more frequent first."""
        from rapidfuzz import distance, process  # noqa: PLC0415 (a compiled library, which only a mistyped word needs)

        word = self.tokenizer.normalize(word[:100].encode(errors="replace").decode())
        pieces = [word.lower(), word.title(), word.upper(), *Tokenizer(lowercase=False).split(word)]
        keys, near = self.keys.all, []
        for start in range(0, min(among, len(keys)), _COMPARED_AT_ONCE):
            part = keys[start : min(start + _COMPARED_AT_ONCE, among)]
            near += process.extract(word, part, scorer=distance.OSA.distance, score_cutoff=1 + (len(word) > 4), limit=5)
        near.sort(key=lambda found: found[1])
        known = [piece for piece in pieces if self.keys.find(piece) is not None]
        return list(dict.fromkeys(known + [key for key, _, _ in near]))[:5]
