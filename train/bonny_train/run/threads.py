"""The thread pools that a run borrows from its process."""

import contextlib
from collections.abc import Iterator

import torch
from threadpoolctl import threadpool_limits

from bonny_env.support.threads import available_cores


@contextlib.contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """Give the cores to Torch. NumPy's BLAS gets one thread, since its idle ones would spin on the same cores."""
    usual = torch.get_num_threads()
    torch.set_num_threads(threads or available_cores())
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(usual)
