"""How a session model scores an item: a weighted sum of a few features, whose weights a run fits on held-out sessions.

The first four are scanned for every item. The others are zero but for a few items, so the best items are among those
few and the scan's best. That holds only because `follows` has no negative weight.
"""

from typing import NamedTuple

import numba
import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.search.ranking import GRAIN
from wordkin.system.simd import LANES, inline, kernel, prefetch

FEATURES = (
    "session",  # the cosine with the session's vector, in which older items fade
    "last",  # the cosine with its last item
    "popular",  # log of the item's count
    "recent",  # log of its count of late
    "follows",  # log of how often it has followed the session's items
    "repeat",  # 1 for an item of the session
    "repeat_last",  # 1 for its last item
    "repeat_recency",  # log of the sum of 1 / age over the item's places in the session
)
SESSION, LAST, POPULAR, RECENT, FOLLOWS, REPEAT, REPEAT_LAST, REPEAT_RECENCY = range(len(FEATURES))
VECTOR_ITEMS, FOLLOWED_ITEMS = 20, 10  # of an ordered session that count; older ones have faded to nearly nothing
# The first of those that a history adds, which `history_features` describes.
TASTE, NEAREST, OWN, OWN_SESSION, OWN_POPULAR, OWN_RECENT, OWN_FOLLOWS, OWN_TREND, OWN_NEAREST, OWN_COUNT = range(
    len(FEATURES), len(FEATURES) + 10
)
_SMOOTHING = 2  # followers that every item is taken to have had, so that one that was seen once proves little
_RARE_SHARE = 1 / 300  # of an item's followers; far under it, following counts for nothing
_AHEAD = 4  # candidates whose vectors are fetched ahead


class Followers(NamedTuple):
    """The items that most often came soon after the item `i` are `rows[starts[i] : starts[i + 1]]`."""

    starts: Ints
    rows: Ints
    counts: Floats  # in which nearer followers weigh more
    totals: Floats  # for each item, over all of its followers


class Candidates(NamedTuple):
    """The session `s` has those from `starts[s]` to `starts[s + 1]`."""

    starts: Ints
    rows: Ints
    features: Floats  # [candidates, features]


@numba.njit(inline="always")  # an `inline` function can't return a view
def vector_at(vectors: Floats, new_vectors: Floats, row: int) -> Floats:
    """Items that joined the catalogue after training are numbered on from the version's own."""
    return vectors[row] if row < len(vectors) else new_vectors[row - len(vectors)]


@inline
def _follower_places(followers: Followers, row: int) -> tuple[int, int]:
    return (followers.starts[row], followers.starts[row + 1]) if row < len(followers.totals) else (0, 0)


@kernel
def session_vectors(
    vectors: Floats, new_vectors: Floats, starts: Ints, rows: Ints, fading: float, ordered: bool, cosines: int
) -> Floats:
    """[sessions, cosines, dim]: the unit vectors of each session and of its last item, and then zeros."""
    found = np.zeros((len(starts) - 1, cosines, vectors.shape[1]))
    for session in range(len(found)):
        if starts[session] == starts[session + 1]:
            continue
        first, total, weight, square = starts[session], found[session, 0], 1.0, 1e-300
        for at in range(first, min(starts[session + 1], first + VECTOR_ITEMS) if ordered else starts[session + 1]):
            vector = vector_at(vectors, new_vectors, rows[at])
            for d in range(len(total)):
                total[d] += weight * vector[d]
            weight *= fading
        for d in range(len(total)):
            square += total[d] ** 2
        last = vector_at(vectors, new_vectors, rows[first])
        for d in range(len(total)):
            total[d] /= np.sqrt(square)
            found[session, 1, d] = last[d] * ordered
    return found


@inline
def place_among(row: int, slots: Ints, rows: Ints, features: Floats, size: int) -> tuple[int, int]:
    """Where the row is among the session's candidates, which it joins if it is new, and how many there then are."""
    slot = (row * 0x9E3779B1 >> 7) & (len(slots) - 1)
    while slots[slot] >= 0 and rows[slots[slot]] != row:
        slot = (slot + 1) & (len(slots) - 1)
    if slots[slot] >= 0:
        return slots[slot], size
    slots[slot], rows[size] = size, row
    for feature in range(features.shape[1]):
        features[size, feature] = 0
    return size, size + 1


