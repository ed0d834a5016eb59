"""Which rows W and W' have.

W     a row for each word, the most frequent first, and then one for each n-gram or item feature
W'    a block with a row for each word; a positional model has a block for each offset, from -window to window

A session model has no W' of its own, as its W serves for both. With a hierarchical softmax, the rows of W' are the
nodes of a tree, and one is left over.
"""

from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array
from wordkin_trainer.model.subwords import NO_SUBWORDS, Subwords
from wordkin_trainer.model.tree import Tree


class RowLayout(NamedTuple):
    words: int
    subwords: Subwords = NO_SUBWORDS
    offsets: int = 0  # that have a block of their own
    is_tied: bool = False  # whether W' is W
    tree: Tree | None = None

    @property
    def has_subwords(self) -> bool:
        return len(self.subwords.parts) > 0

    @property
    def is_positional(self) -> bool:
        return self.offsets > 0

    @property
    def blocks(self) -> int:
        return max(1, self.offsets)

    @property
    def input_rows(self) -> int:
        return self.words + len(self.subwords.ngrams)

    @property
    def output_rows(self) -> int:
        return 0 if self.is_tied else self.blocks * self.words

    def spread_over_inputs(self, of_words: Array) -> Array:
        """For each row of W, the sum of a value over the words that the row is a part of."""
        if not self.has_subwords:
            return of_words
        return np.bincount(self.subwords.parts, np.repeat(of_words, np.diff(self.subwords.starts)), self.input_rows)
