"""The features that a customer's history adds to a blend. Those named `own` are zero for an item that they never had."""

import numpy as np

from wordkin.arrays import Floats, Ints
from wordkin.manifest import Blend, HistoryBlends
from wordkin.search.blend_features import FEATURES, Candidates, place_among, vector_at
from wordkin.search.sessions import Histories
from wordkin.system.simd import kernel

# The order of the first ten is `blend_features.candidates`'s, which fills in those that need more than the history.
HISTORY_FEATURES = (
    "taste",  # the cosine with the mean of the customer's items
    "nearest",  # the highest cosine, cubed, with an item of the session that it follows; for an own item, with any
    "own",  # 1 for an item of the history
    "own_session",  # these four are the features `session`, `popular`, `recent` and `follows` again, for such an item
    "own_popular",
    "own_recent",
    "own_follows",
    "own_trend",  # `own_count` times `recent` - `popular`: a habit ends with its item's season
    "own_nearest",  # `nearest` again. It is high for another flavour of the same thing.
    "own_count",  # log of the number of their sessions that had it
    "own_slow",  # log of the share of their sessions that had it, in which older ones fade slowly
    "own_medium",  # the same with quicker fading
    "own_quick",
    "own_since",  # log of the number of sessions since the last that had it
    "own_first",  # the same, since the first
    "own_sessions",  # log of the number of their sessions
    "own_loyalty",  # log of the number of sessions in which a customer who has had the item has it
    "own_new_loyalty",  # the same, divided by this customer's number, since their own count soon tells more
    "own_old_loyalty",  # the same, times `own_count`
    "own_together",  # log of how often their earlier sessions had it with the items of this one
)
WIDTH = len(FEATURES) + len(HISTORY_FEATURES)
OWN, OWN_NEAREST, COUNT, SLOW, MEDIUM, QUICK, SINCE, FIRST, SESSIONS, LOYALTY, NEW_LOYALTY, OLD_LOYALTY, TOGETHER = (
    len(FEATURES) + at for at in (2, *range(8, len(HISTORY_FEATURES)))
)
_FADINGS = (0.98, 0.9, 0.6)  # for each session
_NEAREST_ITEMS = 100  # of a session, the latest
_RARELY_TOGETHER = 0.03
_RARE_SHARE = 0.03  # of a customer's sessions; far under it, a share counts for nothing

# What a version gets that has had no customers to fit on.
_USUAL = {"taste": 1, "own": 1, "own_count": 0.5, "own_slow": 0.5, "own_medium": 0.2}


def usual_history_blends(blend: Blend) -> HistoryBlends:
    """From the `blend` for a session with no history."""
    cart = blend["weights"] | dict.fromkeys(HISTORY_FEATURES, 0.0) | _USUAL
    empty = cart | {name: 0.0 for name in FEATURES if name not in ("popular", "recent")} | {"own": 2}
    empty |= {"popular": 0.1, "recent": 0.2}
    ordered, fading = blend["ordered"], blend["fading"]
    return HistoryBlends(
        cart=Blend(ordered=ordered, fading=fading, weights=cart),
        next_session=Blend(ordered=ordered, fading=fading, weights=empty),
    )


