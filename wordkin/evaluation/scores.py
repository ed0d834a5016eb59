"""Analogy accuracy and rank correlation, by gensim's rules so that the figures compare.

Words match whatever their case, and the most frequent spelling stands for the rest. An item with a word outside the
`restrict_vocab` most frequent is left out of the score, and counted in the coverage.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from wordkin.arrays import Floats, Ints, normalized
from wordkin.errors import BadInput
from wordkin.options import Analogy, RatedPair
from wordkin.queries.view import View
from wordkin.search.row_filter import RowFilter

RESTRICT_VOCAB = 300_000
_AT_ONCE = 2000  # words in one call, during which a server's other threads can't run


class Coverage(TypedDict):
    name: str
    total: int
    covered: int
    coverage: float


class Accuracy(Coverage):
    correct: int
    accuracy: float | None


class AnalogyScores(Accuracy):
    kind: Literal["analogies"]
    sections: list[Accuracy]
    columns: list[str]  # of its file, that were used


class PairScores(Coverage):
    kind: Literal["pairs"]
    spearman: float | None
    pearson: float | None
    columns: list[str]  # of its file, that were used


def _fold(word: str) -> str:
    return unicodedata.normalize("NFC", word).upper()


class Scorer:
    def __init__(self, view: View, restrict_vocab: int | None = None) -> None:
        if restrict_vocab is not None and restrict_vocab < 1:
            raise BadInput("restrict_vocab is 1 or more.", option="restrict_vocab")
        self._view, self._stop = view, min(len(view.version), restrict_vocab or RESTRICT_VOCAB)
        self._folded: list[str] = []
        self._first: dict[str, int] = {}
        for start in range(0, self._stop, _AT_ONCE):
            self._folded += _fold(
                "\0".join(view.version.vocabulary.at(range(start, min(start + _AT_ONCE, self._stop))))
            ).split("\0")
        for row, folded in enumerate(self._folded):
            self._first.setdefault(folded, row)

    def _rows(self, items: Sequence[Sequence[object]], width: int) -> Ints:
        """[items, width], with -1 for a word that is out of reach."""
        words = [str(word) for item in items for word in item[:width]]
        rows = {word: self._row(word) for word in set(words)}
        return np.array([rows[word] for word in words], int).reshape(-1, width)

    def _row(self, word: str) -> int:
        row = self._first.get(_fold(word))
        if row is None and (found := self._view.lexicon.row(word)) is not None and found < self._stop:
            row = self._first[self._folded[found]]  # a phrase, or another apostrophe
        return -1 if row is None else row

    def analogies(self, sections: Mapping[str, Sequence[Analogy]], name: str = "analogies") -> AnalogyScores:
        parts = [self._section(title, questions) for title, questions in sections.items()]
        total, covered, correct = (sum(part[key] for part in parts) for key in ("total", "covered", "correct"))
        return AnalogyScores(kind="analogies", columns=[], **_accuracy(name, total, covered, correct), sections=parts)

    def _section(self, title: str, questions: Sequence[Analogy]) -> Accuracy:
        rows, index, folded = self._rows(questions, 4), self._view.index, self._folded
        rows = rows[(rows >= 0).all(1)]
        # Other spellings of the question's own words are no answer either, so a cased model needs a few more.
        k = 1 if len(self._first) == self._stop else 5
        a, b, c = index.unit_vectors(rows[:, :3].T)
        correct, found = 0, index.nearest(normalized(b - a + c), k, rows[:, :3].copy(), RowFilter(self._stop))
        for question, (nearest, _) in zip(rows.tolist(), found, strict=True):
            answers = (self._first[folded[row]] for row in nearest.tolist())
            correct += next((row for row in answers if row not in question[:3]), None) == question[3]
        return _accuracy(title, len(questions), len(rows), correct)

    def pairs(self, pairs: Sequence[RatedPair], name: str = "pairs") -> PairScores:
        rows, units = self._rows(pairs, 2), self._view.index.unit_vectors
        known = (rows >= 0).all(1)
        rated = np.array([rating for _, _, rating in pairs], float)[known]
        cosines = (units(rows[known, 0]) * units(rows[known, 1])).sum(1).round(9)
        spearman, pearson = _correlation(_ranks(rated), _ranks(cosines)), _correlation(rated, cosines)
        return PairScores(
            kind="pairs", **_coverage(name, len(pairs), len(rated)), spearman=spearman, pearson=pearson, columns=[]
        )


def _coverage(name: str, total: int, covered: int) -> Coverage:
    return Coverage(name=name, total=total, covered=covered, coverage=covered / max(total, 1))


def _accuracy(name: str, total: int, covered: int, correct: int) -> Accuracy:
    return Accuracy(**_coverage(name, total, covered), correct=correct, accuracy=correct / covered if covered else None)


def _ranks(values: Floats) -> Floats:
    """Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def _correlation(x: Floats, y: Floats) -> float | None:
    if len(x) < 2 or x.min() == x.max() or y.min() == y.max():
        return None
    return float(np.corrcoef(x / np.abs(x).max(), y)[0, 1])
