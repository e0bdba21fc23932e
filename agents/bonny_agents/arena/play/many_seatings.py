"""Plays many seatings on the deals of a `match`, side by side, and keeps only who won."""

from collections.abc import Iterator, Sequence

import numpy as np

from bonny_agents.arena.play.block import BLOCK
from bonny_agents.arena.play.deals import OnGames
from bonny_agents.arena.play.rotation import ARENA, seeds_of
from bonny_env import Rules
from bonny_env.engine import GameBatch
from bonny_env.policy import AnyPolicy
from bonny_env.seating import Pace, Seating
from bonny_env.support import Ints, available_cores, one_blas_thread

#: Games in play at once.
_AT_ONCE = 16_384


def seating_for(policies: Sequence[AnyPolicy], rules: Rules, deals: int, turns: int) -> Seating:
    """With room for many of that many deals at once, each in `turns` rotations of the table."""
    return Seating(GameBatch(rules, min(_AT_ONCE // turns, deals) * turns, 0, available_cores()), policies, Pace.FREE)


def play(
    seating: Seating, seatings: Ints, deals: int, seed: int, turns: int, progress: OnGames | None
) -> Iterator[tuple[Ints, Ints]]:
    """Play each deal with each of the (seatings, seats) lineups, in the first `turns` rotations of the table.

    Yields for some deals at a time their seatings' indices, and the (deals, seats) wins of each chair.
    """
    seats = seating.games.seats
    at_once = len(seating.batch) // turns
    rng = np.random.default_rng([ARENA, seed])
    turned = np.arange(turns)
    chair_in = (np.arange(seats) - turned[:, None]) % seats
    for block, start in enumerate(range(0, deals, BLOCK)):
        count = min(BLOCK, deals - start)
        for first in range(0, count * len(seatings), at_once):
            indices, numbers = np.divmod(np.arange(first, min(first + at_once, count * len(seatings))), count)
            rows = seating.batch.every[: len(indices) * turns]
            seeds = seeds_of(seating.batch, seed, block, numbers)
            with one_blas_thread():
                seating.start(rows, seatings[indices][:, chair_in].reshape(-1, seats), seeds.repeat(turns))
                seating.play_on(rows, rng)
            winners = seating.games.winner[rows].reshape(-1, turns, 1)
            yield indices, (winners == (np.arange(seats) + turned[:, None]) % seats).sum(axis=1)
            if progress:
                progress(len(rows))
