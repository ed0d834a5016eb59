"""A 16-lane float32 vector for Numba kernels. LLVM lowers it to AVX-512, AVX2 or NEON.

Indices count elements from the start of an array's memory, whatever its shape, and are not checked.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

from wordkin.kernels.cache import KernelCache

LANES = 16
I32, I64 = ir.IntType(32), ir.IntType(64)
FLOATS = ir.VectorType(ir.FloatType(), LANES)

_OPTIONS = {"fastmath": True, "error_model": "numpy", "nogil": True}


def _cached(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(function, **_OPTIONS, **options)
        dispatcher._cache = KernelCache(function)
        return dispatcher

    return decorate


kernel = _cached()
# For functions that allocate nothing: without reference counts, passing an array costs no atomic instruction.
non_allocating_kernel = _cached(_nrt=False)
inline = numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **_OPTIONS)


def cpu_has(feature: str) -> bool:
    """Whether Numba compiles for a CPU with this feature. Its cache is keyed by the same list."""
    return f"+{feature}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


# Rows and vectors of a product that fit in the registers.
BLOCK_ROWS, BLOCK_VECTORS = (8, 2) if cpu_has("avx512f") else (4, 1)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("float32x16")


vector = Vector()
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def instruction(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes `emit(builder, *values)` callable from kernels. A parameter of `None` is an array, given as a pointer."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = zip(signature.args[0], parameters, cgutils.unpack_tuple(builder, packed[0]), strict=True)
            return emit(
                builder,
                *(
                    context.cast(builder, value, given, wanted)
                    if wanted
                    else context.make_array(given)(context, builder, value).data
                    for given, wanted, value in values
                ),
            )

        return intrinsic(lambda _, *given: (result(types.StarArgTuple.from_types(given)), generate))

    return define


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def read(builder: Any, data: Any, at: Any, kind: Any = FLOATS) -> Any:
    return builder.load(builder.bitcast(builder.gep(data, [at]), kind.as_pointer()), align=1)


def write(builder: Any, data: Any, at: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(builder.gep(data, [at]), value.type.as_pointer()), align=1)


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined), scalar, I32(0))
    return shuffle(builder, first, first, [0] * LANES)


def multiply_add(builder: Any, x: Any, y: Any, z: Any) -> Any:
    return call(builder, "llvm.fmuladd.v16f32", FLOATS, x, y, z)


def total(builder: Any, x: Any) -> Any:
    result = call(builder, "llvm.vector.reduce.fadd.v16f32", ir.FloatType(), ir.FloatType()(-0.0), x)
    result.fastmath.add("fast")
    return result


def fetch(builder: Any, address: Any, to_write: bool = False) -> None:
    pointer = builder.bitcast(address, ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(int(to_write)), I32(3), I32(1))


load = instruction(vector, None, types.int64)(read)
store = instruction(types.void, None, types.int64, vector)(write)
splat = instruction(vector, types.float32)(spread)
prefetch = instruction(types.void, None, types.int64)(lambda builder, data, at: fetch(builder, builder.gep(data, [at])))
