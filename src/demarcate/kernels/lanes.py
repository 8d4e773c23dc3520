"""A Numba type for a few float64 values that are worked on as one, in vector registers.

The compiler vectorises a plain loop well, but it does not keep a block of sums in registers or
transpose. These operations say so directly. LLVM lowers them for whatever processor is at hand.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

Lanes: TypeAlias = Any

_WORD = ir.IntType(32)
_OPERATORS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count, self.vector = count, ir.VectorType(ir.DoubleType(), count)
        super().__init__(f"Lanes({count})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


def _operation(typer: Callable[..., Any]) -> Callable[..., Lanes]:
    """`typer` takes the arguments' types and returns the signature and a code generator."""
    operation: Callable[..., Lanes] = intrinsic(prefer_literal=True)(typer)
    return operation


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(_WORD, len(picks)), picks)
    )


def _entry(context: Any, builder: Any, kind: Any, arguments: Any, vector: Any) -> Any:
    """A pointer to array[line, start], for a C-contiguous float64 matrix."""
    array = context.make_array(kind)(context, builder, arguments[0])
    offset = builder.mul(arguments[1], builder.extract_value(array.shape, 1))
    entry = builder.gep(array.data, [builder.add(offset, arguments[2])])
    return builder.bitcast(entry, vector.as_pointer())


@_operation
def load(_typing: Any, array: Any, _line: Any, _start: Any, count: Any) -> Any:
    """array[line, start : start + count]"""
    result = _LanesType(count.literal_value)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_entry(context, builder, array, arguments, result.vector), align=8)

    return result(array, types.int64, types.int64, count), generate


@_operation
def store(_typing: Any, array: Any, _line: Any, _start: Any, lanes: Any) -> Any:
    """array[line, start : start + len(lanes)] = lanes"""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[3], _entry(context, builder, array, arguments, lanes.vector), align=8
        )

    return types.void(array, types.int64, types.int64, lanes), generate


@_operation
def read_four(_typing: Any, _address: Any, _single: Any) -> Any:
    """Four neighbouring values at an address, which are float32 if `single` is not 0."""
    result = _LanesType(4)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def read(vector: Any) -> Any:
            return builder.load(builder.inttoptr(arguments[0], vector.as_pointer()), align=1)

        with builder.if_else(builder.trunc(arguments[1], ir.IntType(1))) as (single, double):
            with single:
                narrow = (
                    builder.fpext(read(ir.VectorType(ir.FloatType(), 4)), result.vector),
                    builder.block,
                )
            with double:
                wide = read(result.vector), builder.block
        merged = builder.phi(result.vector)
        merged.add_incoming(*narrow)
        merged.add_incoming(*wide)
        return merged

    return result(types.int64, types.int64), generate


@_operation
def repeat(_typing: Any, _value: Any, count: Any) -> Any:
    """One value in every lane."""
    result = _LanesType(count.literal_value)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(result.vector(None), arguments[0], _WORD(0))
        return _shuffle(builder, first, first, [0] * result.count)

    return result(types.float64, count), generate


@_operation
def transpose(_typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The columns of the 4 x 4 matrix whose rows are given."""

    def generate(context: Any, builder: Any, signature: Any, rows: Any) -> Any:
        upper = [
            _shuffle(builder, rows[0], rows[1], picks) for picks in ([0, 4, 2, 6], [1, 5, 3, 7])
        ]
        lower = [
            _shuffle(builder, rows[2], rows[3], picks) for picks in ([0, 4, 2, 6], [1, 5, 3, 7])
        ]
        columns = [
            _shuffle(builder, top, bottom, picks)
            for picks in ([0, 1, 4, 5], [2, 3, 6, 7])
            for top, bottom in zip(upper, lower, strict=True)
        ]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(a, 4)(a, b, c, d), generate


def _choice(comparison: str) -> Callable[..., Lanes]:
    @_operation
    def choose(_typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *arguments[:2]), *arguments[2:])

        return then(left, right, then, otherwise), generate

    return choose


# if_less(a, b, then, otherwise), lane by lane. A comparison with NaN is false.
if_less, if_equal = _choice("<"), _choice("==")


def _define(function: Callable[..., Any], instruction: str) -> None:
    @_operation
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return left(left, right), generate

    def implement(left: Any, right: Any) -> Any:
        if isinstance(left, _LanesType) and left == right:
            return lambda left, right: apply(left, right)
        return None

    overload(function, strict=False)(implement)


for _function, _instruction in _OPERATORS.items():
    _define(_function, _instruction)
