"""The thread pools that a run borrows from its process."""

import contextlib
from collections.abc import Iterator

import torch
from threadpoolctl import threadpool_limits

from bonny_env.support.threads import available_cores, default_threads


@contextlib.contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """For Torch, the games and the measurements. BLAS gets one, since its idle threads would spin on the same cores."""
    threads = threads or available_cores()
    usual = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with threadpool_limits(1, "blas"), default_threads(threads):
            yield
    finally:
        torch.set_num_threads(usual)
