"""Plays many seatings on the deals of a `match`, side by side, and keeps only who won."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bonny_agents.arena import statistics
from bonny_agents.arena.play.block import BLOCK
from bonny_agents.arena.play.deals import OnGames
from bonny_agents.arena.play.rotation import ARENA, seeds_of
from bonny_agents.arena.play.tally import Ints
from bonny_env import Rules
from bonny_env.engine import GameBatch
from bonny_env.policy import AnyPolicy
from bonny_env.seating import Pace, Seating
from bonny_env.support.arrays import Array
from bonny_env.support.threads import available_cores, one_blas_thread

#: Games in play at once.
_AT_ONCE = 16_384


def play(
    policies: Sequence[AnyPolicy],
    seatings: Ints,
    rules: Rules,
    deals: int,
    seed: int,
    turns: int,
    progress: OnGames | None = None,
) -> Iterator[tuple[Ints, Ints]]:
    """Play each deal with each of the (seatings, seats) lineups, in the first `turns` rotations of the table.

    Yields for some deals at a time their seatings' indices, and the (deals, seats) wins of each chair.
    """
    seats, at_once = rules.num_players, min(_AT_ONCE // turns, deals * len(seatings))
    seating = Seating(GameBatch(rules, at_once * turns, 0, available_cores()), policies, Pace.FREE)
    rng, turned = np.random.default_rng([ARENA, seed]), np.arange(turns)
    chair_in = (np.arange(seats) - turned[:, None]) % seats
    for block, start in enumerate(range(0, deals, BLOCK)):
        count = min(BLOCK, deals - start)
        for first in range(0, count * len(seatings), at_once):
            indices, numbers = np.divmod(np.arange(first, min(first + at_once, count * len(seatings))), count)
            rows, seeds = seating.batch.every[: len(indices) * turns], seeds_of(seating.batch, seed, block, numbers)
            with one_blas_thread():
                seating.start(rows, seatings[indices][:, chair_in].reshape(-1, seats), seeds.repeat(turns))
                seating.play_on(rows, rng)
            winners = seating.games.winner[rows].reshape(-1, turns, 1)
            yield indices, (winners == (np.arange(seats) + turned[:, None]) % seats).sum(axis=1)
            if progress:
                progress(len(rows))


class CoalitionResult(NamedTuple):
    games: int
    truncated: int
    #: The share of the games that any of its seats won, with a 95% interval.
    win_rate: float
    interval: tuple[float, float]


def coalition_match(
    members: Sequence[AnyPolicy], rivals: Sequence[AnyPolicy], rules: Rules, games: int, seed: int
) -> CoalitionResult:
    """The members sit in a row, and then the rivals, or copies of one. Each deal is played in every rotation."""
    seats, deals = rules.num_players, -(-games // rules.num_players)
    policies = [*members, *rivals]
    lineup, deals_by_wins, won = np.arange(seats).clip(max=len(policies) - 1), np.zeros(seats + 1, np.int64), 0
    for _, wins in play(policies, lineup[None], rules, deals, seed, seats):
        deals_by_wins += np.bincount(wins[:, : len(members)].sum(axis=1), minlength=seats + 1)
        won += int(wins.sum())
    return CoalitionResult(deals * seats, deals * seats - won, *rate_and_interval(deals_by_wins, seats))


def rate_and_interval(deals_by_wins: Array, games: int) -> tuple[float, tuple[float, float]]:
    """From how many deals, of `games` games each, had 0, 1, 2 and more wins."""
    wins = np.arange(len(deals_by_wins))
    interval = statistics.win_interval(wins, np.full(len(wins), games), deals_by_wins)
    return float(deals_by_wins @ wins / (games * deals_by_wins.sum())), interval
