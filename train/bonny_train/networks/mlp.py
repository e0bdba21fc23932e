"""The network that all seats share, and its way to and from a policy file."""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents import PolicyFile
from bonny_agents.storage.tensor_file import Arrays
from bonny_env import RuleRange, Rules, actions, observation
from bonny_env.components import MAX_PLAYERS
from bonny_train.networks.rival_symmetry import RivalSymmetry
from bonny_train.networks.standardized import folded, mean_and_scale, unfold
from bonny_train.networks.trainable import Trainable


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
        return self.policy(x), self.value(x)

    def first_layer(self) -> tuple[Tensor, Tensor]:
        first: Any = self.hidden[0]
        return folded(first, self.mean, self.scale)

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
        first: Any = self.hidden[0]
        unfold(first, self.mean, self.scale)

    def file_weights(self) -> dict[str, Tensor]:
        tensors = super().file_weights()
        tensors["hidden.0.weight"], tensors["hidden.0.bias"] = self.first_layer()
        return _for_all_seats(tensors | {name: tensors[name][: self.seats] for name in ("value.weight", "value.bias")})


def mlp_file(rules: Rules, layers: Iterable[nn.Module]) -> PolicyFile:
    """An MLP of your own, from 160 inputs to 70 logits or action values, as a file that plays without Torch.

    `layers` are `nn.Linear`s with an `nn.ReLU` between each two, such as an `nn.Sequential`.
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
