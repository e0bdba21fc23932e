"""A network that treats all rivals alike.

One layer encodes each rival, with its place in the order of play. The trunk reads the sum of those codes, with the
turn and the observer's own seat. Whatever aims at a rival, and that rival's chance, comes from its code and the trunk.
"""

import abc
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from bonny_agents.kernels.rival_counts import FEATURE_SIZE
from bonny_agents.networks.layers import Network, Shapes, Tensor, first_width, layer_shapes, trunk_shapes, width
from bonny_env import Rules, actions, observation as observations
from bonny_env.components import MAX_PLAYERS
from bonny_env.support import Array, Floats, Json

#: An observation is the turn and the observer's own seat, and then a block for each rival.
OWN_SIZE = observations.used_size(1)
SEAT_SIZE = observations.used_size(2) - OWN_SIZE
PLACE_SIZE = 3
#: The actions that aim at each rival, and those that concern none.
AIMED = np.array([[i for i, move in enumerate(actions.MOVES) if move.target == k] for k in range(1, MAX_PLAYERS)])
PLAIN = np.setdiff1d(range(actions.NUM_ACTIONS), [*AIMED.flat, actions.ROTATE_NEXT, actions.ROTATE_PREVIOUS])
#: Logits for each rival: its aimed actions, and a rotation.
PER_RIVAL = AIMED.shape[1] + 1


@functools.cache
def places(seats: int) -> Floats:
    """(rivals, PLACE_SIZE): whether each plays next, whether it plays last, and how far round the table it sits."""
    distance = np.arange(1, seats)
    return np.stack([distance == 1, distance == seats - 1, distance / seats - 0.5], axis=1).astype(np.float32)


@functools.cache
def columns(seats: int) -> Array:
    """Where each action's logit lies among the plain ones, followed by each rival's aimed ones.

    A rotation is scored from the rival whose dice it brings. Actions that aim at an empty seat point anywhere.
    """
    found = np.zeros(actions.NUM_ACTIONS, np.int64)
    found[PLAIN] = np.arange(len(PLAIN))
    for rival in reversed(range(seats - 1)):
        found[AIMED[rival]] = len(PLAIN) + rival * PER_RIVAL + np.arange(AIMED.shape[1])
    for action, rival in ((actions.ROTATE_PREVIOUS, 0), (actions.ROTATE_NEXT, seats - 2)):
        found[action] = len(PLAIN) + rival * PER_RIVAL + AIMED.shape[1]
    return found


class Symmetric(Network):
    def __init__(self, architecture: Json, weights: dict[str, Array], rules: Rules, xp: Any) -> None:
        super().__init__(architecture, weights, rules, xp)
        self._width, self._columns = architecture["rival"], xp.asarray(columns(self.seats))
        self._places = xp.asarray(places(self.seats))

    @classmethod
    def shapes(cls, architecture: Mapping[str, Any], has_value: bool) -> Shapes:
        rival = width(architecture, "rival")
        return {
            **layer_shapes("rival", rival, SEAT_SIZE),
            "place.weight": (rival, PLACE_SIZE),
            **trunk_shapes(
                OWN_SIZE + rival, architecture["hidden"], {"policy": len(PLAIN), "value": 1, "context": rival}
            ),
            "target.weight": (rival, rival),
            **layer_shapes("aim", PER_RIVAL, rival),
            **layer_shapes("threat", 1, rival),
        }

    def __call__(self, observation: Tensor, with_values: bool = True) -> tuple[Tensor, Tensor | None]:
        """(B, 70) action logits, and (B, num_players) logits of who wins."""
        return self.outputs(observation, self.encoded("rival", "place", self.blocks(observation)), with_values)

    def blocks(self, observation: Tensor) -> Tensor:
        """(B * rivals, SEAT_SIZE)"""
        shape = observation.shape[0] * (self.seats - 1), SEAT_SIZE
        return observation.__array_namespace__().reshape(self.seated(observation)[:, OWN_SIZE:], shape)

    def encoded(self, layer: str, place_layer: str, inputs: Tensor) -> Tensor:
        """(B, rivals, width) codes, from a row for each rival and from its place."""
        xp, rivals = inputs.__array_namespace__(), self.seats - 1
        biases = self.product(place_layer, self._places) + self.weights[f"{layer}.bias"]
        count = inputs.shape[0] // rivals
        side_by_side = xp.reshape(self.product(layer, inputs), (count, rivals * biases.shape[1]))
        return xp.reshape(self.activate(side_by_side, xp.reshape(biases, (-1,))), (count, *biases.shape))

    def outputs(self, observation: Tensor, codes: Tensor, with_values: bool) -> tuple[Tensor, Tensor | None]:
        xp, (count, rivals, code_size) = observation.__array_namespace__(), codes.shape
        by_rival, flat = (count, rivals, self._width), (count * rivals, self._width)
        first, *others = (codes[:, rival, :] for rival in range(rivals))
        x = self.trunk(xp.concat([observation[:, :OWN_SIZE], sum(others, first)], axis=1), observation)

        aims = xp.reshape(self.product("target", xp.reshape(codes, (count * rivals, code_size))), by_rival)
        aims += self.product("context", x)[:, None, :]
        aims = self.activate(xp.reshape(aims, flat), self.weights["context.bias"])
        aimed = xp.reshape(self.linear("aim", aims), (count, rivals * PER_RIVAL))
        logits = xp.take(xp.concat([self.linear("policy", x), aimed], axis=1), self._columns, axis=1)
        if not with_values:
            return logits, None
        threats = xp.reshape(self.linear("threat", aims), (count, rivals))
        return logits, xp.concat([self.linear("value", x), threats], axis=1)


class WithHabits(Symmetric):
    """The same for opponent modelling, with features of each rival that a memory gives.

    One more layer encodes them together with the rival's seat, and that code joins the rival's own.
    """

    @classmethod
    @abc.abstractmethod
    def feature_size(cls, architecture: Mapping[str, object]) -> int:
        """Of one rival."""

    @classmethod
    def shapes(cls, architecture: Mapping[str, object], has_value: bool) -> Shapes:
        rival, habit = width(architecture, "rival"), width(architecture, "habit")
        return super().shapes(architecture, has_value) | {
            **layer_shapes("habit", habit, cls.feature_size(architecture) + SEAT_SIZE),
            "habit_place.weight": (habit, PLACE_SIZE),
            "hidden.0.weight": (first_width(architecture), OWN_SIZE + rival + habit),
            "target.weight": (rival, rival + habit),
        }

    def __call__(self, observation: Tensor, features: Tensor) -> tuple[Tensor, Tensor | None]:  # type: ignore[override]
        """As `Symmetric`. `features` has the shape (B, 4, `feature_size`)."""
        xp = observation.__array_namespace__()
        blocks = self.blocks(observation)
        rivals = self.seats - 1
        inputs = xp.concat([xp.reshape(features[:, :rivals, :], (blocks.shape[0], features.shape[2])), blocks], axis=1)
        habits = self.encoded("habit", "habit_place", inputs)
        codes = xp.concat([self.encoded("rival", "place", blocks), habits], axis=2)
        return self.outputs(observation, codes, with_values=True)


class Counting(WithHabits):
    """Its memory is `rival_counts`, and is not learned."""

    @classmethod
    def feature_size(cls, architecture: Mapping[str, object]) -> int:
        return FEATURE_SIZE
