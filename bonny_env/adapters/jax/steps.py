"""What `Env` does to a state, once it has checked the arguments. All envs with as many seats share this code."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.jax.dealing import deal_where
from bonny_env.adapters.jax.namespace import Uint64
from bonny_env.adapters.jax.state import State, fields_of, first_state, observation_of
from bonny_env.array_rules.games import Games, is_seated
from bonny_env.array_rules.moves import NO_MOVE
from bonny_env.array_rules.play import play_move
from bonny_env.array_rules.resampling import redeal
from bonny_env.array_rules.setup import start_game
from bonny_env.array_rules.turn import ending

F = TypeVar("F", bound=Callable[..., Any])


def _compiled(function: F) -> F:
    """So that a call outside the user's own `jit` is quick too."""
    return cast(F, jax.jit(function, static_argnames={"seats"} & inspect.signature(function).parameters.keys()))


@_compiled
def begin(listed: Any, index: jax.Array, seed: Uint64, seats: int) -> State:
    return first_state(start_game(jax.tree.map(lambda field: field[index], listed), seed, seats), index)


@_compiled
def take_up(game: Games, index: jax.Array) -> State:
    return first_state(game, index)


@_compiled
def step(state: State, action: jax.Array, seed: Uint64 | None) -> State:
    game, plays = state._game, ~state._is_finished
    is_legal = (action >= 0) & (action < NUM_ACTIONS) & state.legal_action_mask.at[action].get(mode="clip")
    moves, forfeits = plays & is_legal, plays & ~is_legal
    if seed is not None:
        game = game._replace(seed=jax.tree.map(lambda new, old: jnp.where(moves, new, old), seed, game.seed))
    game = play_move(game, jnp.where(moves, action.astype(jnp.uint8), np.uint8(NO_MOVE)))
    is_won, is_cut_off = (moves & each for each in ending(game))
    terminated, truncated = state.terminated & ~plays | is_won | forfeits, state.truncated & ~plays | is_cut_off
    rewards = jnp.where(is_won, _win_for(game, game.winner), jnp.where(forfeits, -_win_for(game, game.to_act), 0))
    return state.replace(
        **fields_of(game, terminated | truncated),
        rewards=rewards,
        terminated=terminated,
        truncated=truncated,
        _step_count=state._step_count + plays.astype(jnp.int32),
        _has_restarted=jnp.bool_(False),
    )


@_compiled
def restart(state: State, seed: Uint64) -> State:
    fresh = first_state(deal_where(state._is_finished, state._game, seed), state._rules_index)
    return fresh.replace(_step_count=jnp.where(state._is_finished, 0, state._step_count))


@_compiled
def observe(state: State, seat: jax.Array) -> jax.Array:
    return observation_of(state._game, seat.astype(jnp.uint8))


@_compiled
def resample(state: State, seat: jax.Array, seed: Uint64) -> State:
    game = redeal(state._game, seat.astype(jnp.uint8), seed)
    return state.replace(**fields_of(game, state._is_finished))


def _win_for(game: Games, seat: Any) -> jax.Array:
    """1 for this seat, and -1 shared among the others."""
    seats = jnp.arange(len(game.seats), dtype=jnp.uint8)
    share = jnp.where(is_seated(game, seats), -1 / (game.rules.num_players - 1).astype(jnp.float32), 0)
    return jnp.where(seats == seat, 1, share)
