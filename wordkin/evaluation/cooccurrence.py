"""What a sample of a corpus's own pairs of nearby words shows, with no test set: [2, pairs] of rows, in random order."""

from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats, Ints
from wordkin.version import Version

CHANCE = 0.5
FEWEST_PAIRS = 1000  # that a model is judged by
_MOST_SCORED = 4000  # pairs, which give a standard error of 0.008
_COMMONEST = 50  # words, which stand beside everything, and are not scored
_SURE = 4  # standard errors


class Structure(NamedTuple):
    """How much more often the same pairs recur than they do once the second words are shuffled."""

    excess: float  # in nats a pair
    is_clear: bool


def structure(pairs: Ints) -> Structure:
    """It needs no model, so it tells a shuffled corpus from a sound one whatever the live version is worth."""
    first, second = pairs.astype(np.int64)
    (true, _), (chance, recurring) = _recurrence(first, second), _recurrence(first, np.roll(second, 1))
    # Each pair that recurs by chance adds at most about 4 to the variance of the difference.
    is_significant = true - chance > _SURE * 2 * np.sqrt(recurring + 1)
    is_large = true - chance > 0.01 * min(chance, len(first))
    return Structure((true - chance) / max(len(first), 1), bool(is_significant and is_large))


def _recurrence(first: Ints, second: Ints) -> tuple[float, int]:
    """The sum of `count log count` over the distinct pairs, and how many of them recur."""
    keys = np.sort(first << 32 | second)
    counts = np.diff(np.flatnonzero(np.diff(keys, prepend=-1, append=-1)))
    counts = counts[counts > 1]
    return float((counts * np.log(counts)).sum()), len(counts)


class Score(NamedTuple):
    """How often a true pair has a higher centred cosine than a shuffled one."""

    wins: float
    pairs: int

    @property
    def lift(self) -> float:
        return self.wins - CHANCE

    @property
    def margin(self) -> float:
        """The lift that chance alone will not give."""
        return _SURE * CHANCE / max(self.pairs, 1) ** 0.5

    @property
    def beats_chance(self) -> bool:
        return self.lift > self.margin


def telling_pairs(pairs: Ints) -> Ints:
    """Those to score models on. A small vocabulary needs all of its words."""
    pairs = pairs[:, : 20 * _MOST_SCORED]
    pairs = pairs[:, pairs[0] != pairs[1]]
    rarer = pairs[:, pairs.min(0) >= _COMMONEST]
    return (rarer if rarer.shape[1] >= max(FEWEST_PAIRS, pairs.shape[1] // 10) else pairs)[:, :_MOST_SCORED]


def score(version: Version, pairs: Ints) -> Score:
    """`pairs` has this model's rows, with -1 for a word that it lacks."""
    first, second = pairs[:, pairs.min(0) >= 0]
    if not len(first):
        return Score(CHANCE, 0)
    left, right = (_centred_units(version, rows) for rows in (first, second))
    other = np.roll(second, 1)
    is_fair = (other != first) & (other != second)
    gaps = np.vecdot(left, right - np.roll(right, 1, 0))[is_fair]
    return Score(float((1 + np.sign(gaps).mean()) / 2) if len(gaps) else CHANCE, len(gaps))


def _centred_units(version: Version, rows: Ints) -> Floats:
    """Centred, because even an untrained model's vectors soon share one direction."""
    units = version.matrix[rows] * version.arrays["search.scales"][rows, None].astype(np.float32)
    units -= units.mean(0)
    return units / (np.sqrt(np.vecdot(units, units))[:, None] + 1e-30)
