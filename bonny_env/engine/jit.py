"""The two decorators that compile the engine: `rule` for its parts, `kernel` for its entry points."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

#: Casts. An index that is a `byte` needs no test for being negative. Plain NumPy, unlike
#: Numba, keeps sums and shifts of bytes as bytes, so what may outgrow one is made `wide` first.
byte: Callable[[Any], int] = cast(Any, np.uint8)
wide: Callable[[Any], int] = cast(Any, np.int64)

# Compiled code allocates nothing, so it can go without reference counts, which threads would fight over.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_ENGINE = Path(__file__).parent
_COMPILED_IN = [_ENGINE.parent / name for name in ("components.py", "actions.py")]


def rule(function: F) -> F:
    """A function that kernels and other rules can call."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def kernel(function: F) -> F:
    """A function that Python calls. It runs without the GIL and is cached on disk."""
    # Numba's cache watches only the kernel's own file, and is named after the function.
    # With a digest in that name, an edit to any rule makes a new entry.
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    try:
        return cast(F, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder to cache in
        return cast(F, numba.njit(nogil=True, **_OPTIONS)(function))


@rule
def rows_from(start: int, stop: int) -> range:
    """Unsigned, so that indexing by them needs no test for being negative."""
    return range(np.uint64(start), np.uint64(stop))


def bind(function: F, *example: Any) -> F:
    """The kernel's machine code for arguments typed exactly like `example`, without Numba's dispatch."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    return cast(F, cast(Any, function).compile(tuple(map(numba.typeof, example))))


def plain(values: Any, dtype: Any) -> np.ndarray[Any, Any]:
    """Contiguous, aligned and writable: the one kind of array that kernels are compiled for."""
    array = np.asarray(values, dtype)
    return array if array.flags.carray else array.copy()


@functools.cache
def _digest(folder: Path) -> str:
    sources = sorted({*_COMPILED_IN, *_ENGINE.glob("*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
