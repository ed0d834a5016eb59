"""Ranks by a `Blend`: a session model, and the baseline of plain counts, which is a blend without the vectors."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.manifest import Blend, HistoryBlends
from wordkin.search import blend_features as features
from wordkin.search.blend_features import (
    FEATURES,
    FOLLOWS,
    LAST,
    POPULAR,
    RECENT,
    REPEAT,
    SESSION,
    TASTE,
    Candidates,
    Followers,
)
from wordkin.search.history_features import HISTORY_FEATURES, own_items, relate_to_sessions, usual_history_blends
from wordkin.search.index import Index, JoinedIndex
from wordkin.search.rankers import Ranker
from wordkin.search.ranking import Ranked, best, dots, without_empty_places
from wordkin.search.row_filter import RowFilter
from wordkin.search.sessions import Histories, Sessions, padded
from wordkin.search.twins import Twins

# An item with no events follows nothing, and would lose to any item that does. Near a session, it is taken to follow it.
_NEAR, _FOLLOWS_PER_COSINE = 0.67, 10
_UNSEEN_SHARE = 0.25  # of the items with events. Where there are more, most must be duds, and they share that credit.
_BEHIND = 1e-4  # the score by which such an item stays behind its twins
_NO_HISTORY = Candidates(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, len(FEATURES))))


def followers_of(arrays: Mapping[str, Array]) -> Followers:
    return Followers._make(arrays[f"followers.{part}"] for part in Followers._fields)


def feature_names(blend: Blend) -> tuple[str, ...]:
    return FEATURES + HISTORY_FEATURES * ("own" in blend["weights"])


class Queries(NamedTuple):
    """Sessions, with what is worked out once for each."""

    sessions: Sessions
    fading: float
    vectors: Floats  # [sessions, cosines, dim]
    own: Candidates  # the items of their histories


class BlendRanker(Ranker):
    def __init__(self, arrays: Mapping[str, Array], blend: Blend, history_blends: HistoryBlends | None = None) -> None:
        """`history_blends` are for `with_history`."""
        self._arrays, self._vectors, self._followers = arrays, arrays["vectors"], followers_of(arrays)
        self._fading, self._ordered = float(blend["fading"]), blend["ordered"]
        self._weights = np.array([blend["weights"][name] for name in feature_names(blend)], float)
        self._takes_history = len(self._weights) > len(FEATURES)
        self._history_blends = history_blends or usual_history_blends(blend)
        self._with_history: dict[bool, BlendRanker] = {}
        self._loyalty = arrays.get("loyalty", np.frombuffer(b"", np.float32))
        self._new: tuple[Index, Array] | None = None
        self._new_vectors, self._signatures = self._vectors[:0], arrays.get("signatures")
        # The added counts keep an item that was never seen from being ruled out. The last row is any new item's.
        self._popularity = np.log(
            np.stack([np.append(arrays["counts"], 0) + 1.0, np.append(arrays["recent"], 0) + 0.5], 1)
        )
        self.first_unseen = len(self._vectors)  # from this row on, items are known by their features alone
        if "feature_vectors" in arrays:  # they count as the rarest items do, since the weights were fitted on no rarer
            self.first_unseen = seen = int(np.flatnonzero(arrays["counts"])[-1]) + 1
            self._popularity[seen:] = self._popularity[seen - 1 - seen // 20 : seen].mean(0)
        if self._takes_history:  # these weigh an own item against others, which must not shift as the log grows
            self._popularity -= np.average(self._popularity[:-1], 0, arrays["counts"])
        self._prior = self._popularity[:-1] @ self._weights[[POPULAR, RECENT]]
        self._cosines = [SESSION, LAST, TASTE] if self._takes_history else [SESSION, LAST]
        self._cosine_weights = self._weights[self._cosines]
        self._scale = float(self._cosine_weights.sum())
        self._index: Index | JoinedIndex | None
        self._index = Index(arrays, bias=(self._prior - self._prior.max()) / self._scale) if self._scale else None
        if self._index and self.first_unseen < len(self._vectors):  # they score by a rule of their own
            self._index = JoinedIndex(self._index, Index.of(self._vectors[self.first_unseen :]), self.first_unseen)

    def with_new_items(self, new: Index, signatures: Array) -> Self:
        extended = copy(self)
        extended._new, extended._new_vectors, extended._with_history = (new, signatures), new.vectors, {}
        extended._index = self._index and JoinedIndex(self._index, new, len(self._vectors))
        if self._signatures is not None:
            extended._signatures = np.concatenate([self._signatures, signatures])
        return extended

    def with_history(self, *, has_items: bool) -> "BlendRanker":
        if has_items not in self._with_history:
            blend = self._history_blends["cart"] if has_items else self._history_blends["next_session"]
            ranker = BlendRanker(self._arrays, blend)
            self._with_history[has_items] = ranker.with_new_items(*self._new) if self._new else ranker
        return self._with_history[has_items]

    def warm(self) -> None:
        """Loads the kernels now."""
        if self._index:
            self._index.warm()
        self.top(Sessions.of([[0]]), 1, RowFilter(len(self._prior)), repeats=False)
        self.with_history(has_items=True).queries(Sessions.of([[0]], Histories.of([[[0]]])))

    def queries(self, sessions: Sessions, fading: float | None = None) -> Queries:
        fading = self._fading if fading is None else float(fading)
        if not self._index:
            return Queries(sessions, fading, np.zeros((0, 2, 0)), _NO_HISTORY)
        vectors = features.session_vectors(
            self._vectors, self._new_vectors, sessions.starts, sessions.rows, fading, self._ordered, len(self._cosines)
        )
        if not self._takes_history:
            return Queries(sessions, fading, vectors, _NO_HISTORY)
        own, vectors[:, -1] = own_items(sessions.histories, self._loyalty, self._vectors, self._new_vectors)
        relate_to_sessions(own, sessions.histories, sessions.starts, sessions.rows, self._vectors, self._new_vectors)
        return Queries(sessions, fading, vectors, own)

    def scan(self, queries: Queries, k: int, row_filter: RowFilter) -> Ints:
        """[sessions, k or more]: the best items by cosines and popularity, but for each session's and customer's own."""
        sessions, own = queries.sessions, queries.own
        if not self._index:  # the baseline, which takes no filter
            return np.tile(self._by_prior[: k + np.diff(sessions.starts).max()], (sessions.size, 1))
        skip = np.hstack([sessions.padded(), padded(own.starts, own.rows)]) if len(own.rows) else sessions.padded()
        return self._index.nearest_rows(self._cosine_weights / self._scale @ queries.vectors, k, skip, row_filter)

    def candidates(self, queries: Queries, scanned: Ints) -> Candidates:
        """Those that were `scanned`, with each session's own items, their followers, and the items of its history."""
        found = features.candidates(
            self._vectors,
            self._new_vectors,
            self._popularity,
            self._followers,
            queries.sessions.starts,
            queries.sessions.rows,
            queries=queries.vectors,
            own=queries.own,
            scanned=scanned,
            fading=queries.fading,
            ordered=self._ordered,
        )
        if self._has_unseen:
            unseen = np.flatnonzero(found.rows >= self.first_unseen)
            by_cosines = found.features[unseen][:, self._cosines] @ self._cosine_weights
            found.features[unseen, FOLLOWS] = self._credit(by_cosines)
        return found

    @property
    def _has_unseen(self) -> bool:
        return self._index is not None and self._index.size > self.first_unseen

    def _credit(self, by_cosines: Floats) -> Floats:
        """The feature `follows` of items with no events. It rises with their cosines, which keeps the search exact."""
        unseen = len(self._vectors) + len(self._new_vectors) - self.first_unseen
        crowding = np.log(max(1, unseen / (_UNSEEN_SHARE * self.first_unseen)))
        return np.maximum(0, (by_cosines / self._scale - _NEAR) * _FOLLOWS_PER_COSINE - crowding)

    def scores(self, row: int) -> Floats:
        """Every item's score, after a session of one item."""
        queries = self.queries(Sessions.of([[row]]))
        scores = dots(self._vectors, self._cosine_weights @ queries.vectors)[0]
        scores[self.first_unseen :] += self._weights[FOLLOWS] * self._credit(scores[self.first_unseen :])
        scores = scores + self._prior
        few = self.candidates(queries, scanned=np.zeros((1, 0), int))
        is_own = few.rows < len(scores)
        scores[few.rows[is_own]] = few.features[is_own] @ self._weights
        return scores

    def _top(self, sessions: Sessions, k: int, row_filter: RowFilter, repeats: bool) -> list[Ranked]:
        queries = self.queries(sessions)
        scanned = self.scan(queries, k, row_filter)
        denied = row_filter.denied(len(self._prior) + len(self._new_vectors))
        top, scores = features.best(
            *self.candidates(queries, scanned), self._weights, k, repeats, row_filter.stop, denied
        )
        found = without_empty_places(top, scores)
        if self._has_unseen and self._signatures is not None:
            for at in np.flatnonzero((top >= self.first_unseen).any(1)).tolist():
                found[at] = self._behind_twins(sessions.subset(np.array([at])), found[at], k, row_filter, repeats)
        return found

    def _behind_twins(self, session: Sessions, first: Ranked, k: int, row_filter: RowFilter, repeats: bool) -> Ranked:
        """One session's list, made again if an item with no events in the `first` has a twin that sells."""
        if not any(map(len, self._twins_of(first[0]).values())):
            return first
        queries = self.queries(session)
        scanned = self.scan(queries, k, row_filter)
        twins = self._twins_of(np.concatenate([scanned[0], first[0], session.rows, queries.own.rows]))
        _, rows, values = self.candidates(queries, np.concatenate([scanned[0], *twins.values()])[None])
        may_answer = (rows < row_filter.stop) & (repeats | (values[:, REPEAT] == 0))
        if len(denied := row_filter.denied(len(self._prior) + len(self._new_vectors))):
            may_answer[may_answer] = ~denied[rows[may_answer]]
        scores = dict(zip(rows[may_answer].tolist(), (values[may_answer] @ self._weights).tolist(), strict=True))
        for row in twins.keys() & scores.keys():
            scores[row] = min(
                [scores[row], *(scores[twin] - _BEHIND for twin in twins[row].tolist() if twin in scores)]
            )
        return best(np.fromiter(scores, int), np.fromiter(scores.values(), float), k)

    def _twins_of(self, rows: Ints) -> dict[int, Ints]:
        """For those of the `rows` that have no events."""
        assert self._signatures is not None
        return {row: self._twins.of(self._signatures[row]) for row in rows[rows >= self.first_unseen].tolist()}

    @cached_property
    def _twins(self) -> Twins:
        return Twins(self._arrays["signatures"], self._arrays["counts"])

    @cached_property
    def _by_prior(self) -> Ints:
        return np.argsort(-self._prior, kind="stable")
