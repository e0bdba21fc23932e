"""The workers that train one network together, and the threads of each."""

import contextlib
from collections.abc import Iterator
from typing import Any, TypeVar

import torch
import torch.distributed as distributed
from threadpoolctl import threadpool_limits
from torch import nn

from bonny_env.support import available_cores, default_threads

T = TypeVar("T")


class ProcessGroup:
    """This process alone, or with `joined` all those of Torch's process group."""

    def __init__(self, joined: bool = False) -> None:
        self.rank = distributed.get_rank() if joined else 0
        self.size = distributed.get_world_size() if joined else 1

    def gather(self, value: T) -> list[T]:
        """Every worker's value, by rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def average_gradients(self, network: nn.Module) -> None:
        """Replace each gradient by its mean over the workers, in one message."""
        if self.size > 1:
            gradients = []
            for parameter in (each for each in network.parameters() if each.requires_grad):
                if parameter.grad is None:  # another worker's loss may have used it
                    parameter.grad = torch.zeros_like(parameter)
                gradients.append(parameter.grad)
            flat = torch.cat([gradient.reshape(-1) for gradient in gradients]) / self.size
            distributed.all_reduce(flat)
            for gradient, mean in zip(gradients, flat.split([each.numel() for each in gradients]), strict=True):
                gradient.copy_(mean.view_as(gradient))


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
