"""A block of deals, which is the unit in which a match is shared out."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

import numpy as np

from bonny_agents.arena.luck.judge import Judge
from bonny_env import Rules
from bonny_env.support import Ints

#: A user's float32 products can depend on the batch size, so deals are played in blocks of a fixed size, each with
#: generators of its own. A result is then the same however the blocks are shared out.
BLOCK = 65_536


@dataclasses.dataclass(frozen=True)
class Block:
    """Some deals, and who plays them: all that a worker needs."""

    rules: Rules
    seed: int
    index: int
    deals: int
    #: (kinds of table, num_players): the policy in each seat, before the table is rotated. Deals take turns.
    lineups: Ints
    #: How many of its first deals to record.
    recorded: int = 0
    #: With one, luck is measured.
    judge: Judge | None = None
    #: Whether to keep the first policy's share of each deal.
    keeps_outcomes: bool = False
    #: Where it is a part of the block with this index, the number of its first deal in that.
    first: int | None = None
    #: Whether to keep every action.
    keeps_moves: bool = False
    #: The games in a series. Here a *deal* is then a whole series, with a seed for each of its games.
    series: int = 1

    @property
    def games_per_deal(self) -> int:
        return self.series * self.rules.num_players

    @property
    def most_deals(self) -> int:
        """In a block. Longer series get fewer, so that it takes the same memory."""
        return BLOCK // self.series

    def part(self, first: int, count: int) -> Block:
        """Some of the same deals, with their seeds and their outcomes. The policies get other generators."""
        lineups = np.roll(self.lineups, -first, axis=0)
        recorded = min(max(self.recorded - first, 0), count)
        return dataclasses.replace(
            self, deals=count, lineups=lineups, recorded=recorded, keeps_outcomes=True, first=first
        )

    def lineup_of_each_deal(self) -> Ints:
        return self.lineups[np.arange(self.deals) % len(self.lineups)]

    def deals_with(self, policy: int) -> int:
        return int((self.lineup_of_each_deal() == policy).any(axis=1).sum())

    def split(self) -> Iterator[Block]:
        """Of a block with the index 0 that has all the deals of a contest: the blocks in which they are played."""
        for index, first in enumerate(range(0, self.deals, self.most_deals)):
            yield dataclasses.replace(
                self,
                index=index,
                deals=min(self.most_deals, self.deals - first),
                lineups=np.roll(self.lineups, -first, axis=0),
                recorded=self.recorded if index == 0 else 0,
            )
