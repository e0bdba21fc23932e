"""Checks a journal's policies that have no digest, by playing the first deals in which they sat again."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bonny_agents.arena.play import deals
from bonny_agents.arena.play.block import Block
from bonny_agents.arena.play.identity import Identity, IdentityError, other_policy
from bonny_agents.arena.play.rotation import Rotation
from bonny_agents.arena.play.tally import Tally
from bonny_env.policy import AnyPolicy, info_of
from bonny_env.seating import NO_ACTION, Seating
from bonny_env.support import Ints, one_blas_thread

#: A policy is checked in this many deals, if the journal has them.
CHECKED_DEALS = 16


class StoredPart(NamedTuple):
    """Deals that were played together."""

    block: Block
    tally: Tally


def check_moves(policies: Sequence[AnyPolicy], index: int, stored: Identity, parts: Iterable[StoredPart]) -> None:
    """Raise `IdentityError` unless this policy makes its stored moves again. No other policy is asked."""
    for block, tally in parts:
        for turned in range(block.rules.num_players):
            moves = [rotations[turned] for rotations in tally.moves]
            with one_blas_thread():
                if not _Repetition(block, policies, turned).repeats(index, moves):
                    raise _plays_otherwise(policies[index], stored, "it makes another move in the first deals")


def check_results(policies: Sequence[AnyPolicy], index: int, stored: Identity, parts: Iterable[StoredPart]) -> None:
    """The same for a journal without moves. All policies are asked, and the deals must come out as they did."""
    for block, tally in parts:
        again = deals.play(dataclasses.replace(block, judge=None), policies)
        if _results(again) != _results(tally):
            raise _plays_otherwise(policies[index], stored, "with these rivals, the first deals come out differently")


def first_with(index: int, parts: Iterable[StoredPart]) -> Iterator[StoredPart]:
    """The first parts in which this policy sat, as many as are checked."""
    seen = 0
    for part in parts:
        if count := part.block.deals_with(index):
            yield part
        if (seen := seen + count) >= CHECKED_DEALS:
            return


class _Repetition(Rotation):
    """Plays stored moves. One policy is asked for its own, in the batches and with the generator that it first had."""

    def repeats(self, index: int, moves: Sequence[bytes]) -> bool:
        self._index = index
        self._stored = [iter(each) for each in moves]
        self._differs = False
        return not any(self._differs for _ in self.play())

    def _choose(self, seating: Seating, live: Ints, deals: Ints) -> None:
        stored = np.array([next(self._stored[deal], NO_ACTION) for deal in deals[live]])
        if seating.games.first_illegal(live, stored) >= 0:
            raise ValueError("its stored moves are damaged")
        if len(rows := live[seating.asked[live] == self._index]):
            seating.actions[rows] = seating.ask(self._index, rows, self._rngs[self._index])
        is_own = seating.lineups[live, seating.games.to_act[live]] == self._index
        self._differs = bool((seating.actions[live] != stored)[is_own].any())
        seating.actions[live] = stored


def _plays_otherwise(policy: AnyPolicy, stored: Identity, reason: str) -> IdentityError:
    return IdentityError(
        f"{other_policy(info_of(policy), reason)}. If it is that one, and has random numbers of its own, "
        f"set its info to PolicyInfo(name={stored.name!r}, repeatable=False)"
    )


def _results(tally: Tally) -> list[object]:
    return [tally.counts.tolist(), tally.coins.tolist(), tally.outcomes]
