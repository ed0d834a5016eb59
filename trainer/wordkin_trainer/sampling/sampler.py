"""Draws a shard's examples and negatives."""

import numpy as np

from wordkin.arrays import Floats, Ints
from wordkin_trainer.corpus.tokens import expand
from wordkin_trainer.model.hyperparameters import Hyperparameters
from wordkin_trainer.model.layout import RowLayout
from wordkin_trainer.sampling.examples import Examples, WindowOptions, keep_chances, windows
from wordkin_trainer.sampling.noise import alias_table, draw_negatives, noise_chances
from wordkin_trainer.sampling.schedule import Shard


class Sampler:
    def __init__(
        self, tokens: Ints, layout: RowLayout, hyper: Hyperparameters, *, counts: Ints, seen: Ints | None = None
    ) -> None:
        """`tokens` is this rank's share of the corpus. `seen` counts the whole corpus, where `counts` adds a parent's."""
        self.tokens, self.layout, self.hyper = tokens, layout, hyper
        self.seen = counts if seen is None else seen
        self.keep = keep_chances(counts, hyper.sample)
        self.noise = noise_chances(counts, hyper.noise_exponent)
        self._alias_table = alias_table(self.noise)
        self._options = WindowOptions(
            keep=(self.keep * (2**32 - 1)).astype(np.uint32), window=hyper.window, positional=layout.is_positional
        )

    def windows(self, shard: Shard) -> Examples:
        """Each centre word against the words of its window."""
        return windows(self.tokens, shard.start, shard.stop, self._options, shard.seed)

    def examples(self, shard: Shard) -> Examples:
        centre_starts, centres, window_starts, around = examples = self.windows(shard)
        if self.hyper.architecture == "cbow":
            examples = Examples(input_starts=window_starts, inputs=around, output_starts=centre_starts, outputs=centres)
        if self.layout.has_subwords:
            subwords = self.layout.subwords
            starts, rows = expand(examples.input_starts, examples.inputs, subwords.starts, subwords.parts)
            examples = examples._replace(input_starts=starts, inputs=rows)
        return examples

    def negatives(self, shard: Shard, *, tiles: int, shared: int) -> Ints:
        """[tiles, shared] rows of W'."""
        return draw_negatives(self._alias_table, tiles, shared, self.layout.blocks, shard.seed)

    def context_bias(self) -> Floats:
        """What turns the learnt scores into the log probabilities of the corpus as it was written."""
        thinning = 0 if self.layout.is_positional else np.log(self.keep)  # which keeps all of its contexts
        return np.broadcast_to(self.hyper.objective.score_shift(self.noise) - thinning, len(self.keep)).astype(
            np.float32
        )
