"""What the rest of the trainer needs to know about each loss. `network` defines the losses themselves.

This module is free of torch, because the CPU engine runs without it.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin_trainer.model.tree import Tree

OUTLIER = 6  # a score this far on the wrong side; word2vec's own table of sigmoids ends here


class Objective(ABC):
    has_row_rates: ClassVar[bool] = False  # whether rare rows learn faster than frequent ones
    cosine_curvature: ClassVar[float | None] = None  # along a unit vector, for a loss whose scores are cosines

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

    def output_share(self, contexts: Floats, noise: Floats, blocks: int) -> Floats:
        """For each row of W', its share of the outputs or of the noise, whichever is more."""
        return np.tile(np.maximum(contexts, noise) / blocks, blocks)


@dataclass(frozen=True)
class NegativeSampling(Objective):
    has_row_rates = True
    negatives: int = 5

    @property
    def negatives_per_pair(self) -> int:
        return self.negatives

    def untrained_loss(self, words: int) -> float:
        return math.log(2) * (1 + self.negatives)

    def score_shift(self, noise: Floats) -> Floats:
        return np.log(noise)


class Softmax(Objective):
    """The textbook's, with one rate for all rows."""

    def untrained_loss(self, words: int) -> float:
        return math.log(words)


@dataclass(frozen=True)
class Hierarchical(Objective):
    """A word's probability is the product of a logistic choice at each node on its way down a tree."""

    tree: Tree
    mean_turns: float = 1  # on a word's way down

    def untrained_loss(self, words: int) -> float:
        return math.log(2) * self.mean_turns

    def output_share(self, contexts: Floats, noise: Floats, blocks: int) -> Floats:
        return self.tree.spread_over_nodes(contexts)


class SampledSoftmax(Objective):
    """The session model's: a softmax over cosines, with its sum taken over the true item and some drawn ones."""

    scale = 12.0  # on the cosines; at 8 they can't tell items apart, and at 16 they learn a sparse log by heart
    cosine_curvature = 100  # about the square of the scale
    fading = 0.8  # of each older item's weight in training; a run picks the fading of its answers afterwards
    bag_size = 10  # items that predict the next

    def shared(self, words: int) -> int:
        """Drawn items. Hit rates rise with their number as far as has been tried, and so does the time."""
        return min(512, -(-words // 16) * 32)

    def bag_weights(self, ordered: bool) -> Floats:
        return (self.fading if ordered else 1.0) ** np.arange(self.bag_size, dtype=np.float32)

    def untrained_loss(self, words: int) -> float:
        return math.log(1 + self.shared(words))


class Hyperparameters(NamedTuple):
    """The options that training itself needs, as plain values: a GPU machine runs the engines without pydantic."""

    objective: Objective = NegativeSampling()
    cbow: bool = False
    window: int = 5
    near_window: int = 0  # if set, every other pass over a shard has this window and no subsampling
    epochs: int = 5
    sample: float = 1e-4
    learning_rate: float = 0.05
    weight_decay: float = 0
    holds_rate: bool = True  # whether a short run keeps its rate up for longer
    noise_exponent: float = 0.75
    seed: int = 1
    ordered: bool = True  # whether a session's items have an order
