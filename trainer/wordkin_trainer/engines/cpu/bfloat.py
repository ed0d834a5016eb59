"""Products in bfloat16, summed in float32. Each 32-bit place holds two numbers, which one instruction multiplies.

Only the operands of a tile's products are rounded. W and W' stay float32, so small steps still add up.
"""

from typing import Any

from llvmlite import ir
from numba import types

from wordkin.arrays import Floats
from wordkin.system import simd
from wordkin.system.simd import FLOATS, LANES, cpu_has, inline, instruction, span

# The gain has been measured only on AMD's CPUs, which alone have SSE4a.
IS_QUICKER = cpu_has("avx512bf16") and cpu_has("sse4a")


class _BFloat(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"


_PAIRS = ir.VectorType(_BFloat(), 2 * LANES)


def multiply_add(builder: Any, x: Any, y: Any, z: Any) -> Any:
    pairs = (builder.bitcast(value, _PAIRS) for value in (x, y))
    return simd.call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, z, *pairs)


def _packer(order: list[int]) -> Any:
    @instruction(types.void, None, types.int64, None, types.int64, types.int64)
    def pack(builder: Any, out: Any, out_at: Any, a: Any, first: Any, second: Any) -> None:
        halves = (simd.read(builder, a, at) for at in (second, first))
        both = simd.call(builder, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", _PAIRS, *halves)
        simd.write(builder, out, out_at, simd.shuffle(builder, both, both, order))

    return pack


_in_order = _packer(list(range(2 * LANES)))
_in_turn = _packer([lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)])


@inline
def pair_columns(out: Floats, a: Floats) -> None:
    """Each place of `out` takes two neighbours in a row of `a`."""
    for at in span(0, a.size // (2 * LANES)):
        _in_order(out, at * LANES, a, 2 * at * LANES, (2 * at + 1) * LANES)


@inline
def pair_rows(out: Floats, a: Floats) -> None:
    """Each place of `out` takes two neighbours in a column of `a`."""
    rows, columns = a.shape
    for pair in span(0, rows // 2):
        for part in span(0, columns // LANES):
            at = part * LANES
            _in_turn(out, pair * columns + at, a, 2 * pair * columns + at, (2 * pair + 1) * columns + at)
