"""Whole rows as values, which the compiler can keep in registers.

A row is a tuple of vectors. Its length is part of its type, so a kernel is compiled once for each padded width.
"""

from functools import reduce
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordkin.arrays import Floats
from wordkin.system import simd
from wordkin.system.simd import I64, LANES, vector

Row = tuple[object, ...]
RowType = tuple[int, ...]  # its items mean nothing: its length tells the compiler how many vectors a row has


def row_type_of(matrix: Floats) -> RowType:
    return (0,) * (matrix.shape[1] // LANES)


def _places(context: Any, builder: Any, kinds: Any, values: Any) -> list[tuple[Any, Any]]:
    """For the arguments (matrix, row, row_type): the matrix's memory, and the place of each vector of that row."""
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    start = builder.mul(context.cast(builder, values[1], kinds[1], types.int64), I64(len(kinds[2]) * LANES))
    return [(data, builder.add(start, I64(at * LANES))) for at in range(len(kinds[2]))]


@intrinsic
def load_row(_: Any, matrix: Any, row: Any, row_type: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = _places(context, builder, signature.args, values)
        return cgutils.pack_array(builder, [simd.read(builder, *place) for place in places])

    return types.UniTuple(vector, len(row_type))(matrix, row, row_type), emit


@intrinsic
def store_row(_: Any, matrix: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        places = _places(context, builder, signature.args, values)
        for place, part in zip(places, cgutils.unpack_tuple(builder, values[2]), strict=True):
            simd.write(builder, *place, part)

    return types.void(matrix, row, value), emit


@intrinsic
def add_to_row(_: Any, matrix: Any, row: Any, value: Any, scale: Any) -> Any:
    """matrix[row] += scale * value, a vector at a time, so that the row needs no registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        places, factor = _places(context, builder, signature.args, values), simd.spread(builder, values[3])
        for place, part in zip(places, cgutils.unpack_tuple(builder, values[2]), strict=True):
            simd.write(builder, *place, simd.multiply_add(builder, factor, part, simd.read(builder, *place)))

    return types.void(matrix, row, value, types.float32), emit


@intrinsic
def prefetch_row(_: Any, matrix: Any, row: Any, row_type: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for data, at in _places(context, builder, signature.args, values):
            simd.fetch(builder, builder.gep(data, [at]), to_write=True)

    return types.void(matrix, row, row_type), emit


@intrinsic
def scaled(_: Any, scale: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factor = simd.spread(builder, values[0])
        return cgutils.pack_array(builder, [builder.fmul(factor, a) for a in cgutils.unpack_tuple(builder, values[1])])

    return x(types.float32, x), emit


@intrinsic
def plus(_: Any, x: Any, scale: Any, y: Any) -> Any:
    """x + scale * y"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factor = simd.spread(builder, values[1])
        parts = zip(cgutils.unpack_tuple(builder, values[0]), cgutils.unpack_tuple(builder, values[2]), strict=True)
        return cgutils.pack_array(builder, [simd.multiply_add(builder, factor, b, a) for a, b in parts])

    return x(x, types.float32, y), emit


@intrinsic
def dot(_: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = [simd.FLOATS([-0.0] * LANES)] * (1 + len(x) // 12)  # a long row needs several chains
        for at, (a, b) in enumerate(zip(*(cgutils.unpack_tuple(builder, value) for value in values), strict=True)):
            sums[at % len(sums)] = simd.multiply_add(builder, a, b, sums[at % len(sums)])
        return simd.total(builder, reduce(builder.fadd, sums))

    return types.float32(x, y), emit
