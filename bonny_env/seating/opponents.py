"""Draws who sits where in a learner's games. Every env with opponents does that here."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from bonny_env.policy import PolicyLike, resolve
from bonny_env.rules import Rules
from bonny_env.seating.generators import RowGenerators
from bonny_env.seating.kernels import CALLER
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
        self, opponents: Opponents | None, rules: Rules, share: float | None = None, weights: Any = None
    ) -> None:
        listed: Any = [] if opponents is None else opponents if isinstance(opponents, list | tuple) else [opponents]
        self.share, self._chances = share, None if weights is None else _chances(weights, len(listed))
        self.policies = [resolve(each, rules) for each in listed]
        #: The lineup for each opponent and each seat of the learner. The last, where `CALLER` points, is self-play.
        self.lineups = np.where(
            np.eye(rules.num_players), CALLER, np.array([*range(len(listed)), CALLER])[:, None, None]
        )

    def draw(self, rows: Array, generators: RowGenerators, seats: Array | int | None = None) -> Array:
        """(rows, seats): lineups for new games, with the learner in these seats, or else in one that is drawn."""
        if not self.policies:
            return np.full((len(rows), self.lineups.shape[1]), CALLER)
        is_self_play = None if self.share is None else generators.rng.random(len(rows)) >= self.share
        if self._chances is None:
            opponents = generators.draw(rows, len(self.policies))
        else:
            opponents = self._chances.searchsorted(generators.rng.random(len(rows)), side="right")
        if is_self_play is not None:
            opponents[is_self_play] = CALLER
        return np.asarray(
            self.lineups[opponents, generators.draw(rows, self.lineups.shape[1]) if seats is None else seats]
        )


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
