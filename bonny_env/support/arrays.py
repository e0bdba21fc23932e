"""NumPy arrays in the form that compiled code takes."""

import math
from typing import Any, TypeAlias

import numpy as np

from bonny_env.errors import IllegalActionError

Array: TypeAlias = np.ndarray[Any, Any]
CACHE_LINE = 64


def plain(values: Any, dtype: Any) -> Array:
    """Contiguous, aligned and writable: the one kind of array that kernels are compiled for."""
    array = np.asarray(values, dtype)
    return array if array.flags.carray else array.copy()


def as_actions(actions: Any, count: int) -> Array:
    """`count` actions as int64. Whether they are legal is still to be checked."""
    given = np.asarray(actions)
    if given.shape != (count,) or (count and given.dtype.kind not in "iu"):
        raise IllegalActionError(
            f"actions must be integers of shape ({count},), not {given.dtype} of shape {given.shape}"
        )
    return plain(given, np.int64)


def as_flags(where: Any, count: int, key: str = "where") -> Array:
    """A copy of an argument that picks among `count` rows."""
    flags = np.array(where)
    if flags.shape != (count,) or flags.dtype != bool:
        raise ValueError(f"{key} must be bools of shape ({count},), not {flags.dtype} of shape {flags.shape}")
    return flags


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """As `np.empty`, but it begins on a cache line, so that no vector that is stored to it straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % CACHE_LINE)
