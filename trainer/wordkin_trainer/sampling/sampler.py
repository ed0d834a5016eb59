"""Token ids to a shard's examples and negatives.

Every model is one shape: a bag of rows of W predicts some rows of W'. Only the choice of rows differs, and it is made
here, once, for every engine.

    skip-gram    the centre word            ->  each word of its window
    CBOW         the words of the window    ->  the centre word
    subwords     a word's bag also holds the rows of its n-grams
    positional   W' has one block of rows for each offset
    session      the items so far           ->  the next item
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from wordkin.arrays import Floats, Ints
from wordkin_trainer.model.objectives import Hyperparameters
from wordkin_trainer.model.weights import RowLayout
from wordkin_trainer.ranks import SINGLE_PROCESS, ProcessGroup
from wordkin_trainer.sampling.noise import alias_table, draw_negatives, noise_chances
from wordkin_trainer.sampling.schedule import Shard

RUN = 8  # neighbouring examples that share a window's reach, and go into a tile together as they share rows


class Examples(NamedTuple):
    """Example `e` has the bag `inputs[input_starts[e] : input_starts[e + 1]]`, and likewise its outputs."""

    input_starts: Ints
    inputs: Ints
    output_starts: Ints
    outputs: Ints

    @property
    def size(self) -> int:
        return len(self.input_starts) - 1


class RowUsage(NamedTuple):
    """How often training touches each row, which decides how large its steps may be."""

    examples: float  # in the whole run
    pairs_per_example: float
    input_share: Floats  # for each row of W, how often an example has it in its bag
    output_share: Floats  # for each row of W', its share of the outputs or of the noise, whichever is more


class Sampler(ABC):
    def __init__(
        self, tokens: Ints, layout: RowLayout, hyper: Hyperparameters, *, counts: Ints, seen: Ints | None = None
    ) -> None:
        """`tokens` is this rank's share of the corpus. `seen` counts the whole corpus, where `counts` adds a parent's."""
        self.tokens, self.layout, self.hyper, self.counts = tokens, layout, hyper, counts
        self.seen = counts if seen is None else seen
        self.noise = noise_chances(counts, hyper.noise_exponent)
        self._alias_table = alias_table(self.noise)

    @abstractmethod
    def examples(self, shard: Shard) -> Examples: ...

    @abstractmethod
    def usage(self, shards: Sequence[Shard], group: ProcessGroup = SINGLE_PROCESS) -> RowUsage: ...

    def negatives(self, shard: Shard, *, tiles: int, shared: int) -> Ints:
        """[tiles, shared] rows of W'."""
        return draw_negatives(self._alias_table, tiles, shared, self.layout.blocks, shard.seed)
