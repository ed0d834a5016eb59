"""Holds out the ends of a log's latest sessions. Half of them pick a run's settings, and the other half report on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Ints
from wordkin.evaluation.next_item import LONGEST_PREFIX, Episode
from wordkin.search.sessions import LONGEST_HISTORY
from wordkin_trainer.corpus.logs import NO_TIMELINE, Timeline, session_bounds
from wordkin_trainer.corpus.tokens import DROPPED
from wordkin_trainer.corpus.vocabulary import Vocabulary

_MOST_CASES = 10_000  # half of which give a hit rate to within a point and a half
_LARGEST_SHARE = 0.15  # of a log's events
_EACH = 10  # events of one session, so that a few long ones don't decide everything
_FEWEST_SESSIONS = 4
K = 10  # as `recommend` gives by default


class Holdout(NamedTuple):
    """An item that the vocabulary lacks has the row `-1 - its place in rare_keys`."""

    episodes: list[Episode]  # the latest first
    ends: Ints  # of each episode, in the corpus
    places: Ints  # in the corpus, of the events that are hidden
    rare_keys: list[str]

    @property
    def tuning(self) -> list[Episode]:
        return self.episodes[0::2]

    @property
    def report(self) -> list[Episode]:
        return self.episodes[1::2]

    @contextmanager
    def hidden(self, tokens: Ints, vocabulary: Vocabulary) -> Iterator[Vocabulary]:
        """Takes the events out of `tokens` for a while, and gives the vocabulary with the counts that are left."""
        held = tokens[self.places]
        lost = np.bincount(held[held >= 0], minlength=len(vocabulary.words))
        tokens[self.places] = DROPPED
        try:
            yield vocabulary._replace(counts=vocabulary.counts - lost, seen=vocabulary.seen - lost)
        finally:
            tokens[self.places] = held


def hold_out(tokens: Ints, events: int, timeline: Timeline = NO_TIMELINE) -> Holdout | None:
    """None where the log has too few sessions. The latest half of them at most take part.

    A returning customer's session is hidden whole, since it is also predicted whole, from their history.
    """
    starts, ends = session_bounds(tokens)
    lengths, before = ends - starts, _sessions_before(timeline.customers, len(ends))
    usable = np.flatnonzero((lengths > 1) | ((lengths > 0) & (before >= 0)))[::-1]
    usable = usable[: len(usable) // 2]
    if len(usable) < _FEWEST_SESSIONS:
        return None
    predicted = np.minimum(lengths[usable] - 1, _EACH)
    hidden = np.where(before[usable] >= 0, lengths[usable], predicted)
    count = min(np.cumsum(predicted).searchsorted(_MOST_CASES), np.cumsum(hidden).searchsorted(_LARGEST_SHARE * events))
    chosen = usable[: max(count + 1, _FEWEST_SESSIONS)]

    dropped, rare = np.flatnonzero(tokens == DROPPED), dict[str, int]()
    episodes, places = [], []
    for session, asked, size in zip(chosen.tolist(), predicted.tolist(), hidden.tolist(), strict=False):
        end = int(ends[session])
        start = max(starts[session], end - max(size, asked + LONGEST_PREFIX))
        rows = tokens[start:end].tolist()
        for number in range(*dropped.searchsorted([start, end])) if DROPPED in rows else ():
            key = timeline.rare_keys[number] if timeline.rare_keys else str(number)
            rows[dropped[number] - start] = -1 - rare.setdefault(key, len(rare))
        history, earlier, items = [], before[session], 0
        while earlier >= 0 and items < LONGEST_HISTORY:
            history.append(tokens[starts[earlier] : ends[earlier]].copy().data)  # smaller than a list
            earlier, items = before[earlier], items + lengths[earlier]
        episodes.append(Episode(rows, asked, history[::-1]))
        places.append(np.arange(end - size, end))
    return Holdout(episodes, ends[chosen], np.concatenate(places), list(rare))


def _sessions_before(customers: Ints | None, sessions: int) -> Ints:
    """For each session, its customer's previous one, or -1."""
    before = np.full(sessions, -1)
    if customers is not None:
        order = np.argsort(customers, kind="stable")
        returns = (np.diff(customers[order]) == 0) & (customers[order[1:]] >= 0)
        before[order[1:][returns]] = order[:-1][returns]
    return before


def epochs_held_out(epochs: int) -> int:
    """Of a run whose length is set. The last third take in the held-out events."""
    return max(1, epochs - max(1, epochs // 3))
