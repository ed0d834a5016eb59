"""Fits a `Blend` to held-out cases: its weights by a softmax over each case's candidates, and its fading by trial.

It is fitted to the list that is served, which has none of the session's own items. The weights for repeats come last.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.evaluation.next_item import Cases, Episode, next_sessions
from wordkin.manifest import Blend, HistoryBlends
from wordkin.search.blend import BlendRanker, feature_names
from wordkin.search.blend_features import REPEAT, Candidates
from wordkin.search.history_features import usual_history_blends
from wordkin.search.rankers import FADING
from wordkin.search.row_filter import RowFilter
from wordkin.search.sessions import Sessions, kept_starts
from wordkin.system.simd import kernel

# What a log with few cases gets.
_USUAL = {
    "session": 6,
    "last": 1,
    "popular": 0.3,
    "recent": 0.3,
    "follows": 0.5,
    "repeat": 0,
    "repeat_last": 0,
    "repeat_recency": 0.5,
}
# How far from the start a weight is expected to lie, where that isn't 1.
_SPREADS = {
    "session": 4,
    "last": 4,
    "repeat": 4,
    "repeat_last": 2,
    "taste": 4,
    "own": 4,
    "own_session": 4,
    "own_nearest": 4,
    "nearest": 4,
}
_INHERITED_SPREAD = 0.05  # of those, where the start was fitted on a parent's log, which is often far longer
# The search's exactness rests on these.
_LEAST = {"session": 1.0, "last": 0.0, "follows": 0.0, "nearest": 0.0, "taste": 0.1}
_OF_REPEATS = "repeat", "repeat_last", "repeat_recency"
_OF_SESSION = (
    "session",
    "last",
    "follows",
    "own_session",
    "own_follows",
    "nearest",
    "own_together",
    "own_nearest",
    *_OF_REPEATS,
)
_FADINGS = (0.4, 0.55, 0.7, 0.85, 0.95)
_SCANNED = 50  # candidates of each case, beside its own items and their followers
_MOST_CANDIDATES = 400  # of a case, the best by the first guess
_FEWEST_NEW = 100  # targets that are no repeats; with fewer, the repeats have a say in every weight
_STEPS = 20  # of Newton's method, which needs about five, and more where nearly every event is a repeat
_NEGLIGIBLE = 1e-5  # a candidate's chance, under which it adds nothing to the curvature


def usual_blend(*, ordered: bool, with_vectors: bool) -> Blend:
    weights = dict(_USUAL) if with_vectors else _USUAL | {"session": 0, "last": 0, "follows": 1}
    return Blend(ordered=ordered, fading=FADING if ordered else 1, weights=weights | ({} if ordered else {"last": 0}))


def fit_blend(arrays: Mapping[str, Array], cases: Cases, start: Blend, *, is_inherited: bool = False) -> Blend:
    """`start` is both the first guess and what few cases can't move the weights far from."""
    has_vectors = start["weights"]["session"] > 0
    fixed = {*(() if has_vectors else ("session", "last")), *(() if start["ordered"] else ("last",))}
    fadings = _FADINGS if start["ordered"] and not cases.prefixes.histories else (start["fading"],)
    targets = [{target} for target in cases.targets.tolist()]
    return _Fitter(arrays, start, cases.prefixes, targets, is_inherited=is_inherited).fit(fixed, fadings)


def fit_history_blends(arrays: Mapping[str, Array], episodes: Sequence[Episode], blend: Blend) -> HistoryBlends:
    """`blend` is the one for a session with no history."""
    usual = usual_history_blends(blend)
    fitter = _Fitter(arrays, usual["next_session"], *next_sessions(episodes), is_inherited=False)
    return HistoryBlends(
        cart=fit_blend(arrays, Cases.of(episodes, with_history=True), usual["cart"]),
        next_session=fitter.fit(fixed=_OF_SESSION, fadings=(blend["fading"],)),
    )


class _Table(NamedTuple):
    """The case `c` has the candidates from `starts[c]` to `starts[c + 1]`."""

    starts: Ints
    features: Floats
    is_target: Array


class _Fit(NamedTuple):
    weights: Floats
    log_posterior: float


