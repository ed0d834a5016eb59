"""A corpus cut into shards, each of which can be turned into examples and negatives on its own."""

from typing import Any, NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin_trainer.distributed.group import ALONE, Team
from wordkin_trainer.engines.tiling import Tiling, Traffic
from wordkin_trainer.model.subwords import Subwords
from wordkin_trainer.sampling.examples import Examples, Recipe, keep_chances, make_examples, noise_chances
from wordkin_trainer.sampling.noise import alias_table, draw_negatives

_LARGEST_SHARD = 1 << 16
_MOST_PAIRS = 1 << 21  # in a shard


class Settings(NamedTuple):
    """The options that training itself needs, as plain values: the engines run without pydantic."""

    window: int = 5
    negatives: int = 5  # 0 for the full softmax
    epochs: int = 5
    sample: float = 1e-4
    learning_rate: float = 0.05
    noise_exponent: float = 0.75
    cbow: bool = False
    positional: bool = False
    seed: int = 1


class Shard(NamedTuple):
    start: int
    stop: int
    seed: int
    rate: float


class Lessons:
    def __init__(
        self, tokens: Ints, counts: Ints, seen: Ints, subwords: Subwords, settings: Settings, rank: int = 0
    ) -> None:
        """`tokens` is this rank's share of the corpus, and `seen` counts the whole. `counts` adds a parent's."""
        self.tokens, self.settings, self._seen = tokens, settings, seen
        self._rank = rank
        self.blocks = 2 * settings.window if settings.positional else 1
        self._keep, self._noise = keep_chances(counts, settings.sample), noise_chances(counts, settings.noise_exponent)
        self._table = alias_table(self._noise)
        keep = (self._keep * (2**32 - 1)).astype(np.uint32)
        self._recipe = Recipe(
            keep, subwords.starts, subwords.parts, settings.window, settings.cbow, settings.positional
        )
        self._short = float(np.clip(np.log10(1e7 / (seen.sum() * settings.epochs)), 0, 1))
        # Small corpora get small shards, so that their order is shuffled and the rate falls smoothly.
        self.shard_size = min(max(len(tokens) // 32, 1024), _LARGEST_SHARD, _MOST_PAIRS // (2 * settings.window))

    def shards(self, epoch: int) -> list[Shard]:
        """They depend on the seed and the epoch alone, so a resumed run gets the same ones."""
        rng = np.random.default_rng([self.settings.seed, epoch, self._rank])
        starts = rng.permutation(np.arange(0, len(self.tokens), self.shard_size))
        stops, seeds = np.minimum(starts + self.shard_size, len(self.tokens)), rng.integers(2**62, size=len(starts))
        rates = self.rate(epoch + np.arange(len(starts)) / len(starts))
        return list(map(Shard, starts.tolist(), stops.tolist(), seeds.tolist(), rates.tolist()))

    def rate(self, epochs_done: Any) -> Any:
        """A long run is limited by noise, and its rate falls in a straight line. A short one is limited by how far it
        gets, so it holds the rate for longer."""
        done, short = epochs_done / self.settings.epochs, self._short
        return self.settings.learning_rate * ((1 - short) * (1 - done) + short * (1 - done**4) ** 2)

    def examples(self, shard: Shard) -> Examples:
        return make_examples(self.tokens, shard.start, shard.stop, self._recipe, shard.seed)

    def negatives(self, shard: Shard, examples: Examples, tiling: Tiling) -> Ints:
        tiles = -(-(len(examples.input_starts) - 1) // tiling.size)
        return draw_negatives(self._table, tiles, tiling.shared, self.blocks, shard.seed)

    def traffic(self, inputs: int, team: Team = ALONE) -> Traffic:
        """Measured on a few shards, because line lengths decide how full the windows are."""
        recipe = self._recipe._replace(parts=self._recipe.parts[:0], cbow=False)
        sample = [make_examples(self.tokens, start, stop, recipe, seed) for start, stop, seed, _ in self.shards(0)[:8]]
        pairs, centres = np.sum(team.gather(np.sum([(len(e.outputs), len(e.inputs)) for e in sample], 0)), 0).tolist()
        around = max(1, pairs / max(1, centres))
        share = self._seen * self._keep / (self._seen @ self._keep)
        in_bag: Array = share * around if self.settings.cbow else share
        if len(self._recipe.parts):
            in_bag = np.bincount(self._recipe.parts, np.repeat(in_bag, np.diff(self._recipe.part_starts)), inputs)
        is_output = np.tile(
            np.maximum(self._seen / self._seen.sum() if self.settings.positional else share, self._noise) / self.blocks,
            self.blocks,
        )
        examples = float(self._seen @ self._keep) * self.settings.epochs
        return Traffic(
            examples,
            1 if self.settings.cbow else around,
            self.settings.negatives,
            self.settings.cbow,
            len(self._recipe.parts) > 0,
            in_bag,
            is_output,
        )

    def context_bias(self) -> Floats:
        """What turns the learnt scores into the log probabilities of the corpus as it was written."""
        noise = np.log(self._noise) if self.settings.negatives else 0
        return (noise - np.log(self._keep) * (not self.settings.positional)).astype(np.float32)
