"""A trained network that treats all rivals alike, in NumPy alone.

One layer encodes each rival, with its place in the order of play. The trunk reads the sum of those codes, with the
turn and the observer's own seat. Whatever aims at a rival, and that rival's chance, comes from its code and the trunk.
"""

import functools
from typing import Any

import numpy as np

from bonny_agents.policies.network import Mlp, affine
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.storage.shapes import AIMED, OWN_SIZE, PLAIN, SEAT_SIZE
from bonny_env import actions
from bonny_env.engine import Array
from bonny_env.policy import Floats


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
        found[AIMED[rival]] = len(PLAIN) + rival * (AIMED.shape[1] + 1) + np.arange(AIMED.shape[1])
    for action, rival in ((actions.ROTATE_PREVIOUS, 0), (actions.ROTATE_NEXT, seats - 2)):
        found[action] = len(PLAIN) + rival * (AIMED.shape[1] + 1) + AIMED.shape[1]
    return found


class Symmetric(Mlp):
    """The forward pass of a policy file of that kind."""

    def __init__(self, stored: PolicyFile, num_players: int) -> None:
        super().__init__(stored, num_players)
        self._weights = {name: array.T.copy() for name, array in stored.weights.items()}
        self._seated = affine(places(num_players), self._weights["place.weight"], self._weights["rival.bias"])

    def __call__(self, observation: Floats) -> tuple[Floats, Any]:
        weights, count, rivals = self._weights, len(observation), self._seats - 1
        blocks = observation[:, OWN_SIZE : OWN_SIZE + rivals * SEAT_SIZE].reshape(count * rivals, SEAT_SIZE)
        width = self._seated.shape[1]
        codes = self.activate((blocks @ weights["rival.weight"]).reshape(count, rivals * width), self._seated.ravel())
        codes = codes.reshape(count, rivals, width)
        x = np.concatenate([observation[:, :OWN_SIZE], sum(codes[:, rival] for rival in range(rivals))], axis=1)
        for weight, bias in self._hidden:
            x = self.activate(x @ weight, bias)

        aims = (codes.reshape(-1, width) @ weights["target.weight"]).reshape(codes.shape)
        aims += (x @ weights["context.weight"])[:, None]
        aims = self.activate(aims.reshape(-1, width), weights["context.bias"])
        aimed = affine(aims, weights["aim.weight"], weights["aim.bias"]).reshape(count, rivals * (AIMED.shape[1] + 1))
        logits = np.concatenate([affine(x, *self._policy), aimed], axis=1).take(columns(self._seats), axis=1)
        threats = affine(aims, weights["threat.weight"], weights["threat.bias"]).reshape(count, rivals)
        return logits, np.concatenate([affine(x, weights["value.weight"], weights["value.bias"]), threats], axis=1)
