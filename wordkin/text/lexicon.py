"""From a word as someone typed it to a row, a composed vector, or the reason that there is neither."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from wordkin.arrays import Array, Floats
from wordkin.errors import BadInput, Unknown, UnknownWords
from wordkin.manifest import Manifest
from wordkin.system.pace import slow_work
from wordkin.text.keys import Keys
from wordkin.text.subwords import ngrams
from wordkin.text.tokenizer import Tokenizer

_REMEMBERED = 100_000  # keys whose rows are kept in a dict, which is quicker than the mapped table
_EXPLAINED = 100  # unknown words of one request that get suggestions
_COMPARISONS = 1_000_000  # of spellings for one request, which take about 50 ms
_COMPARED_AT_ONCE = 10_000  # keys, while no other thread can run


class Entry(NamedTuple):
    key: str
    row: int  # -1 for a word composed from its n-grams; a new item's comes after the version's own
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
        config = manifest.get("config", {})
        self._stop_words = set(map(self.tokenizer.normalize, config.get("stop_words", ())))
        self.has_ids = bool(config.get("item_column")) or "blend" in manifest  # whose close spellings mean nothing
        self.new_keys: Sequence[str] = ()  # of items that joined the catalogue after training
        self._new: dict[str, Entry] = {}

    def with_new_items(self, keys: Sequence[str], vectors: Floats) -> Self:
        extended = copy(self)
        rows = range(len(self.keys), len(self.keys) + len(keys))
        extended.new_keys, extended._new = keys, dict(zip(keys, map(Entry, keys, rows, vectors), strict=True))
        return extended

    def is_new(self, word: str) -> bool:
        return word in self._new

    def keys_at(self, rows: list[int]) -> list[str]:
        """Of words and of new items."""
        if not self._new or max(rows, default=0) < (stored := len(self.keys)):
            return self.keys.at(rows)
        return [self.keys.at([row])[0] if row < stored else self.new_keys[row - stored] for row in rows]

    def item_rows(self, words: Sequence[str]) -> Sequence[int | None]:
        """As `rows`, with those of new items too."""
        rows = self.rows(words)
        if not self._new:
            return rows
        return [
            self._new[str(word)].row if str(word) in self._new else row for word, row in zip(words, rows, strict=True)
        ]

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
        if entry := self._new.get(str(word)):
            return entry._replace(vector=entry.vector.copy())
        if self._ngrams is None or (key := self.tokenizer.normalize(as_key(word))) in self._stop_words:
            return None
        slow_work()
        rows = [row for row in map(self._ngrams.find, ngrams(key)) if row is not None]
        return Entry(key, -1, self._arrays["ngram_vectors"][rows].mean(0)) if rows else None

    def look_up_all(self, words: Sequence[str]) -> Found:
        rows = list(self.rows(words))
        vectors: list[Floats | None] = list(self._arrays["vectors"].take([row or 0 for row in rows], 0))
        composed_keys = {}
        for at in [at for at, row in enumerate(rows) if row is None]:
            if entry := self.find(words[at]):
                composed_keys[at], rows[at], vectors[at] = entry.key, -1, entry.vector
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
        """Those of `words` that were never seen, and get a vector from their n-grams or their features."""
        if self._ngrams is None and not self._new:
            return []
        return [word for word in dict.fromkeys(words) if self.row(word) is None and self.find(word)]

    def explain(self, words: Iterable[str], suggest: bool = True) -> list[Unknown]:
        unknown = []
        asked = dict.fromkeys(map(as_key, words))
        among = _COMPARISONS // min(len(asked) or 1, _EXPLAINED)
        for at, word in enumerate(asked):
            if self.tokenizer.normalize(word) in self._stop_words:
                unknown.append(Unknown(word=word, reason="stop_word", suggestions=[]))
            else:
                suggestions = self._close(word, among) if suggest and at < _EXPLAINED and not self.has_ids else []
                unknown.append(Unknown(word=word, reason="not_in_vocabulary", suggestions=suggestions))
        return unknown

    def _close(self, word: str, among: int) -> list[str]:
        """The word's own pieces, then those of the first `among` keys that are fewest edits away, the more frequent first."""
        slow_work()
        from rapidfuzz import distance, process  # noqa: PLC0415 (12 ms)

        word = self.tokenizer.normalize(word[:100].encode(errors="replace").decode())
        pieces = [word.lower(), word.title(), word.upper(), *Tokenizer(lowercase=False).split(word)]
        keys, near = self.keys.all, []
        for start in range(0, min(among, len(keys)), _COMPARED_AT_ONCE):
            part = keys[start : min(start + _COMPARED_AT_ONCE, among)]
            near += process.extract(word, part, scorer=distance.OSA.distance, score_cutoff=1 + (len(word) > 4), limit=5)
        near.sort(key=lambda found: found[1])
        known = [piece for piece in pieces if self.keys.find(piece) is not None]
        return list(dict.fromkeys(known + [key for key, _, _ in near]))[:5]
