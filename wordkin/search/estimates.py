"""The scan's inner loop: 8-bit queries against a block of 4-bit codes, with the CPU's byte dot product."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from wordkin.search.codes import BLOCK
from wordkin.system import simd
from wordkin.system.simd import FLOATS, I32, I64, cpu_has, instruction

_BYTES, _SUMS = ir.VectorType(ir.IntType(8), 4 * BLOCK), ir.VectorType(I32, BLOCK)
_INDEX = types.int64
_FETCHED_AHEAD = 4096  # bytes
TOGETHER = 8 if cpu_has("avx512vnni") else 4  # queries whose sums fit in the registers


def _add_products(builder: Any, sums: Any, codes: Any, query: Any) -> Any:
    """sums[lane] += the dot product of the lane's four unsigned `codes` and four signed bytes of `query`."""
    if cpu_has("avx512vnni"):
        kind = _BYTES if binding.llvm_version_info[0] >= 22 else _SUMS
        operands = (builder.bitcast(value, kind) for value in (codes, query))
        return simd.call(builder, "llvm.x86.avx512.vpdpbusd.512", _SUMS, sums, *operands)
    if cpu_has("avx2"):
        shorts, halves = ir.VectorType(ir.IntType(16), 16), []
        for lanes in (list(range(32)), list(range(32, 64))):
            operands = (simd.shuffle(builder, value, value, lanes) for value in (codes, query))
            pairs = simd.call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *operands)
            halves.append(simd.call(builder, "llvm.x86.avx2.pmadd.wd", ir.VectorType(I32, 8), pairs, shorts([1] * 16)))
        return builder.add(sums, simd.shuffle(builder, halves[0], halves[1], list(range(BLOCK))))
    shorts = ir.VectorType(ir.IntType(16), 4 * BLOCK)
    products = builder.mul(builder.zext(codes, shorts), builder.sext(query, shorts))
    for byte in range(4):
        part = simd.shuffle(builder, products, products, list(range(byte, 4 * BLOCK, 4)))
        sums = builder.add(sums, builder.sext(part, _SUMS))
    return sums


def _estimator(queries: int) -> Any:
    @instruction(types.boolean, None, None, _INDEX, _INDEX, None, None, _INDEX, None, None)
    def estimate(builder: Any, *values: Any) -> Any:
        """For `queries` queries from `first`, writes the most that each row of `block` can score to `ceilings`, and
        a bit for each row that reaches the query's bar to `hits`. Returns whether there is any."""
        codes, bounds, block, groups, rounded, terms, first, ceilings, hits = values

        def at(index: Any, stride: Any, offset: int = 0) -> Any:
            return builder.add(builder.mul(index, I64(stride) if isinstance(stride, int) else stride), I64(offset))

        sums = [[cgutils.alloca_once_value(builder, _SUMS(None)) for _ in range(2)] for _ in range(queries)]
        with cgutils.for_range(builder, groups) as loop:
            place = at(builder.add(at(block, groups), loop.index), 4 * BLOCK)
            packed = simd.read(builder, codes, place, _BYTES)
            if queries == 1:  # which waits for memory, and the CPU's own fetching stops at each page's end
                simd.fetch(builder, builder.gep(codes, [builder.add(place, I64(_FETCHED_AHEAD))]))
            for half, shifted in enumerate((packed, builder.lshr(packed, _BYTES([4] * 4 * BLOCK)))):
                nibbles = builder.and_(shifted, _BYTES([15] * 4 * BLOCK))
                for q in range(queries):
                    group = builder.add(at(at(first, 1, q), groups), loop.index)
                    four = simd.spread(builder, simd.read(builder, rounded, at(group, 8, 4 * half), I32))
                    so_far = sums[q][half if queries == 1 else 0]  # one query alone needs two chains to fill the pipe
                    builder.store(
                        _add_products(builder, builder.load(so_far), nibbles, builder.bitcast(four, _BYTES)), so_far
                    )
        step, error = (simd.read(builder, bounds, at(block, 2 * BLOCK, part * BLOCK)) for part in range(2))
        found = I32(0)
        for q in range(queries):
            scale, shift, bar = (
                simd.spread(builder, builder.load(builder.gep(terms, [at(first, 3, 3 * q + part)])))
                for part in range(3)
            )
            dots = builder.sitofp(builder.add(*map(builder.load, sums[q])), FLOATS)
            ceiling = simd.multiply_add(builder, simd.multiply_add(builder, dots, scale, shift), step, error)
            mask = builder.zext(builder.bitcast(builder.fcmp_ordered(">=", ceiling, bar), ir.IntType(BLOCK)), I32)
            simd.write(builder, ceilings, I64(q * BLOCK), ceiling)
            simd.write(builder, hits, I64(q), mask)
            found = builder.or_(found, mask)
        return builder.icmp_unsigned("!=", found, I32(0))

    return estimate


estimate_one, estimate_together = _estimator(1), _estimator(TOGETHER)


@instruction(types.int32, types.int32)
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))
