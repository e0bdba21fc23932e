"""What the arena counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bonny_env import Game, Replay
from bonny_env.actions import NUM_ACTIONS
from bonny_env.policy import AnyPolicy, info_of
from bonny_env.seating import invalid_rate_of
from bonny_env.support import Doubles, Ints


class RecordedGame(NamedTuple):
    deal: int
    game: Game
    #: By seat: the policy's index, and as in a `Replay` its invalid rate.
    lineup: list[int]
    invalid_rates: Sequence[float | None]

    def replay(
        self, labels: Sequence[str] = (), digests: Sequence[str | None] = (), series_id: str | None = None
    ) -> Replay:
        """With a label and a digest for each policy."""
        names = [labels[policy] for policy in self.lineup] if labels else None
        by_seat = [digests[policy] for policy in self.lineup] if digests else ()
        return Replay.of(self.game, names, invalid_rates=self.invalid_rates, digests=by_seat, series_id=series_id)


@dataclass
class Tally:
    """What has happened so far. Unless it keeps `shares`, its size does not grow with the number of games."""

    #: For each policy, how often it played each action and met a bust; its net coins;
    #: its time in `act`, and for how many choices.
    counts: Ints
    coins: Ints
    seconds: Doubles
    decisions: Ints
    #: For each policy, games and wins by its place in the order of play.
    seats: Ints
    wins: Ints
    #: For each policy that has a default move, how often it played that, and all its choices.
    defaults: Ints
    #: Of the first policy's share of each deal less its luck: the sum, and the sum of squares.
    adjusted: Doubles
    truncated: int = 0
    #: How many deals had each outcome: the lineup, followed by the wins of each of its members.
    outcomes: Counter[tuple[int, ...]] = field(default_factory=Counter)
    #: In series of several games, how often a deal's game of some number had the first policy in so many seats, and
    #: gave it so many wins over all rotations.
    by_game: Counter[tuple[int, ...]] = field(default_factory=Counter)
    #: Among drawn strangers, how often a deal had the first policy meet some kind of habit in so many series, and gave
    #: it so many wins in those.
    by_habit: Counter[tuple[int, ...]] = field(default_factory=Counter)
    games: list[RecordedGame] = field(default_factory=list)
    #: Block by block, a row for each deal: the first policy's share of its games, the share that anybody won,
    #: and with a judge the first less its luck.
    shares: list[Doubles] = field(default_factory=list)
    #: Where they are kept, the actions of each deal in each rotation.
    moves: list[list[bytes]] = field(default_factory=list)

    @classmethod
    def empty(cls, policies: int, seats: int) -> Tally:
        def zeros(*shape: int) -> Ints:
            return np.zeros((policies, *shape), np.int64)

        return cls(
            counts=zeros(NUM_ACTIONS + 1),
            coins=zeros(),
            seconds=np.zeros(policies),
            decisions=zeros(),
            seats=zeros(seats),
            wins=zeros(seats),
            defaults=zeros(2),
            adjusted=np.zeros(2),
        )

    def invalid_rates(self, policies: Sequence[AnyPolicy]) -> list[float | None]:
        return invalid_rates_of(policies, self.defaults)

    def add(self, other: Tally) -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value


def invalid_rates_of(policies: Iterable[AnyPolicy], defaults: Iterable[Ints]) -> list[float | None]:
    """Of each policy, from its row of a `Tally`'s `defaults`."""
    return list(map(invalid_rate_of, map(info_of, policies), defaults))
