"""Ranks by a `Blend`: a session model, and the baseline of plain counts, which is a blend without the vectors."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.search.dots import dots
from wordkin.search.index import Index, RowFilter
from wordkin.search.ranking import Ranked, without_empty_places
from wordkin.sessions import features
from wordkin.sessions.batch import Sessions
from wordkin.sessions.blend import FEATURES, LAST, POPULAR, RECENT, SESSION, Blend
from wordkin.sessions.features import Candidates, Followers
from wordkin.sessions.rankers import Ranker


def followers_of(arrays: Mapping[str, Array]) -> Followers:
    return Followers._make(arrays[f"followers.{part}"] for part in Followers._fields)


class BlendRanker(Ranker):
    def __init__(self, arrays: Mapping[str, Array], blend: Blend) -> None:
        self._vectors, self._followers = arrays["vectors"], followers_of(arrays)
        self._fading, self._ordered = float(blend["fading"]), blend["ordered"]
        self._weights = np.array([blend["weights"][name] for name in FEATURES], float)
        # The added counts keep an item that was never seen from being ruled out.
        self._popularity = np.log(np.stack([arrays["counts"] + 1.0, arrays["recent"] + 0.5], 1))
        self._prior = self._popularity @ self._weights[[POPULAR, RECENT]]
        self._cosine_weights = self._weights[[SESSION, LAST]]
        self._scale = float(self._cosine_weights.sum())
        self._index = Index(arrays, bias=(self._prior - self._prior.max()) / self._scale) if self._scale else None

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
        return features.candidates(
            self._vectors,
            self._popularity,
            self._followers,
            sessions.starts,
            sessions.rows,
            queries=self._queries(sessions, fading) if self._index else np.zeros((0, 2, 0)),
            scanned=scanned,
            fading=fading,
            ordered=self._ordered,
        )

    def scores(self, row: int) -> Floats:
        """Every item's score, after a session of one item."""
        sessions = Sessions.of([[row]])
        scores = dots(self._vectors, self._cosine_weights @ self._queries(sessions, self._fading))[0] + self._prior
        few = self.candidates(sessions, scanned=np.zeros((1, 0), int))
        scores[few.rows] = few.features @ self._weights
        return scores

    def _top(self, sessions: Sessions, k: int, row_filter: RowFilter, repeats: bool) -> list[Ranked]:
        starts, rows, values = self.candidates(sessions, self.scan(sessions, k, row_filter))
        denied = row_filter.denied(len(self._prior))
        top, scores = features.best(starts, rows, values, self._weights, k, repeats, row_filter.stop, denied)
        return without_empty_places(top, scores)

    def _queries(self, sessions: Sessions, fading: float) -> Floats:
        return features.session_vectors(self._vectors, sessions.starts, sessions.rows, fading, self._ordered)

    @cached_property
    def _by_prior(self) -> Ints:
        return np.argsort(-self._prior, kind="stable")