class _Fitter:
    def __init__(
        self,
        arrays: Mapping[str, Array],
        start: Blend,
        sessions: Sessions,
        targets: Sequence[Collection[int]],
        *,
        is_inherited: bool,
    ) -> None:
        self._ranker, self._start, self._names = BlendRanker(arrays, start), start, feature_names(start)
        self._prior = np.array([start["weights"][name] for name in self._names], float)
        self._spreads = np.array([_SPREADS.get(name, 1) for name in self._names]) * (
            _INHERITED_SPREAD if is_inherited else 1
        )
        # Every fading is tried on the same candidates, so that their likelihoods compare.
        self._chunks: list[tuple[Sessions, Ints, Array, Array]] = []
        items = (
            self._ranker.first_unseen
        )  # the others are never a case's answer, so the fit would only learn to hide them
        askable = np.flatnonzero(np.diff((sessions.histories or sessions).starts))
        for numbers, chunk in sessions.subset(askable).chunks():
            queries = self._ranker.queries(chunk)
            scanned = self._ranker.scan(queries, min(_SCANNED, items), RowFilter(items))
            found = self._ranker.candidates(queries, scanned)
            is_target = _marked(found, [targets[number] for number in askable[numbers]])
            self._chunks.append((chunk, scanned, self._worth_keeping(found, is_target), is_target))

    def _worth_keeping(self, found: Candidates, is_target: Array) -> Array:
        """Each case's best candidates, or none where its targets aren't among those."""
        is_kept, scores = np.ones(len(found.rows), bool), found.features @ self._prior
        scores[found.features[:, REPEAT] > 0] = np.inf
        sizes = np.diff(found.starts)
        # The first guess for plain counts is too poor to choose by: it would cost them a quarter of their hits on baskets.
        is_cut = (sizes > _MOST_CANDIDATES) & any(self._start["weights"].get(name) for name in ("session", "taste"))
        for start, size in zip(found.starts[:-1][is_cut], sizes[is_cut], strict=True):
            is_kept[start + np.argpartition(-scores[start : start + size], _MOST_CANDIDATES)[_MOST_CANDIDATES:]] = False
        return is_kept & np.repeat(np.diff(kept_starts(found.starts, is_kept & is_target)) > 0, sizes)

    def _table(self, fading: float) -> _Table:
        sizes, features, are_targets = [], [], []
        for sessions, scanned, is_kept, is_target in self._chunks:
            found = self._ranker.candidates(self._ranker.queries(sessions, fading), scanned)
            sizes.append(np.diff(kept_starts(found.starts, is_kept)))
            features.append(found.features[is_kept].astype(np.float32))
            are_targets.append(is_target[is_kept])
        starts = np.append(0, np.cumsum(np.concatenate(sizes)))
        return _Table(starts, np.concatenate(features), np.concatenate(are_targets))

    def fit(self, fixed: Collection[str], fadings: Sequence[float]) -> Blend:
        if not any(is_kept.any() for _, _, is_kept, _ in self._chunks):
            return self._start
        is_free = np.array([name not in fixed for name in self._names])
        is_of_repeats = np.isin(self._names, _OF_REPEATS)
        best, guess = None, self._prior
        for fading in fadings:
            table = self._table(fading)
            guess, value = self._newton(table, guess, is_free & ~is_of_repeats, repeats=False)
            # A fading must be clearly better than the one to start from, or a small log would pick by luck.
            value += (fading == self._start["fading"]) / self._spreads.min() ** 0.5
            if best is None or value > best[0]:
                best = value, fading, guess, table
        assert best
        _, fading, weights, table = best
        if (is_free & is_of_repeats).any():
            has_new = np.count_nonzero(table.features[table.is_target, REPEAT] == 0) >= _FEWEST_NEW
            weights = self._newton(
                table, weights, is_free & is_of_repeats if has_new else is_free, repeats=True
            ).weights
        named = dict(zip(self._names, weights.round(4).tolist(), strict=True))
        return Blend(ordered=self._start["ordered"], fading=fading, weights=named)

    def _newton(self, table: _Table, guess: Floats, is_free: Array, *, repeats: bool) -> _Fit:
        def measure(weights: Floats) -> tuple[float, Floats, Floats]:
            likelihood, gradient, curvature = _likelihood(*table, weights, repeats)
            offset = (weights - self._prior) / self._spreads
            value = likelihood - offset @ offset / 2
            return value, gradient - offset / self._spreads, curvature + np.diag(self._spreads**-2.0)

        least = np.where(is_free, [_LEAST.get(name, -np.inf) for name in self._names], -np.inf)
        weights, size = guess, 1.0
        value, gradient, curvature = measure(weights)
        for _ in range(_STEPS):
            moving, step = is_free & ((weights > least) | (gradient > 0)), np.zeros(len(weights))
            step[moving] = np.linalg.solve(curvature[np.ix_(moving, moving)], gradient[moving])
            if step @ gradient < (0.01 if repeats else 0.5):  # twice what the step would gain
                break
            trial = np.maximum(weights + size * step, least)
            if (measured := measure(trial))[0] > value:
                weights, (value, gradient, curvature), size = trial, measured, 1.0
            else:
                size /= 3
        return _Fit(weights, value)


def _marked(found: Candidates, targets: Sequence[Collection[int]]) -> Array:
    """For each candidate, whether it is among its case's targets."""
    wanted = [case << 32 | row for case, rows in enumerate(targets) for row in rows if row >= 0]
    return np.isin(np.repeat(np.arange(len(targets)) << 32, np.diff(found.starts)) | found.rows, np.array(wanted, int))


@kernel
def _likelihood(
    starts: Ints, features: Floats, is_target: Array, weights: Floats, repeats: bool
) -> tuple[float, Floats, Floats]:
    """The log likelihood of the targets, its gradient, and its Hessian negated."""
    size = len(weights)
    total, gradient, curvature = 0.0, np.zeros(size), np.zeros((size, size))
    scores, mean = np.empty(np.diff(starts).max()), np.empty(size)
    for case in range(len(starts) - 1):
        own, highest, targets = features[starts[case] : starts[case + 1]], -1e30, 0
        for at in range(len(own)):
            scores[at] = -1e30
            if repeats or not own[at, REPEAT]:
                score = 0.0
                for i in range(size):
                    score += weights[i] * own[at, i]
                scores[at], highest = score, max(highest, score)
                if is_target[starts[case] + at]:
                    total, targets = total + score, targets + 1
                    for i in range(size):
                        gradient[i] += own[at, i]
        if not targets:
            continue
        mass = 0.0
        for at in range(len(own)):
            scores[at] = np.exp(scores[at] - highest)
            mass += scores[at]
        total -= targets * (highest + np.log(mass))
        mean[:] = 0
        for at in range(len(own)):
            for i in range(size):
                mean[i] += scores[at] / mass * own[at, i]
        for at in range(len(own)):
            if scores[at] > _NEGLIGIBLE * mass:
                for i in range(size):
                    weighted = targets * scores[at] / mass * (own[at, i] - mean[i])
                    for j in range(size):
                        curvature[i, j] += weighted * (own[at, j] - mean[j])
        for i in range(size):
            gradient[i] -= targets * mean[i]
    return total, gradient, curvature
