"""The Python API of a loaded model. Each method calls the function that its route and its command call.

The examples are on a model of five words, which the tests run them against:

    east (1, 0)    near (0.8, 0.6)    big (6, 8)    north (0, 1)    west (-1, 0)
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from wordkin.arrays import Floats
from wordkin.errors import Unknown
from wordkin.evaluation.compare import Comparison, compare
from wordkin.evaluation.next_item import evaluate_sessions
from wordkin.evaluation.scores import Evaluation, evaluate_files
from wordkin.formats.writers import export_to_path
from wordkin.queries.analogies import Method, Term, analogy, parse_terms
from wordkin.queries.contexts import context, shared_contexts
from wordkin.queries.filters import Filters
from wordkin.queries.neighbors import Query, neighbors, neighbors_batch
from wordkin.queries.pooling import pool
from wordkin.queries.recommend import Item, recommend
from wordkin.queries.similarity import odd_one_out, similarity
from wordkin.runs.logs import read_logs
from wordkin.versions.version import Scored, Version, as_list


class Model(Version):
    """One version of a model, from `wordkin.load`, `wordkin.train` or `wordkin.import_vectors`.

    It never changes, so threads can share it, and it can be pickled for other processes.

    >>> model.ref, model.dim, len(model), "east" in model
    ('default@1', 2, 5, True)
    """

    def vectors(self, words: Iterable[str]) -> list[Floats | None]:
        """The words' vectors in order, with None in the place of an unknown word.

        >>> model.vectors(["east", "nowhere"])
        [array([1., 0.], dtype=float32), None]
        """
        return self.lexicon.look_up_all(as_list(words)).vectors

    def count(self, word: str) -> int | None:
        """How often the corpus had the word. None for an import with no counts.

        >>> model.count("east")
        50
        """
        return self.count_at(self.lexicon.require([word])[0].row)

    def unknown(self, words: Iterable[str]) -> list[Unknown]:
        """Those of `words` that have no vector, each with the reason and close spellings.

        >>> model.unknown(["east", "wets"])
        [{'word': 'wets', 'reason': 'not_in_vocabulary', 'suggestions': ['west']}]
        """
        return self.lexicon.explain(word for word in as_list(words) if not self.lexicon.find(word))

    def composed(self, words: Iterable[str]) -> list[str]:
        """Those of `words` that were never seen, and get a vector from their n-grams.

        >>> model.composed(["east", "eastern"])  # this model has no subwords
        []
        """
        return self.lexicon.composed(as_list(words))

    def neighbors(
        self,
        word: Query,
        k: int = 10,
        *,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
    ) -> list[Scored]:
        """The `k` nearest words by cosine to a word, which is left out, or to a vector.

        Only words in `allow` may answer, and none in `deny` or seen under `min_count` times. These apply before the cut.

        >>> model.neighbors("east", k=2, deny=["near"])
        [Scored(word='big', score=0.6), Scored(word='north', score=0.0)]
        """
        return neighbors(self, word, k, Filters(allow, deny, min_count))

    def neighbors_batch(
        self,
        words: Iterable[Query],
        k: int = 10,
        *,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
    ) -> list[list[Scored] | None]:
        """`neighbors` for many words or vectors in one pass, with None in the place of an unknown word.

        >>> model.neighbors_batch(["east", "nowhere", [0, 2]], k=1)
        [[Scored(word='near', score=0.8)], None, [Scored(word='north', score=1.0)]]
        """
        return neighbors_batch(self, words, k, Filters(allow, deny, min_count))

    def analogy(
        self,
        a: str | None = None,
        b: str | None = None,
        c: str | None = None,
        k: int = 10,
        *,
        positive: Iterable[Term] = (),
        negative: Iterable[Term] = (),
        method: Method = "add",
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
    ) -> list[Scored]:
        """`a` is to `b` as `c` is to what? Or give `positive` and `negative` words, each alone or as `(word, weight)`.

        `method` is "add" for 3CosAdd or "mul" for 3CosMul. The filters are those of `neighbors`.

        >>> model.analogy("east", "near", "big", k=1)[0].word
        'north'
        >>> model.analogy(positive=["north"], negative=[("east", 2)], k=1)[0].word
        'west'
        """
        terms = parse_terms(a, b, c, positive=positive, negative=negative)
        return analogy(self, terms, k, method, Filters(allow, deny, min_count))

    def recommend(
        self,
        items: Iterable[Item],
        k: int = 10,
        repeats: bool = False,
        *,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
    ) -> list[Scored]:
        """The `k` items that are likeliest to come next after `items`, which has the oldest first.

        The session's own items are left out unless `repeats` is true. Unknown items are passed over, and if none is
        known, the answer is the popular items. The filters are those of `neighbors`.

        >>> sentence.recommend(["drink", "orange"], k=1)[0].word  # a model of "... and drink orange juice"
        'juice'
        """
        return recommend(self, [items], k, Filters(allow, deny, min_count), repeats=repeats)[0].results

    def recommend_batch(
        self,
        sessions: Iterable[Iterable[Item]],
        k: int = 10,
        repeats: bool = False,
        *,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
    ) -> list[list[Scored]]:
        """`recommend` for many sessions in one pass.

        >>> [found[0].word for found in sentence.recommend_batch([["orange"], ["i", "read"]], k=1)]
        ['juice', 'sci-fi']
        """
        found = recommend(self, sessions, k, Filters(allow, deny, min_count), repeats=repeats)
        return [one.results for one in found]

    def similarity(self, a: str | Sequence[str], b: str | Sequence[str]) -> float:
        """The cosine of two words, or of the means of two lists of words.

        >>> model.similarity("east", "near")
        0.8
        """
        return similarity(self, a, b)

    def odd_one_out(self, words: Sequence[str]) -> list[Scored]:
        """Each word's cosine with the mean of them all. The odd one, which has the lowest, comes first.

        >>> model.odd_one_out(["near", "west", "big"])[0].word
        'west'
        """
        return odd_one_out(self, words)

    def context(self, word: str, offset: int | None = None, k: int = 10) -> list[Scored]:
        """The words expected around `word`, with their probabilities. A positional model takes an `offset`.

        >>> sentence.context("orange", offset=1, k=1)[0].word  # a model of "... and drink orange juice"
        'juice'
        """
        return context(self, word, offset, k)

    def shared_contexts(self, a: str, b: str, k: int = 10) -> list[Scored]:
        """Why two words are close: the contexts that both expect more often than words in general do.

        >>> sentence.shared_contexts("drink", "juice", k=1)[0].word
        'orange'
        """
        return shared_contexts(self, a, b, k)

    def embed(self, text: str) -> Floats:
        """One unit vector for a text: its known words, pooled, with frequent words weighted down.

        >>> model.embed("very big")
        array([0.6, 0.8], dtype=float32)
        """
        return pool(self, [text]).vectors[0]

    def evaluate(
        self,
        *files: str | os.PathLike[str],
        restrict_vocab: int | None = None,
        sessions: Iterable[Iterable[Item]] | None = None,
        k: int = 10,
        last_only: bool = False,
        **columns: Any,
    ) -> Evaluation:
        """Scores on files of analogies or rated pairs, among the `restrict_vocab` most frequent words.

        Or the hit rate at `k` on later `sessions`, or on files that are event logs. `columns` are then the options that
        training takes for a log, such as `session_column`. Every item but a session's first is predicted, or with
        `last_only` its last.

        >>> model.evaluate("rated.txt")["results"][0]["spearman"]
        1.0
        >>> sentence.evaluate(sessions=[["drink", "orange", "juice"]], k=2)["results"][0]["hit_rate"]
        1.0
        """
        if sessions is None and not columns:
            return evaluate_files(self, files, restrict_vocab)
        logs = read_logs([(os.fspath(file), Path(file)) for file in files], columns)
        return evaluate_sessions(self, logs | ({} if sessions is None else {"sessions": sessions}), k, last_only)

    def compare(self, new: "Model", limit: int = 100) -> Comparison:
        """The words that `new` added and dropped, and up to `limit` whose neighbours changed most.

        >>> model.compare(model)["neighbors_kept"]
        1.0
        """
        return compare(self, new, limit)

    def export(self, path: str | os.PathLike[str], format: str | None = None, k: int = 10) -> list[str]:
        """Writes the vectors in another tool's format, and returns the files written. The name can tell the `format`.

        The format `neighbors` is a table of each word's `k` nearest, as Parquet or CSV.

        >>> model.export("vectors.bin")
        ['vectors.bin']
        """
        return export_to_path(self, path, format, k)
