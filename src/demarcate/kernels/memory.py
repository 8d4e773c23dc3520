"""Access to memory by address, so that one compiled kernel reads every array layout."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _reader(number: Any) -> Callable[[int], float]:
    """Make `read(address)`, which gives the `number` there as a float64."""

    def read(_typing: Any, _address: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            pointer = builder.inttoptr(arguments[0], context.get_value_type(number).as_pointer())
            entry = builder.load(pointer, align=1)
            return context.cast(builder, entry, number, types.float64)

        return types.float64(types.int64), generate

    return cast(Callable[[int], float], intrinsic(read))


def _prefetch(_typing: Any, _address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer], ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        )
        for_reading, keep_close, is_data = word(0), word(3), word(1)
        address = builder.inttoptr(arguments[0], pointer)
        builder.call(hint, [address, for_reading, keep_close, is_data])

    return types.void(types.int64), generate


read_double = _reader(types.float64)
read_single = _reader(types.float32)
prefetch = cast(Callable[[int], None], intrinsic(_prefetch))
