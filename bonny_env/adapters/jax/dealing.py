"""Deals new games where old ones have ended, at little cost to the others."""

from typing import Any

import jax
import jax.numpy as jnp

from bonny_env.adapters.jax.namespace import Uint64
from bonny_env.adapters.jax.sharding import with_batch_axis
from bonny_env.array_rules.games import Games
from bonny_env.array_rules.setup import start_game

#: One round deals to at most one game in so many, or to this number if that is more.
ONE_IN, FEWEST = 64, 32


@jax.custom_batching.custom_vmap
def deal_where(has_ended: jax.Array, game: Games, seed: Uint64) -> Games:
    """A new game under the same rules if the old one has ended, and else the old one."""
    return jax.lax.cond(has_ended, _next_game, lambda game, _: game, game, seed)  # type: ignore[no-any-return]


@deal_where.def_vmap
def _deal_to_few(count: int, is_batched: Any, *arguments: Any) -> tuple[Games, object]:
    """`vmap` would run both sides of the `cond`, and so deal to every game. This gathers those that have ended."""
    has_ended, games, seeds = with_batch_axis(count, is_batched, arguments)
    room = min(count, max(count // ONE_IN, FEWEST))
    ended_so_far = jnp.cumsum(has_ended, dtype=jnp.int32)

    def deal_round(carried: tuple[Any, Games]) -> tuple[Any, Games]:
        dealt, current = carried
        # Once the ended games run out, these lie beyond the last row.
        rows = jnp.searchsorted(ended_so_far, dealt + 1 + jnp.arange(room, dtype=jnp.int32), method="scan_unrolled")
        fresh = jax.vmap(_next_game)(*jax.tree.map(lambda leaf: leaf.at[rows].get(mode="clip"), (games, seeds)))
        fields = jax.tree.map(lambda old, new: old.at[rows].set(new, mode="drop"), current[1:], fresh[1:])
        return dealt + room, Games(current.rules, *fields)

    _, games = jax.lax.while_loop(lambda carried: carried[0] < has_ended.sum(dtype=jnp.int32), deal_round, (0, games))
    return games, jax.tree.map(lambda _: True, games)


def _next_game(game: Games, seed: Uint64) -> Games:
    return start_game(game.rules, seed, len(game.seats))
