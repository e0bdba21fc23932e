"""TD(λ) on the vector of who wins, with no discount."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bonny_env.policy import Floats
from bonny_train.rollout import Rollout


class Targets(NamedTuple):
    """For each move that can be learned from."""

    #: Its index among the rollout's (moves * games).
    rows: NDArray[np.intp]
    #: (moves, num_players): each seat's chance to win, in the mover's order.
    value: Floats
    #: How much the mover's own chance rose.
    advantage: Floats


def estimate(rollout: Rollout, td_lambda: float, own_seat: bool) -> Targets:
    """Each move bootstraps from the next decision of the same seat, or else of any seat that learns.

    Only the same seat knows the cards that the mover kept. A move after which no such decision has
    come yet serves as a bootstrap and is not learned from.
    """
    moves, games, seats = rollout.value.shape
    chains = seats if own_seat else 1
    chain = np.arange(games) * chains + (rollout.to_act if own_seat else np.zeros_like(rollout.to_act))
    ahead = np.full((games * chains, seats), np.nan, np.float32)  # what the rest of each chain is worth
    returns = np.empty_like(rollout.value)
    for move in reversed(range(moves)):
        ended = np.flatnonzero(rollout.ended[move])
        ahead.reshape(games, chains, seats)[ended] = rollout.outcome[move, ended, None]
        returns[move] = later = ahead.take(chain[move], axis=0)
        value, rows = rollout.value[move], np.flatnonzero(rollout.is_learner[move])
        ahead[chain[move, rows]] = np.where(np.isnan(later), value, value + td_lambda * (later - value))[rows]

    rows = np.flatnonzero(rollout.is_learner & ~np.isnan(returns[:, :, 0]))
    movers = rollout.to_act.reshape(-1)[rows]
    target = returns.reshape(-1)[rows[:, None] * seats + (movers[:, None] + np.arange(seats)) % seats]
    return Targets(rows, target, target[:, 0] - rollout.value.reshape(-1)[rows * seats + movers])
