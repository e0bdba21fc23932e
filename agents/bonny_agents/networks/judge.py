"""An MLP that sees all hands, and says who is likely to win."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bonny_agents.networks.layers import Network, Shapes, Tensor, trunk_shapes, width
from bonny_env import observation
from bonny_env.components import MAX_PLAYERS, NUM_CARDS
from bonny_env.odds.dice_values import MEASURES
from bonny_env.support import Floats, checks


class Judge(Network):
    @classmethod
    def shapes(cls, architecture: Mapping[str, Any], has_value: bool) -> Shapes:
        seats = checks.whole_number("seats", architecture.get("seats"), 2, MAX_PLAYERS)
        return trunk_shapes(width(architecture, "inputs"), architecture["hidden"], {"value": seats})

    def __call__(self, inputs: Tensor) -> Tensor:
        """(B, num_players) logits of who wins, in the order of the seat to act. The inputs are for the file's seats."""
        size = self.weights["hidden.0.weight" if self.hidden else "value.weight"].shape[0]
        x = self.through(self.hidden, self.checked("a judge's inputs", inputs, size))
        return self.linear("value", x)[:, : self.seats]


def input_size(seats: int) -> int:
    return observation.used_size(seats) + NUM_CARDS * (1 + 2 * seats) + MEASURES


def judge_inputs(states: Floats, expected_dice: Floats, seats: int) -> Floats:
    """The state of the seat to act, without that seat's number and the empty seats, and what its dice will come to."""
    deck = observation.SIZE + MAX_PLAYERS
    hands = deck + NUM_CARDS * (1 + MAX_PLAYERS)
    parts = [
        states[:, : observation.used_size(seats)],
        states[:, deck : deck + NUM_CARDS * (1 + seats)],  # and which cards each seat holds
        states[:, hands : hands + NUM_CARDS * seats],
        expected_dice,
    ]
    return np.concatenate(parts, axis=1)
