"""The few operations that the array rules are made of, besides the operators.

They find their namespace through `__array_namespace__`. The array API has no loop, and JAX has no 64-bit integers,
so a kind of array can register its own `repeat`, `uint64` and `shared`.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

#: An unsigned integer for each game, of one byte unless it says otherwise.
Number: TypeAlias = Any
#: A bool for each game.
Mask: TypeAlias = Any
#: A `Number` for each seat, card or slot.
Numbers: TypeAlias = tuple[Any, ...]
T = TypeVar("T")


def cast(number: Number, dtype: np.typing.DTypeLike) -> Number:
    return number.astype(dtype)


def byte(number: Number) -> Number:
    return cast(number, np.uint8)


@functools.singledispatch
def uint64(number: Number) -> Number:
    return cast(number, np.uint64)


@functools.singledispatch
def shared(number: Any) -> Any:
    """The same numbers, marked as costly and much used, for a compiler that would work them out anew for each use."""
    return tuple(map(shared, number)) if isinstance(number, tuple) else number


@functools.singledispatch
def repeat(first: Mask, goes_on: Callable[[T], Mask], body: Callable[[T], T], carried: T) -> T:
    """Apply `body` for as long as any game `goes_on`. Call it through `while_any`."""
    while goes_on(carried).any():
        carried = body(carried)
    return carried


def while_any(goes_on: Callable[[T], Mask], body: Callable[[T], T], carried: T) -> T:
    """A loop over all games together, so its body must leave alone those that do not go on."""
    return repeat(goes_on(carried), goes_on, body, carried)


def where(mask: Mask, chosen: Any, otherwise: Any) -> Any:
    """Each side is an array or an int, or both are tuples of those. Two ints give bytes."""
    if isinstance(chosen, tuple):
        return tuple(where(mask, *pair) for pair in zip(chosen, otherwise, strict=True))
    kind = next((side.dtype.type for side in (chosen, otherwise) if not isinstance(side, int)), np.uint8)
    sides = (kind(side) if isinstance(side, int) else side for side in (chosen, otherwise))
    return mask.__array_namespace__().where(mask, *sides)


def minimum(number: Number, other: Number | int) -> Number:
    return where(number < other, number, other)


def maximum(number: Number, other: Number | int) -> Number:
    return where(number > other, number, other)


def total(numbers: Iterable[Number]) -> Number:
    return functools.reduce(operator.add, numbers)


def count(masks: Iterable[Mask]) -> Number:
    return total(map(byte, masks))


def any_of(masks: Iterable[Mask]) -> Mask:
    return functools.reduce(operator.or_, masks)


def pick(items: Sequence[object], index: Number) -> Any:
    """`items[index]`, with each game's own index. One that is too large gives the first item."""
    picked = items[0]
    for place in range(1, len(items)):
        picked = where(index == place, items[place], picked)
    return picked


def put(items: Numbers, index: Number, item: Any, mask: Mask) -> Numbers:
    """`items[index] = item`"""
    return tuple(where(mask & (index == place), item, old) for place, old in enumerate(items))


def one_hot(index: Number, size: int, mask: Mask) -> Numbers:
    """Bytes, which are all 0 where the mask is not set."""
    return tuple(byte(mask & (index == place)) for place in range(size))


def plus(numbers: Numbers, others: Numbers) -> Numbers:
    return tuple(number + other for number, other in zip(numbers, others, strict=True))


def minus(numbers: Numbers, others: Numbers) -> Numbers:
    return tuple(number - other for number, other in zip(numbers, others, strict=True))


def bit_set(masks: Iterable[Mask]) -> Number:
    """Up to eight masks as the bits of a byte, the lowest first."""
    return any_of(where(mask, 1 << bit, 0) for bit, mask in enumerate(masks))


def members(bits: Number, size: int) -> tuple[Mask, ...]:
    """The masks of a `bit_set`."""
    return tuple(bits & 1 << bit != 0 for bit in range(size))
