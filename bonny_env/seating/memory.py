"""Keeps a state for each seat of each game, and hands it out with the events that are news to that seat."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bonny_env import history
from bonny_env.engine import GameBatch
from bonny_env.seating.compiled import MAX_NEW_EVENTS
from bonny_env.support import Array, Events, Mask


class MemoryInputs(NamedTuple):
    """What a policy with memory gets besides the observation, for each row."""

    state: Array
    events: Events
    #: Whether the state is a new one.
    is_new: Mask | None = None


class Memory:
    """That of one policy. The batch's log notes when each seat was last told, and forgets that when a series starts."""

    def __init__(self, new_states: Callable[[int], Array], batch: GameBatch, with_events: bool = True) -> None:
        batch.log.reserve(MAX_NEW_EVENTS if with_events else 1)
        self._new_states, self._batch, self._with_events = new_states, batch, with_events
        example = new_states(1)
        if not isinstance(example, np.ndarray) or example.shape[:1] != (1,):
            raise ValueError("initial_state(count) must give one array, whose leading axis is count")
        #: (games, seats, ...). An entry means something only once its seat has been told of its game.
        self.states = np.zeros((len(batch), batch.games.seats, *example.shape[1:]), example.dtype)

    def recall(self, rows: Array, seats: Array) -> MemoryInputs:
        log = self._batch.log
        news, is_new = log.unread(rows, seats)
        news *= self._with_events
        if (news[~is_new] > log.size).any():
            raise OverflowError(
                f"more than {MAX_NEW_EVENTS:,} events have passed since a seat's last choice, which is the limit for "
                "a policy with memory: lower max_turns, or use dice with fewer skulls"
            )
        news = news.clip(max=log.size)  # for a newcomer to a long game
        state = self.states[rows, seats]
        if is_new.any():
            state[is_new] = self._new_states(int(is_new.sum()))
        return MemoryInputs(state, history.read(self._batch, rows, seats, news, int(news.max(initial=1))), is_new)

    def keep(self, rows: Array, seats: Array, state: Array) -> None:
        self.states[rows, seats] = state
        self._batch.log.mark_read(rows, seats)


def state_fault(state: object, shape: tuple[int, ...], dtype: np.dtype[Any]) -> str | None:
    """Why a new state cannot be stored where the last one was, if that would round it or cut it short."""
    if isinstance(state, np.ndarray) and state.shape == shape:
        stays_float = state.dtype.kind == dtype.kind == "f"
        if stays_float or np.can_cast(state.dtype, dtype) or np.array_equal(state.astype(dtype), state):
            return None
    given = f"{state.dtype} of shape {state.shape}" if isinstance(state, np.ndarray) else type(state).__name__
    return f"must give a state like the one it got, {dtype} of shape {shape}, not {given}"
