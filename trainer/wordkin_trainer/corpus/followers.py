"""Counts which items follow which in a log, how much each has been seen of late, and who comes back for it."""

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.search.blend import followers_of
from wordkin.search.blend_features import Followers
from wordkin.system.simd import kernel
from wordkin.version import Version
from wordkin_trainer.corpus.logs import DAY, NO_TIMELINE, Timeline, without_reloads
from wordkin_trainer.corpus.tokens import LINE_END
from wordkin_trainer.corpus.vocabulary import Vocabulary

_KEPT = 50  # followers of each item; more make an answer slower and no better
_REACH, _BASKET_REACH = 10, 50  # places after an event, or each way in a basket
_FADING = 0.6  # for each place between the two
_MOST_FROM_A_SESSION = 3.0  # for one item and one follower, so that no one session decides much
_LOYALTY_PRIOR = 3  # customers whom every item is taken to have had, each as loyal as customers are on average
_FORGETTING = 8  # an event that is the whole log's length old counts exp(-8) as much as the latest


def log_arrays(
    tokens: Ints,
    vocabulary: Vocabulary,
    parent: Version | None,
    timeline: Timeline = NO_TIMELINE,
    *,
    ordered: bool,
) -> dict[str, Array]:
    """The arrays `followers.*`, `recent`, `idle_days` and `loyalty` of a version. A parent's counts come before the log's."""
    items, rows = len(vocabulary.words), vocabulary.parent_rows
    earlier, sources = (
        Followers(np.zeros(1, int), np.zeros(0, np.int32), *np.zeros((2, 0), np.float32)),
        np.full(items, -1),
    )
    span = float(vocabulary.counts.sum()) / max(vocabulary.seen.sum(), 1) * len(tokens)
    recent = _recent(tokens, items, _FORGETTING / span)
    if parent and "recent" in parent.arrays:
        inherited = followers_of(parent.arrays)
        earlier = Followers._make(map(np.array, inherited._replace(rows=rows[inherited.rows])))
        sources[rows] = np.arange(len(rows))
        recent[rows] += parent.arrays["recent"] * np.exp(-_FORGETTING * len(tokens) / span)
    followers = _count_followers(without_reloads(tokens, ordered), earlier, sources, ordered)
    arrays = {f"followers.{name}": part for name, part in followers._asdict().items()}
    if timeline.period:
        arrays["idle_days"] = _idle_days(tokens, vocabulary, parent, timeline)
    if timeline.customers is not None or (parent and "loyalty" in parent.arrays):
        arrays["loyalty"] = _loyalty(tokens, vocabulary, parent, timeline.customers)
    return arrays | {"recent": recent.astype(np.float32)}


def _idle_days(tokens: Ints, vocabulary: Vocabulary, parent: Version | None, timeline: Timeline) -> Floats:
    """From each item's last event to the log's end. It is 0 for an item with no events, which never retires."""
    assert timeline.period and timeline.seconds is not None
    end, last_seen = timeline.period["end"], _last_seen(tokens, timeline.seconds, len(vocabulary.words))
    if parent:
        earlier = timeline.period["start"]  # where the parent had no times
        if "idle_days" in parent.arrays:
            earlier = parent.manifest["period"]["end"] - parent.arrays["idle_days"].astype(float) * DAY
        last_seen[vocabulary.parent_rows] = np.maximum(last_seen[vocabulary.parent_rows], earlier)
    return np.where(vocabulary.counts > 0, np.maximum(end - last_seen, 0) / DAY, 0).astype(np.float32)


@kernel
def _last_seen(tokens: Ints, seconds: Ints, items: int) -> Floats:
    latest = np.zeros(items)
    for at, token in enumerate(tokens):
        if token >= 0:
            latest[token] = max(latest[token], seconds[at])
    return latest


def _loyalty(tokens: Ints, vocabulary: Vocabulary, parent: Version | None, customers: Ints | None) -> Floats:
    """Log of the sessions that have an item for each customer who has had it. A day's log can't show that, so a parent's stays."""
    loyalty = np.zeros(len(vocabulary.words), np.float32)
    if customers is not None:
        sessions, buyers = _sessions_and_buyers(tokens, customers, len(loyalty))
        usual = sessions.sum() / buyers.sum() if buyers.any() else 1
        loyalty[:] = np.log((sessions + _LOYALTY_PRIOR * usual) / (buyers + _LOYALTY_PRIOR))
    if parent and "loyalty" in parent.arrays:
        loyalty[:] = np.median(parent.arrays["loyalty"])
        loyalty[vocabulary.parent_rows] = parent.arrays["loyalty"]
    return loyalty


