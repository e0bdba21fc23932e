"""An array namespace whose arrays are LLVM vectors. Running array code on them writes that code's machine instructions.

A *lane* is one entry of a vector. All numbers are unsigned, and wrap round as NumPy's do.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen


def _bytes_in_a_register() -> int:
    """For the processor that Numba compiles for. Code that is written for a wider one is correct too, but slower."""
    named = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    features = (codegen.get_host_cpu_features() if named is None else named).split(",")
    return 64 if "+avx512bw" in features else 32 if "+avx2" in features else 16


WIDTH = _bytes_in_a_register()


def _operator(instruction: str) -> Callable[[Lanes, Any], Lanes]:
    def apply(self: Lanes, other: Lanes | int) -> Lanes:
        return Lanes(self.builder, getattr(self.builder, instruction)(self.value, self.like(other).value))

    return apply


def _comparison(symbol: str) -> Callable[[Lanes, Any], Any]:
    return lambda self, other: Lanes(
        self.builder, self.builder.icmp_unsigned(symbol, self.value, self.like(other).value)
    )


class Lanes:
    """A vector in the function that `builder` is writing."""

    __array_ufunc__ = None

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    __add__, __sub__, __mul__ = _operator("add"), _operator("sub"), _operator("mul")
    __floordiv__, __mod__ = _operator("udiv"), _operator("urem")
    __and__, __or__, __xor__ = _operator("and_"), _operator("or_"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")
    __eq__, __ne__, __lt__ = _comparison("=="), _comparison("!="), _comparison("<")
    __le__, __gt__, __ge__ = _comparison("<="), _comparison(">"), _comparison(">=")

    def __invert__(self) -> Lanes:
        return Lanes(self.builder, self.builder.xor(self.value, _splat(self.value.type, -1)))

    def __bool__(self) -> bool:
        raise TypeError("vector code cannot branch on a lane: use a mask")

    def __array_namespace__(self) -> ModuleType:
        return sys.modules[__name__]

    @property
    def dtype(self) -> np.dtype[Any]:
        bits = self.value.type.element.width
        return np.dtype(bool if bits == 1 else f"uint{bits}")

    def astype(self, dtype: Any) -> Lanes:
        if np.dtype(dtype) == self.dtype:
            return self
        if np.dtype(dtype) == bool:
            return self != 0  # type: ignore[no-any-return]
        kind = vector_type(dtype, self.value.type.count)
        is_wider = kind.element.width > self.value.type.element.width
        return Lanes(self.builder, (self.builder.zext if is_wider else self.builder.trunc)(self.value, kind))

    def like(self, other: Lanes | int) -> Lanes:
        """A number as a vector of this type."""
        return other if isinstance(other, Lanes) else Lanes(self.builder, _splat(self.value.type, int(other)))

    def as_bits(self) -> ir.Value:
        """A mask as one LLVM integer, with lane 0 lowest."""
        return self.builder.bitcast(self.value, ir.IntType(self.value.type.count))


def where(mask: Lanes, chosen: Lanes | np.generic, otherwise: Lanes | np.generic) -> Lanes:
    """Each side is `Lanes` or a NumPy scalar."""
    count = mask.value.type.count
    sides = (
        side.value if isinstance(side, Lanes) else _splat(vector_type(side.dtype, count), int(side))
        for side in (chosen, otherwise)
    )
    return Lanes(mask.builder, mask.builder.select(mask.value, *sides))


def repeat(first: Lanes, goes_on: Callable[[Any], Lanes], body: Callable[[Any], Any], carried: Any) -> Any:
    """Write a loop that applies `body` to nested tuples of `Lanes` for as long as any lane `goes_on`."""
    builder = first.builder
    variables = _mapped(lambda lanes: cgutils.alloca_once_value(builder, lanes.value), carried)
    loop, after = builder.append_basic_block("loop"), builder.append_basic_block("after")

    def current() -> Any:
        return _mapped(lambda variable: Lanes(builder, builder.load(variable)), variables)

    builder.cbranch(cgutils.is_not_null(builder, first.as_bits()), loop, after)
    builder.position_at_end(loop)
    changed = body(current())
    _mapped(lambda lanes, variable: builder.store(lanes.value, variable), changed, variables)
    builder.cbranch(cgutils.is_not_null(builder, goes_on(changed).as_bits()), loop, after)
    builder.position_at_end(after)
    return current()


def vector_type(dtype: np.typing.DTypeLike, count: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(1 if np.dtype(dtype) == bool else 8 * np.dtype(dtype).itemsize), count)


@functools.cache
def _splat(kind: ir.Type, number: int) -> ir.Value:
    """A constant keeps its text, and spelling out every lane anew would take most of the time to compile."""
    return kind([number % 2**kind.element.width] * kind.count)


def _mapped(function: Callable[..., object], *trees: Any) -> Any:
    if not isinstance(trees[0], tuple):
        return function(*trees)
    parts = [_mapped(function, *branches) for branches in zip(*trees, strict=True)]
    return getattr(trees[0], "_make", tuple)(parts)
