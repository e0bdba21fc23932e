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
    has_return = ~np.isnan(returns[0, :, :, 0])
    rows = np.flatnonzero(rollout.is_learner & has_return)
    movers = rollout.to_act.reshape(-1)[rows]
    seats_from_mover = (movers[:, None] + np.arange(seats)) % seats
    cells = rows[:, None] * seats + seats_from_mover
    target, *lucks = (each.take(cells) for each in returns)
    before = rollout.value.take(cells[:, 0])
    raw = target[:, 0] - before
    if not lucks or not raw.any():
        return Targets(rows, target, raw, 0.0)
    movers_luck = np.stack([luck[:, 0] for luck in lucks], axis=1)
    weights, *_ = np.linalg.lstsq(movers_luck, raw, rcond=1e-4)
    for luck, weight in zip(lucks, weights, strict=True):
        target -= weight * luck
    advantage = target[:, 0] - before
    variance_left = float(np.square(advantage).sum() / np.square(raw).sum())
    return Targets(rows, target, advantage, 1 - variance_left)


def _returns(rollout: Rollout, td_lambda: float, own_seat: bool) -> Floats:
    """(1 + measures, moves, games, seats): each move's λ-return, and then the luck in it by each measure."""
    moves, games, measures, seats = rollout.luck.shape
    # A chain is the decisions that bootstrap from each other: those of a game, or of one seat in it.
    chains = seats if own_seat else 1
    within_game = rollout.to_act if own_seat else np.zeros_like(rollout.to_act)
    chain = np.arange(games) * chains + within_game
    ahead = np.full((games * chains, 1 + measures, seats), np.nan, np.float32)  # the return of each chain's rest
    by_game = ahead.reshape(games, chains, 1 + measures, seats)
    chances_ahead, luck_ahead = by_game[:, :, 0], by_game[:, :, 1:]
    now = np.zeros((games, 1 + measures, seats), np.float32)  # a value has no luck in it
    returns = np.empty((1 + measures, moves, games, seats), np.float32)
    for move in reversed(range(moves)):
        ended = np.flatnonzero(rollout.ended[move])
        chances_ahead[ended] = rollout.outcome[move, ended, None]
        luck_ahead[ended] = 0
        luck_ahead += rollout.luck[move, :, None]
        later = ahead.take(chain[move], axis=0)
        returns[:, move] = later.swapaxes(0, 1)
        now[:, 0] = rollout.value[move]
        blended = np.where(np.isnan(later), now, now + td_lambda * (later - now))
        learners = np.flatnonzero(rollout.is_learner[move])
        ahead[chain[move, learners]] = blended[learners]
    return returns
