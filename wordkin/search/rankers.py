"""The ways in which a version ranks the next item of a session. The session model's is in `blend`."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from wordkin.arrays import Array, Floats, normalized
from wordkin.search.hierarchical import log_probabilities
from wordkin.search.index import Index, JoinedIndex
from wordkin.search.ranking import Ranked, best, contenders, dots
from wordkin.search.row_filter import RowFilter
from wordkin.search.sessions import Sessions
from wordkin.system.cores import check_stop

FADING = 0.7  # where none has been picked; it is about the middle of what real logs pick
_SCORES_AT_ONCE = 1 << 24
_FEW_SESSIONS = 8  # for more, one product with BLAS's threads beats a pass for each


class Ranker(ABC):
    def top(self, sessions: Sessions, k: int, row_filter: RowFilter, *, repeats: bool) -> list[Ranked]:
        """For each session, the best `k` rows. Without `repeats`, its own are left out. `recommended` sees to empty ones."""
        k = max(1, min(k, row_filter.stop))
        if sessions.size == 1:
            return self._top(sessions, k, row_filter, repeats)
        found: list[Ranked] = []
        for _, chunk in sessions.chunks():
            check_stop()
            found += self._top(chunk, k, row_filter, repeats)
        return found

    def warm(self) -> None:  # noqa: B027
        """Loads any kernels now, and not at the first question."""

    def with_new_items(self, new: Index, signatures: Array) -> "Ranker":
        """One that also ranks these, whose rows follow the version's own. Only a model with features has any."""
        raise NotImplementedError

    def with_history(self, *, has_items: bool) -> "Ranker":
        """The one for sessions with a history, and with or without items of their own. Only a session model has any."""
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
    """An item's score is its share of the events, or `by_rank` 1 / its rank."""

    def __init__(self, counts: Array, *, by_rank: bool = False) -> None:
        self._shares, self._by_rank = counts / max(counts.sum(), 1), by_rank

    def _top(self, sessions: Sessions, k: int, row_filter: RowFilter, repeats: bool) -> list[Ranked]:
        rows, depth = row_filter.passing(), k if repeats else k + int(np.diff(sessions.starts).max())
        rows = rows[contenders(self._shares[rows], depth)]
        rows, scores = best(rows, self._shares[rows], depth)
        if self._by_rank:
            scores = 1 / np.arange(1, len(rows) + 1)
        if depth == k:
            return [(rows, scores)] * sessions.size
        is_new = (rows[:, None] != own for own in np.split(sessions.rows, sessions.starts[1:-1]))
        return [(rows[kept := np.flatnonzero(differs.all(1))[:k]], scores[kept]) for differs in is_new]


def recommended(
    ranker: Ranker,
    popularity: Callable[[], PopularRanker],
    sessions: Sessions,
    k: int,
    row_filter: RowFilter,
    *,
    repeats: bool,
) -> list[Ranked]:
    """Each session's list, from the ranker that suits it. One with no items and no history gets the popular items."""
    starts = sessions.starts.tolist()
    past = sessions.histories.starts.tolist() if sessions.histories else [0] * len(starts)
    by_kind: dict[tuple[bool, bool], list[int]] = defaultdict(list)
    for at in range(sessions.size):
        by_kind[starts[at] < starts[at + 1], past[at] < past[at + 1]].append(at)
    found: dict[int, Ranked] = {}
    for (has_items, has_history), places in by_kind.items():
        own = ranker.with_history(has_items=has_items) if has_history else ranker if has_items else popularity()
        asked = sessions if len(by_kind) == 1 else sessions.subset(np.array(places))
        found.update(zip(places, own.top(asked, k, row_filter, repeats=repeats), strict=True))
    return [found[at] for at in range(sessions.size)]
