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
from wordkin.system.simd import LANES, inline
from wordkin_trainer.model.objectives import Hyperparameters, SampledSoftmax
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.sampler import RUN, RowUsage

# The `stability` benchmark chose these. Run it and `headline` after changing any.
MAX_STEP = 2.0  # about the length of a trained row
_MAX_LOAD = 1  # the rate times the expected steps that one row may take at once; past it, the row overshoots
_FASTEST = 2  # a row's rate, against that of a typical token's row; more makes rare words noisy
_MOST_SHARED = 128  # negatives; more add time and no quality
_DRAWN_WITH_DECAY = 9  # for each pair: with decay, further negatives help by their weight and not by their number
_FEW_DIMENSIONS, _FEW_DIMENSIONS_OUTLIER_WEIGHT = 8, 0.25
# Features learn faster than items' own rows, and so explain what they can. Items with no events are then placed better.
_FEATURE_RATE, _BUSY_FEATURE = 3, 30  # the second is in steps, against those of the average item
_WAVES = 10_000  # of examples under way at once, that a GPU's run needs in order to converge
_MOST_IN_FLIGHT = 1 << 14  # examples, which is enough to fill a large GPU


class Tiling(NamedTuple):
    size: int  # examples
    run_bits: int  # it takes them in runs of 2^run_bits neighbours
    shared: int  # negatives
    outlier_weight: float  # on the gradient of a score that is far on the wrong side
    damp_in: Floats  # each row's factor on the rate
    damp_out: Floats

    def tiles_for(self, examples: int) -> int:
        return -(-examples // self.size)


@inline
def example_at(tile: Any, slot: Any, tiles: int, run_bits: int) -> Any:
    """The example in a tile's slot. It grows with the slot, and the slot is empty if there is no such example."""
    return ((slot >> run_bits) * tiles + tile << run_bits) + (slot & (1 << run_bits) - 1)


def plan_in_flight(usage: RowUsage) -> int:
    """How many examples a GPU may have under way at once.

    Damping lets a busy row move only so far for each such wave of examples, so a run needs enough waves to converge.
    """
    return int(np.clip(min(usage.examples / _WAVES, len(usage.output_share) / 4), 32, _MOST_IN_FLIGHT))


def frequency_rates(share: Floats) -> Floats:
    """A factor on each row's rate, which falls as the fourth root of its frequency.

    A frequent row is held back by the noise of its steps, and a rare one by how few it takes. Over all steps the mean
    square is 1, so the run has as much noise as with one rate for all rows.
    """
    logs = np.log(np.maximum(share, 1e-30))
    rates = np.minimum(np.exp((np.average(logs, weights=share) - logs) / 4), _FASTEST)
    return rates / np.sqrt(np.average(rates**2, weights=share))


def plan_tiles(weights: Weights, hyper: Hyperparameters, usage: RowUsage, *, size: int, in_flight: int) -> Tiling:
    """`in_flight` examples are under way at once, and none of them sees the others' steps."""
    negatives, is_cbow = hyper.objective.negatives_per_pair, hyper.cbow
    # Quality follows the number of distinct negatives that a word meets, so there are about as many as word2vec draws.
    # Beside a bag of n-grams they cost little, and twice as many gain three points on analogies.
    drawn = _DRAWN_WITH_DECAY if hyper.weight_decay else negatives
    wanted = max(min(usage.pairs_per_example * drawn * (1 + weights.layout.has_parts), _MOST_SHARED), LANES)
    shared = max(1, round(wanted / LANES), -(-weights.layout.blocks // LANES)) * LANES
    load = hyper.learning_rate * usage.pairs_per_example * max(negatives, 1) ** 0.5

    def damping(share: Floats, has_row_rates: bool) -> Floats:
        stable = _MAX_LOAD / (load * (1 + in_flight * share))
        return np.minimum(frequency_rates(share) if has_row_rates else 1, stable).astype(np.float32)

    # Subwords score worse with a rate for each row, and so do the rows that share a CBOW bag.
    has_row_rates = hyper.objective.has_row_rates and not weights.layout.has_parts
    return Tiling(
        size=size,
        run_bits=0 if is_cbow else RUN.bit_length() - 1,  # neighbouring bags would take nearly the same step
        shared=shared if negatives else 0,
        # A few dimensions can't fit stray pairs, which would then outweigh the rest. gensim ignores outliers outright.
        outlier_weight=_FEW_DIMENSIONS_OUTLIER_WEIGHT if weights.dim < _FEW_DIMENSIONS else 1.0,
        damp_in=damping(usage.input_share, has_row_rates and not is_cbow),
        damp_out=damping(usage.output_share, has_row_rates),
    )


def plan_session_tiles(weights: Weights, usage: RowUsage) -> Tiling:
    """Its many negatives call for a large tile.

    An item's row needs no damping, because a busy one soon grows long. A feature's does, as it moves many items.
    """
    words = weights.layout.words
    of_features = _FEATURE_RATE / np.maximum(usage.input_share[words:] * words / _BUSY_FEATURE, 1)
    return Tiling(
        size=int(np.clip(words // 128 * 32, 32, 256)),
        run_bits=0,
        shared=SampledSoftmax().shared(words),
        outlier_weight=1,
        damp_in=np.append(np.ones(words), of_features).astype(np.float32),
        damp_out=np.ones(0, np.float32),
    )
