"""The GRU's sum over pairs of events, compiled for the CPU. In Torch it would take a quarter of a run's time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bonny_env.compiler import kernel, rows_from
from bonny_env.support import Array, plain

WIDTH = 32


class SumOfPairs(torch.autograd.Function):
    """For each row, the sum over its events of `relu(as_before[the event before it] + as_now[the event])`.

    The tables are (rows of `flag_table`, WIDTH), and the events are (B, N) indices into them. Padding is left out.
    """

    @staticmethod
    def forward(ctx: Any, as_before: Tensor, as_now: Tensor, events: Tensor) -> Tensor:
        ctx.tables = torch.stack([as_before, as_now]).detach().numpy()
        ctx.events = events.numpy().astype(np.int32, order="C")  # a copy, since the caller may reuse its own
        if ctx.events.view(np.uint32).max(initial=0) >= len(as_now):
            raise ValueError(f"an event's index must be from 0 to {len(as_now) - 1}")
        sums = np.zeros((len(events), WIDTH), np.float32)
        _add_pairs(ctx.tables, ctx.events, sums)
        return torch.from_numpy(sums)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        found = np.zeros_like(ctx.tables)
        _add_gradients(ctx.tables, ctx.events, plain(gradients[0].numpy(), np.float32), found)
        return torch.from_numpy(found[0]), torch.from_numpy(found[1]), None


@kernel
def _add_pairs(tables: Array, events: Array, sums: Array) -> None:
    for row in rows_from(0, len(events)):
        before = np.uint32(0)
        for place in rows_from(0, events.shape[1]):
            now = np.uint32(events[row, place])
            if now:
                for unit in rows_from(0, WIDTH):
                    sums[row, unit] += max(tables[0, before, unit] + tables[1, now, unit], np.float32(0))
            before = now


@kernel
def _add_gradients(tables: Array, events: Array, of_sums: Array, of_tables: Array) -> None:
    for row in rows_from(0, len(events)):
        before = np.uint32(0)
        for place in rows_from(0, events.shape[1]):
            now = np.uint32(events[row, place])
            if now:
                for unit in rows_from(0, WIDTH):
                    passed = of_sums[row, unit] * np.float32(tables[0, before, unit] + tables[1, now, unit] > 0)
                    of_tables[0, before, unit] += passed
                    of_tables[1, now, unit] += passed
            before = now
