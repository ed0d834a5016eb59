"""How far two versions agree on each word's neighbours, beside what chance would give."""

from typing import NamedTuple

import numpy as np

from wordkin.arrays import Ints


class Agreement(NamedTuple):
    kept: float  # the mean share of a word's neighbours that it has in both
    chance: float  # the same for two different words of like frequency, so that hubs count for nothing
    places: int  # in all the lists

    @property
    def can_be_judged(self) -> bool:
        """In a tiny vocabulary, every word is every other's neighbour."""
        return self.places >= 100 and self.chance < 0.4

    @property
    def beats_chance(self) -> bool:
        standard_error = (max(self.chance, 1 / self.places) / self.places) ** 0.5
        return self.kept > 1.5 * self.chance + 4 * standard_error


def agreement(old: Ints, new: Ints) -> Agreement:
    """Each is [words, k]: the same words' neighbours, in order of frequency, numbered alike in both."""

    def overlap(lists: Ints) -> float:
        return float((old[:, :, None] == lists[:, None, :]).any(2).mean())

    # Other words, yet near in frequency. Several offsets, as words that are next in a file are often related.
    return Agreement(overlap(new), min(overlap(np.roll(new, offset, 0)) for offset in (7, 17)), old.size)
