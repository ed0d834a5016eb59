"""How examples are grouped into steps, and what keeps such steps stable.

Every step of a tile is computed from the rows as they were at its start, so a row that takes many of them overshoots.
That happens with a small vocabulary, a wide window or many negatives. There are three remedies:

- a tile takes its examples in short runs from distant places, which seldom share a topic;
- each row has a damping factor on all of its steps, which slows it without moving the point that it settles at;
- what is left is bounded by a limit on the length of one summed step.
"""

from typing import Any, NamedTuple

import numpy as np

from wordkin.arrays import Floats
from wordkin.kernels.simd import LANES, inline
from wordkin_trainer.model.weights import Weights

RUN = 8  # neighbouring examples that go into a tile together, as they share rows
MAX_STEP = 2.0
OUTLIER = 6  # a score this far on the wrong side
_WAVES, _MOST_IN_FLIGHT = 10_000, 1 << 14
_MAX_LOAD = 1  # the rate times the expected steps that one row may take at once
_FASTEST = 2  # a row's rate, against that of a typical token's row


class Traffic(NamedTuple):
    """How many examples there are, and what an average one holds."""

    examples: float  # in the whole run
    outputs: float
    negatives: int  # for each output; 0 under the full softmax
    bags_overlap: bool  # as in CBOW, where neighbours would take nearly the same step
    subwords: bool
    in_bag: Floats  # how often it has each row of W in its bag
    is_output: Floats  # each row of W': its share of the outputs or of the noise, whichever is more


class Tiling(NamedTuple):
    size: int  # examples
    run: int  # it takes them in runs of 2^run neighbours
    shared: int  # negatives
    negatives: int
    outliers: float  # the weight of an outlier's gradient
    damp_in: Floats  # each row's factor on the rate
    damp_out: Floats


@inline
def member(tile: Any, slot: Any, tiles: int, run: int) -> Any:
    """The example in a tile's slot. It grows with the slot, and the slot is empty if there is no such example."""
    return ((slot >> run) * tiles + tile << run) + (slot & (1 << run) - 1)


def plan_in_flight(traffic: Traffic) -> int:
    """How many examples a GPU may have under way at once.

    Damping lets a busy row move only so far for each such wave of examples, so a run needs enough waves to converge.
    """
    return int(np.clip(min(traffic.examples / _WAVES, len(traffic.is_output) / 4), 32, _MOST_IN_FLIGHT))


def _pace(share: Floats) -> Floats:
    """A factor on each row's rate. A frequent row is held back by the noise of its steps, and a rare one by how few
    it takes. Over all steps the mean square is 1, so the run has as much noise as with one rate for all rows."""
    logs = np.log(np.maximum(share, 1e-30))
    pace = np.minimum(np.exp((np.average(logs, weights=share) - logs) / 4), _FASTEST)
    return pace / np.sqrt(np.average(pace**2, weights=share))


def plan_tiles(traffic: Traffic, rate: float, weights: Weights, size: int, in_flight: int) -> Tiling:
    """`in_flight` examples are under way at once, and none of them sees the others' steps."""
    # Quality follows the number of distinct negatives that a word meets, so there are about as many as word2vec draws.
    wanted = max(min(traffic.outputs * traffic.negatives, 128), size / 2)
    shared = max(1, round(wanted / LANES), -(-weights.blocks // LANES)) * LANES
    load = rate * traffic.outputs * max(traffic.negatives, 1) ** 0.5

    # The full softmax stays the textbook's. Subwords score worse with a pace, and so do the rows that share a CBOW bag.
    paced = traffic.negatives > 0 and not traffic.subwords

    def damping(share: Floats, paced: bool) -> Floats:
        stable = _MAX_LOAD / (load * (1 + in_flight * share))
        return np.minimum(_pace(share) if paced else 1, stable).astype(np.float32)

    # A few dimensions can't fit stray pairs, which would then outweigh the rest. gensim ignores outliers outright.
    outliers = 0.25 if weights.dim < 8 else 1.0
    return Tiling(
        size,
        0 if traffic.bags_overlap else RUN.bit_length() - 1,
        shared,
        traffic.negatives,
        outliers,
        damping(traffic.in_bag, paced and not traffic.bags_overlap),
        damping(traffic.is_output, paced),
    )
