"""What a ranker is asked about: batches of sessions as rows, each perhaps with its customer's history."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import accumulate, chain
from typing import NamedTuple, TypeVar

import numpy as np

from wordkin.arrays import Array, Ints

LONGEST_HISTORY = 2000  # items; older sessions have faded to nearly nothing
_SESSIONS_AT_ONCE, _ITEMS_AT_ONCE = 500, 20_000  # which bound the memory of their candidates
_FOLLOWERS_PER_ITEM = 10  # roughly the candidates that a session's item brings, where one of a history brings itself

Session = TypeVar("Session", bound=Sequence[object])


class Histories(NamedTuple):
    """The customer `c` has had the items `rows[starts[c] : starts[c + 1]]`, the newest first."""

    starts: Ints
    rows: Ints
    ages: Ints  # of each row: how many of the customer's sessions came after its own

    @classmethod
    def of(cls, histories: Sequence[Sequence[Sequence[int]]]) -> "Histories":
        """From each customer's sessions, the oldest first. A negative row is an unknown item, and is left out."""
        rows = chain.from_iterable(chain.from_iterable(map(reversed, histories)))
        return cls.shaped_like(histories, rows)

    @classmethod
    def shaped_like(cls, histories: Sequence[Sequence[Sized]], newest_first: Iterable[int]) -> "Histories":
        """From the rows of all their sessions, each customer's latest session first."""
        sizes = np.fromiter(map(len, chain.from_iterable(map(reversed, histories))), np.int64)
        ages = np.fromiter(chain.from_iterable(map(range, map(len, histories))), np.int64).repeat(sizes)
        starts = np.append(0, np.cumsum(sizes))[[0, *accumulate(map(len, histories))]]
        rows = np.fromiter(newest_first, np.int64, starts[-1])
        is_known = rows >= 0
        return (
            cls(starts, rows, ages)
            if is_known.all()
            else cls(kept_starts(starts, is_known), rows[is_known], ages[is_known])
        )

    def subset(self, chosen: Ints) -> "Histories":
        starts, places = _gathered(self.starts, chosen)
        return Histories(starts, self.rows[places], self.ages[places])


class Sessions(NamedTuple):
    """The session `s` is `rows[starts[s] : starts[s + 1]]`, with its newest item first."""

    starts: Ints
    rows: Ints
    histories: Histories | None = None

    @classmethod
    def of(cls, sessions: Sequence[Sequence[int]], histories: Histories | None = None) -> "Sessions":
        """From lists that have their oldest item first."""
        starts = np.array([0, *accumulate(map(len, sessions))])
        return cls(starts, np.fromiter(chain.from_iterable(map(reversed, sessions)), np.int64, starts[-1]), histories)

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def subset(self, chosen: Ints) -> "Sessions":
        """`chosen` are sessions' numbers."""
        starts, places = _gathered(self.starts, chosen)
        return Sessions(starts, self.rows[places], self.histories and self.histories.subset(chosen))

    def chunks(self) -> Iterator[tuple[Ints, "Sessions"]]:
        """Parts whose candidates fit in memory, each with its sessions' numbers."""
        sizes = self.starts + (self.histories.starts // _FOLLOWERS_PER_ITEM if self.histories else 0)
        start = 0
        while start < self.size:
            fitting = int(sizes.searchsorted(sizes[start] + _ITEMS_AT_ONCE, "right")) - 1
            numbers = np.arange(start, min(start + _SESSIONS_AT_ONCE, max(fitting, start + 1)))
            yield numbers, self if len(numbers) == self.size else self.subset(numbers)
            start += len(numbers)

    def padded(self) -> Ints:
        return padded(self.starts, self.rows)


def padded(starts: Ints, rows: Ints) -> Ints:
    """[lists, the longest's length], with -1 after each list's rows."""
    if len(starts) == 2:
        return rows[None]
    lengths = np.diff(starts)
    table = np.full((len(lengths), lengths.max()), -1)
    table[np.arange(table.shape[1]) < lengths[:, None]] = rows
    return table


def kept_starts(starts: Ints, is_kept: Array) -> Ints:
    """Where the lists start once only some of their entries are kept."""
    return np.append(0, np.cumsum(is_kept))[starts]


def latest(history: Sequence[Session]) -> Sequence[Session]:
    """The sessions of a history that count: its latest that aren't empty, until they have `LONGEST_HISTORY` items."""
    if all(sizes := list(map(len, history))) and sum(sizes) <= LONGEST_HISTORY:
        return history
    kept, items = [], 0
    for session in reversed(history):
        if items >= LONGEST_HISTORY:
            break
        if len(session):
            kept.append(session)
            items += len(session)
    return kept[::-1]


def _gathered(starts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The starts of the `chosen` lists on their own, and the places of their entries."""
    lengths = starts[chosen + 1] - starts[chosen]
    new_starts = np.append(0, np.cumsum(lengths))
    return new_starts, np.arange(new_starts[-1]) + np.repeat(starts[chosen] - new_starts[:-1], lengths)
