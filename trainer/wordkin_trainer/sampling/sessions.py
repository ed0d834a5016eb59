"""The session model's examples: each item, predicted from those before it or from the others in its basket."""

from collections.abc import Sequence

import numpy as np

from wordkin.arrays import Ints
from wordkin.system.simd import kernel
from wordkin_trainer.corpus.tokens import LINE_END
from wordkin_trainer.model.objectives import SampledSoftmax
from wordkin_trainer.ranks import SINGLE_PROCESS, ProcessGroup
from wordkin_trainer.sampling.noise import random32
from wordkin_trainer.sampling.sampler import Examples, RowUsage, Sampler
from wordkin_trainer.sampling.schedule import Shard

_FARTHEST = 100  # places that are searched for a bag's items, which bounds the work on a long run of one item


class SessionSampler(Sampler):
    def examples(self, shard: Shard) -> Examples:
        return _bags(self.tokens, shard.start, shard.stop, SampledSoftmax.bag_size, self.hyper.ordered, shard.seed)

    def usage(self, shards: Sequence[Shard], group: ProcessGroup = SINGLE_PROCESS) -> RowUsage:
        share = self.seen / self.seen.sum()
        examples = float(self.seen.sum()) * self.hyper.epochs
        input_share = self.layout.spread_over_inputs(share + self.noise)
        return RowUsage(examples, pairs_per_example=1, input_share=input_share, output_share=share[:0])


@kernel
def _bags(tokens: Ints, start: int, stop: int, bag_size: int, ordered: bool, seed: int) -> Examples:
    """A bag has the newest item first. It never has the item that it predicts: the bonus for repeats sees to those."""
    starts, outputs = np.zeros(stop - start + 1, np.int32), np.empty(stop - start, np.int32)
    inputs = np.empty((stop - start) * bag_size, np.int32)
    count = size = 0
    for at in range(start, stop):
        if tokens[at] < 0:
            continue
        first, end = at, at + 1
        while first > max(0, at - _FARTHEST) and tokens[first - 1] != LINE_END:
            first -= 1
        while not ordered and end < min(len(tokens), at + _FARTHEST) and tokens[end] != LINE_END:
            end += 1
        # A basket has been shuffled, so a run of its items from a random place is a random sample of them.
        length = end - first
        place = at if ordered else first + (random32(seed, 2 * at) * length >> 32)
        for _ in range(length):
            if tokens[place] >= 0 and tokens[place] != tokens[at]:
                inputs[size], size = tokens[place], size + 1
                if size - starts[count] == bag_size:
                    break
            place = place - 1 if place > first else end - 1
        if size > starts[count]:
            outputs[count], starts[count + 1], count = tokens[at], size, count + 1
    return Examples(starts[: count + 1], inputs[:size], np.arange(count + 1).astype(np.int32), outputs[:count])
