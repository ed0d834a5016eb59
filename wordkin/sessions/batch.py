"""Sessions as rows of a model."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Ints


class Sessions(NamedTuple):
    """The session `s` is `rows[starts[s] : starts[s + 1]]`, with its newest item first. None is empty."""

    starts: Ints
    rows: Ints

    @classmethod
    def of(cls, sessions: Sequence[Sequence[int]]) -> "Sessions":
        """From lists that have their oldest item first."""
        starts = np.array([0, *accumulate(map(len, sessions))])
        return cls(starts, np.fromiter(chain.from_iterable(map(reversed, sessions)), np.int64, starts[-1]))

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def part(self, start: int, stop: int) -> "Sessions":
        starts = self.starts[start : stop + 1]
        return Sessions(starts - starts[0], self.rows[starts[0] : starts[-1]])

    def subset(self, chosen: Ints) -> "Sessions":
        """`chosen` are sessions' numbers, in rising order."""
        lengths = np.diff(self.starts)
        is_chosen = np.isin(np.arange(self.size), chosen)
        return Sessions(np.append(0, np.cumsum(lengths[chosen])), self.rows[np.repeat(is_chosen, lengths)])

    def padded(self) -> Ints:
        """[sessions, the longest's length], with -1 after each session's rows."""
        if self.size == 1:
            return self.rows[None]
        lengths = np.diff(self.starts)
        table = np.full((self.size, lengths.max()), -1)
        table[np.arange(table.shape[1]) < lengths[:, None]] = self.rows
        return table
