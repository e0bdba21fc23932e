"""How many threads there can be, and how many BLAS may take."""

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

#: Those of `default_threads` that are in force, with the latest last.
_chosen: list[int] = []


def available_cores() -> int:
    """The default number of threads: the cores that this process may use, and at most `OMP_NUM_THREADS`."""
    if _chosen:
        return _chosen[-1]
    cores = _within_quota(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # it may list nested levels
    return min(cores, int(outermost) or cores) if outermost.isdecimal() else cores


@contextlib.contextmanager
def default_threads(count: int) -> Iterator[None]:
    """In here, whatever is given no number of threads takes this one."""
    _chosen.append(count)
    try:
        yield
    finally:
        _chosen.remove(count)


def one_blas_thread() -> contextlib.AbstractContextManager[object]:
    """BLAS threads gain little on small networks, and on a busy machine they wait for each other."""
    limit: contextlib.AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@functools.cache
def _within_quota(_affinity: int) -> int:
    """The cores in the process's affinity, or its container's CPU quota. Reading that is slow, so it is cached."""
    import joblib

    return int(joblib.cpu_count())


@functools.cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes milliseconds."""
    return ThreadpoolController()
