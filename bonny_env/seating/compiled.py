"""Policies that the seating's kernel asks itself, without coming back to Python.

Such a policy's class has a method `compiled_form`, which gives a `CompiledPolicy`, or None to be asked like any other.
It must be deterministic, and choose as its `act` does. It gets the seat's view and mask, and never a record.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from bonny_env.compiler import IS_COMPILED, callback
from bonny_env.encoding.layout import VIEW
from bonny_env.support import Array


class CompiledPolicy(NamedTuple):
    #: Of a function made with `chooser`.
    address: int
    #: One record, which that function is handed.
    settings: Array


def chooser(settings: np.dtype[Any]) -> Callable[[Callable[..., int]], Callable[[], int]]:
    """Compiles a function from a float view, a mask and a record of this dtype to an action."""
    return callback(numba.from_dtype(VIEW), numba.types.CPointer(numba.uint8), numba.from_dtype(settings))


def compiled_form_of(policy: object) -> CompiledPolicy | None:
    offer = getattr(type(policy), "compiled_form", None)  # of the class, since a wrapper may forward attributes
    return offer(policy) if offer is not None and IS_COMPILED else None


@intrinsic
def _call_chooser(_: Any, address: Any, view: Any, mask: Any, settings: Any) -> Any:
    """`view` and `mask` are contiguous arrays, and the others are addresses."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        pointer = ir.IntType(8).as_pointer()
        arrays = [context.make_array(signature.args[at])(context, builder, values[at]) for at in (1, 2)]
        arguments = [*(builder.bitcast(array.data, pointer) for array in arrays), builder.inttoptr(values[3], pointer)]
        function = builder.inttoptr(values[0], ir.FunctionType(ir.IntType(64), [pointer] * 3).as_pointer())
        return builder.call(function, arguments)

    return numba.int64(address, view, mask, settings), lower


call_chooser: Callable[[int, Array, Array, int], int] = cast(Any, _call_chooser)
