"""Drawn strangers in JAX. Their habits are the functions that the CPU runs, and this module only seats them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bonny_agents.jax.networks import NO_ACTION, load_network
from bonny_agents.policies.drawn import descriptions, habits
from bonny_agents.policies.drawn.habits import Habits, Memory
from bonny_agents.policies.drawn.kinds import PARTS, pair_chances
from bonny_agents.policies.drawn.policy import BASE
from bonny_agents.storage.shipped import unambiguous
from bonny_env import actions
from bonny_env.adapters.jax import State
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.components import MAX_PLAYERS
from bonny_env.support import checks


class Table(NamedTuple):
    """This pytree holds the strangers at one table. Under `vmap`, every array has a leading axis of tables."""

    #: These whole numbers are by seat. A seat with all 0 has no aim, answer or boldness of its own.
    habits: Habits
    #: This records the bombs of the present game, by the seats of the bomber and the target.
    memory: Memory


class JaxStrangers:
    """Plays a population of drawn strangers, as functions of a `Table`. Equal habits give the same moves as on the CPU.

    As in the JAX env, each function takes one game, and `jax.vmap` makes it take many. A table has a stranger for every
    seat, so ignore the moves of those whose seats are yours. Keep a table for as long as its series lasts.
    """

    def __init__(self, name: str, rules: RulesOrList, kinds: str) -> None:
        """Internal: call `load`."""
        self._chances = pair_chances(name, checks.one_of("kinds", kinds, PARTS))
        self._base = load_network(unambiguous(BASE), rules, 0.0)
        self._seats = BatchRules(rules, 1).most_seats
        self._compiled_move = jax.jit(self._move)  # so that a call outside the user's own `jit` is quick too
        self.name = name
        self.rules = self._base.rules

    def draw(self, key: jax.Array) -> Table:
        """Return a `Table` with new habits for every seat."""
        drawn = habits.drawn(self._chances, jax.random.uniform(key, (self._seats, habits.DRAWS), jnp.float32))
        nothing = jnp.zeros((MAX_PLAYERS, MAX_PLAYERS), jnp.int32)
        return Table(drawn, Memory(nothing, nothing, nothing))

    def tell(self, table: Table, state: State, action: jax.typing.ArrayLike) -> Table:
        """Return the table after the seat to act has played this action. Tell it every step, your own included.

        `state` is the one before the step. At the first step of a game, the strangers forget the game before. They need
        not be told the moves that `skip_forced` plays.
        """
        self._check(table, state)
        distance = jnp.asarray(action).astype(jnp.int32) - actions.FIRST_BOMB + 1
        is_bomb = (distance > 0) & (distance < self._seats)
        bomber = jnp.where(is_bomb, state.current_player, -1)
        target = (state.current_player + distance) % self._seats
        kept = Memory._make(jnp.where(state._step_count == 0, 0, part)[None] for part in table.memory)
        return table._replace(memory=Memory._make(part[0] for part in habits.told(kept, bomber[None], target[None])))

    def act(self, table: Table, state: State) -> jax.Array:
        """Return the move of the stranger that is to act, from its own observation and mask.

        Compiled code cannot refuse a smaller table of a mixed env, so there it plays the illegal action -1.
        """
        self._check(table, state)
        return self._compiled_move(table, state)  # type: ignore[no-any-return]

    def habit_features(self, table: Table) -> jax.Array:
        """Return each seat's habits as (players, 38) floats, as `SelfPlayEnv.habits` gives a rival's."""
        self._check(table)
        return descriptions.as_features(table.habits)  # type: ignore[no-any-return]

    def describe(self, table: Table) -> list[str]:
        """Return a sentence about each seat's habits. It runs outside `jit`."""
        self._check(table)
        return [descriptions.in_words(Habits(*own)) for own in np.column_stack(table.habits).tolist()]

    def _move(self, table: Table, state: State) -> jax.Array:
        seat, seen, mask = state.current_player, state.observation[None], state.legal_action_mask[None]
        order = self._from_seat(seat)
        own = Habits._make(habit[seat][None] for habit in table.habits)
        memory = Memory._make(part[order][:, order][None] for part in table.memory)
        logits = self._base.logits(seen, mask)
        aimed = habits.bomb(own, memory, seen, logits, mask)
        move = jnp.where(mask[:, actions.FIRST_BOMB], aimed, habits.plain_move(own.boldness, logits, mask))[0]
        return jnp.where(state._game.rules.num_players == self._seats, move.astype(jnp.int32), NO_ACTION)

    def _from_seat(self, seat: jax.Array) -> jax.Array:
        """The seats in order of play from this one, and then the empty ones."""
        places = jnp.arange(MAX_PLAYERS, dtype=jnp.int32)
        return jnp.where(places < self._seats, (places + seat) % self._seats, places)

    def _check(self, table: Table, state: State | None = None) -> None:
        if not isinstance(table, Table):
            raise TypeError(f"table must be a Table, as from draw, not {type(table).__name__}")
        if not isinstance(state, State | None):
            raise TypeError(f"state must be a State of the JAX env, not {type(state).__name__}")
        for by_seat in (table.habits.aim,) if state is None else (table.habits.aim, state.rewards):
            if by_seat.ndim != 1:
                raise ValueError(f"this takes one table and one game, not a batch of {len(by_seat)}: use jax.vmap")
            if len(by_seat) != self._seats:
                raise ValueError(f"{self.name} were loaded for {self._seats} players, not for {len(by_seat)}")
