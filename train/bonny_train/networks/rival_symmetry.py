"""Moves an MLP toward treating its rivals alike, so that what it learns about one seat carries over to the others.

Each rival has some units of every layer. Moving all rivals on by one place then swaps the weights among themselves,
and a network that treats them alike is one that this leaves as it was. It stays a plain MLP, and no slower.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bonny_agents.networks.symmetric import AIMED, OWN_SIZE, SEAT_SIZE
from bonny_env.support import Array

#: Of a hidden layer's units, the share that is divided among the rivals.
RIVALS_SHARE = 2 / 3


class RivalSymmetry:
    def __init__(self, network: Any) -> None:
        rivals, device = network.seats - 1, network.mean.device

        def moved_on(size: int, by_rival: Array) -> Tensor:
            """(rivals - 1, size): each unit's counterpart, once the rivals have moved one place, two, and so on."""
            orders = np.tile(np.arange(size), (rivals - 1, 1))
            for places, order in enumerate(orders, 1):
                order[by_rival] = np.roll(by_rival, places, axis=0)
            return torch.from_numpy(orders).to(device)

        def in_blocks(start: int, width: int) -> Array:
            return start + np.arange(rivals * width).reshape(rivals, width)

        inputs = moved_on(len(network.mean), in_blocks(OWN_SIZE, SEAT_SIZE))
        self._layers = []
        for layer in network.hidden:
            width = len(layer.get_parameter("bias"))
            units = moved_on(width, in_blocks(0, int(RIVALS_SHARE * width / rivals)))
            self._layers.append((layer, units, inputs))
            inputs = units
        chances = np.arange(network.value.out_features).reshape(-1, network.seats).T[1:]
        for head, by_rival in ((network.policy, AIMED[:rivals]), (network.value, chances)):
            self._layers.append((head, moved_on(head.out_features, by_rival), inputs))

    @torch.no_grad()
    def symmetrize(self, rate: float) -> None:
        """Move each weight this fraction of the way to the mean of itself and its counterparts."""
        for layer, outputs, inputs in self._layers:
            weight, bias = layer.get_parameter("weight"), layer.get_parameter("bias")
            others = (weight[rows].index_select(1, columns) for rows, columns in zip(outputs, inputs, strict=True))
            weight.lerp_(sum(others, weight) / (1 + len(outputs)), rate)
            bias.lerp_((bias + bias[outputs].sum(dim=0)) / (1 + len(outputs)), rate)
