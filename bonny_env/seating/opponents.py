"""Draws who sits where in a learner's games, and keeps the generators for that. Every env with opponents does."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from bonny_env.batch_rules import BatchRules
from bonny_env.policy import (
    AnyPolicy,
    PolicyLike,
    digest_of,
    info_of,
    members_of,
    members_under_any_rules,
    resolve,
    resolve_for_each,
)
from bonny_env.seating.move_kernels import CALLER, NO_ONE
from bonny_env.support import Array, checks


class RowGenerators:
    """One generator for all rows and for the opponents, except that a row which was given a seed has its own."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng()
        self.own: dict[int, np.random.Generator] = {}
        self._is_seeded = False
        self._spare: np.random.Generator | None = None

    def use(self, rng: np.random.Generator, is_seeded: bool) -> None:
        self.rng = rng
        if is_seeded:
            self._is_seeded, self._spare = True, None

    def seed_all(self, rng: np.random.Generator) -> None:
        self.own.clear()
        self.use(rng, is_seeded=True)

    def draw(self, rows: Array, limit: int | Array) -> Array:
        """For each of these rows, a number below `limit`, or below its own entry in it."""
        shared, is_one_limit = self._spare or self.rng, isinstance(limit, int)
        if is_one_limit and limit == 1:  # NumPy would use up no randomness either
            return np.zeros(len(rows), np.int64)
        if not self.own:
            return shared.integers(limit, size=len(rows))
        limits = zip(rows.tolist(), [limit] * len(rows) if is_one_limit else limit, strict=True)  # type: ignore[arg-type]
        return np.array([self.own.get(row, shared).integers(each) for row, each in limits], np.int64)

    def uniform(self, rows: Array) -> Array:
        """For each of these rows, a number from 0 to below 1."""
        shared = self._spare or self.rng
        if not self.own:
            return shared.random(len(rows))
        return np.array([self.own.get(row, shared).random() for row in rows.tolist()])

    def __setstate__(self, state: dict[str, object]) -> None:
        """Without a seed, a copy deals other games than its original. Its opponents finish the present ones alike."""
        vars(self).update(state)
        if not self._is_seeded:
            self._spare = np.random.default_rng()


Opponents: TypeAlias = PolicyLike | Sequence[PolicyLike | Sequence[PolicyLike]]

#: Each with its chance.
Members: TypeAlias = Sequence[tuple[PolicyLike, float]]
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
        listed = _as_list(opponents)
        self.count = len(listed)
        self._chances = None if weights is None else _chances(weights, self.count)
        self._rules = rules
        self._coalition = coalition
        #: One for each member, or in a mixed batch as many as its rules need.
        self.policies: list[AnyPolicy] = []

        # Each array below has one more entry for self-play, at the index `CALLER`.
        members = [_members_of(given, rules, coalition) for given in listed]
        #: By opponent: its number of members, and whether they sit in order.
        self.sizes = np.array([*map(len, members), 1])
        self._is_in_order = np.array([*(isinstance(each, list | tuple) for each in listed), False])
        #: The members of all opponents are numbered in a row. By opponent, the number of its first.
        self._first = self.sizes.cumsum() - self.sizes
        self.has_mixtures = bool((self.sizes > 1).any())
        #: By member: its opponent's index, plus its own chance and those of that opponent's earlier members.
        self._bounds = np.array([bound for index, own in enumerate(members) for bound in _bounds(index, own)])

        policy_of, owners = [], []
        for opponent, own in enumerate(members):
            for member, (given, _) in enumerate(own):
                loaded, indices = resolve_for_each(given, rules.distinct)
                policy_of.append(len(self.policies) + rules.by_entry(indices))
                self.policies += loaded
                owners += [(opponent, member)] * len(loaded)
        #: `_policy_of[member, entry of the rules]` is an index into `policies`.
        self._policy_of = np.array([*policy_of, np.full(len(rules.listed), CALLER)])
        #: By policy.
        self.opponent_of, self.member_of = np.array([*owners, (CALLER, 0)]).T.copy()
        #: `_lineups[policy, table_size, learner_seat]` says who sits in each seat.
        self._lineups = _lineups(len(self.policies), rules.most_seats, coalition)

    def digest(self) -> str:
        """It stands for the opponents, their members and all chances. A policy without a digest counts by its name."""
        members = [info_of(self.policies[index]) for index in self._policy_of[:CALLER, 0]]
        even = np.arange(1, self.count) / max(self.count, 1)
        chances = np.concatenate([self._bounds, even if self._chances is None else self._chances])
        return digest_of(
            [[info.digest or info.name for info in members], chances.round(9).tolist(), self._is_in_order.tolist()]
        )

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


def _as_list(opponents: Opponents | None) -> Sequence[object]:
    if opponents is None:
        return []
    return opponents if isinstance(opponents, list | tuple) else [opponents]


def _bounds(opponent: int, members: Members) -> list[float]:
    all_but_last = np.cumsum([chance for _, chance in members[:-1]]).clip(max=1)
    return [*(opponent + all_but_last), opponent + 1.0]


def _lineups(policies: int, most_seats: int, coalition: int) -> Array:
    table_size, learner_seat, seat = np.ogrid[: most_seats + 1, :most_seats, :most_seats]
    is_learner = (seat - learner_seat) % table_size.clip(1) < coalition
    rival = np.array([*range(policies), CALLER])[:, None, None, None]
    return np.where(seat < table_size, np.where(is_learner, CALLER, rival), NO_ONE)


def _members_of(given: Any, rules: BatchRules, coalition: int) -> Members:
    if not isinstance(given, list | tuple):
        first = rules.listed[0]
        return members_under_any_rules(given, first) if rules.is_mixed else members_of(resolve(given, first))
    if list(rules.sizes) != [len(given) + coalition]:
        raise ValueError(f"a list of {len(given)} rivals needs {len(given) + coalition} players in every game")
    return [(each, 1 / len(given)) for each in given]


def _chances(weights: object, count: int) -> Array:
    """Cumulative, and without the last, which is 1."""
    if not isinstance(weights, list | tuple | np.ndarray) or len(weights) != count:
        raise ValueError(
            f"opponent_weights needs a number for each of the {count} opponents, not {checks.shown(weights)}"
        )
    totals = np.cumsum([checks.number("each of opponent_weights", weight, 0) for weight in weights])
    if count and not totals[-1]:
        raise ValueError("opponent_weights must not all be 0")
    return np.asarray(totals[:-1] / totals[-1:])
