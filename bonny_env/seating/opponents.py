"""Draws who sits where in a learner's games. Every env with opponents does that here."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from bonny_env.batch_rules import BatchRules
from bonny_env.policy import AnyPolicy, PolicyLike, members_of, members_under_any_rules, resolve, resolve_for_each
from bonny_env.seating.generators import RowGenerators
from bonny_env.seating.move_kernels import CALLER, NO_ONE
from bonny_env.support import checks
from bonny_env.support.arrays import Array

Opponents: TypeAlias = PolicyLike | Sequence[PolicyLike | Sequence[PolicyLike]]

#: A mixture's member is drawn with a number below this.
_RESOLUTION = 2**40


class OpponentPool:
    """In a game with an opponent, it fills all seats but the learner's. The other games are self-play.

    An opponent has *members*: a mixture's are drawn for each seat, a list's sit in order of play after the learner,
    and any other opponent is its own only one.

    Args:
        weights: in proportion to how often each is drawn.
        coalition: the learner has this many seats in a row.
    """

    def __init__(
        self,
        opponents: Opponents | None,
        rules: BatchRules,
        weights: Sequence[float] | None = None,
        coalition: int = 1,
    ) -> None:
        listed: Any = [] if opponents is None else opponents if isinstance(opponents, list | tuple) else [opponents]
        self._chances = None if weights is None else _chances(weights, len(listed))
        self._rules, self.count = rules, len(listed)
        #: One for each member, or in a mixed batch as many as its rules need.
        self.policies: list[AnyPolicy] = []
        policy_of, owners, bounds, sizes = [], [], [], []
        for opponent, given in enumerate(listed):
            members, chances = zip(*_members_of(given, rules, coalition), strict=True)
            for member, each in enumerate(members):
                loaded, indices = resolve_for_each(each, rules.distinct)
                policy_of.append(len(self.policies) + rules.by_entry(indices))
                self.policies += loaded
                owners += [(opponent, member)] * len(loaded)
            bounds += [*(opponent + np.cumsum(chances[:-1]).clip(max=1)), opponent + 1]
            sizes.append(len(members))
        # In each of these arrays, `CALLER` points at a last entry for self-play.
        #: By policy.
        self.opponent_of, self.member_of = np.array([*owners, (CALLER, 0)]).T.copy()
        #: By opponent: its number of members, and the first of them among those of all.
        self.sizes, self._first = np.array([*sizes, 1]), np.cumsum([0, *sizes])
        self._is_in_order, self._coalition = (
            np.array([*(isinstance(each, list | tuple) for each in listed), False]),
            coalition,
        )
        #: By member among those of all, and by entry of the rules.
        self._policy_of = np.array([*policy_of, np.full(len(rules.listed), CALLER)])
        self._bounds, self.has_mixtures = np.array(bounds, float), len(bounds) > self.count
        #: By policy, size of the table and first seat of the learner: the lineup in which that policy is every rival.
        size, first, seat = np.ogrid[: rules.most_seats + 1, : rules.most_seats, : rules.most_seats]
        is_learner, policies = (seat - first) % size.clip(1) < coalition, np.array([*range(len(owners)), CALLER])
        self._lineups = np.where(seat < size, np.where(is_learner, CALLER, policies[:, None, None, None]), NO_ONE)

    def draw(
        self, rows: Array, generators: RowGenerators, seats: Array | int | None = None, share: float | None = None
    ) -> Array:
        """(rows, seats): lineups for new games, with the learner in these seats, or else in one that is drawn.

        `share` of the games have an opponent. With None all do, and no random number is spent on that.
        """
        if not self.count:
            return self.lineups(rows, np.full(len(rows), CALLER), 0)
        is_self_play = None if share is None else generators.uniform(rows) >= share
        if self._chances is None:
            opponents = generators.draw(rows, self.count)
        else:
            opponents = self._chances.searchsorted(generators.uniform(rows), side="right")
        if is_self_play is not None:
            opponents[is_self_play] = CALLER
        seats = generators.draw(rows, self._rules.seats_in(rows)) if seats is None else seats
        members = self._members(rows, opponents, seats, generators) if self.has_mixtures else None
        return self.lineups(rows, opponents, seats, members)

    def lineups(self, rows: Array, opponents: Array, seats: Array | int, members: Array | None = None) -> Array:
        """(rows, seats): with these opponents and (rows, seats) members of theirs, and the learner from these seats."""
        first, entries = self._first[opponents], self._rules.entry[rows]
        lineups: Array = self._lineups[self._policy_of[first, entries], self._rules.seats_in(rows), seats]
        if members is None:
            return lineups
        return np.asarray(np.where(lineups < 0, lineups, self._policy_of[first[:, None] + members, entries[:, None]]))

    def _members(self, rows: Array, opponents: Array, seats: Array | int, generators: RowGenerators) -> Array:
        points = (
            np.column_stack([generators.draw(rows, _RESOLUTION) for _ in range(self._rules.most_seats)]) / _RESOLUTION
        )
        among_all = self._bounds.searchsorted(opponents[:, None] + points, side="right")
        members = np.where(opponents[:, None] == CALLER, 0, among_all - self._first[opponents, None])
        if not self._is_in_order.any():
            return members
        size = self._rules.most_seats
        places = (np.arange(size) - np.reshape(seats, (-1, 1)) - self._coalition) % size
        return np.where(self._is_in_order[opponents, None], places % self.sizes[opponents, None], members)


def _members_of(given: Any, rules: BatchRules, coalition: int) -> Sequence[tuple[Any, float]]:
    if not isinstance(given, list | tuple):
        first = rules.listed[0]
        return members_under_any_rules(given, first) if rules.is_mixed else members_of(resolve(given, first))
    if list(rules.sizes) != [len(given) + coalition]:
        raise ValueError(f"a list of {len(given)} rivals needs {len(given) + coalition} players in every game")
    return [(each, 1 / len(given)) for each in given]


def _chances(weights: Any, count: int) -> Array:
    """Cumulative, and without the last, which is 1."""
    if not isinstance(weights, list | tuple | np.ndarray) or len(weights) != count:
        raise ValueError(
            f"opponent_weights needs a number for each of the {count} opponents, not {checks.shown(weights)}"
        )
    totals = np.cumsum([checks.number("each of opponent_weights", weight, 0) for weight in weights])
    if count and not totals[-1]:
        raise ValueError("opponent_weights must not all be 0")
    return np.asarray(totals[:-1] / totals[-1:])
