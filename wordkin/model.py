"""The Python API of a loaded model. Each method calls the function that its route and its command call.

The examples are on a model of five words, which the tests run them against:

    east (1, 0)    near (0.8, 0.6)    big (6, 8)    north (0, 1)    west (-1, 0)
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wordkin.arrays import Array, Floats
from wordkin.catalogue.live import ItemOptions, LiveCatalogue, Search
from wordkin.errors import BadInput, Unknown
from wordkin.evaluation.compare import Comparison, compare
from wordkin.evaluation.event_logs import read_logs
from wordkin.evaluation.next_item import evaluate_sessions
from wordkin.evaluation.scores import Evaluation, evaluate_files
from wordkin.formats import libraries
from wordkin.formats.writers import ExportOptions, export_to_path
from wordkin.manifest import Manifest
from wordkin.queries.analogies import Method, Term, analogy, parse_terms
from wordkin.queries.contexts import context, shared_contexts
from wordkin.queries.filters import Filters
from wordkin.queries.neighbors import Query, neighbors, neighbors_batch
from wordkin.queries.pooling import pool
from wordkin.queries.recommend import Item, recommend
from wordkin.queries.similarity import odd_one_out, similarity
from wordkin.store.indexes import Indexed, build_index, open_index
from wordkin.text.lexicon import as_key
from wordkin.version import Scored, Version, as_list

if TYPE_CHECKING:
    import torch


class Model(Version):
    """One version of a model, from `wordkin.load`, `wordkin.train` or `wordkin.import_vectors`.

    It never changes, so threads can share it, and it can be pickled for other processes.

    >>> model.ref, model.dim, len(model), "east" in model
    ('default@1', 2, 5, True)
    """

    def __init__(
        self, ref: str, manifest: Manifest, arrays: Mapping[str, Array], catalogue: LiveCatalogue | None = None
    ) -> None:
        super().__init__(ref, manifest, arrays)
        self._catalogue = catalogue

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.ref, self.manifest, self.arrays, self._catalogue)

    @property
    def _now(self) -> Version:
        """With the items that have joined the catalogue since it was trained."""
        return self._catalogue.extended(self) if self.feature_columns and self._catalogue else self

    @property
    def _stored(self) -> LiveCatalogue:
        if not self._catalogue:
            raise BadInput(f"{self.ref} is in no store, so it has no catalogue and no approximate index.")
        return self._catalogue

    def _search(self, filters: Filters, options: ItemOptions, approximate: bool) -> Search:
        if approximate:
            filters = filters._replace(clusters=open_index(self._stored.store, self))
        if options.where is None and not (self.feature_columns and self._catalogue):
            return Search(self, filters)
        return self._stored.search(self, filters, options)

    def build_index(self) -> Indexed:
        """Builds the index that queries use if they are `approximate`, and gives its measured `recall`.

        >>> model.build_index()["recall"]
        1.0
        """
        self.clusters = None
        return build_index(self._stored.store, self.ref)

    @cached_property
    def keys(self) -> list[str]:
        """The words in row order, the most frequent first. `matrix` has their vectors, and is read-only.

        >>> model.keys[:2], model.matrix.shape, list(model) == model.keys
        (['east', 'near'], (5, 2), True)
        """
        return list(self.vocabulary.all)

    def __iter__(self) -> Iterator[str]:
        return iter(self.vocabulary.all)

    def __getitem__(self, words: Item | Iterable[Item]) -> Floats:
        """A word's vector, or a matrix of those of several.

        >>> model["big"], model[["east", "big"]].shape
        (array([6., 8.], dtype=float32), (2, 2))
        """
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.vector(as_key(words))
        return self._now.lexicon.gather(as_list(words))[1].astype(np.float32)

    def to_torch(self, freeze: bool = False) -> "torch.nn.Embedding":
        """A layer with its own copy of W, which is safe to fine-tune. The row of `keys[i]` is `i`.

        >>> model.to_torch()
        Embedding(5, 2)
        """
        return libraries.to_torch(self, freeze)

    def to_gensim(self) -> Any:
        """gensim's `KeyedVectors`, with a copy of W and the counts.

        >>> model.to_gensim().most_similar("east", topn=1)[0][0]
        'near'
        """
        return libraries.to_gensim(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole version as one file, which `wordkin.load` maps and `wordkin import` publishes.

        >>> model.save("compass.wordkin")
        >>> wordkin.load("compass.wordkin")
        <Model default@1: 5 words, dim 2>
        """
        self.export(path, "wordkin")

    def vector(self, word: str) -> Floats:
        """A copy of the word's row of W, not normalised. An unknown word raises `UnknownWords`.

        >>> model.vector("big")
        array([6., 8.], dtype=float32)
        """
        row = self.lexicon.row(word)
        return self._now.lexicon.require([word])[0].vector if row is None else self.matrix[row].copy()

    def fields(self, words: Iterable[Item], names: Iterable[str] | None = None) -> list[dict[str, Any] | None]:
        """The catalogue's fields for each item, or those `names`, with None in the place of an item that it lacks.

        >>> model.fields(["east", "nowhere"])
        [{'price': 3, 'in_stock': True}, None]
        """
        return self._stored.fields(self, as_list(words), names)

    def vectors(self, words: Iterable[str]) -> list[Floats | None]:
        """The words' vectors in order, with None in the place of an unknown word.

        >>> model.vectors(["east", "nowhere"])
        [array([1., 0.], dtype=float32), None]
        """
        return self._now.lexicon.look_up_all(as_list(words)).vectors

    def count(self, word: str) -> int | None:
        """How often the corpus had the word. None for an import with no counts.

        >>> model.count("east")
        50
        """
        return self.count_at(self._now.lexicon.require([word])[0].row)

    def unknown(self, words: Iterable[str]) -> list[Unknown]:
        """Those of `words` that have no vector, each with the reason and close spellings.

        >>> model.unknown(["east", "wets"])
        [{'word': 'wets', 'reason': 'not_in_vocabulary', 'suggestions': ['west']}]
        """
        lexicon = self._now.lexicon
        return lexicon.explain(word for word in as_list(words) if not lexicon.find(word))

    def composed(self, words: Iterable[str]) -> list[str]:
        """Those of `words` that were never seen, and get a vector from their n-grams or, as new items, their features.

        >>> model.composed(["east", "eastern"])  # this model has no subwords
        []
        """
        return self._now.lexicon.composed(as_list(words))

    def neighbors(
        self,
        word: Query,
        k: int = 10,
        *,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
        where: Mapping[str, Any] | None = None,
        new_items: bool = True,
        approximate: bool = False,
    ) -> list[Scored]:
        """The `k` nearest words by cosine to a word, which is left out, or to a vector.

        Only words in `allow` may answer, and none in `deny` or seen under `min_count` times. `where` filters by
        the catalogue's fields. These apply before the cut. Without `new_items`, only the version's own items answer.
        With `approximate`, the search goes by the index of `build_index`, and may miss a few.

        >>> model.neighbors("east", where={"price": {"$lt": 3}})
        [Scored(word='north', score=0.0)]
        >>> model.neighbors("east", k=2, deny=["near"])
        [Scored(word='big', score=0.6), Scored(word='north', score=0.0)]
        """
        search = self._search(Filters(allow, deny, min_count), ItemOptions(where, new_items=new_items), approximate)
        return neighbors(search.version, word, k, search.filters)

    def neighbors_batch(
        self,
        words: Iterable[Query],
        k: int = 10,
        *,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
        where: Mapping[str, Any] | None = None,
        new_items: bool = True,
        approximate: bool = False,
    ) -> list[list[Scored] | None]:
        """`neighbors` for many words or vectors in one pass, with None in the place of an unknown word.

        >>> model.neighbors_batch(["east", "nowhere", [0, 2]], k=1)
        [[Scored(word='near', score=0.8)], None, [Scored(word='north', score=1.0)]]
        """
        search = self._search(Filters(allow, deny, min_count), ItemOptions(where, new_items=new_items), approximate)
        return neighbors_batch(search.version, words, k, search.filters)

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
        where: Mapping[str, Any] | None = None,
        new_items: bool = True,
        approximate: bool = False,
    ) -> list[Scored]:
        """`a` is to `b` as `c` is to what? Or give `positive` and `negative` words, each alone or as `(word, weight)`.

        `method` is "add" for 3CosAdd or "mul" for 3CosMul. The filters are those of `neighbors`.

        >>> model.analogy("east", "near", "big", k=1)[0].word
        'north'
        >>> model.analogy(positive=["north"], negative=[("east", 2)], k=1)[0].word
        'west'
        """
        terms = parse_terms(a, b, c, positive=positive, negative=negative)
        search = self._search(Filters(allow, deny, min_count), ItemOptions(where, new_items=new_items), approximate)
        return analogy(search.version, terms, k, method, search.filters)

    def recommend(
        self,
        items: Iterable[Item],
        k: int = 10,
        repeats: bool = False,
        *,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
        where: Mapping[str, Any] | None = None,
        new_items: bool = True,
        approximate: bool = False,
    ) -> list[Scored]:
        """The `k` items that are likeliest to come next after `items`, which has the oldest first.

        The session's own items are left out unless `repeats` is true. Unknown items are passed over, and if none is
        known, the answer is the popular items. The filters are those of `neighbors`.

        >>> sentence.recommend(["drink", "orange"], k=1)[0].word  # a model of "... and drink orange juice"
        'juice'
        """
        search = self._search(Filters(allow, deny, min_count), ItemOptions(where, new_items=new_items), approximate)
        return recommend(search.version, [items], k, search.filters, repeats=repeats)[0].results

    def recommend_batch(
        self,
        sessions: Iterable[Iterable[Item]],
        k: int = 10,
        repeats: bool = False,
        *,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        min_count: int | None = None,
        where: Mapping[str, Any] | None = None,
        new_items: bool = True,
        approximate: bool = False,
    ) -> list[list[Scored]]:
        """`recommend` for many sessions in one pass.

        >>> [found[0].word for found in sentence.recommend_batch([["orange"], ["i", "read"]], k=1)]
        ['juice', 'sci-fi']
        """
        search = self._search(Filters(allow, deny, min_count), ItemOptions(where, new_items=new_items), approximate)
        found = recommend(search.version, sessions, k, search.filters, repeats=repeats)
        return [one.results for one in found]

    def similarity(self, a: str | Sequence[str], b: str | Sequence[str]) -> float:
        """The cosine of two words, or of the means of two lists of words.

        >>> model.similarity("east", "near")
        0.8
        """
        return similarity(self._now, a, b)

    def odd_one_out(self, words: Sequence[str]) -> list[Scored]:
        """Each word's cosine with the mean of them all. The odd one, which has the lowest, comes first.

        >>> model.odd_one_out(["near", "west", "big"])[0].word
        'west'
        """
        return odd_one_out(self._now, words)

    def context(self, word: str, offset: int | None = None, k: int = 10) -> list[Scored]:
        """The words expected around `word`, with their probabilities. A positional model takes an `offset`.

        >>> sentence.context("orange", offset=1, k=1)[0].word  # a model of "... and drink orange juice"
        'juice'
        """
        return context(self._now, word, offset, k)

    def shared_contexts(self, a: str, b: str, k: int = 10) -> list[Scored]:
        """Why two words are close: the contexts that both expect more often than words in general do.

        >>> sentence.shared_contexts("drink", "juice", k=1)[0].word
        'orange'
        """
        return shared_contexts(self._now, a, b, k)

    def embed(self, text: str | Iterable[str]) -> Floats:
        """One unit vector for a text: its known words, pooled, with frequent words weighted down. A list gives a matrix.

        >>> model.embed("very big")
        array([0.6, 0.8], dtype=float32)
        """
        vectors = pool(self, as_list(text)).vectors
        return vectors[0] if isinstance(text, str) else vectors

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

    def export(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        k: int = 10,
        *,
        where: Mapping[str, Any] | None = None,
        fields: Iterable[str] | None = None,
        new_items: bool = True,
    ) -> list[str]:
        """Writes the vectors in another tool's format, and returns the files written. The name can tell the `format`.

        The format `neighbors` is a table of each word's `k` nearest, as Parquet or CSV. They pass `where`, and have a
        column for each of `fields`.

        >>> model.export("vectors.bin")
        ['vectors.bin']
        """
        return export_to_path(
            self, path, format, ExportOptions(k, ItemOptions(where, fields, new_items), self._catalogue)
        )
