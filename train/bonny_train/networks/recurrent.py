"""Runs a recurrent module, as `TorchPolicy` describes it: for one choice, and through time."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonny_env import history, observation as observations
from bonny_env.compiler import kernel, rows_from
from bonny_env.support import Array, Events, checks

EVENT_FORMS = ("flags", "index")


def is_recurrent(network: object) -> bool:
    return hasattr(network, "initial_state")


def learns_through_time(network: object) -> bool:
    return is_recurrent(network) and getattr(network, "learns_through_time", True)


@functools.cache
def flag_table(device: torch.device) -> Tensor:
    return torch.from_numpy(history.flag_table()).to(device)


def events_for(network: object, indices: Array, device: torch.device) -> Tensor:
    """From (B, N) rows of `flag_table`, the events in the form that the module declares."""
    sent = torch.from_numpy(indices).to(device, torch.int32)
    if checks.one_of("event_form", getattr(network, "event_form", "flags"), EVENT_FORMS) == "index":
        return sent
    return nn.functional.embedding(sent, flag_table(device))


def event_numbers(events: Tensor, seats: Array) -> Events:
    """(B, N, 4) on the CPU, from a module's events in either form."""
    given = events.detach().cpu().numpy()
    return history.numbers_at(history.indices_with_flags(given, seats) if events.is_floating_point() else given)


def table_sizes(observation: Array) -> Array:
    """Only an empty seat has no dice."""
    return np.asarray(observations.fields(observation[:, : observations.SIZE])["seats"]["dice"].any(axis=2).sum(axis=1))


class News(NamedTuple):
    """The events that came with many decisions, as rows of `flag_table` and without padding."""

    indices: Array
    #: For each decision, where its events end among those, and how many it has.
    ends: Array
    lengths: Array

    @classmethod
    def joined(cls, batches: Sequence[Array]) -> "News":
        """From (B, N) arrays that are padded with zeros."""
        lengths = np.concatenate([np.count_nonzero(batch, axis=1) for batch in batches])
        return cls(np.concatenate([batch[batch != 0] for batch in batches]), lengths.cumsum(), lengths)

    def at(self, rows: Array | slice) -> "News":
        return News(self.indices, self.ends[rows], self.lengths[rows])

    def padded(self) -> Array:
        found = np.zeros((len(self.ends), self.lengths.max(initial=1)), np.int32)
        _fill_from_the_back(self.indices, self.ends, self.lengths, found)
        return found


@kernel
def _fill_from_the_back(indices: Array, ends: Array, lengths: Array, found: Array) -> None:
    for row in rows_from(0, len(found)):
        for back in range(1, lengths[row] + 1):
            found[row, found.shape[1] - back] = indices[ends[row] - back]


class Sequences(NamedTuple):
    """What a recurrent module needs besides the observations, for rows that lie as in a `PackedSequence`."""

    news: News
    #: For each sequence: its state when it was played, and whether that was a new one.
    state: Tensor
    is_new: Tensor
    batch_sizes: list[int]


def with_new_states(network: Any, state: Tensor, is_new: Tensor) -> Tensor:
    """They come from the module as it is now, since it may learn its initial state."""
    initial = network.initial_state(len(state)).to(state.device)
    return torch.where(is_new.view(-1, *[1] * (state.ndim - 1)), initial, state)


def unrolled(network: Any, observation: Tensor, sequences: Sequences, stepwise: bool = False) -> tuple[Tensor, ...]:
    """The outputs for all rows, with gradients through time. With `stepwise`, a module's `unroll` is not used."""
    state = with_new_states(network, sequences.state, sequences.is_new)
    if hasattr(network, "unroll") and not stepwise:
        events = events_for(network, sequences.news.padded(), observation.device)
        return tuple(network.unroll(observation, events, state, torch.tensor(sequences.batch_sizes)))
    steps, first = [], 0
    for size in sequences.batch_sizes:
        rows = slice(first, first + size)
        events = events_for(network, sequences.news.at(rows).padded(), observation.device)
        outputs, state = network(observation[rows], events, state[:size])
        steps.append(outputs)
        first += size
    return tuple(map(torch.cat, zip(*steps, strict=True)))
