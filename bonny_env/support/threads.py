"""Runs a kernel over the rows of a batch, on a few threads that all batches share.

Numba's own `prange` will not do: its OpenMP layer kills a forked child, and its workqueue
layer aborts when two Python threads use it.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from threadpoolctl import ThreadpoolController

#: Waking a thread costs as much as stepping several hundred games.
MIN_ROWS = 1024

_jobs: SimpleQueue[tuple[Callable[..., None], tuple[Any, ...], SimpleQueue[Any]]]
_workers: list[threading.Thread]
_starting: threading.Lock


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> contextlib.AbstractContextManager[Any]:
    """BLAS threads gain little on small networks, and on a busy machine they wait for each other."""
    limit: contextlib.AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@functools.cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes milliseconds."""
    return ThreadpoolController()


def run_rows(kernel: Callable[..., Any], rows: int, threads: int, *arguments: Any, min_rows: int = MIN_ROWS) -> int:
    """Call `kernel(*arguments, start, stop)` on slices that cover `range(rows)`. Returns the sum of any counts."""
    if threads == 1 or rows < 2 * min_rows:
        return kernel(*arguments, 0, rows) or 0
    parts = min(threads, rows // min_rows)
    if len(_workers) < parts - 1:
        _start_workers(parts - 1)
    done: SimpleQueue[Any] = SimpleQueue()
    for part in range(1, parts):
        _jobs.put((kernel, (*arguments, rows * part // parts, rows * (part + 1) // parts), done))
    try:
        own = kernel(*arguments, 0, rows // parts)
    finally:  # even on Ctrl-C, no thread may go on writing behind the caller's back
        results = [done.get() for _ in range(1, parts)]
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return sum(each or 0 for each in (own, *results))


def _start_workers(count: int) -> None:
    with _starting:
        while len(_workers) < count:
            _workers.append(threading.Thread(target=_work, args=(_jobs,), name="bonny", daemon=True))
            _workers[-1].start()


def _work(jobs: SimpleQueue[Any]) -> None:
    while True:
        kernel, arguments, done = jobs.get()
        try:
            result = kernel(*arguments)
        except BaseException as error:
            result = error
        del arguments  # an idle worker must not keep a batch alive
        done.put(result)


def _start_afresh() -> None:
    global _jobs, _workers, _starting
    _jobs, _workers, _starting = SimpleQueue(), [], threading.Lock()


_start_afresh()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)  # a child has none of its parent's threads
