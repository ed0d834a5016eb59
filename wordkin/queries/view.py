"""A version as queries see it at one moment: with its model's catalogue, the items that are new there, and an index."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from heapq import merge
from itertools import islice
from typing import TYPE_CHECKING, Self

import numpy as np

from wordkin.catalogue import Visible, no_catalogue
from wordkin.errors import NotFound, Refused
from wordkin.queries.lexicon import Lexicon
from wordkin.search.index import Index, JoinedIndex
from wordkin.search.rankers import ContextRanker, CosineRanker, PopularRanker, Ranker
from wordkin.text.tokenizer import JOINER
from wordkin.version import Version

if TYPE_CHECKING:
    from wordkin.queries.joined_catalogue import JoinedCatalogue
    from wordkin.search.approximate import ApproximateIndex


@dataclass(frozen=True, eq=False)
class View:
    """Threads can share one. Each method that lays something over it gives another, and copies no array."""

    version: Version
    lexicon: Lexicon
    index: Index | JoinedIndex
    trained_ranker: Callable[[], Ranker]  # made at its first use
    catalogue: "JoinedCatalogue | None" = None
    share_scanned: float | None = None  # of the rows, where the index is approximate
    visible: Visible = None

    @classmethod
    def of(cls, version: Version) -> Self:
        return cls(version, Lexicon(version), Index(version.arrays), cache(partial(_trained_ranker, version)))

    def with_catalogue(self, catalogue: "JoinedCatalogue") -> Self:
        """Of a version's own view. Its lookups and searches also find the catalogue's new items."""
        if not (new := catalogue.lexicon.new_items):
            return replace(self, catalogue=catalogue)
        return replace(
            self,
            lexicon=catalogue.lexicon,
            index=JoinedIndex(self.index, new.index, len(self.version)),
            trained_ranker=cache(lambda: self.trained_ranker().with_new_items(new.index, catalogue.new_signatures)),
            catalogue=catalogue,
        )

    def with_index(self, approximate: "ApproximateIndex") -> Self:
        """Searches the version's own rows by its approximate index."""
        new = self.lexicon.new_items
        index = JoinedIndex(approximate, new.index, len(self.version)) if new else approximate
        return replace(self, index=index, share_scanned=approximate.share_scanned)

    @property
    def ref(self) -> str:
        return self.version.ref

    def require_catalogue(self) -> "JoinedCatalogue":
        if not self.catalogue:
            raise no_catalogue(NotFound, self.ref.partition("@")[0])
        return self.catalogue

    @property
    def ranker(self) -> Ranker:
        """What ranks the next item."""
        return CosineRanker(self.index) if self.version.is_imported else self.trained_ranker()

    def popularity(self, *, by_rank: bool = False) -> PopularRanker:
        """An import with no counts is taken to have its most frequent words first."""
        counts = np.zeros(0) if self.version.counts is None else self.version.counts
        return PopularRanker(np.pad(counts, (0, self.index.size - len(counts))), by_rank=by_rank)

    @property
    def hides_counts(self) -> bool:
        """A log's counts are a shop's sales, so they are as private as its hidden fields."""
        return self.visible is not None and self.version.is_log

    def refuse_if_counts_are_hidden(self, what: str, option: str | None = None) -> None:
        if self.hides_counts:
            raise Refused(
                f"{what} would show how often the items of {self.ref} occur, so it needs a key.", option=option
            )

    def counts_at(self, rows: list[int]) -> list[int | None]:
        """Composed words and new items were never seen. Every count is None where there are none to show."""
        counts = self.version.counts
        if counts is None or self.hides_counts:
            return [None] * len(rows)
        stored, size = counts.data, len(counts)
        return [stored[row] if 0 <= row < size else 0 for row in rows]

    def words(self, prefix: str, limit: int | None, offset: int) -> list[tuple[str, int | None]]:
        keys, tokenizer = self.version.vocabulary, self.version.tokenizer
        stop = None if limit is None else offset + limit
        if prefix:
            typed = tokenizer.normalize(prefix)
            forms = {typed, typed.replace(" ", JOINER)} if tokenizer.phrases else {typed}
            rows = list(islice(merge(*map(keys.starting_with, forms)), offset, stop))
        else:
            rows = list(range(len(keys))[offset:stop])
        return list(zip(keys.at(rows), self.counts_at(rows), strict=True))


def _trained_ranker(version: Version) -> Ranker:
    if not version.is_session_model:
        return ContextRanker(version.arrays)
    from wordkin.search.blend import BlendRanker  # noqa: PLC0415 (Numba)

    return BlendRanker(version.arrays, version.manifest["blend"], version.manifest.get("history_blends"))
