"""What `Env` does to a state, once it has checked the arguments. All envs with as many seats share this code."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.jax.dealing import deal_where
from bonny_env.adapters.jax.forced_moves import play_until_choice
from bonny_env.adapters.jax.namespace import Uint64, quotient
from bonny_env.adapters.jax.sharding import on_own_device
from bonny_env.adapters.jax.state import State, compact_of, fields_of, first_state, floats_of, observation_of
from bonny_env.array_rules import views
from bonny_env.array_rules.games import GameRules, Games, as_game_rules, flat, is_seated, rule_arrays
from bonny_env.array_rules.moves import NO_MOVE
from bonny_env.array_rules.play import play_move
from bonny_env.array_rules.redeal import redeal
from bonny_env.array_rules.setup import start_game
from bonny_env.array_rules.turn import ending
from bonny_env.batch_rules import BatchRules
from bonny_env.encoding.rule_features import feature_fractions

F = TypeVar("F", bound=Callable[..., Any])


def _compiled(function: F) -> F:
    """Under `jit`, so that a call outside the user's own is quick too. Its keyword-only parameters are static."""
    static = [name for name, each in inspect.signature(function).parameters.items() if each.kind == each.KEYWORD_ONLY]
    inner = jax.jit(function, static_argnames=static)  # so that it is traced once, however it is batched

    @functools.wraps(function)
    def outer(*arguments: Any, **keywords: Any) -> Any:
        arrays = jax.tree.map(jnp.asarray, arguments)  # which `jax.disable_jit` leaves undone
        constants = jax.lax.stop_gradient(arrays)  # a game has no gradient, and `custom_vmap` cannot find that out
        return on_own_device(functools.partial(inner, **keywords))(*constants)

    return cast(F, jax.jit(outer, static_argnames=static))


@_compiled
def entry_of(index: jax.Array, *, listed: BatchRules) -> GameRules:
    arrays = as_game_rules(rule_arrays(listed.listed))
    return jax.tree.map(lambda field: jnp.asarray(field)[index], arrays)  # type: ignore[no-any-return]


@_compiled
def begin(rules: GameRules, seed: Uint64, *, seats: int) -> State:
    return first_state(start_game(rules, seed, seats))


@_compiled
def take_up(game: Games) -> State:
    return first_state(game)


@_compiled
def step(state: State, action: jax.Array, seed: Uint64 | None, *, skip_forced: bool) -> State:
    game, plays = state._game, ~state._is_finished
    is_legal = (action >= 0) & (action < NUM_ACTIONS) & state.legal_action_mask.at[action].get(mode="clip")
    moves, forfeits = plays & is_legal, plays & ~is_legal
    if seed is not None:
        game = game._replace(seed=jax.tree.map(lambda new, old: jnp.where(moves, new, old), seed, game.seed))
    play = play_until_choice if skip_forced else play_move
    game = play(game, jnp.where(moves, action.astype(jnp.uint8), np.uint8(NO_MOVE)))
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
    fresh = first_state(deal_where(state._is_finished, state._game, seed))
    return fresh.replace(_step_count=jnp.where(state._is_finished, 0, state._step_count))


@_compiled
def observe(state: State, seat: jax.Array, *, is_compact: bool) -> jax.Array:
    return (compact_of if is_compact else observation_of)(state._game, seat.astype(jnp.uint8))


@_compiled
def expand(compact: jax.Array, *, seats: int) -> jax.Array:
    view = views.seen_in(tuple(compact), seats)
    return jnp.where(view.rules.num_players > seats, jnp.nan, floats_of(view))


@_compiled
def resample(state: State, seat: jax.Array, seed: Uint64) -> State:
    game = redeal(state._game, seat.astype(jnp.uint8), seed)
    return state.replace(**fields_of(game, state._is_finished))


@_compiled
def rule_features(state: State) -> jax.Array:
    rules = jax.tree.map(lambda field: field.astype(jnp.int32), state._game.rules)
    fractions = feature_fractions(rules._replace(sides=flat(rules.sides))._asdict())
    numerators, denominators = (jnp.stack([jnp.float32(pair[part]) for pair in fractions]) for part in (0, 1))
    return quotient(numerators, denominators)


def _win_for(game: Games, seat: jax.Array) -> jax.Array:
    """1 for this seat, and -1 shared among the others."""
    seats = jnp.arange(len(game.seats), dtype=jnp.uint8)
    rivals = (game.rules.num_players - 1).astype(jnp.float32)
    share = jnp.where(is_seated(game, seats), quotient(jnp.float32(-1), rivals), 0)
    return jnp.where(seats == seat, 1, share)
