"""Runs a kernel over the rows of a batch, on a few threads that all batches share.

Numba's own `prange` will not do: its OpenMP layer kills a forked child, and its workqueue
layer aborts when two Python threads use it.

Waking a sleeping thread can take as long as stepping thousands of games. So a thread that must wait first spins
for a moment, on a counter. The counters are only hints: jobs and results always go through queues.
"""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np

from bonny_env.compiler.intrinsics import count_up, poll
from bonny_env.compiler.jit import IS_COMPILED, bound, kernel, rule
from bonny_env.support import Array, available_cores

#: A second thread pays from this many rows each, even if it must be woken.
MIN_ROWS = 1024
#: A thread sleeps after this many polls, which on x86 take up to about 0.3 ms.
MOST_POLLS = 8000
#: After a job is posted, its caller needs the GIL for about as long as these take. Waiting for that would be sleeping.
POLLS_FOR_THE_GIL = 100
#: Places among the counters, each on a cache line of its own.
POSTED, FINISHED = 0, 16


class _Pool:
    def __init__(self) -> None:
        #: Each is a kernel, its arguments, a queue for its result, and how long its worker may then spin.
        self.jobs: SimpleQueue[tuple[Callable[..., None], tuple[Any, ...], SimpleQueue[Any], int]] = SimpleQueue()
        self.counters = np.zeros(FINISHED + 1, np.int64)
        self.workers: list[threading.Thread] = []
        self.spin: Callable[..., None] = _spin
        self._starting = threading.Lock()

    def grow_to(self, count: int) -> None:
        with self._starting:
            self.spin = bound(_spin, None, self.counters, 0, 0, 0)  # so that no worker compiles it
            while len(self.workers) < count:
                worker = threading.Thread(target=self._work, name="bonny", daemon=True)
                worker.start()
                self.workers.append(worker)

    def _work(self) -> None:
        while True:
            kernel, arguments, done, polls = self.jobs.get()
            try:
                result = kernel(*arguments)
            except BaseException as error:
                result = error
            del arguments  # an idle worker must not keep a batch alive
            next_posted = self.counters.item(POSTED) + 1
            done.put(result)
            self.spin(self.counters, POSTED, next_posted, polls if self.jobs.empty() else 0)


def run_rows(kernel: Callable[..., Any], rows: int, threads: int, *arguments: Any, min_rows: int = MIN_ROWS) -> int:
    """Call `kernel(*arguments, start, stop)` on slices that cover `range(rows)`. Returns the sum of any counts."""
    if threads == 1 or rows < 2 * min_rows:
        return kernel(*arguments, 0, rows) or 0
    parts, pool = min(threads, rows // min_rows), _pool
    if len(pool.workers) < parts - 1:
        pool.grow_to(parts - 1)
    polls = MOST_POLLS if IS_COMPILED and parts <= available_cores() else 0
    done: SimpleQueue[Any] = SimpleQueue()
    all_finished = pool.counters.item(FINISHED) + parts - 1
    for part in range(1, parts):
        pool.jobs.put((kernel, (*arguments, rows * part // parts, rows * (part + 1) // parts), done, polls))
    try:
        pool.counters[POSTED] += 1
        own = kernel(*arguments, 0, rows // parts)
        if done.qsize() < parts - 1:
            pool.spin(pool.counters, FINISHED, all_finished, polls)
    finally:  # even on Ctrl-C, no thread may go on writing behind the caller's back
        results = [done.get() for _ in range(1, parts)]
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return sum(each or 0 for each in (own, *results))


@rule
def thread_of(start: int, rows: int, threads: int) -> int:
    """For a kernel under `run_rows`: a number below `threads` that no other slice has."""
    return (start * threads + rows - 1) // max(rows, 1) * (rows > 0)


@kernel
def _spin(counters: Array, awaited: int, level: int, polls: int) -> None:
    """Until a counter has reached a level, or for this many polls.

    A worker awaits `POSTED`. It counts its last job as finished only here, when it has let go of the GIL.
    """
    is_worker = awaited == POSTED
    if is_worker:
        count_up(counters, FINISHED)
    for _ in range(polls):
        if poll(counters, awaited) >= level:
            for _ in range(POLLS_FOR_THE_GIL if is_worker else 0):
                poll(counters, awaited)
            return


def _start_afresh() -> None:
    global _pool
    _pool = _Pool()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)  # a child has none of its parent's threads
