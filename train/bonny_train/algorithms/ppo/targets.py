"""TD(λ) on the vector of who wins, with no discount, and net of the luck of the dice."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bonny_env.policy import Floats
from bonny_train.algorithms.ppo.rollout import Rollout


class Targets(NamedTuple):
    """For each move that can be learned from."""

    #: Its index among the rollout's (moves * games).
    rows: NDArray[np.intp]
    #: (moves, num_players): each seat's chance to win, in the mover's order.
    value: Floats
    #: How much the mover's own chance rose.
    advantage: Floats
    #: The share of the advantages' variance that was luck, and is gone.
    luck_share: float


def estimate(rollout: Rollout, td_lambda: float, own_seat: bool) -> Targets:
    """Each move bootstraps from the next decision of the same seat, or else of any seat that learns.

    Only the same seat knows the cards that the mover kept. A move after which no such decision has
    come yet serves as a bootstrap and is not learned from.
    """
    returns, seats = _returns(rollout, td_lambda, own_seat), rollout.value.shape[2]
    rows = np.flatnonzero(rollout.is_learner & ~np.isnan(returns[0, :, :, 0]))
    movers = rollout.to_act.reshape(-1)[rows]
    in_order = rows[:, None] * seats + (movers[:, None] + np.arange(seats)) % seats
    target, *lucks = (each.take(in_order) for each in returns)
    before = rollout.value.take(in_order[:, 0])
    raw = target[:, 0] - before
    if not lucks or not raw.any():
        return Targets(rows, target, raw, 0.0)
    weights = np.linalg.lstsq(np.stack([luck[:, 0] for luck in lucks], axis=1), raw, rcond=1e-4)[0]
    for luck, weight in zip(lucks, weights, strict=True):
        target -= weight * luck
    advantage = target[:, 0] - before
    return Targets(rows, target, advantage, 1 - float(np.square(advantage).sum() / np.square(raw).sum()))


def _returns(rollout: Rollout, td_lambda: float, own_seat: bool) -> Floats:
    """(1 + measures, moves, games, seats): each move's λ-return, and then the luck in it by each measure."""
    moves, games, measures, seats = rollout.luck.shape
    chains = seats if own_seat else 1
    chain = np.arange(games) * chains + (rollout.to_act if own_seat else np.zeros_like(rollout.to_act))
    ahead = np.full((games * chains, 1 + measures, seats), np.nan, np.float32)  # for the rest of each chain
    by_game, now = ahead.reshape(games, chains, -1), np.zeros((games, 1 + measures, seats), np.float32)
    returns = np.empty((1 + measures, moves, games, seats), np.float32)
    for move in reversed(range(moves)):
        ended, rows = np.flatnonzero(rollout.ended[move]), np.flatnonzero(rollout.is_learner[move])
        by_game[ended, :, :seats], by_game[ended, :, seats:] = rollout.outcome[move, ended, None], 0
        by_game[:, :, seats:] += rollout.luck[move].reshape(games, 1, measures * seats)
        later, now[:, 0] = ahead.take(chain[move], axis=0), rollout.value[move]
        returns[:, move] = later.swapaxes(0, 1)
        ahead[chain[move, rows]] = np.where(np.isnan(later), now, now + td_lambda * (later - now))[rows]
    return returns
