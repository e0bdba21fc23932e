"""Refuses a recurrent module with which an update would not compute what was played."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bonny_env import history
from bonny_env.support import Array
from bonny_train.networks.recurrent import News, Sequences, events_for, unrolled

#: The number of observations that the checks need.
ROWS = 4
#: Of a check of `unroll`: one sequence of three choices, and one of a single choice.
_BATCH_SIZES = [2, 1, 1]


def checked_outputs(network: Any, observation: Tensor) -> Sequence[Tensor]:
    """Those for `ROWS` observations. `ValueError` says how a module breaks the contract of a recurrent one."""
    if any(isinstance(part, nn.modules.batchnorm._BatchNorm) for part in network.modules()):
        raise ValueError("batch norm would mix the choices of different games in a recurrent network: use LayerNorm")
    earlier_events, events = np.random.default_rng(0).integers(1, len(history.flag_table()), (2, ROWS, 3))
    state = checked_initial_state(network, ROWS).to(observation.device)
    if not _are_close([state], [checked_initial_state(network, ROWS).to(state.device)]):
        raise ValueError("the network's initial_state must give the same each time, since an update makes it anew")
    *outputs, _ = _step(network, observation, earlier_events, state)

    with _without_zero_weights(network):
        *_, state = _step(network, observation, earlier_events, state)  # each row's is now its own
        _check_forward(network, observation, events, state)
        if hasattr(network, "unroll"):
            _check_unroll(network, observation, events, state)
    return outputs


def checked_initial_state(network: Any, count: int) -> Tensor:
    with _naming("initial_state(count)"):
        state = network.initial_state(count)
    if not isinstance(state, Tensor) or state.shape[:1] != (count,):
        given = f"one of shape {tuple(state.shape)}" if isinstance(state, Tensor) else f"a {type(state).__name__}"
        raise ValueError(
            f"the network's initial_state({count}) must give one tensor whose leading axis is {count}, not {given}. "
            "If the state has several parts, as an LSTM's has, stack them along the second axis"
        )
    if state.dtype == torch.bfloat16:
        raise ValueError("the network's state is kept in NumPy, which has no bfloat16: use float32")
    return state


def _check_forward(network: Any, observation: Tensor, events: Array, state: Tensor) -> None:
    answer = _step(network, observation, events, state)
    if not _are_close(answer, _step(network, observation, events, state)):
        raise ValueError(
            "the network gives other outputs for the same inputs, even in eval mode: "
            "keep all that it remembers in its state, and draw random numbers only where self.training is true"
        )
    if not _are_close([each[-1:] for each in answer], _step(network, observation[-1:], events[-1:], state[-1:])):
        raise ValueError(
            "a row of the network's outputs or state depends on the other rows, which are other games: "
            "the batch is the leading axis, so Torch's layers for sequences need batch_first=True"
        )
    if not _are_close(answer, _step(network, observation, np.pad(events, ((0, 0), (5, 0))), state)):
        raise ValueError(
            "the network's outputs or its state depend on how far the events are padded, which differs from call to "
            "call: mask the padding, whose flags are all 0, or sum over events that are embedded without a bias"
        )


def _check_unroll(network: Any, observation: Tensor, events: Array, state: Tensor) -> None:
    state = state[: _BATCH_SIZES[0]]
    is_new = torch.zeros(len(state), dtype=torch.bool, device=state.device)
    sequences = Sequences(News.joined([events]), state, is_new, _BATCH_SIZES)
    with _naming("unroll(observation, events, state, batch_sizes)"):
        at_once = unrolled(network, observation, sequences)
    if not all(isinstance(each, Tensor) for each in at_once):
        raise ValueError("the network's unroll must return (logits, value_logits), all tensors, and no state")
    if not _are_close(at_once, unrolled(network, observation, sequences, stepwise=True)):
        raise ValueError(
            "the network's unroll must give the outputs that its forward gives, choice by choice, from the given state"
        )


def _step(network: Any, observation: Tensor, indices: Array, state: Tensor) -> list[Tensor]:
    """The outputs, followed by the next state."""
    events = events_for(network, indices, observation.device)
    shapes = ", ".join(str(tuple(each.shape)) for each in (observation, events, state))
    with _naming(f"forward(observation, events, state), given the shapes {shapes},"):
        answer = network(observation, events, state.clone())  # it may write to it
    match answer:
        case [[*outputs], Tensor() as after] if all(isinstance(each, Tensor) for each in outputs):
            if (after.shape, after.dtype) != (state.shape, state.dtype):
                raise ValueError(
                    f"the network must return a state like the one it got, {state.dtype} of shape "
                    f"{tuple(state.shape)}, not {after.dtype} of shape {tuple(after.shape)}"
                )
            if any(each.shape[:1] != state.shape[:1] for each in outputs):
                raise ValueError("each output of a recurrent network must have a row for each observation")
            return [*outputs, after]
    raise ValueError("a network with initial_state must return ((logits, value_logits), next_state), all tensors")


@contextlib.contextmanager
def _without_zero_weights(network: nn.Module) -> Iterator[None]:
    """A weight that starts at 0 would hide a fault until it has been trained. An embedding's padding stays 0."""
    weights = [
        weight
        for part in network.modules()
        if getattr(part, "padding_idx", None) is None
        for weight in part.parameters(recurse=False)
    ]
    zeros = [weight for weight in weights if weight.requires_grad and not weight.any()]
    generator = torch.Generator().manual_seed(0)
    try:
        for weight in zeros:
            weight.copy_(0.1 * torch.randn(weight.shape, generator=generator))
        yield
    finally:
        for weight in zeros:
            weight.zero_()


def _are_close(ours: Sequence[Tensor], theirs: Sequence[Tensor]) -> bool:
    return len(ours) == len(theirs) and all(
        a.shape == b.shape and torch.allclose(a.float(), b.float(), rtol=1e-3, atol=1e-3, equal_nan=True)
        for a, b in zip(ours, theirs, strict=True)
    )


@contextlib.contextmanager
def _naming(call: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, TypeError, IndexError) as error:
        raise ValueError(f"the network's {call} raised {type(error).__name__}: {str(error).splitlines()[0]}") from error
