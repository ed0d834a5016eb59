"""What the rest of the trainer needs to know about each loss. `network` defines the losses themselves.

This module is free of torch, because the CPU engine runs without it.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from wordkin.arrays import Floats

OUTLIER = 6  # a score this far on the wrong side; word2vec's own table of sigmoids ends here


class Objective(ABC):
    name: ClassVar[str]  # as the option `objective` gives it
    has_row_rates: ClassVar[bool]  # whether rare rows learn faster than frequent ones

    @property
    def negatives_per_pair(self) -> int:
        """Noise words that are drawn for each true pair."""
        return 0

    @abstractmethod
    def untrained_loss(self, words: int) -> float:
        """A pair's loss while every score is zero."""

    def score_shift(self, noise: Floats) -> Floats | float:
        """What must be added to the learnt scores to make them log probabilities, up to a constant."""
        return 0


@dataclass(frozen=True)
class NegativeSampling(Objective):
    name, has_row_rates = "negative", True
    negatives: int = 5

    @property
    def negatives_per_pair(self) -> int:
        return self.negatives

    def untrained_loss(self, words: int) -> float:
        return math.log(2) * (1 + self.negatives)

    def score_shift(self, noise: Floats) -> Floats:
        return np.log(noise)


class Softmax(Objective):
    name, has_row_rates = "softmax", False  # it stays the textbook's

    def untrained_loss(self, words: int) -> float:
        return math.log(words)


@dataclass(frozen=True)
class Hierarchical(Objective):
    """A word's probability is the product of a logistic choice at each node on its way down a tree."""

    name, has_row_rates = "hierarchical", False
    mean_turns: float = 1  # on a word's way down

    def untrained_loss(self, words: int) -> float:
        return math.log(2) * self.mean_turns


class SampledSoftmax(Objective):
    """The session model's: a softmax over cosines, with its sum taken over the true item and some drawn ones."""

    name, has_row_rates = "sampled_softmax", False  # a row that has taken many steps grows long, which slows it
    scale = 12.0  # on the cosines; at 8 they can't tell items apart, and at 16 they learn a sparse log by heart
    fading = 0.8  # of each older item's weight in training; a run picks the fading of its answers afterwards
    bag_size = 10  # items that predict the next

    def shared(self, words: int) -> int:
        """Drawn items. Hit rates rise with their number as far as has been tried, and so does the time."""
        return min(512, -(-words // 16) * 32)

    def bag_weights(self, ordered: bool) -> Floats:
        return (self.fading if ordered else 1.0) ** np.arange(self.bag_size, dtype=np.float32)

    def untrained_loss(self, words: int) -> float:
        return math.log(1 + self.shared(words))
