"""word2vec's examples: each word and its window."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from wordkin.arrays import Floats
from wordkin_trainer.corpus.tokens import expand
from wordkin_trainer.distributed.group import SINGLE_PROCESS, ProcessGroup
from wordkin_trainer.sampling.examples import Examples, WindowOptions, keep_chances, windows
from wordkin_trainer.sampling.sampler import RowUsage, Sampler
from wordkin_trainer.sampling.schedule import Shard

_SHARDS_MEASURED = 8  # which give the mean window to within a few percent


class WindowSampler(Sampler):
    @cached_property
    def _keep(self) -> Floats:
        return keep_chances(self.counts, self.hyper.sample)

    @cached_property
    def _options(self) -> WindowOptions:
        keep = (self._keep * (2**32 - 1)).astype(np.uint32)
        return WindowOptions(keep=keep, window=self.hyper.window, positional=self.layout.is_positional)

    def _windows(self, shard: Shard) -> Examples:
        """Each centre word against the words of its window."""
        return windows(self.tokens, shard.start, shard.stop, self._options, shard.seed)

    def examples(self, shard: Shard) -> Examples:
        centre_starts, centres, window_starts, around = examples = self._windows(shard)
        if self.hyper.architecture == "cbow":
            examples = Examples(input_starts=window_starts, inputs=around, output_starts=centre_starts, outputs=centres)
        if self.layout.has_subwords:
            subwords = self.layout.subwords
            starts, rows = expand(examples.input_starts, examples.inputs, subwords.starts, subwords.parts)
            examples = examples._replace(input_starts=starts, inputs=rows)
        return examples

    def usage(self, shards: Sequence[Shard], group: ProcessGroup = SINGLE_PROCESS) -> RowUsage:
        """Measured on a few shards, because line lengths decide how full the windows are."""
        layout, seen, is_cbow = self.layout, self.seen, self.hyper.architecture == "cbow"
        sizes = [(len(found.outputs), found.size) for found in map(self._windows, shards[:_SHARDS_MEASURED])]
        pairs, centres = np.sum(group.gather(np.sum(sizes, 0)), 0).tolist()
        mean_window = max(1, pairs / max(1, centres))
        kept_tokens = seen @ self._keep
        kept_share = seen * self._keep / kept_tokens
        context_share = seen / seen.sum() if layout.is_positional else kept_share
        output_share = np.tile(np.maximum(context_share, self.noise) / layout.blocks, layout.blocks)
        return RowUsage(
            examples=float(kept_tokens) * self.hyper.epochs,
            pairs_per_example=1 if is_cbow else mean_window,
            input_share=layout.spread_over_inputs(kept_share * mean_window if is_cbow else kept_share),
            output_share=layout.tree.spread_over_nodes(context_share) if layout.tree else output_share,
        )

    def context_bias(self) -> Floats:
        """What turns the learnt scores into the log probabilities of the corpus as it was written."""
        thinning = 0 if self.layout.is_positional else np.log(self._keep)  # which keeps all of its contexts
        return np.broadcast_to(
            self.hyper.objective.score_shift(np.maximum(self.noise, 1e-30)) - thinning, len(self._keep)
        ).astype(np.float32)
