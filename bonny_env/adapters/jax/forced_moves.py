"""Plays on through forced moves. Under `vmap`, the few games with a long run of them cost the others little."""

from typing import Any

import jax
import jax.numpy as jnp

from bonny_env.adapters.jax.sharding import with_batch_axis
from bonny_env.array_rules.games import Games
from bonny_env.array_rules.legal import forced_action
from bonny_env.array_rules.moves import NO_MOVE
from bonny_env.array_rules.ops import while_any
from bonny_env.array_rules.play import play_move

#: Once at most one game in so many still moves, those are gathered. A batch below the second number never is.
ONE_IN, SMALLEST_BATCH = 16, 256

#: A game, and the action that it plays next.
Moving = tuple[Games, jax.Array]


@jax.custom_batching.custom_vmap
def play_until_choice(game: Games, action: jax.Array) -> Games:
    """Play this action and every forced move after it. A game whose action is `NO_MOVE` stays as it is."""
    return _play_on(game, action)


@play_until_choice.def_vmap
def _play_many(count: int, is_batched: Any, *arguments: Any) -> tuple[Games, object]:
    """`vmap` would step all games for as long as the longest run of forced moves lasts."""
    games, actions = with_batch_axis(count, is_batched, arguments)
    if count < SMALLEST_BATCH:
        games = jax.vmap(_play_on)(games, actions)
    else:
        room = count // ONE_IN
        games, actions = while_any(lambda each: _moves(each).sum() > room, jax.vmap(_play_once), (games, actions))
        (rows,) = jnp.nonzero(_moves((games, actions)), size=room, fill_value=count)
        played = jax.vmap(_play_on)(*jax.tree.map(lambda leaf: leaf.at[rows].get(mode="clip"), (games, actions)))
        fields = jax.tree.map(lambda old, new: old.at[rows].set(new, mode="drop"), games[2:], played[2:])
        games = Games(games.rules, games.seed, *fields)
    return games, jax.tree.map(lambda _: True, games)


def _play_on(game: Games, action: jax.Array) -> Games:
    return while_any(_moves, _play_once, (game, action))[0]


def _moves(moving: Moving) -> jax.Array:
    return moving[1] != NO_MOVE


def _play_once(moving: Moving) -> Moving:
    game = play_move(*moving)
    return game, jnp.where(_moves(moving), forced_action(game), NO_MOVE)
