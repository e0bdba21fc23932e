"""The network that all seats share, and its way to and from a policy file."""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents import PolicyFile
from bonny_agents.networks.symmetric import AIMED, OWN_SIZE, SEAT_SIZE
from bonny_env import RuleRange, Rules, actions, observation
from bonny_env.components import MAX_PLAYERS
from bonny_env.support import Array, Arrays
from bonny_train.networks.trainable import Trainable, folded, mean_and_scale, unfold


@functools.cache
def used_actions(num_players: int) -> int:
    """Ids from this one on aim at empty seats."""
    return 1 + max(action for action, move in enumerate(actions.MOVES) if (move.target or 0) < num_players)


class Mlp(Trainable):
    """Leaves out the inputs and outputs of empty seats, which saves a quarter of the work with two players."""

    mean: Tensor
    scale: Tensor

    def __init__(self, rules: Rules | RuleRange, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__(rules, hidden)
        widths = (observation.used_size(self.seats), *hidden)
        self.register_buffer("mean", torch.zeros(widths[0]))
        self.register_buffer("scale", torch.ones(widths[0]))
        self.hidden = nn.ModuleList(nn.Linear(a, b) for a, b in itertools.pairwise(widths))
        self.policy = nn.Linear(widths[-1], used_actions(self.seats))
        self.value = nn.Linear(widths[-1], self.seats * value_heads)
        with torch.no_grad():
            self.policy.weight *= 0.01  # start from even play

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.finish(self.begin(x).relu_())

    def begin(self, x: Tensor) -> Tensor:
        """The first hidden layer, before its activation."""
        return self.with_context(nn.functional.linear(x[:, : len(self.mean)], *self.first_layer()), x)

    def finish(self, x: Tensor) -> tuple[Tensor, Tensor]:
        for layer in itertools.islice(self.hidden, 1, None):
            x = layer(x).relu_()
        return self.for_all_actions(self.policy(x)), self.value(x)

    def first_layer(self) -> tuple[Tensor, Tensor]:
        return folded(self.hidden[0], self.mean, self.scale)

    def symmetrizer(self) -> Callable[[float], None] | None:
        return RivalSymmetry(self).symmetrize if self.seats > 2 and not self.rule_range.is_varied else None

    def _standardize(self, sample: Tensor) -> None:
        self.mean[:], self.scale[:] = mean_and_scale(sample[:, : len(self.mean)])

    def _take_weights(self, weights: Arrays) -> None:
        for name, parameter in self.named_parameters():
            if name in weights:
                array = weights[name]
                if name.startswith("value."):
                    array = array[np.arange(len(parameter)) % self.seats]
                parameter.copy_(torch.from_numpy(array[tuple(map(slice, parameter.shape))].copy()))
        unfold(self.hidden[0], self.mean, self.scale)

    def file_weights(self) -> dict[str, Tensor]:
        tensors = super().file_weights()
        tensors["hidden.0.weight"], tensors["hidden.0.bias"] = self.first_layer()
        return _for_all_seats(tensors | {name: tensors[name][: self.seats] for name in ("value.weight", "value.bias")})


def mlp_file(rules: Rules, layers: Iterable[nn.Module]) -> PolicyFile:
    """Turn an MLP from 160 inputs to 70 logits or action values into a `PolicyFile`, which plays without Torch.

    `layers` has an `nn.ReLU` between each two of `nn.Linear`, as an `nn.Sequential` may.
    """
    listed: list[Any] = list(layers)
    kinds = [type(layer) for layer in listed]
    if kinds != [nn.Linear, nn.ReLU] * (len(kinds) // 2) + [nn.Linear]:
        raise ValueError("an MLP is Linear layers with a ReLU between each two")
    if any(layer.bias is None for layer in listed[::2]):
        raise ValueError("each Linear layer of a policy file has a bias: make them with bias=True")
    *hidden, last = listed[::2]
    if (listed[0].in_features, last.out_features) != (observation.SIZE, actions.NUM_ACTIONS):
        raise ValueError(f"an MLP goes from {observation.SIZE} inputs to {actions.NUM_ACTIONS} outputs")
    named = {f"hidden.{index}": layer for index, layer in enumerate(hidden)} | {"policy": last}
    tensors = {f"{name}.{part}": getattr(layer, part) for name, layer in named.items() for part in ("weight", "bias")}
    weights = {name: tensor.detach().cpu().float().numpy().copy() for name, tensor in tensors.items()}
    return PolicyFile(
        rules, {"kind": "mlp", "hidden": [each.out_features for each in hidden], "activation": "relu"}, weights
    )


def _for_all_seats(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """A file has room for the inputs and the outputs of five seats."""
    for head, outputs in (("policy", actions.NUM_ACTIONS), ("value", MAX_PLAYERS)):
        missing = outputs - len(tensors[f"{head}.bias"])
        tensors[f"{head}.weight"] = nn.functional.pad(tensors[f"{head}.weight"], (0, 0, 0, missing))
        tensors[f"{head}.bias"] = nn.functional.pad(tensors[f"{head}.bias"], (0, missing))
    first = tensors["hidden.0.weight"]
    return tensors | {"hidden.0.weight": nn.functional.pad(first, (0, observation.SIZE - first.shape[1]))}


#: Of a hidden layer's units, the share that is divided among the rivals.
RIVALS_SHARE = 2 / 3


class RivalSymmetry:
    """Moves an MLP toward treating its rivals alike, so that what it learns about one seat carries over to the others.

    Each rival has some units of every layer. Moving all rivals on by one place then swaps the weights among themselves,
    and a network that treats them alike is one that this leaves as it was. It stays a plain MLP, and no slower.
    """

    def __init__(self, network: Mlp) -> None:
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
