"""What the kernels of word2vec's two logistic losses share."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from wordkin.arrays import Floats, Ints
from wordkin.kernels.loops import span
from wordkin.kernels.simd import inline
from wordkin_trainer.engines.cpu.rows import Row, RowType, dot, load_row, plus, scaled, store_row
from wordkin_trainer.engines.tiling import MAX_STEP, example_at
from wordkin_trainer.model.objectives import OUTLIER


class Matrices(NamedTuple):
    w_in: Floats
    w_out: Floats
    damp_in: Floats  # each row's factor on the rate
    damp_out: Floats


@inline
def step_limit(step: Row) -> float:
    """The largest factor that keeps a step within MAX_STEP."""
    return float32(MAX_STEP) / np.sqrt(dot(step, step) + float32(1e-12))


@inline
def loss_and_steps(scores: Floats, weights: Floats, count: int, rate: float, outlier_weight: float) -> float:
    """Returns the weighted sum of -log sigmoid(-score), and replaces each score by its step down that loss."""
    loss, one = float32(0), float32(1)
    for k in range(count):
        x = scores.flat[k]
        t = min(abs(x), float32(16)) * float32(-1 / 32)
        e = one + t * (one + t * (float32(1 / 2) + t * float32(1 / 6)))
        for _ in range(5):
            e *= e  # exp(-|x|), as exp(t)^32
        # log(1 + e), to within 0.001. It only feeds the loss that is reported.
        log1p = e * (float32(0.99712) + e * (float32(-0.46999) + e * (float32(0.22428) + e * float32(-0.05840))))
        loss += weights.flat[k] * (max(x, float32(0)) + log1p)
        scores.flat[k] = (
            -rate * weights.flat[k] * (outlier_weight if x > OUTLIER else one) * (one if x > 0 else e) / (one + e)
        )
    return loss  # type: ignore[return-value]


@inline
def rows_to_fetch(
    starts: Ints, rows: Ints, tile: int, tiles: int, size: int, run_bits: int, sliding: bool, out: Ints
) -> int:
    """Lists the rows of a tile's examples in `out`, and returns how many there are.

    Where the rows are a `sliding` window, each example brings one that its neighbour didn't have: its last.
    """
    found, count = 0, len(starts) - 1
    for slot in span(0, size):
        example = min(example_at(tile, slot, tiles, run_bits), count - 1)
        stop = starts[example + 1]
        for at in span(stop - 1 if sliding else starts[example], stop):
            out[uint64(found)] = rows[at]
            found += 1
    return found


@inline
def mean_of_bag(w_in: Floats, inputs: Ints, start: int, stop: int, row_type: RowType) -> Row:
    mean = load_row(w_in, inputs[start], row_type)
    if stop - start > 1:
        for at in span(start + 1, stop):
            mean = plus(mean, 1, load_row(w_in, inputs[at], row_type))
        mean = scaled(float32(1) / float32(stop - start), mean)
    return mean


@inline
def step_bag(matrices: Matrices, inputs: Ints, start: int, stop: int, step: Row, row_type: RowType) -> None:
    w_in, limit = matrices.w_in, step_limit(step)
    for at in span(start, stop):
        row = uint64(inputs[at])
        store_row(w_in, row, plus(load_row(w_in, row, row_type), min(matrices.damp_in[row], limit), step))


@inline
def step_output(matrices: Matrices, row: int, step: Row, row_type: RowType) -> None:
    w_out, size = matrices.w_out, min(matrices.damp_out[uint64(row)], step_limit(step))
    store_row(w_out, row, plus(load_row(w_out, row, row_type), size, step))