@kernel
def _sessions_and_buyers(tokens: Ints, customers: Ints, items: int) -> tuple[Ints, Ints]:
    """For each item, the customers' sessions that have it, and those customers."""
    ends = np.flatnonzero(tokens == LINE_END)
    sessions, buyers = np.zeros(items, np.int64), np.zeros(items, np.int64)
    last_session, last_buyer = np.full(items, -1), np.full(items, -1)
    for session in np.argsort(customers, kind="mergesort"):
        for token in tokens[ends[session - 1] + 1 if session else 0 : ends[session]]:
            if token >= 0 and customers[session] >= 0:
                sessions[token] += last_session[token] != session
                buyers[token] += last_buyer[token] != customers[session]
                last_session[token], last_buyer[token] = session, customers[session]
    return sessions, buyers


@kernel
def _recent(tokens: Ints, items: int, rate: float) -> Floats:
    counts, weight, step = np.zeros(items), 1.0, np.exp(-rate)
    for at in range(len(tokens) - 1, -1, -1):
        if tokens[at] >= 0:
            counts[tokens[at]] += weight
        weight *= step
    return counts


@kernel
def _places_by_item(tokens: Ints, items: int) -> tuple[Ints, Ints]:
    """The item `i` stands at `places[starts[i] : starts[i + 1]]`."""
    starts = np.zeros(items + 2, np.int64)
    for token in tokens:
        if token >= 0:
            starts[token + 2] += 1
    starts = np.cumsum(starts)
    places = np.empty(starts[-1], np.int64)
    for at, token in enumerate(tokens):
        if token >= 0:
            places[starts[token + 1]] = at
            starts[token + 1] += 1
    return starts[:-1], places


@kernel
def _count_followers(tokens: Ints, earlier: Followers, sources: Ints, ordered: bool) -> Followers:
    """`sources` has each item's place in `earlier`, or -1."""
    items = len(sources)
    place_starts, places = _places_by_item(tokens, items)
    starts, totals = np.zeros(items + 1, np.int64), np.zeros(items, np.float32)
    rows, counts = np.empty(items * _KEPT, np.int32), np.empty(items * _KEPT, np.float32)  # mostly never touched
    sums, met = np.zeros(items, np.float32), np.empty(items, np.int32)
    sessions = np.cumsum(tokens == LINE_END).astype(np.int32)
    given, given_in, visit = np.zeros(items), np.full(items, -1), 0  # to each follower, in this item's present session
    for item in range(items):
        found, total, session = 0, 0.0, -1
        if sources[item] >= 0:
            total = earlier.totals[sources[item]]
            for entry in range(earlier.starts[sources[item]], earlier.starts[sources[item] + 1]):
                sums[earlier.rows[entry]], met[found], found = earlier.counts[entry], earlier.rows[entry], found + 1
        for place in places[place_starts[item] : place_starts[item + 1]]:
            visit, session = visit + (sessions[place] != session), sessions[place]
            for step in range(1, 0 if ordered else -2, -2):
                at, weight, left = place + step, 1.0, _REACH if ordered else _BASKET_REACH
                while left and 0 <= at < len(tokens) and tokens[at] != LINE_END:
                    other = tokens[at]
                    if other >= 0:
                        if other != item:
                            if sums[other] == 0:
                                met[found], found = other, found + 1
                            if given_in[other] != visit:
                                given[other], given_in[other] = 0, visit
                            share = min(weight, _MOST_FROM_A_SESSION - given[other])
                            given[other], sums[other], total = given[other] + share, sums[other] + share, total + share
                        weight, left = weight * _FADING if ordered else weight, left - 1
                    at += step
        kept, values = min(found, _KEPT), np.empty(found, np.float32)
        for entry in range(found):
            values[entry] = -sums[met[entry]]
        order = np.argsort(values, kind="mergesort")
        for entry in range(kept):
            rows[starts[item] + entry], counts[starts[item] + entry] = met[order[entry]], -values[order[entry]]
        for entry in range(found):
            sums[met[entry]] = 0
        starts[item + 1], totals[item] = starts[item] + kept, total
    return Followers(starts, rows[: starts[-1]], counts[: starts[-1]], totals)
