"""Fits a `Blend` to held-out cases: its weights by a softmax over each case's candidates, and its fading by trial."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.evaluation.next_item import Cases
from wordkin.manifest import Blend
from wordkin.search.blend import BlendRanker
from wordkin.search.blend_features import FEATURES, FOLLOWS, LAST, SESSION, Candidates
from wordkin.search.rankers import FADING
from wordkin.search.row_filter import RowFilter
from wordkin.system.simd import kernel

# What a log with few cases gets, and how far from that a weight is expected to lie.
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
_SPREAD = np.array([4, 4, 1, 1, 1, 4, 2, 1])
_LEAST = {SESSION: 1.0, LAST: 0.0, FOLLOWS: 0.0}  # which the search's exactness rests on
_FADINGS = (0.4, 0.55, 0.7, 0.85, 0.95)
_SCANNED = 50  # candidates of each case, beside its own items and their followers
_STEPS = 12  # of Newton's method, which needs about five


def usual_blend(*, ordered: bool, with_vectors: bool) -> Blend:
    weights = dict(_USUAL) if with_vectors else _USUAL | {"session": 0, "last": 0, "follows": 1}
    return Blend(ordered=ordered, fading=FADING if ordered else 1, weights=weights | ({} if ordered else {"last": 0}))


class _Fit(NamedTuple):
    weights: Floats
    log_posterior: float


def fit_blend(arrays: Mapping[str, Array], cases: Cases, start: Blend) -> Blend:
    """`start` is both the first guess and what few cases can't move the weights far from."""
    if not len(cases.targets):
        return start
    ranker = BlendRanker(arrays, start)
    items = ranker.first_unseen  # the others are never a case's answer, so the fit would only learn to hide them
    # Every fading is tried on the same candidates, so that their likelihoods compare.
    scanned = ranker.scan(cases.prefixes, min(_SCANNED, items), RowFilter(items))
    found = ranker.candidates(cases.prefixes, scanned)
    prior = np.array([start["weights"][name] for name in FEATURES], float)
    is_free = np.array([True] * len(FEATURES))
    is_free[[SESSION, LAST]] = prior[SESSION] > 0, prior[SESSION] > 0 and start["ordered"]
    useful = np.flatnonzero(
        np.logical_or.reduceat(found.rows == np.repeat(cases.targets, np.diff(found.starts)), found.starts[:-1])
    )
    if not len(useful):
        return start
    prefixes, targets, scanned = cases.prefixes.subset(useful), cases.targets[useful], scanned[useful]
    fits, guess = {}, prior
    for fading in _FADINGS if start["ordered"] else (1,):
        candidates = ranker.candidates(prefixes, scanned, fading)
        fits[fading] = _fit(candidates, targets, guess=guess, prior=prior, is_free=is_free)
        guess = fits[fading].weights
    # A fading must be clearly better than the one to start from, or a small log would pick by luck.
    fading = max(fits, key=lambda fading: fits[fading].log_posterior + (fading == start["fading"]))
    weights = dict(zip(FEATURES, fits[fading].weights.round(4).tolist(), strict=True))
    return Blend(ordered=start["ordered"], fading=fading, weights=weights)


def _fit(candidates: Candidates, targets: Ints, *, guess: Floats, prior: Floats, is_free: Array) -> _Fit:
    def measure(weights: Floats) -> tuple[float, Floats, Floats]:
        likelihood, gradient, curvature = _likelihood(
            candidates.starts, candidates.rows, candidates.features, targets, weights
        )
        offset = (weights - prior) / _SPREAD
        return likelihood - offset @ offset / 2, gradient - offset / _SPREAD, curvature + np.diag(_SPREAD**-2.0)

    least = np.array([_LEAST.get(place, -np.inf) if free else -np.inf for place, free in enumerate(is_free)])
    weights, size = guess, 1.0
    value, gradient, curvature = measure(weights)
    for _ in range(_STEPS):
        moving, step = is_free & ((weights > least) | (gradient > 0)), np.zeros(len(weights))
        step[moving] = np.linalg.solve(curvature[np.ix_(moving, moving)], gradient[moving])
        if step @ gradient < 0.5:  # twice what the step would gain
            break
        trial = np.maximum(weights + size * step, least)
        if (measured := measure(trial))[0] > value:
            weights, (value, gradient, curvature), size = trial, measured, 1.0
        else:
            size /= 3
    return _Fit(weights, value)


@kernel
def _likelihood(
    starts: Ints, rows: Ints, features: Floats, targets: Ints, weights: Floats
) -> tuple[float, Floats, Floats]:
    """The log likelihood of the targets, its gradient, and its Hessian negated. Each target is among its candidates."""
    size = len(_SPREAD)
    total, gradient, curvature = 0.0, np.zeros(size), np.zeros((size, size))
    scores, mean = np.empty(np.diff(starts).max()), np.empty(size)
    for case in range(len(targets)):
        own, highest = features[starts[case] : starts[case + 1]], -1e300
        for at in range(len(own)):
            scores[at] = 0
            for i in range(size):
                scores[at] += weights[i] * own[at, i]
            highest = max(highest, scores[at])
            if rows[starts[case] + at] == targets[case]:
                total += scores[at]
                for i in range(size):
                    gradient[i] += own[at, i]
        mass = 0.0
        for at in range(len(own)):
            scores[at] = np.exp(scores[at] - highest)
            mass += scores[at]
        total -= highest + np.log(mass)
        mean[:] = 0
        for at in range(len(own)):
            for i in range(size):
                weighted = scores[at] / mass * own[at, i]
                mean[i] += weighted
                for j in range(size):
                    curvature[i, j] += weighted * own[at, j]
        for i in range(size):
            gradient[i] -= mean[i]
            for j in range(size):
                curvature[i, j] -= mean[i] * mean[j]
    return total, gradient, curvature
