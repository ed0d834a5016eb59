"""One version of a model, and the questions that it answers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.errors import BadInput, Conflict, Unknown
from wordkin.search.codes import unit
from wordkin.search.index import Among, Index
from wordkin.search.ranking import Ranked, top
from wordkin.versions.lexicon import Lexicon
from wordkin.versions.manifest import Manifest

if TYPE_CHECKING:
    from wordkin.evaluation.compare import Comparison
    from wordkin.evaluation.scores import Evaluation

Query = str | Sequence[float] | Floats
Term = str | tuple[str, float]


class Scored(NamedTuple):
    word: str
    score: float


class Model:
    """A version never changes, so any number of threads can query one."""

    def __init__(self, ref: str, manifest: Manifest, arrays: Mapping[str, Array]) -> None:
        self.ref, self.manifest = ref, manifest
        self.arrays = {name: array.view() for name, array in arrays.items()}
        for array in self.arrays.values():
            array.flags.writeable = False
        self.matrix: Floats = self.arrays["vectors"]
        self.counts: Ints | None = self.arrays.get("counts")  # highest first
        self.dim: int = self.matrix.shape[1]
        self.lexicon = Lexicon(ref, manifest, self.arrays)
        self.index = Index(self.arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the arrays themselves, so the process that gets it needs no store."""
        return Model, (self.ref, self.manifest, self.arrays)

    def __repr__(self) -> str:
        return f"<Model {self.ref}: {len(self):,} words, dim {self.dim}>"

    def __len__(self) -> int:
        return len(self.matrix)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.lexicon.row(word) is not None

    @cached_property
    def total_count(self) -> int:
        return 0 if self.counts is None else int(self.counts.sum())

    @property
    def trained_tokens(self) -> int | None:
        """The tokens that it has learnt from, with those of the versions that it continues. None for an import."""
        if "corpus" not in self.manifest:
            return None
        # Format 1 has no `inherited_tokens`, but its counts include the parent's.
        return max(self.manifest["corpus"]["tokens"] + self.manifest.get("inherited_tokens", 0), self.total_count)

    def vector(self, word: str) -> Floats:
        """The word's row of W, not normalised."""
        row = self.lexicon.row(word)
        return self.lexicon.require([word])[0].vector if row is None else self.matrix[row].copy()

    def vectors(self, words: Iterable[str]) -> list[Floats | None]:
        """In order, with None in the place of an unknown word."""
        return self.lexicon.vectors(_many(words))[1]

    def count(self, word: str) -> int | None:
        """How often the corpus had the word. None for an imported model."""
        return self.count_at(self.lexicon.require([word])[0].row)

    def count_at(self, row: int) -> int | None:
        return None if self.counts is None else int(self.counts[row]) if row >= 0 else 0

    def unknown(self, words: Iterable[str]) -> list[Unknown]:
        """Those of `words` that have no vector, each with the reason and close spellings."""
        return self.lexicon.explain(word for word in _many(words) if not self.lexicon.find(word))

    def composed(self, words: Iterable[str]) -> list[str]:
        """Those of `words` whose vector is composed from n-grams."""
        return self.lexicon.composed(_many(words))

    def words(self, prefix: str = "", limit: int | None = None, offset: int = 0) -> list[tuple[str, int | None]]:
        """Words and their counts, the most frequent first."""
        keys, stop = self.lexicon.keys, None if limit is None else offset + limit
        if prefix:
            rows = list(islice(keys.starting_with(self.lexicon.tokenizer.normalize(prefix)), offset, stop))
        else:
            rows = list(range(len(self))[offset:stop])
        return list(
            zip(keys.at(rows), [None] * len(rows) if self.counts is None else self.counts[rows].tolist(), strict=True)
        )

    def neighbors(self, word: Query, k: int = 10, **filters: Any) -> list[Scored]:
        """The nearest words by cosine to a word, which is left out, or to a vector.

        The filters `allow`, `deny` and `min_count` apply before the cut.
        """
        if (found := self.neighbors_batch([word], k, **filters)[0]) is None:
            self.lexicon.require([str(word)])
        return found or []

    def neighbors_batch(self, words: Iterable[Query], k: int = 10, **filters: Any) -> list[list[Scored] | None]:
        """`neighbors` for many queries in one pass, with None in the place of an unknown word."""
        among, asked = self._among(k, **filters), _many(words)
        queries, skip = np.empty((len(asked), self.dim)), np.empty((len(asked), 1), int)
        known: list[int] = []
        for place, query in enumerate(asked):
            at = len(known)
            if not isinstance(query, str):
                queries[at], skip[at] = self._direction(query), -1
            elif (row := self.lexicon.row(query)) is not None:
                queries[at], skip[at] = self.matrix[row] * self.index.scales[row], row
            elif entry := self.lexicon.find(query):
                queries[at], skip[at] = unit(entry.vector), -1
            else:
                continue
            known.append(place)
        answers: list[list[Scored] | None] = [None] * len(asked)
        found = self.index.nearest(queries[: len(known)], k, skip[: len(known)], among)
        for place, ranked in zip(known, found, strict=True):
            answers[place] = self.scored(ranked)
        return answers

    def analogy(
        self,
        a: str | None = None,
        b: str | None = None,
        c: str | None = None,
        k: int = 10,
        *,
        positive: Iterable[Term] = (),
        negative: Iterable[Term] = (),
        method: Literal["add", "mul"] = "add",
        **filters: Any,
    ) -> list[Scored]:
        """a is to b as c is to what? Or give `positive` and `negative` words, each alone or as `(word, weight)`."""
        words, weights = analogy_terms(a, b, c, positive, negative)
        among, (rows, vectors) = self._among(k, **filters), self.lexicon.gather(words)
        terms, skip = unit(vectors), np.array([rows])
        if method == "add":
            return self.scored(self.index.nearest(unit(weights.dot(terms))[None], k, skip, among)[0])
        if method != "mul":
            raise BadInput(f"method is 'add' or 'mul', not {method!r}.")
        signed = np.where(weights[:, None] < 0, -terms, terms)
        return self.scored(self.index.rank(signed, partial(_cosmul, weights), k, skip[0], among))

    def similarity(self, a: str | Sequence[str], b: str | Sequence[str]) -> float:
        """The cosine of two words, or of the means of two lists of words."""
        left, right = _many(a), _many(b)
        if not left or not right:
            raise BadInput("Each side of a similarity needs at least one word.")
        vectors = self.lexicon.gather(left + right)[1]
        sides = vectors if len(vectors) == 2 else np.add.reduceat(vectors, [0, len(left)])
        (xx, xy), (_, yy) = sides.dot(sides.T).tolist()
        return round(xy / ((xx * yy) ** 0.5 or 1), 7)

    def odd_one_out(self, words: Sequence[str]) -> list[Scored]:
        """Each word's cosine with the mean of them all. The odd one, which has the lowest, comes first."""
        if len(asked := _many(words)) < 2:
            raise BadInput("An odd one out needs at least two words.")
        units = unit(self.lexicon.gather(asked)[1])
        scores = (units @ unit(units.sum(0))).round(7).tolist()
        return sorted(map(Scored, asked, scores), key=lambda scored: scored.score)

    def context(self, word: str, offset: int | None = None, k: int = 10) -> list[Scored]:
        """The words that the model expects around `word`, or at one `offset`, with their probabilities."""
        from wordkin.queries.contexts import expected

        self._among(k)
        return self.scored(top(expected(self, word, offset), k), None)

    def shared_contexts(self, a: str, b: str, k: int = 10) -> list[Scored]:
        """Why two words are close: the contexts that both expect more often than words in general do."""
        from wordkin.queries.contexts import shared

        self._among(k)
        return [scored for scored in self.scored(top(shared(self, a, b), k), None) if scored.score > 0]

    def embed(self, text: str) -> Floats:
        """One unit vector for a text: its known words, pooled, with frequent words weighted down."""
        from wordkin.queries.pooling import pool

        return pool(self, [text])[0][0]

    def evaluate(self, *files: str | os.PathLike[str], restrict_vocab: int | None = None) -> "Evaluation":
        """Scores and coverage on files of analogies or rated pairs."""
        from wordkin.evaluation.scores import evaluate_files

        return evaluate_files(self, files, restrict_vocab)

    def compare(self, new: "Model", limit: int = 100) -> "Comparison":
        """The words that `new` added and dropped, and those whose neighbours changed most."""
        from wordkin.evaluation.compare import compare

        return compare(self, new, limit)

    def export(self, path: str | os.PathLike[str], format: str | None = None) -> list[str]:
        """Writes the vectors in another tool's format, and returns the files written."""
        from wordkin.formats.writers import export_to_path

        return export_to_path(self, path, format)

    def _among(
        self,
        k: int,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
    ) -> Among:
        if not isinstance(k, int | np.integer) or k < 1:
            raise BadInput(f"k is a whole number from 1 up, not {k!r}.")
        stop = len(self)
        if min_count is not None:
            if self.counts is None:
                raise Conflict(f"{self.ref} was imported, so it has no counts for min_count to filter by.")
            from bisect import bisect_right

            stop = bisect_right(self.counts, -min_count, key=lambda count: -int(count))
        return Among(stop, self._rows(allow), self._rows(deny))

    def _rows(self, words: Iterable[str] | None) -> Ints | None:
        if words is None:
            return None
        rows = set(self.lexicon.rows(_many(words)))
        rows.discard(None)
        return np.sort(np.fromiter(rows, int, len(rows)))

    def _direction(self, query: Query) -> Floats:
        try:
            vector = np.asarray(query, np.float64)
        except (TypeError, ValueError):
            raise BadInput("A query is a word or a vector. For several, use `neighbors_batch`.") from None
        if vector.shape != (self.dim,):
            raise BadInput(f"{self.ref} has dim {self.dim}, and the vector given has {vector.size} numbers.")
        if not 0 < (largest := np.abs(vector).max()) < np.inf:
            raise BadInput("A vector to search by must be finite, and not all zeros.")
        return unit(vector / largest)

    def scored(self, ranked: Ranked, digits: int | None = 7) -> list[Scored]:
        """Scores lose the digits that W, which is float32, doesn't have."""
        rows, scores = ranked
        rounded = scores if digits is None else scores.round(digits)
        return list(map(Scored._make, zip(self.lexicon.keys.at(rows.tolist()), rounded.tolist(), strict=True)))


