"""The ways in which a version ranks the next item of a session. The session model's is in `blend`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats, Ints, normalized
from wordkin.search.hierarchical import log_probabilities
from wordkin.search.index import Index, JoinedIndex
from wordkin.search.ranking import Ranked, best, contenders, dots
from wordkin.search.row_filter import RowFilter
from wordkin.system.cores import check_stop


class Sessions(NamedTuple):
    """The session `s` is `rows[starts[s] : starts[s + 1]]`, with its newest item first. None is empty."""

    starts: Ints
    rows: Ints

    @classmethod
    def of(cls, sessions: Sequence[Sequence[int]]) -> "Sessions":
        """From lists that have their oldest item first."""
        starts = np.array([0, *accumulate(map(len, sessions))])
        return cls(starts, np.fromiter(chain.from_iterable(map(reversed, sessions)), np.int64, starts[-1]))

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def part(self, start: int, stop: int) -> "Sessions":
        starts = self.starts[start : stop + 1]
        return Sessions(starts - starts[0], self.rows[starts[0] : starts[-1]])

    def subset(self, chosen: Ints) -> "Sessions":
        """`chosen` are sessions' numbers, in rising order."""
        lengths = np.diff(self.starts)
        is_chosen = np.isin(np.arange(self.size), chosen)
        return Sessions(np.append(0, np.cumsum(lengths[chosen])), self.rows[np.repeat(is_chosen, lengths)])

    def padded(self) -> Ints:
        """[sessions, the longest's length], with -1 after each session's rows."""
        if self.size == 1:
            return self.rows[None]
        lengths = np.diff(self.starts)
        table = np.full((self.size, lengths.max()), -1)
        table[np.arange(table.shape[1]) < lengths[:, None]] = self.rows
        return table


FADING = 0.7  # where none has been picked; it is about the middle of what real logs pick
_SESSIONS_AT_ONCE, _ITEMS_AT_ONCE = 500, 20_000  # which bound the memory of their candidates
_SCORES_AT_ONCE = 1 << 24
_FEW_SESSIONS = 8  # for more, one product with BLAS's threads beats a pass for each


class Ranker(ABC):
    def top(self, sessions: Sessions, k: int, row_filter: RowFilter, *, repeats: bool) -> list[Ranked]:
        """For each session, the best `k` rows. Without `repeats`, its own are left out."""
        k = max(1, min(k, row_filter.stop))
        if sessions.size == 1:
            return self._top(sessions, k, row_filter, repeats)
        found: list[Ranked] = []
        while (start := len(found)) < sessions.size:
            check_stop()
            fitting = int(sessions.starts.searchsorted(sessions.starts[start] + _ITEMS_AT_ONCE, "right")) - 1
            stop = min(start + _SESSIONS_AT_ONCE, max(fitting, start + 1))
            found += self._top(sessions.part(start, stop), k, row_filter, repeats)
        return found

    def warm(self) -> None:  # noqa: B027
        """Loads any kernels now, and not at the first question."""

    def with_new_items(self, new: Index) -> "Ranker":
        """One that also ranks these, whose rows follow the version's own. Only a model with features has any."""
        raise NotImplementedError

    @abstractmethod
    def _top(self, sessions: Sessions, k: int, row_filter: RowFilter, repeats: bool) -> list[Ranked]: ...


def _faded_means(vectors: Floats, sessions: Sessions) -> Floats:
    """`vectors` has a row for each of `sessions.rows`."""
    firsts = sessions.starts[:-1]
    weights = FADING ** (np.arange(len(sessions.rows)) - np.repeat(firsts, np.diff(sessions.starts)))[:, None]
    return np.add.reduceat(vectors * weights, firsts) / np.add.reduceat(weights, firsts)


class CosineRanker(Ranker):
    """For an import, which has only W."""

    def __init__(self, index: Index | JoinedIndex) -> None:
        self._index = index

    def _top(self, sessions: Sessions, k: int, row_filter: RowFilter, repeats: bool) -> list[Ranked]:
        queries = normalized(_faded_means(self._index.unit_vectors(sessions.rows), sessions))
        return self._index.nearest(
            queries, k, np.zeros((sessions.size, 0), int) if repeats else sessions.padded(), row_filter
        )


class ContextRanker(Ranker):
    """For word2vec: what W' expects next to the session's mean, as a log probability up to a constant."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        blocks = arrays["contexts"]  # a positional model's for the offset 1 is the first of the second half
        self._vectors, self._contexts, self._bias = arrays["vectors"], blocks[len(blocks) // 2], arrays["context_bias"]
        self._tree = arrays.get("tree")

    def _top(self, sessions: Sessions, k: int, row_filter: RowFilter, repeats: bool) -> list[Ranked]:
        queries, found = _faded_means(self._vectors[sessions.rows], sessions).astype(np.float32), []
        denied, step = row_filter.denied(len(self._bias)), max(1, _SCORES_AT_ONCE // len(self._bias))
        for start in range(0, sessions.size, step):
            check_stop()
            part = queries[start : start + step]
            products = dots(self._contexts, part) if len(part) <= _FEW_SESSIONS else part @ self._contexts.T
            for at, scores in enumerate(products, start):
                if self._tree is not None:
                    scores = log_probabilities(self._tree, scores)
                scores += self._bias
                scores[row_filter.stop :] = scores[: len(denied)][denied] = -np.inf
                if not repeats:
                    scores[sessions.rows[sessions.starts[at] : sessions.starts[at + 1]]] = -np.inf
                rows = contenders(scores, k)
                found.append(best(rows, scores[rows].astype(float), k))
        return found


class PopularRanker(Ranker):
    """The same for every session, with their own items too. An item's score is its share of the events."""

    def __init__(self, counts: Array) -> None:
        self._shares = counts / max(counts.sum(), 1)

    def popular(self, k: int, row_filter: RowFilter) -> Ranked:
        rows = row_filter.passing()
        rows = rows[contenders(self._shares[rows], k)]
        return best(rows, self._shares[rows], k)

    def _top(self, sessions: Sessions, k: int, row_filter: RowFilter, repeats: bool) -> list[Ranked]:
        return [self.popular(k, row_filter)] * sessions.size
