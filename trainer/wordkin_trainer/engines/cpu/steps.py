"""What the kernels of word2vec's two logistic losses share."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy import float32, uint64

from wordkin.arrays import Floats, Ints
from wordkin.system.simd import call, inline, instruction, span
from wordkin_trainer.engines.cpu.rows import Row, RowType, add_to_row, dot, load_row, plus, scaled
from wordkin_trainer.engines.tiling import MAX_STEP, example_at
from wordkin_trainer.model.objectives import OUTLIER


class Matrices(NamedTuple):
    w_in: Floats
    w_out: Floats
    damp_in: Floats  # each row's factor on the rate
    damp_out: Floats


@instruction(types.float32, types.float32, types.float32)
def _limited(builder: Any, size: Any, squared_length: Any) -> Any:
    """`size`, or less if that would make a step longer than MAX_STEP.

    That is rare, so it is a branch: the CPU then takes the step without waiting for its length.
    """
    most, result = size.type(MAX_STEP), cgutils.alloca_once_value(builder, size)
    is_long = builder.fcmp_ordered(">", builder.fmul(builder.fmul(size, size), squared_length), size.type(MAX_STEP**2))
    with builder.if_then(is_long, likely=False):
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)  # or LLVM computes both sides
        builder.store(builder.fdiv(most, call(builder, "llvm.sqrt.f32", size.type, squared_length)), result)
    return builder.load(result)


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
def step_bag(matrices: Matrices, inputs: Ints, start: int, stop: int, step: Row) -> None:
    squared_length = dot(step, step)
    for at in span(start, stop):
        row = uint64(inputs[at])
        add_to_row(matrices.w_in, row, step, _limited(matrices.damp_in[row], squared_length))


@inline
def step_output(matrices: Matrices, row: int, step: Row) -> None:
    add_to_row(matrices.w_out, row, step, _limited(matrices.damp_out[uint64(row)], dot(step, step)))
