"""Small matrix products for the CPU engine. At a tile's size, a call into BLAS costs more than the arithmetic."""

from typing import Any

from numba import types
from numba.core import cgutils
from numpy import uint64

from wordkin.arrays import Floats, Ints
from wordkin.system import simd
from wordkin.system.simd import BLOCK_ROWS, BLOCK_VECTORS, I64, LANES, inline, instruction, keep_rolled, span
from wordkin_trainer.engines.cpu import bfloat
from wordkin_trainer.engines.cpu.rows import RowType, prefetch_row

_INDEX = types.int64
_multiply_add = bfloat.multiply_add if bfloat.IS_QUICKER else simd.multiply_add


def _block(vectors: int) -> Any:
    """BLOCK_ROWS rows by `vectors` vectors of a product, summed in registers."""

    @instruction(types.void, None, _INDEX, None, _INDEX, _INDEX, _INDEX, None, _INDEX, _INDEX, _INDEX)
    def block(builder: Any, *values: Any) -> None:
        out, out_at, a, a_at, a_row, a_step, b, b_at, columns, inner = values

        def index(start: Any, count: Any, stride: Any, vector: int = 0) -> Any:
            return builder.add(builder.add(start, builder.mul(count, stride)), I64(vector * LANES))

        cells = [(row, vector) for row in range(BLOCK_ROWS) for vector in range(vectors)]
        sums = {cell: cgutils.alloca_once_value(builder, simd.FLOATS(None)) for cell in cells}
        with cgutils.for_range(builder, inner) as loop:
            right = [simd.read(builder, b, index(b_at, loop.index, columns, vector)) for vector in range(vectors)]
            for row, vector in cells:
                left = builder.load(builder.gep(a, [index(index(a_at, I64(row), a_row), loop.index, a_step)]))
                so_far = sums[row, vector]
                builder.store(
                    _multiply_add(builder, simd.spread(builder, left), right[vector], builder.load(so_far)), so_far
                )
        keep_rolled(builder)
        for row, vector in cells:
            simd.write(builder, out, index(out_at, I64(row), columns, vector), builder.load(sums[row, vector]))

    return block


_wide, _narrow = _block(BLOCK_VECTORS), _block(1)


@inline
def _float32_operands(
    a: Floats, transposed: bool, b: Floats, inner: int, packed: Floats
) -> tuple[Floats, int, Floats, int]:
    return a, a.shape[1], b, inner


@inline
def _bfloat16_operands(
    a: Floats, transposed: bool, b: Floats, inner: int, packed: Floats
) -> tuple[Floats, int, Floats, int]:
    left, right = packed[: a.size // 2], packed[a.size // 2 :]
    if transposed:
        bfloat.pair_rows(left, a)
    else:
        bfloat.pair_columns(left, a)
    bfloat.pair_rows(right, b)
    return left, a.shape[1] if transposed else a.shape[1] // 2, right, (inner + 1) // 2


_operands = _bfloat16_operands if bfloat.IS_QUICKER else _float32_operands


@inline
def multiply(
    out: Floats,
    left: Floats,
    transposed: bool,
    right: Floats,
    length: int,
    packed: Floats,
    upcoming: tuple[Floats, Ints, RowType],
) -> None:
    """out = left @ right, or left.T @ right if `transposed`. Past `length`, the terms of each sum must be zero.

    The arithmetic leaves memory idle, so meanwhile the `upcoming` rows of a matrix are fetched, a few at a time.
    """
    (rows, columns), (matrix, wanted, row_type) = out.shape, upcoming
    a, stride, b, inner = _operands(left, transposed, right, length, packed)
    a_row, a_step = (1, stride) if transposed else (stride, 1)
    panels = -(-columns // (BLOCK_VECTORS * LANES))
    blocks, fetched, due = rows // BLOCK_ROWS * panels, 0, 0
    for panel in span(0, panels):
        for block in span(0, rows // BLOCK_ROWS):
            i, j = block * BLOCK_ROWS, panel * BLOCK_VECTORS * LANES
            due += len(wanted)
            while fetched * blocks < due:
                prefetch_row(matrix, wanted[uint64(fetched)], row_type)
                fetched += 1
            if j + BLOCK_VECTORS * LANES <= columns:
                _wide(out, i * columns + j, a, i * a_row, a_row, a_step, b, j, columns, inner)
            else:
                _narrow(out, i * columns + j, a, i * a_row, a_row, a_step, b, j, columns, inner)


@instruction(types.void, None, _INDEX, _INDEX, None, _INDEX, _INDEX)
def _transpose_square(builder: Any, out: Any, out_at: Any, out_row: Any, a: Any, a_at: Any, a_row: Any) -> None:
    rows = [simd.read(builder, a, builder.add(a_at, builder.mul(I64(i), a_row))) for i in range(LANES)]
    half = LANES // 2
    zips = [[lane // 2 + start + lane % 2 * LANES for lane in range(LANES)] for start in (0, half)]
    for _ in range(4):  # four perfect shuffles of 16 rows transpose them
        rows = [simd.shuffle(builder, rows[i], rows[i + half], lanes) for i in range(half) for lanes in zips]
    for i, row in enumerate(rows):
        simd.write(builder, out, builder.add(out_at, builder.mul(I64(i), out_row)), row)


@inline
def transpose(out: Floats, a: Floats) -> None:
    rows, columns = a.shape
    for i in span(0, rows // LANES):
        for j in span(0, columns // LANES):
            _transpose_square(out, (j * rows + i) * LANES, rows, a, (i * columns + j) * LANES, columns)
