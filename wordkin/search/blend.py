"""Ranks by a `Blend`: a session model, and the baseline of plain counts, which is a blend without the vectors."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.manifest import Blend
from wordkin.search import blend_features as features
from wordkin.search.blend_features import FEATURES, FOLLOWS, LAST, POPULAR, RECENT, SESSION, Candidates, Followers
from wordkin.search.index import Index, JoinedIndex
from wordkin.search.rankers import Ranker, Sessions
from wordkin.search.ranking import Ranked, dots, without_empty_places
from wordkin.search.row_filter import RowFilter

# An item with no events follows nothing, and would lose to any item that does. Near a session, it is taken to follow it.
_NEAR, _FOLLOWS_PER_COSINE = 0.67, 10
_UNSEEN_SHARE = 0.25  # of the items with events. Where there are more, most must be duds, and they share that credit.


def followers_of(arrays: Mapping[str, Array]) -> Followers:
    return Followers._make(arrays[f"followers.{part}"] for part in Followers._fields)


class BlendRanker(Ranker):
    def __init__(self, arrays: Mapping[str, Array], blend: Blend) -> None:
        self._vectors, self._followers = arrays["vectors"], followers_of(arrays)
        self._fading, self._ordered = float(blend["fading"]), blend["ordered"]
        self._weights = np.array([blend["weights"][name] for name in FEATURES], float)
        self._new_vectors = self._vectors[:0]
        # The added counts keep an item that was never seen from being ruled out. The last row is any new item's.
        self._popularity = np.log(
            np.stack([np.append(arrays["counts"], 0) + 1.0, np.append(arrays["recent"], 0) + 0.5], 1)
        )
        self.first_unseen = len(self._vectors)  # from this row on, items are known by their features alone
        if "feature_vectors" in arrays:  # they count as the rarest items do, since the weights were fitted on no rarer
            self.first_unseen = seen = int(np.flatnonzero(arrays["counts"])[-1]) + 1
            self._popularity[seen:] = self._popularity[seen - 1 - seen // 20 : seen].mean(0)
        self._prior = self._popularity[:-1] @ self._weights[[POPULAR, RECENT]]
        self._cosine_weights = self._weights[[SESSION, LAST]]
        self._scale = float(self._cosine_weights.sum())
        self._index: Index | JoinedIndex | None
        self._index = Index(arrays, bias=(self._prior - self._prior.max()) / self._scale) if self._scale else None
        if self._index and self.first_unseen < len(self._vectors):  # they score by a rule of their own
            self._index = JoinedIndex(self._index, Index.of(self._vectors[self.first_unseen :]), self.first_unseen)

    def with_new_items(self, new: Index) -> Self:
        extended = copy(self)
        extended._new_vectors = new.vectors
        extended._index = self._index and JoinedIndex(self._index, new, len(self._vectors))
        return extended

    def warm(self) -> None:
        """Loads the kernels now."""
        if self._index:
            self._index.warm()
        self.top(Sessions.of([[0]]), 1, RowFilter(len(self._prior)), repeats=False)

    def scan(self, sessions: Sessions, k: int, row_filter: RowFilter) -> Ints:
        """[sessions, k or more]: the best items by the first four features, but for each session's own."""
        if not self._index:  # the baseline, which takes no filter
            return np.tile(self._by_prior[: k + np.diff(sessions.starts).max()], (sessions.size, 1))
        directions = self._cosine_weights / self._scale @ self._queries(sessions, self._fading)
        return self._index.nearest_rows(directions, k, sessions.padded(), row_filter)

    def candidates(self, sessions: Sessions, scanned: Ints, fading: float | None = None) -> Candidates:
        """Those that were `scanned`, with each session's own items and their followers."""
        fading = self._fading if fading is None else float(fading)
        found = features.candidates(
            self._vectors,
            self._new_vectors,
            self._popularity,
            self._followers,
            sessions.starts,
            sessions.rows,
            queries=self._queries(sessions, fading) if self._index else np.zeros((0, 2, 0)),
            scanned=scanned,
            fading=fading,
            ordered=self._ordered,
        )
        if self._index and self._index.size > self.first_unseen:
            unseen = np.flatnonzero(found.rows >= self.first_unseen)
            found.features[unseen, FOLLOWS] = self._credit(found.features[unseen, : LAST + 1] @ self._cosine_weights)
        return found

    def _credit(self, by_cosines: Floats) -> Floats:
        """The feature `follows` of items with no events. It rises with their cosines, which keeps the search exact."""
        unseen = len(self._vectors) + len(self._new_vectors) - self.first_unseen
        crowding = np.log(max(1, unseen / (_UNSEEN_SHARE * self.first_unseen)))
        return np.maximum(0, (by_cosines / self._scale - _NEAR) * _FOLLOWS_PER_COSINE - crowding)

    def scores(self, row: int) -> Floats:
        """Every item's score, after a session of one item."""
        sessions = Sessions.of([[row]])
        scores = dots(self._vectors, self._cosine_weights @ self._queries(sessions, self._fading))[0]
        scores[self.first_unseen :] += self._weights[FOLLOWS] * self._credit(scores[self.first_unseen :])
        scores = scores + self._prior
        few = self.candidates(sessions, scanned=np.zeros((1, 0), int))
        is_own = few.rows < len(scores)
        scores[few.rows[is_own]] = few.features[is_own] @ self._weights
        return scores

    def _top(self, sessions: Sessions, k: int, row_filter: RowFilter, repeats: bool) -> list[Ranked]:
        starts, rows, values = self.candidates(sessions, self.scan(sessions, k, row_filter))
        denied = row_filter.denied(len(self._prior) + len(self._new_vectors))
        top, scores = features.best(starts, rows, values, self._weights, k, repeats, row_filter.stop, denied)
        return without_empty_places(top, scores)

    def _queries(self, sessions: Sessions, fading: float) -> Floats:
        return features.session_vectors(
            self._vectors, self._new_vectors, sessions.starts, sessions.rows, fading, self._ordered
        )

    @cached_property
    def _by_prior(self) -> Ints:
        return np.argsort(-self._prior, kind="stable")
