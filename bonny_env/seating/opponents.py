"""Draws who sits where in a learner's games. Every env with opponents does that here."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from bonny_env.batch_rules import BatchRules
from bonny_env.policy import AnyPolicy, PolicyLike, resolve_for_each
from bonny_env.seating.generators import RowGenerators
from bonny_env.seating.kernels import CALLER, NO_ONE
from bonny_env.support import checks
from bonny_env.support.arrays import Array

Opponents: TypeAlias = PolicyLike | Sequence[PolicyLike]


class OpponentPool:
    """In a game with an opponent, that one policy fills all seats but the learner's. The other games are self-play.

    Args:
        share: of the games that have an opponent. With None all do, and no random number is spent on that.
        weights: in proportion to how often each is drawn.
    """

    def __init__(
        self, opponents: Opponents | None, rules: BatchRules, share: float | None = None, weights: Any = None
    ) -> None:
        listed: Any = [] if opponents is None else opponents if isinstance(opponents, list | tuple) else [opponents]
        self.share, self._chances = share, None if weights is None else _chances(weights, len(listed))
        self._rules, self.count = rules, len(listed)
        #: One for each opponent, or in a mixed batch as many as its rules need.
        self.policies: list[AnyPolicy] = []
        #: By opponent and entry of the rules. In this and the next two, `CALLER` points at the last row: self-play.
        self._policy_of, owners = np.full((len(listed) + 1, len(rules.listed)), CALLER), []
        for opponent, given in enumerate(listed):
            loaded, indices = resolve_for_each(given, rules.distinct)
            self._policy_of[opponent] = len(self.policies) + rules.by_entry(indices)
            self.policies += loaded
            owners += [opponent] * len(loaded)
        #: By policy.
        self.opponent_of = np.array([*owners, CALLER])
        #: By policy, size of the table and seat of the learner.
        seats, policies = np.arange(rules.most_seats), np.array([*range(len(owners)), CALLER])[:, None, None, None]
        is_seated = seats < np.arange(rules.most_seats + 1)[:, None, None]
        self._lineups = np.where(is_seated, np.where(seats == seats[:, None], CALLER, policies), NO_ONE)

    def draw(self, rows: Array, generators: RowGenerators, seats: Array | int | None = None) -> Array:
        """(rows, seats): lineups for new games, with the learner in these seats, or else in one that is drawn."""
        if not self.count:
            return self.lineups(rows, CALLER, 0)
        is_self_play = None if self.share is None else generators.rng.random(len(rows)) >= self.share
        if self._chances is None:
            opponents = generators.draw(rows, self.count)
        else:
            opponents = self._chances.searchsorted(generators.rng.random(len(rows)), side="right")
        if is_self_play is not None:
            opponents[is_self_play] = CALLER
        return self.lineups(
            rows, opponents, generators.draw(rows, self._rules.seats_in(rows)) if seats is None else seats
        )

    def lineups(self, rows: Array, opponents: Array | int, seats: Array | int) -> Array:
        """(rows, seats): with these opponents, and the learner in these seats."""
        policies = self._policy_of[opponents, self._rules.entry[rows]]
        return np.asarray(self._lineups[policies, self._rules.seats_in(rows), seats])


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
