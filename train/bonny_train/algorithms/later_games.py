"""What the later games of a series add to a decision's advantage, with `series_discount`.

A network's value head says who wins the present game. So a small critic of the trainer's own estimates the rest: the
mover's discounted share of the later games. It reads the observation and the network's state, and learns by TD(λ).
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonny_env.compiler import kernel
from bonny_env.support import Array
from bonny_train.algorithms.rollout import NONE, RolloutBuffer
from bonny_train.run.process_group import ProcessGroup

WIDTH, STEPS = 64, 8


class Discounting(NamedTuple):
    """The settings of a `Config` that the critic needs."""

    series: int
    series_discount: float
    td_lambda: float
    learning_rate: float


class LaterGames(nn.Module):
    def __init__(self, inputs: int, settings: Discounting, device: torch.device) -> None:
        super().__init__()
        self._settings = settings
        self.layers = nn.Sequential(nn.Linear(inputs + 1, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)).to(device)
        self.optimizer = torch.optim.Adam(self.parameters(), settings.learning_rate)
        discounts = settings.series_discount ** np.arange(1, settings.series)
        #: By the number of a game, the sum of the later games' discounts.
        self._total_weight = np.append(discounts.cumsum()[::-1], 0).astype(np.float32)

    def advantages(self, buffer: RolloutBuffer, inputs: Tensor, chances: Tensor, group: ProcessGroup) -> Tensor:
        """For each decision, how much its discounted later wins rose. The critic then learns from the same returns.

        `chances` has each decision's estimate of winning the present game.
        """
        numbers, settings = buffer.game_number, self._settings
        weight = torch.from_numpy(self._total_weight[numbers]).to(inputs.device)
        progress = torch.from_numpy(numbers / settings.series).to(inputs)
        inputs = torch.cat([nn.functional.softsign(inputs.nan_to_num()), progress[:, None]], dim=1)
        with torch.no_grad():
            values = weight * self.layers(inputs)[:, 0].sigmoid()

        returns = values.cpu().numpy().copy()
        has_target = np.zeros(len(returns), bool)
        games = _Games(buffer.decision, buffer.ended, buffer.series_ended, buffer.winner, buffer.seat)
        carried = np.zeros((buffer.seats, 3))
        _look_back(
            games, chances.cpu().numpy(), settings.series_discount, settings.td_lambda, carried, returns, has_target
        )
        targets = torch.from_numpy(returns).to(inputs.device)

        rows = torch.from_numpy(np.flatnonzero(has_target & (numbers < settings.series - 1))).to(inputs.device)
        self._learn(inputs[rows], (targets[rows] / weight[rows]).clamp(0, 1), group)
        return targets.sub(values)

    def _learn(self, inputs: Tensor, shares: Tensor, group: ProcessGroup) -> None:
        for first in range(STEPS):
            logits = self.layers(inputs[first::STEPS])[:, 0]
            loss = nn.functional.binary_cross_entropy_with_logits(logits, shares[first::STEPS], reduction="sum")
            self.zero_grad()
            (loss / max(len(logits), 1)).backward()
            group.average_gradients(self)
            self.optimizer.step()


class _Games(NamedTuple):
    """As in a `RolloutBuffer`."""

    decision: Array
    ended: Array
    series_ended: Array
    winner: Array
    seat: Array


#: What is carried back for each seat: whether it is known, the return from later games, and the present game's result.
_KNOWN, _LATER, _PRESENT = range(3)


@kernel
def _look_back(
    games: _Games, chances: Array, discount: float, td_lambda: float, carried: Array, returns: Array, has_target: Array
) -> None:
    """Replace each decision's value in `returns` by its λ-return, where a later decision or the series' end follows."""
    moves, rows = games.decision.shape
    for row in range(rows):
        for seat in range(len(carried)):
            carried[seat, _KNOWN] = False
        for move in range(moves - 1, -1, -1):
            for seat in range(len(carried) if games.ended[move, row] else 0):
                own = carried[seat]
                if games.series_ended[move, row]:
                    own[_KNOWN] = True
                    own[_LATER] = 0.0
                else:
                    own[_LATER] = discount * (own[_PRESENT] + own[_LATER])
                own[_PRESENT] = games.winner[move, row] == seat
            node = games.decision[move, row]
            if node != NONE:
                own = carried[games.seat[node]]
                value = returns[node]
                if own[_KNOWN]:
                    returns[node] = own[_LATER]
                    has_target[node] = True
                own[_KNOWN] = True
                own[_LATER] = value + td_lambda * (returns[node] - value)
                own[_PRESENT] = chances[node]
