"""One version's data. The `queries` package asks it questions, and `wordkin.Model` gives them to users as methods."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from heapq import merge
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from wordkin.arrays import Array, Floats, Ints, read_only
from wordkin.manifest import Manifest
from wordkin.search.clusters import Clusters
from wordkin.search.index import Index
from wordkin.search.joined import JoinedIndex
from wordkin.search.rankers import ContextRanker, CosineRanker, PopularRanker, Ranker
from wordkin.search.ranking import Ranked
from wordkin.text.lexicon import Lexicon, as_key, is_key
from wordkin.text.tokenizer import JOINER

if TYPE_CHECKING:
    from wordkin.search.blend import BlendRanker

FLOAT32_DIGITS = 7  # a score has no more digits than W, which it came from


class Scored(NamedTuple):
    word: str
    score: float


class Version:
    """A version never changes, so any number of threads can query one."""

    def __init__(self, ref: str, manifest: Manifest, arrays: Mapping[str, Array]) -> None:
        self.ref, self.manifest = ref, manifest
        self.arrays = read_only(arrays)
        self.matrix: Floats = self.arrays["vectors"]
        self.counts: Ints | None = self.arrays.get("counts")  # highest first
        self.dim: int = self.matrix.shape[1]
        self.is_imported = "imported" in manifest  # and so has no corpus, no options and no W'
        self.is_session_model = "blend" in manifest  # whose W' is its W
        self.feature_columns: list[str] = manifest.get("config", {}).get("feature_columns", [])
        self.lexicon = Lexicon(ref, manifest, self.arrays)
        self.vocabulary, self.tokenizer = self.lexicon.keys, self.lexicon.tokenizer
        self.index = Index(self.arrays)
        self.clusters: Clusters | None = None  # its approximate index, once that has been opened

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the arrays themselves, so the process that gets it needs no store."""
        return type(self), (self.ref, self.manifest, self.arrays)

    def twin(self) -> "Version":
        """One that shares all that this has loaded, and doesn't keep this object alive."""
        if self.feature_columns:
            self.ranker  # noqa: B018 (so that it is made once)
        twin = object.__new__(Version)
        vars(twin).update(vars(self))
        return twin

    def with_new_items(self, keys: list[str], vectors: Floats) -> "Version":
        """One whose searches and lookups also find these items. Its arrays and its length stay as they are."""
        extended = self.twin()
        extended.lexicon, extended.index = (
            self.lexicon.with_new_items(keys, vectors),
            JoinedIndex(self.index, vectors, len(self)),
        )
        extended.ranker = cast("BlendRanker", self.ranker).with_new_items(vectors)
        vars(extended).pop("popularity", None)
        return extended

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.ref}: {len(self):,} words, dim {self.dim}>"

    def __len__(self) -> int:
        return len(self.matrix)

    def __contains__(self, word: object) -> bool:
        return is_key(word) and self.lexicon.row(as_key(word)) is not None

    @cached_property
    def total_count(self) -> int:
        return 0 if self.counts is None else int(self.counts.sum())

    @cached_property
    def ranker(self) -> Ranker:
        """What ranks the next item."""
        if self.is_session_model:
            from wordkin.search.blend import BlendRanker  # noqa: PLC0415 (Numba, 180 ms)

            return BlendRanker(self.arrays, self.manifest["blend"])
        return CosineRanker(self.index) if self.is_imported else ContextRanker(self.arrays)

    @cached_property
    def popularity(self) -> PopularRanker:
        """An import with no counts is taken to have its most frequent words first."""
        counts = np.zeros(len(self)) if self.counts is None else self.counts
        return PopularRanker(np.pad(counts, (0, self.index.size - len(self))))

    @property
    def trained_tokens(self) -> int:
        """The tokens that it has learnt from, with those of the versions that it continues. 0 for an import."""
        if self.is_imported:
            return 0
        # Format 1 has no `inherited_tokens`, but its counts include the parent's.
        return max(self.manifest["corpus"]["tokens"] + self.manifest.get("inherited_tokens", 0), self.total_count)

    def words(self, prefix: str = "", limit: int | None = None, offset: int = 0) -> list[tuple[str, int | None]]:
        """Words and their counts, the most frequent first: up to `limit` of them, after the first `offset`.

        >>> model.words(prefix="n")
        [('near', 40), ('north', 20)]
        """
        keys, stop = self.vocabulary, None if limit is None else offset + limit
        if prefix:
            typed = self.tokenizer.normalize(prefix)
            forms = {typed, typed.replace(" ", JOINER)} if self.tokenizer.phrases else {typed}
            rows = list(islice(merge(*map(keys.starting_with, forms)), offset, stop))
        else:
            rows = list(range(len(self))[offset:stop])
        counts = [None] * len(rows) if self.counts is None else self.counts[rows].tolist()
        return list(zip(keys.at(rows), counts, strict=True))

    def count_at(self, row: int) -> int | None:
        """A composed word has none of the rows, and was never seen."""
        if self.counts is None:
            return None
        return int(self.counts[row]) if 0 <= row < len(self) else 0

    def scored(self, ranked: Ranked, digits: int | None = FLOAT32_DIGITS) -> list[Scored]:
        """Rows and their scores, as words and their scores."""
        rows, scores = ranked
        rounded = scores if digits is None else scores.round(digits)
        return list(map(Scored._make, zip(self.lexicon.keys_at(rows.tolist()), rounded.tolist(), strict=True)))


def as_list(items: Iterable[Any] | int) -> list[Any]:
    """A lone word is one word, and not its letters."""
    return [items] if isinstance(items, str | int | np.integer) else list(items)