def _many(items: Iterable[Any]) -> list[Any]:
    """A lone word is one word, and not its letters."""
    return [items] if isinstance(items, str) else list(items)


def analogy_terms(
    a: str | None, b: str | None, c: str | None, positive: Iterable[Term], negative: Iterable[Term]
) -> tuple[list[str], Floats]:
    """The words of an analogy in either of its forms, and their signed weights."""
    signed = [(term, 1) for term in _many(positive)] + [(term, -1) for term in _many(negative)]
    if a is not None and b is not None and c is not None and not signed:
        return [a, b, c], np.array([-1.0, 1, 1])
    if not signed or (a, b, c) != (None, None, None):
        raise BadInput("An analogy takes all of a, b and c, or else positive and negative words.")
    weights = np.array([sign * (1.0 if isinstance(term, str) else term[1]) for term, sign in signed])
    if not (np.abs(weights) <= 100).all():
        raise BadInput("The weights of an analogy lie between -100 and 100.")
    return [term if isinstance(term, str) else term[0] for term, _ in signed], weights


def _cosmul(weights: Floats, cosines: Floats) -> Floats:
    """3CosMul (Levy and Goldberg, 2014), with each weight as a power. A negative term's cosine comes negated."""
    sides: list[Any] = [1, 1]
    for cosine, weight in zip(cosines, weights.tolist(), strict=True):
        shifted = (cosine * (-0.5 if weight < 0 else 0.5) + 0.5).clip(0, 1)
        sides[weight < 0] = sides[weight < 0] * (shifted if abs(weight) == 1 else shifted ** abs(weight))
    return sides[0] / (sides[1] + 1e-6)