@kernel
def own_items(histories: Histories, loyalty: Floats, vectors: Floats, new_vectors: Floats) -> tuple[Candidates, Floats]:
    """Each customer's distinct items with their features, and [customers, dim], the unit vector of their taste."""
    starts, rows, ages = histories
    found = Candidates(np.zeros(len(starts), np.int64), np.empty(len(rows), np.int64), np.empty((len(rows), WIDTH)))
    features, size, tastes = found.features, 0, np.zeros((len(starts) - 1, vectors.shape[1]))
    counted_at = np.full(len(rows), -1)  # for each place, the age of the session that last had its item
    weights, totals = np.empty(len(_FADINGS)), np.empty(len(_FADINGS))
    for customer in range(len(tastes)):
        begin, age, sessions, log_sessions = size, -1, 0, 0.0
        slots = np.full(4 << int(np.log2(starts[customer + 1] - starts[customer] + 1)), -1)
        totals[:] = 0
        for at in range(starts[customer], starts[customer + 1]):
            if ages[at] != age:
                age, sessions = ages[at], sessions + 1
                log_sessions = np.log(sessions)
                for speed, fading in enumerate(_FADINGS):
                    weights[speed] = fading ** float(sessions - 1)
                    totals[speed] += weights[speed]
            place, size = place_among(rows[at], slots, found.rows, features, size)
            if counted_at[place] < 0:
                features[place, SINCE] = log_sessions
            if counted_at[place] != age:
                counted_at[place], features[place, FIRST] = age, log_sessions
                features[place, COUNT] += 1
                for speed in range(len(weights)):
                    features[place, SLOW + speed] += weights[speed]
        taste = tastes[customer]
        for place in range(begin, size):
            row, own = found.rows[place], features[place]
            vector, weight = vector_at(vectors, new_vectors, row), own[SLOW]
            for d in range(len(taste)):
                taste[d] += weight * vector[d]
            own[OWN], own[SESSIONS] = 1, log_sessions
            own[LOYALTY] = loyalty[row] if row < len(loyalty) else 0
            own[NEW_LOYALTY], own[COUNT] = own[LOYALTY] / own[COUNT], np.log(own[COUNT])
            own[OLD_LOYALTY] = own[LOYALTY] * own[COUNT]
            for speed in range(len(weights)):
                own[SLOW + speed] = np.log(1 + own[SLOW + speed] / (totals[speed] * _RARE_SHARE))
        taste /= np.sqrt((taste * taste).sum() + 1e-300)
        found.starts[customer + 1] = size
    return Candidates(found.starts, found.rows[:size], features[:size]), tastes


@kernel
def relate_to_sessions(
    own: Candidates, histories: Histories, starts: Ints, rows: Ints, vectors: Floats, new_vectors: Floats
) -> None:
    """Fills in the features of the `own` items that rest on each customer's present session."""
    features, places = own.features, np.empty(len(histories.rows), np.int64)
    as_cue = np.zeros(len(own.rows))  # for an item of the session: the less often they have it, the more it tells
    for customer in range(len(starts) - 1):
        session, begin, end = (
            rows[starts[customer] : starts[customer + 1]],
            own.starts[customer],
            own.starts[customer + 1],
        )
        if not len(session):
            continue
        slots, size = np.full(4 << int(np.log2(end - begin + 1)), -1), begin
        for at in range(histories.starts[customer], histories.starts[customer + 1]):  # in the order that made `own`
            places[at], size = place_among(histories.rows[at], slots, own.rows, features[:, :0], size)
        # Transposed, so that the inner loop is long and has no sum across lanes.
        columns, cosines = np.empty((vectors.shape[1], end - begin), np.float32), np.empty(end - begin, np.float32)
        for at in range(end - begin):
            vector = vector_at(vectors, new_vectors, own.rows[begin + at])
            for d in range(len(vector)):
                columns[d, at] = vector[d]
        for row in session[:_NEAREST_ITEMS]:
            vector, cosines[:] = vector_at(vectors, new_vectors, row), 0
            for d in range(len(vector)):
                value, column = vector[d], columns[d]
                for at in range(len(cosines)):
                    cosines[at] += value * column[at]
            for place in range(begin, end):
                if own.rows[place] == row:
                    as_cue[place] = 1 / (1 + np.exp(features[place, COUNT]))
                else:
                    features[place, OWN_NEAREST] = max(features[place, OWN_NEAREST], cosines[place - begin] ** 3)
        first, stop = histories.starts[customer], histories.starts[customer + 1]
        while first < stop:
            last, overlap = first, 0.0
            while last < stop and histories.ages[last] == histories.ages[first]:
                overlap, last = overlap + as_cue[places[last]], last + 1
            for at in range(first, last):
                features[places[at], TOGETHER] += overlap / (last - first)
            first = last
        for place in range(begin, end):
            if features[place, TOGETHER]:
                features[place, TOGETHER] = np.log(1 + features[place, TOGETHER] / _RARELY_TOGETHER)
