"""How examples are grouped into steps, and what keeps such steps stable.

Every step of a tile is computed from the rows as they were at its start, so a row that takes many of them overshoots.
That happens with a small vocabulary, a wide window or many negatives. There are three remedies:

- a tile takes its examples from distant places, which seldom share a topic;
- each row has a damping factor on all of its steps, which slows it without moving the point that it settles at;
- what is left is bounded by a limit on the length of one summed step.
"""

from typing import Any, NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.simd import LANES, inline

RUN = 8  # neighbouring examples that go into a tile together, as they share rows
MAX_STEP = 2.0
_MAX_LOAD = 1.5  # the rate times the expected steps that one row may take at once


class Traffic(NamedTuple):
    """What an average example holds."""

    outputs: float
    negatives: int  # for each output; 0 under the full softmax
    in_bag: Floats  # how often it has each row of W in its bag
    is_output: Floats  # each row of W': its share of the outputs or of the noise, whichever is more


class Tiling(NamedTuple):
    size: int  # examples
    shared: int  # negatives
    negatives: int
    damp_in: Floats
    damp_out: Floats


@inline
def member(tile: Any, slot: Any, tiles: int) -> Any:
    """The example in a tile's slot. It grows with the slot, and the slot is empty if there is no such example."""
    return (slot // RUN * tiles + tile) * RUN + slot % RUN


def plan_tiles(traffic: Traffic, rate: float, blocks: int, size: int, in_flight: int) -> Tiling:
    """`in_flight` examples are under way at once, and none of them sees the others' steps."""
    # Quality follows the number of distinct negatives that a word meets, so there are about as many as word2vec draws.
    wanted = max(min(traffic.outputs * traffic.negatives, 128), size / 2, blocks)
    shared = max(1, round(wanted / LANES), -(-blocks // LANES)) * LANES
    load = rate * traffic.outputs * max(traffic.negatives, 1) ** 0.5

    def damping(share: Floats) -> Floats:
        return np.minimum(1, _MAX_LOAD / (load * (1 + in_flight * share))).astype(np.float32)

    return Tiling(size, shared, traffic.negatives, damping(traffic.in_bag), damping(traffic.is_output))
