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
