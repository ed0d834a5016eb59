"""Weight decay: a pull of every row towards zero. `Word2Vec.penalty` defines it.

A frequent word's many steps outweigh the pull. A rare word's don't, so its row keeps only what its few contexts agree on,
where it would otherwise learn them by heart.
"""

import math
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats
from wordkin_trainer.engines.tiling import Tiling
from wordkin_trainer.sampling.sampler import Sampler

_LARGEST_STEP = 0.3  # the share of a row that one step may take away


class Decay(NamedTuple):
    """The penalty counts once in an epoch. Its step touches every row, so it is taken in a few parts, between shards."""

    pulls: tuple[Floats, Floats]  # the penalty's weight on each row of W, and of W'
    steps: int  # in an epoch

    def factors(self, tiling: Tiling, rate: float) -> list[Floats]:
        """What a step multiplies the rows of W and of W' by, as columns."""
        dampings = tiling.damp_in, tiling.damp_out
        step = np.float32(rate / self.steps)
        return [(1 - step * damping * pull)[:, None] for damping, pull in zip(dampings, self.pulls, strict=True)]

    def steps_in_round(self, number: int, rounds: int) -> int:
        """Spreads an epoch's steps evenly over its rounds, which count from 1. The first round has one."""
        return math.ceil(self.steps * number / rounds) - math.ceil(self.steps * (number - 1) / rounds)


NO_DECAY = Decay(pulls=(np.zeros(0, np.float32), np.zeros(0, np.float32)), steps=0)


def plan_decay(sampler: Sampler, tiling: Tiling, *, ranks: int) -> Decay:
    """Ranks share the penalty, as they do the text. In a continued run, a row gets the new text's share of its pull.

    The pull is then as strong against the new text as it would be against all the text, and a word that the new text
    lacks is not pulled at all.
    """
    hyper, layout = sampler.hyper, sampler.layout
    if not hyper.weight_decay:
        return NO_DECAY

    def spread_over_outputs(counts: Array) -> Array:
        return hyper.objective.output_share(counts, noise=np.zeros(len(counts)), blocks=layout.blocks)

    pull_in, pull_out = (
        (hyper.weight_decay / ranks * spread(sampler.seen) / np.maximum(spread(sampler.counts), 1e-9)).astype(
            np.float32
        )
        for spread in (layout.spread_over_inputs, spread_over_outputs)
    )
    strongest = max((pull_in * tiling.damp_in).max(), (pull_out * tiling.damp_out).max())
    return Decay(pulls=(pull_in, pull_out), steps=math.ceil(hyper.learning_rate * strongest / _LARGEST_STEP))
