"""The Python API of a loaded model. The routes and the commands hold one too, and call the same methods.

The examples are on a model of five words, which the tests run them against:

    east (1, 0)    near (0.8, 0.6)    big (6, 8)    north (0, 1)    west (-1, 0)
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import BadInput, Unknown, UnknownWords
from wordkin.evaluation.compare import Comparison, compare, count_needed, differences
from wordkin.evaluation.evaluate import LOG_OPTIONS, Analogies, Evaluation, evaluate, named_files
from wordkin.formats import libraries
from wordkin.formats.writers import export_to_path
from wordkin.manifest import Manifest
from wordkin.options import RatedPair, SearchOptions
from wordkin.queries.analogies import Method, Term, analogies, parse_terms
from wordkin.queries.contexts import context, shared_contexts
from wordkin.queries.filters import Results, Search
from wordkin.queries.neighbors import Query, neighbors
from wordkin.queries.pooling import ForUnknown, Text, known_rows, pool
from wordkin.queries.recommend import History, ItemKey, recommend
from wordkin.queries.similarity import odd_one_out, similarity
from wordkin.queries.view import View
from wordkin.search.index import Index, JoinedIndex
from wordkin.store.indexes import Indexed
from wordkin.store.state import LIVE
from wordkin.text.keys import as_key, as_list, is_key
from wordkin.version import Version

if TYPE_CHECKING:
    import torch

PLAIN = SearchOptions()


class Model:
    """One version of a model, from `wordkin.load`, `wordkin.train` or `wordkin.import_vectors`.

    Threads can share it, and it can be pickled for other processes. One that is in a store is a `StoredModel`.

    >>> model.ref, model.dim, len(model), "east" in model
    ('default@1', 2, 5, True)
    """

    def __init__(self, source: Version | View) -> None:
        self.view = source if isinstance(source, View) else View.of(source)
        self.version = version = self.view.version
        self.ref: str = version.ref
        self.manifest: Manifest = version.manifest
        self.matrix: Floats = version.matrix
        self.dim: int = version.dim

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.version,)

    def __deepcopy__(self, memo: Any) -> Self:
        """It never changes. scikit-learn copies a step's parameters for every fold."""
        return self

    def __repr__(self) -> str:
        return f"<Model {self.ref}: {len(self):,} words, dim {self.dim}>"

    def __len__(self) -> int:
        return len(self.version)

    def __contains__(self, word: object) -> bool:
        return is_key(word) and (row := self.view.lexicon.row(as_key(word))) is not None and row < len(self)

    def _view(self, options: SearchOptions = PLAIN, *, with_catalogue: bool = False) -> View:
        """What a query with these options is put to."""
        return self.view

    def _search(self, k: int, options: SearchOptions) -> Search:
        return Search(self._view(options), k, options)

    @property
    def index(self) -> Index | JoinedIndex:
        """The exact search. `index.warm()` loads its compiled scan, which otherwise the second search does."""
        return self.view.index

    def build_index(self) -> Indexed:
        """Builds the index that queries use if they are `approximate`, and gives its measured `recall`.

        >>> model.build_index()["recall"]
        1.0
        """
        raise BadInput(f"{self.ref} is in no store, so it can have no approximate index.")

    def promote(self, alias: str = LIVE) -> None:
        """Makes this version live, or points another alias at it. That is also how to roll back.

        >>> model.promote("staging")
        """
        raise BadInput(f"{self.ref} is in no store. `save` it, and publish that file with `import_vectors`.")

    @cached_property
    def keys(self) -> list[str]:
        """The words in row order, the most frequent first. `matrix` has their vectors, and is read-only.

        >>> model.keys[:2], model.matrix.shape, list(model) == model.keys
        (['east', 'near'], (5, 2), True)
        """
        return list(self.version.vocabulary.all)

    def __iter__(self) -> Iterator[str]:
        return iter(self.version.vocabulary.all)

    def __getitem__(self, words: ItemKey | Iterable[ItemKey]) -> Floats:
        """A word's vector, or a matrix of those of several.

        >>> model["big"], model[["east", "big"]].shape
        (array([6., 8.], dtype=float32), (2, 2))
        """
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.vector(as_key(words))
        return self._view().lexicon.gather(as_list(words))[1].astype(np.float32)

    def to_torch(self, freeze: bool = False) -> "torch.nn.Embedding":
        """A layer with its own copy of W, which is safe to fine-tune. The row of `keys[i]` is `i`.

        >>> model.to_torch()
        Embedding(5, 2)
        """
        return libraries.to_torch(self.version, freeze)

    def to_gensim(self) -> Any:
        """gensim's `KeyedVectors`, with a copy of W and the counts.

        >>> model.to_gensim().most_similar("east", topn=1)[0][0]
        'near'
        """
        return libraries.to_gensim(self.version)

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
        if (row := self.view.lexicon.row(word)) is not None and row < len(self.matrix):
            return self.matrix[row].copy()
        return self._view().lexicon.require([word])[0].vector.copy()

    def fields(self, words: Iterable[ItemKey], names: Iterable[str] | None = None) -> list[dict[str, Any] | None]:
        """The catalogue's fields for each item, or those `names`, with None in the place of an item that it lacks.

        >>> model.fields(["east", "nowhere"])
        [{'price': 3, 'in_stock': True}, None]
        """
        view = self._view(with_catalogue=True)
        catalogue = view.require_catalogue()
        return catalogue.fields(as_list(words), catalogue.field_names(names, view.visible))

    def vectors(self, words: Iterable[str]) -> list[Floats | None]:
        """The words' vectors in order, with None in the place of an unknown word.

        >>> model.vectors(["east", "nowhere"])
        [array([1., 0.], dtype=float32), None]
        """
        return self._view().lexicon.look_up_all(as_list(words)).vectors

    def count(self, word: str) -> int | None:
        """How often the corpus had the word. None for an import with no counts.

        >>> model.count("east")
        50
        """
        view = self._view()
        return view.counts_at([view.lexicon.require([word])[0].row])[0]

    def words(self, prefix: str = "", limit: int | None = None, offset: int = 0) -> list[tuple[str, int | None]]:
        """Words and their counts, the most frequent first: up to `limit` of them, after the first `offset`.

        >>> model.words(prefix="n")
        [('near', 40), ('north', 20)]
        """
        return self.view.words(prefix, limit, offset)

    def unknown(self, words: Iterable[str]) -> list[Unknown]:
        """Those of `words` that have no vector, each with the reason and close spellings.

        >>> model.unknown(["east", "wets"])
        [{'word': 'wets', 'reason': 'not_in_vocabulary', 'suggestions': ['west']}]
        """
        lexicon = self._view().lexicon
        return lexicon.explain(word for word in as_list(words) if not lexicon.find(word))

    def composed(self, words: Iterable[str]) -> list[str]:
        """Those of `words` that were never seen, and get a vector from their n-grams or, as new items, their features.

        >>> model.composed(["east", "eastern"])  # this model has no subwords
        []
        """
        return self._view().lexicon.composed(as_list(words))

    def neighbors(
        self,
        word: Query,
        k: int = 10,
        **options: Unpack[SearchOptions],
    ) -> Results:
        """The `k` nearest words by cosine to a word, which is left out, or to a vector.

        `wordkin.options.SearchOptions` describes the options. The list has the rest of the answer as attributes, such
        as each result's `counts`, the `min_count` that was used, and `notes`.

        >>> model.neighbors("east", where={"price": {"$lt": 3}})
        [Scored(word='north', score=0.0)]
        >>> model.neighbors("east", k=2, deny=["near"])
        [Scored(word='big', score=0.6), Scored(word='north', score=0.0)]
        """
        search = self._search(k, options)
        if (found := neighbors(search, [word])[0]) is None:
            raise UnknownWords(self.ref, search.view.lexicon.explain([str(word)]))
        return found

    def neighbors_batch(
        self,
        words: Iterable[Query],
        k: int = 10,
        **options: Unpack[SearchOptions],
    ) -> list[Results | None]:
        """`neighbors` for many words or vectors in one pass, with None in the place of an unknown word.

        >>> model.neighbors_batch(["east", "nowhere", [0, 2]], k=1)
        [[Scored(word='near', score=0.8)], None, [Scored(word='north', score=1.0)]]
        """
        return neighbors(self._search(k, options), words)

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
        **options: Unpack[SearchOptions],
    ) -> Results:
        """`a` is to `b` as `c` is to what? Or give `positive` and `negative` words, each alone or as `(word, weight)`.

        `method` is "add" for 3CosAdd or "mul" for 3CosMul.

        >>> model.analogy("east", "near", "big", k=1)[0].word
        'north'
        >>> model.analogy(positive=["north"], negative=[("east", 2)], k=1)[0].word
        'west'
        """
        terms = parse_terms(a, b, c, positive=positive, negative=negative)
        return analogies(self._search(k, options), [terms], method)[0]

    def recommend(
        self,
        items: Iterable[ItemKey] = (),
        k: int = 10,
        repeats: bool = False,
        *,
        history: History | None = None,
        **options: Unpack[SearchOptions],
    ) -> Results:
        """The `k` items that are likeliest to come next after `items`, which has the oldest first.

        The session's own items are left out unless `repeats` is true. Unknown items are passed over, and if none is
        known, the answer is the popular items. The list's `unknown` and `fallback` say so.

        `history` is the customer's earlier sessions, the oldest first, whose items may answer. With it and no `items`,
        the answer is for their next session.

        >>> sentence.recommend(["drink", "orange"], k=1)[0].word  # a model of "... and drink orange juice"
        'juice'
        """
        return recommend(self._search(k, options), [items], None if history is None else [history], repeats=repeats)[0]

    def recommend_batch(
        self,
        sessions: Iterable[Iterable[ItemKey]],
        k: int = 10,
        repeats: bool = False,
        *,
        histories: Iterable[History | None] | None = None,
        **options: Unpack[SearchOptions],
    ) -> list[Results]:
        """`recommend` for many sessions in one pass. `histories` has a history, or None, for each.

        >>> [found[0].word for found in sentence.recommend_batch([["orange"], ["i", "read"]], k=1)]
        ['juice', 'sci-fi']
        """
        return recommend(self._search(k, options), sessions, histories, repeats=repeats)

    def recommend_all(
        self, log: Any, output: str | os.PathLike[str] | None = None, k: int = 10, repeats: bool = False, **options: Any
    ) -> Any:
        """A list for every customer of a `log`, from their history in it: `customer`, `rank`, `item` and `score`.

        The log is files or a data frame. `options` are a search's, and the log's columns where those differ from
        training's. With no `customer_column`, each session gets a list. `output` is a Parquet or CSV file, which is
        written in bounded memory. Without one, it returns an Arrow table.

        >>> rows = [{"visit": 1, "sku": "drink"}, {"visit": 1, "sku": "orange"}]
        >>> sentence.recommend_all(rows, k=1, session_column="visit", item_column="sku")["item"].to_pylist()
        ['juice']
        """
        from wordkin.formats.customer_lists import recommend_all  # noqa: PLC0415 (Arrow and DuckDB)

        columns = {name: options.pop(name) for name in LOG_OPTIONS if name in options}
        search = self._search(k, cast(SearchOptions, options))
        return recommend_all(search, log, None if output is None else Path(output), columns, repeats=bool(repeats))

    def similarity(self, a: str | Sequence[str], b: str | Sequence[str]) -> float:
        """The cosine of two words, or of the means of two lists of words.

        >>> model.similarity("east", "near")
        0.8
        """
        return similarity(self._view(), a, b)

    def odd_one_out(self, words: Sequence[str]) -> Results:
        """Each word's cosine with the mean of them all. The odd one, which has the lowest, comes first.

        >>> model.odd_one_out(["near", "west", "big"])[0].word
        'west'
        """
        return odd_one_out(self._view(), words)

    def context(self, word: str, offset: int | None = None, k: int = 10) -> Results:
        """The words expected around `word`, with their probabilities. A positional model takes an `offset`.

        >>> sentence.context("orange", offset=1, k=1)[0].word  # a model of "... and drink orange juice"
        'juice'
        """
        return context(self._view(), word, offset, k)

    def shared_contexts(self, a: str, b: str, k: int = 10) -> Results:
        """Why two words are close: the contexts that both expect more often than words in general do.

        >>> sentence.shared_contexts("drink", "juice", k=1)[0].word
        'orange'
        """
        return shared_contexts(self._view(), a, b, k)

    def embed(self, text: str | Iterable[Text], unknown: ForUnknown = "error") -> Floats:
        """One unit vector for a text: its known words, pooled, with frequent words weighted down. A list gives a matrix.

        In a list, a text may be a list of tokens. One with no known word is an error, or with `unknown="zero"` gets zeros.

        >>> model.embed("very big")
        array([0.6, 0.8], dtype=float32)
        """
        vectors = pool(self.view, as_list(text), unknown).vectors
        return vectors[0] if isinstance(text, str) else vectors

    def ids(self, text: Text) -> list[int]:
        """The rows of the known words of a text or of a list of tokens, in order, for the layer of `to_torch`.

        >>> model.ids("north or east")
        [3, 0]
        """
        return known_rows(self.view, text)

    def evaluate(
        self,
        *files: str | os.PathLike[str] | Mapping[str, Path],
        analogies: Analogies | None = None,
        pairs: Sequence[RatedPair] | None = None,
        restrict_vocab: int | None = None,
        sessions: Iterable[Iterable[ItemKey]] | None = None,
        k: int = 10,
        last_only: bool = False,
        repeats: bool = False,
        sql: str | None = None,
        **columns: Any,
    ) -> Evaluation:
        """Scores on `analogies` or rated `pairs`, or on files of them, among the `restrict_vocab` most frequent words.

        Or the hit rate at `k` on later `sessions`, or on files that are event logs. `columns` are then the options that
        training takes for a log, such as `session_column`. Every item but a session's first is predicted, or with
        `last_only` its last. As in `recommend`, an item that its session already has counts only with `repeats`.
        The rows of a DuckDB query, `sql`, can stand in for the files.

        >>> model.evaluate("rated.txt")["results"][0]["spearman"]
        1.0
        >>> sentence.evaluate(sessions=[["drink", "orange", "juice"]], k=2)["results"][0]["hit_rate"]
        1.0
        """
        with named_files(files, sql, ".parquet") as paths:
            return evaluate(
                self.view,
                paths,
                analogies=analogies,
                pairs=pairs,
                restrict_vocab=restrict_vocab,
                sessions=sessions,
                log_options=columns,
                k=k,
                last_only=last_only,
                repeats=repeats,
            )

    def compare(
        self, new: "Model", limit: int = 100, *, words: Iterable[str] | None = None, min_count: int | None = None
    ) -> Comparison:
        """The words that `new` added and dropped, and up to `limit` whose neighbours changed most, or else these `words`.

        Only words that both versions saw `min_count` times are judged. Unset, that is 30.

        >>> model.compare(model, min_count=1)["neighbors_kept"]
        1.0
        """
        found = differences(self.view, new.view, count_needed(self.view, new.view, min_count))
        return compare(self.view, new.view, found, limit, words)

    def export(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        k: int = 10,
        **options: Unpack[SearchOptions],
    ) -> list[str]:
        """Writes the vectors in another tool's format, and returns the files written. The name can tell the `format`.

        The format `neighbors` is a table of each word's `k` nearest, as Parquet or CSV. It takes a search's
        options, and has a column for each of `fields`. `recommendations` is the same table of what `recommend` gives
        for each item.

        >>> model.export("vectors.bin")
        ['vectors.bin']
        """
        return export_to_path(self._view(options), Path(path), format, k, options)
