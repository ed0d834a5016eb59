"""`span(start, stop)`: a `range` of indices for kernels, which LLVM leaves as one plain loop.

LLVM unrolls any loop that it can count. For a loop of a few rounds, that turns one hard branch into several, and it
multiplies the time spent compiling.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model

from wordkin.kernels.simd import I64, call


class _Span(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("span", types.int64)


_FIELDS = [("at", types.EphemeralPointer(types.int64)), ("stop", types.int64)]
register_model(_Span)(lambda manager, kind: models.StructModel(manager, kind, _FIELDS))


@intrinsic
def span(_: Any, start: Any, stop: Any) -> Any:
    """`start` must not be negative."""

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
