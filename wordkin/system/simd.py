"""A 16-lane float32 vector for Numba kernels. LLVM lowers it to AVX-512, AVX2 or NEON.

Indices count elements from the start of an array's memory, whatever its shape, and are not checked.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model

from wordkin.system.kernel_cache import KernelCache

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


class _Span(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("span", types.int64)


_FIELDS = [("at", types.EphemeralPointer(types.int64)), ("stop", types.int64)]
register_model(_Span)(lambda manager, kind: models.StructModel(manager, kind, _FIELDS))


@intrinsic
def span(_: Any, start: Any, stop: Any) -> Any:
    """A `range` of indices, which LLVM leaves as one plain loop. `start` must not be negative.

    LLVM unrolls any loop that it can count. For a loop of a few rounds, that turns one hard branch into several, and it
    multiplies the time spent compiling.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, [cgutils.alloca_once_value(builder, values[0]), values[1]])

    return _Span()(types.int64, types.int64), emit


@lower_builtin("iternext", _Span)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    counter, stop = cgutils.unpack_tuple(builder, values[0], 2)
    at = builder.load(counter)
    call(builder, "llvm.assume", ir.VoidType(), builder.icmp_signed(">=", at, I64(0)))  # so indexing needs no wrapping
    result.set_valid(builder.icmp_signed("<", at, stop))
    result.yield_(at)
    hidden = builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", [builder.add(at, I64(1))], side_effect=False)
    hidden.attributes.add("readnone")
    hidden.attributes.add("nounwind")
    builder.store(hidden, counter)


def keep_rolled(builder: Any) -> None:
    """The same for the loop that `cgutils.for_range` has just closed."""
    module = builder.module
    option = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    loop = ir.MDValue(module, [option], str(len(module.metadata)))
    loop.operands = (loop, option)  # LLVM knows a loop's own metadata by its pointing to itself
    builder.function.blocks[builder.function.blocks.index(builder.block) - 1].terminator.set_metadata("llvm.loop", loop)