@kernel
def candidates(
    vectors: Floats,
    new_vectors: Floats,
    popularity: Floats,
    followers: Followers,
    starts: Ints,
    rows: Ints,
    queries: Floats,
    own: Candidates,
    scanned: Ints,
    fading: float,
    ordered: bool,
) -> Candidates:
    """Each session's own items, their followers, its customer's `own` items, and its row of `scanned`, where -1 is none.

    `popularity` has the features `popular` and `recent` of each item, and then those of every new one. With no
    `queries`, the cosines are left at zero.
    """
    sessions, room = len(starts) - 1, np.zeros(len(starts) - 1, np.int64)
    for session in range(sessions):
        room[session] = scanned.shape[1] + starts[session + 1] - starts[session]
        for at in range(starts[session], _followed_end(starts, session, ordered)):
            start, stop = _follower_places(followers, rows[at])
            room[session] += stop - start
        if len(own.starts):
            room[session] += own.starts[session + 1] - own.starts[session]
    width = own.features.shape[1]
    found = Candidates(np.zeros(sessions + 1, np.int64), np.empty(room.sum(), np.int64), np.empty((room.sum(), width)))
    features, size = found.features, 0
    for session in range(sessions):
        first, begin = starts[session], size
        slots = np.full(4 << int(np.log2(room[session] + 1)), -1)
        for at in range(first, starts[session + 1]):
            place, size = place_among(rows[at], slots, found.rows, features, size)
            features[place, REPEAT] = 1
            features[place, REPEAT_RECENCY] += 1 / (at - first + 1) if ordered else 1
        if size > begin:
            features[begin, REPEAT_LAST] = ordered
        for place in range(begin, size):
            features[place, REPEAT_RECENCY] = np.log(features[place, REPEAT_RECENCY])

        weight, total_weight = 1.0, 0.0
        for at in range(first, _followed_end(starts, session, ordered)):
            start, stop = _follower_places(followers, rows[at])
            share = weight / (followers.totals[rows[at]] + _SMOOTHING) if stop else 0.0
            for entry in range(start, stop):
                place, size = place_among(followers.rows[entry], slots, found.rows, features, size)
                features[place, FOLLOWS] += share * followers.counts[entry]
                if len(own.starts):
                    followed, cosine = vector_at(vectors, new_vectors, rows[at]), np.float32(0)
                    for d in range(len(followed)):
                        cosine += followed[d] * vectors[followers.rows[entry], d]
                    features[place, NEAREST] = max(features[place, NEAREST], cosine**3)
            weight, total_weight = weight * fading, total_weight + weight
        for place in range(begin, size):
            features[place, FOLLOWS] = np.log(1 + features[place, FOLLOWS] / (total_weight * _RARE_SHARE))

        if len(own.starts):
            for entry in range(own.starts[session], own.starts[session + 1]):
                place, size = place_among(own.rows[entry], slots, found.rows, features, size)
                for feature in range(OWN, width):
                    features[place, feature] = own.features[entry, feature]
                features[place, NEAREST] = features[place, OWN_NEAREST]
        for row in scanned[session]:
            if row >= 0:
                size = place_among(row, slots, found.rows, features, size)[1]
        for place in range(begin, size):
            row, vector = min(found.rows[place], len(vectors)), vector_at(vectors, new_vectors, found.rows[place])
            features[place, POPULAR], features[place, RECENT] = popularity[row, 0], popularity[row, 1]
            if len(queries):
                for d in range(0, vectors.shape[1], LANES):
                    prefetch(vectors, found.rows[min(place + _AHEAD, size - 1)] * vectors.shape[1] + d)
                with_session = with_last = 0.0
                for d in range(vectors.shape[1]):
                    with_session += queries[session, 0, d] * vector[d]
                    with_last += queries[session, 1, d] * vector[d]
                features[place, SESSION], features[place, LAST] = with_session, with_last
            if len(own.starts):
                with_taste, is_own = 0.0, features[place, OWN]
                for d in range(vectors.shape[1]):
                    with_taste += queries[session, 2, d] * vector[d]
                features[place, TASTE] = with_taste
                features[place, OWN_SESSION] = is_own * features[place, SESSION]
                features[place, OWN_POPULAR] = is_own * features[place, POPULAR]
                features[place, OWN_RECENT] = is_own * features[place, RECENT]
                features[place, OWN_FOLLOWS] = is_own * features[place, FOLLOWS]
                trend = features[place, RECENT] - features[place, POPULAR]
                features[place, OWN_TREND] = features[place, OWN_COUNT] * trend
        found.starts[session + 1] = size
    return Candidates(found.starts, found.rows[:size], features[:size])


@inline
def _followed_end(starts: Ints, session: int, ordered: bool) -> int:
    return min(starts[session + 1], starts[session] + FOLLOWED_ITEMS) if ordered else starts[session + 1]


@kernel
def best(
    starts: Ints, rows: Ints, features: Floats, weights: Floats, k: int, repeats: bool, stop: int, denied: Array
) -> tuple[Ints, Floats]:
    """[sessions, k]: the best candidates that pass the filter, and their scores. Places left over have the row -1."""
    top, scores = np.full((len(starts) - 1, k), -1), np.full((len(starts) - 1, k), -1e300)
    for session in range(len(top)):
        own_top, own_scores, filled = top[session], scores[session], 0
        for place in range(starts[session], starts[session + 1]):
            row, score = rows[place], 0.0
            if row >= stop or (len(denied) and denied[row]) or (features[place, REPEAT] and not repeats):
                continue
            for feature in range(len(weights)):
                score += weights[feature] * features[place, feature]
            score, at = np.rint(score / GRAIN) * GRAIN, filled
            while at > 0 and (score > own_scores[at - 1] or (score == own_scores[at - 1] and row < own_top[at - 1])):
                at -= 1
                if at + 1 < k:
                    own_top[at + 1], own_scores[at + 1] = own_top[at], own_scores[at]
            if at < k:
                own_top[at], own_scores[at], filled = row, score, min(filled + 1, k)
    return top, scores
