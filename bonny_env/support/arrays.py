"""NumPy arrays in the form that compiled code takes."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bonny_env.errors import IllegalActionError

#: Of any dtype, and then of the usual ones.
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
#: As `bonny_env.history` describes them.
Events: TypeAlias = NDArray[np.int8]
#: By their names, as a file stores them.
Arrays: TypeAlias = dict[str, Array]
#: A NumPy record, as compiled code has it: with its fields as attributes, which no type can state.
Record: TypeAlias = Any
#: The 64 bits of a seed, a hash or a bit set. Numba and NumPy each have their own types for those.
Bits: TypeAlias = Any
CACHE_LINE = 64


def plain(values: object, dtype: np.typing.DTypeLike) -> Array:
    """Contiguous, aligned and writable: the one kind of array that kernels are compiled for."""
    array = np.asarray(values, dtype)
    return array if array.flags.carray else array.copy()


def as_actions(actions: object, count: int) -> Array:
    """`count` actions as int64. Whether they are legal is still to be checked."""
    given = np.asarray(actions)
    if given.shape != (count,) or (count and given.dtype.kind not in "iu"):
        raise IllegalActionError(
            f"actions must be integers of shape ({count},), not {given.dtype} of shape {given.shape}"
        )
    return plain(given, np.int64)


def as_flags(where: object, count: int, key: str = "where") -> Array:
    """A copy of an argument that picks among `count` rows."""
    flags = np.array(where)
    if flags.shape != (count,) or flags.dtype != bool:
        raise ValueError(f"{key} must be bools of shape ({count},), not {flags.dtype} of shape {flags.shape}")
    return flags


def as_rows(rows: object, count: int, most: int) -> Array:
    """From 1 to `most` indices of `count` rows, as NumPy takes them or a mask, to int64 from 0."""
    given = np.asarray(rows)
    picked = np.flatnonzero(as_flags(given, count, "rows")) if given.dtype == bool else given
    if not 1 <= picked.size <= most:
        raise ValueError(f"rows must pick 1 to {most:,} games, not {picked.size:,}")
    if picked.ndim != 1 or picked.dtype.kind not in "iu":
        raise ValueError(f"rows must be a list of integers or bools, not {picked.dtype} of shape {picked.shape}")
    for end in (int(picked.min()), int(picked.max())):
        if not -count <= end < count:
            raise ValueError(f"rows: a batch of {count:,} games has no row {end}")
    indices = picked.astype(np.int64)
    return np.asarray(indices + count * (indices < 0))


def aligned(shape: tuple[int, ...], dtype: np.typing.DTypeLike) -> Array:
    """As `np.empty`, but it begins on a cache line, so that no vector that is stored to it straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % CACHE_LINE)
