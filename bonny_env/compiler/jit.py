"""The decorators that compile: `rule` for the parts, and `kernel` and `callback` for the entry points."""

import functools
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.ccallback import CFunc
from numba.extending import register_jitable

from bonny_env.compiler.cache import cache_for

F = TypeVar("F", bound=Callable[..., Any])

#: Casts. An index that is a `byte` needs no test for being negative. Plain NumPy, unlike
#: Numba, keeps sums and shifts of bytes as bytes, so what may outgrow one is made `wide` first.
byte: Callable[[Any], int] = cast(Any, np.uint8)
wide: Callable[[Any], int] = cast(Any, np.int64)

IS_COMPILED = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
# Compiled code allocates nothing, so it can go without reference counts, which threads would fight over.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
#: For a rule that is written with Numba's `overload`.
INLINED: Any = {"forceinline": True, "_nrt": False}


def rule(function: F) -> F:
    """A function that kernels and other rules can call. From Python it runs as it is written."""
    return register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def kernel(function: F) -> F:
    """A function that Python calls. It runs without the GIL and is cached on disk."""
    if not IS_COMPILED:
        return function
    dispatcher = cast(Any, numba.njit)(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher._cache = cache_for(function)
    return cast(F, dispatcher)


def callback(*arguments: Any) -> Callable[[Callable[..., None]], Callable[[], int]]:
    """A function of these Numba types that kernels call by its address, which calling the result gives."""

    def decorate(function: Callable[..., None]) -> Callable[[], int]:
        @functools.cache
        def compiled() -> Any:
            machine_code: Any = CFunc(function, (arguments, numba.none), {}, dict(_OPTIONS))
            machine_code._cache = cache_for(function)
            machine_code.compile()
            return machine_code

        return lambda: int(compiled().address)

    return decorate


@rule
def rows_from(start: int, stop: int) -> range:
    """Unsigned, so that indexing by them needs no test for being negative."""
    return range(np.uint64(start), np.uint64(stop))


_BOUND: dict[Any, Any] = {}


def bound(function: F, variant: Any, *arguments: Any) -> F:
    """The kernel's machine code for arguments typed exactly like these, which spares Numba's dispatch.

    It is looked up once for each variant. Whatever can change the arguments' types must change `variant`.
    """
    key = function, variant
    if key not in _BOUND:
        _BOUND[key] = cast(Any, function).compile(tuple(map(numba.typeof, arguments))) if IS_COMPILED else function
    return _BOUND[key]  # type: ignore[no-any-return]


class _Compiling(event.Listener):
    """Adds up the time in which any thread compiles, or loads from the cache."""

    def __init__(self) -> None:
        self.seconds = self._since = 0.0
        self._depth = 0

    def time_besides(self) -> float:
        return (self._since if self._depth else time.perf_counter()) - self.seconds

    def on_start(self, _: object) -> None:
        if self._depth == 0:
            self._since = time.perf_counter()
        self._depth += 1

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.perf_counter() - self._since


_compiling = _Compiling()
event.register("numba:compiler_lock", _compiling)


def running_time() -> float:
    """A clock, in seconds, that stands still while Numba compiles."""
    return _compiling.time_besides()
