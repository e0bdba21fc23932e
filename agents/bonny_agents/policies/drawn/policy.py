"""A population of drawn strangers as a policy."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from bonny_agents.kernels.bomb_events import END, bombs_in
from bonny_agents.policies.drawn import descriptions
from bonny_agents.policies.drawn.habits import DRAWS, Habits, Memory, bomb, drawn, plain_move, told
from bonny_agents.policies.drawn.kinds import PARTS, pair_chances
from bonny_agents.storage.shipped import unambiguous
from bonny_env import Rules, actions, history
from bonny_env.components import MAX_PLAYERS
from bonny_env.policy import BuiltInPolicy, DefaultName, DrawnPolicy, PolicyInfo, as_inputs, resolve
from bonny_env.support import Array, Events, Floats, Ints, Mask, checks

#: The network that every drawn stranger plays as, but for its habits.
BASE = "champion-v1"

#: A state is whether the habits are drawn, the habits, and the memory.
_HABITS = slice(1, 1 + len(Habits._fields))
_MEMORY_SHAPE = len(Memory._fields), MAX_PLAYERS, MAX_PLAYERS
_STATE_SIZE = _HABITS.stop + int(np.prod(_MEMORY_SHAPE))


class DrawnStranger(DrawnPolicy, BuiltInPolicy):
    """Each of its seats has habits of its own for a series, and remembers the bombs of the present game alone.

    Args:
        kinds: "known" draws only the kinds of habit that the training strangers have, and "new" gives every stranger
            at least one other. With "all", each aim and answer is drawn from one of those two, with equal chances.
    """

    draws = DRAWS

    def __init__(self, rules: Rules, population: str, kinds: str = "all") -> None:
        part = checks.one_of("kinds", kinds, PARTS)
        self._chances = pair_chances(population, part)
        self._settings = {"bot": population, "kinds": part}
        self.name = DefaultName(population if part == "all" else f"{population}(kinds={part})")
        self._play_under(rules)

    def _describe(self) -> PolicyInfo:
        return PolicyInfo(rules=self.rules, thread_safe=True, settings=self._settings, remembers_series=True)

    def _play_under(self, rules: Rules) -> None:
        self.rules = rules
        self._base: Any = resolve(unambiguous(BASE), rules)

    def rules_key(self, rules: Rules) -> Hashable:
        return self._base.rules_key(rules)  # type: ignore[no-any-return]

    def initial_state(self, count: int) -> Array:
        """Without habits, which are then drawn at the seat's first choice."""
        return np.zeros((count, _STATE_SIZE), np.int32)

    def drawn_state(self, uniforms: Array) -> Array:
        uniforms = np.asarray(uniforms, float)
        if uniforms.shape[1:] != (DRAWS,) or not ((uniforms >= 0) & (uniforms < 1)).all():
            raise ValueError(f"habits are drawn from numbers from 0 to below 1, of shape (B, {DRAWS})")
        state = self.initial_state(len(uniforms))
        state[:, 0] = 1
        state[:, _HABITS] = np.column_stack(drawn(self._chances, uniforms))
        return state

    def describe(self, state: Array) -> list[str]:
        """A sentence about the habits in each of these states."""
        return [descriptions.in_words(Habits(*row)) for row in _with_habits(state)[:, _HABITS].tolist()]

    def habit_features(self, state: Array) -> Floats:
        return np.asarray(descriptions.as_features(habits_in(_with_habits(state))))

    def act_from(
        self, state: Array, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Array]:
        floats, masks = as_inputs(observation, action_mask)
        events, state = history.checked(events), _checked(state).copy()
        if events.ndim != 3 or not len(events) == len(state) == len(floats):
            raise ValueError(f"{len(floats)} observations need as many states, and events of shape (B, N, 4)")
        if (is_new := state[:, 0] == 0).any():
            state[is_new] = self.drawn_state(rng.random((is_new.sum(), DRAWS)))
        self._tell(state, events)

        logits, masks = self._base.logits(floats, masks)[0], masks.view(bool)
        chosen: Ints = plain_move(habits_in(state).boldness, logits, masks)
        if len(rows := masks[:, actions.FIRST_BOMB].nonzero()[0]):
            own = state[rows]
            chosen[rows] = bomb(habits_in(own), memory_in(own), floats[rows], logits[rows], masks[rows])
        return chosen, state

    def _tell(self, state: Array, events: Events) -> None:
        bombs = bombs_in(events, self.rules.num_players)
        for step in bombs.steps:
            rows, codes = bombs.rows[step], bombs.codes[step]
            after = np.stack(told(memory_in(state[rows]), *np.divmod(codes, MAX_PLAYERS)), axis=1)
            after[codes == END] = 0
            state[rows, _HABITS.stop :] = after.reshape(len(rows), -1)


def habits_in(state: Array) -> Habits:
    return Habits(*state[:, _HABITS].T)


def memory_in(state: Array) -> Memory:
    return Memory(*state[:, _HABITS.stop :].reshape(-1, *_MEMORY_SHAPE).swapaxes(0, 1))


def _with_habits(state: Array) -> Array:
    if not _checked(state)[:, 0].all():
        raise ValueError("a state from initial_state gets its habits at its first choice")
    return state


def _checked(state: Array) -> Array:
    if not isinstance(state, np.ndarray) or state.shape[1:] != (_STATE_SIZE,) or state.dtype != np.int32:
        raise ValueError(f"a stranger's states are int32 of shape (B, {_STATE_SIZE}), as initial_state gives them")
    return state
