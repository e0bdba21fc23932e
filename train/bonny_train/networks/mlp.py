"""The network that all seats share, and its way to and from a policy file.

Any `nn.Module` can take its place. It maps (B, 160) observations to (B, 70) action logits and
(B, num_players) logits of who wins, in the observer's order. With `opponent_values`, as many again
follow for each different opponent. Further columns are ignored.
"""

import itertools
import os
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents import PolicyFile
from bonny_agents.policies.bots import HeuristicBot, RandomBot
from bonny_agents.policies.network import ValueNetworkPolicy
from bonny_env import BatchEnv, Rules, actions, observation
from bonny_env.components import MAX_PLAYERS
from bonny_env.policy import Floats


def used_actions(num_players: int) -> int:
    """Ids from this one on aim at empty seats."""
    return actions.swap_die(num_players - 1, "red", "red") + 1


class Mlp(nn.Module):
    """Leaves out the inputs and outputs of empty seats, which saves a quarter of the work with two players."""

    mean: Tensor
    scale: Tensor

    def __init__(self, num_players: int, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__()
        self.seats = num_players
        widths = (observation.used_size(num_players), *hidden)
        self.register_buffer("mean", torch.zeros(widths[0]))
        self.register_buffer("scale", torch.ones(widths[0]))
        self.hidden = nn.ModuleList(nn.Linear(a, b) for a, b in itertools.pairwise(widths))
        self.policy = nn.Linear(widths[-1], used_actions(num_players))
        self.value = nn.Linear(widths[-1], num_players * value_heads)
        with torch.no_grad():
            self.policy.weight *= 0.01  # start from even play

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        for index, layer in enumerate(self.hidden):
            x = layer(x) if index else nn.functional.linear(x[:, : len(self.mean)], *self.first_layer())
            x = x.relu_()
        return self.policy(x), self.value(x)

    def first_layer(self) -> tuple[Tensor, Tensor]:
        """Standardising the weights is the same as standardising the inputs, and there are fewer of them."""
        layer: Any = self.hidden[0]
        weight = layer.weight * self.scale
        return weight, layer.bias - weight @ self.mean

    def standardize(self, rules: Rules, seed: int) -> None:
        """Take each input's mean and spread from games between bots."""
        batch, rng = BatchEnv(256, rules, seed, skip_forced=True), np.random.default_rng(seed)
        bots, out, seen = (HeuristicBot(rules), RandomBot()), batch.reset(), []
        for step in range(256):
            out = batch.step(bots[step % 4 == 0].act(out.observation, out.action_mask, rng))
            seen.append(out.observation[:, : len(self.mean)])
        sample = torch.from_numpy(np.concatenate(seen)).double()
        self.mean.copy_(sample.mean(dim=0))
        self.scale.copy_(1 / sample.std(dim=0).clamp(min=0.1))  # or a rare flag would shout

    @torch.no_grad()
    def take_weights(self, stored: PolicyFile) -> None:
        """Compute what a stored network of the same layers does."""
        for name, parameter in self.named_parameters():
            if name in stored.weights:
                weights = stored.weights[name]
                if name.startswith("value."):  # every head starts as the stored one
                    weights = weights[np.arange(len(parameter)) % self.seats]
                parameter.copy_(torch.from_numpy(weights[tuple(map(slice, parameter.shape))].copy()))
        first: Any = self.hidden[0]
        first.bias += first.weight @ self.mean
        first.weight /= self.scale


def to_file(network: nn.Module, rules: Rules, origin: dict[str, Any]) -> PolicyFile:
    if type(network) is not Mlp:
        state = {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}
        return PolicyFile(rules, {"kind": "torch", "class": type(network).__qualname__}, state, origin)
    tensors: dict[str, Tensor] = dict(network.named_parameters())
    tensors["hidden.0.weight"], tensors["hidden.0.bias"] = network.first_layer()
    tensors |= {name: tensors[name][: rules.num_players] for name in ("value.weight", "value.bias")}
    weights = {}
    for name, tensor in tensors.items():
        shape = list(tensor.shape)
        shape[0] = {"policy": actions.NUM_ACTIONS, "value": MAX_PLAYERS}.get(name.split(".")[0], shape[0])
        if name == "hidden.0.weight":
            shape[1] = observation.SIZE
        weights[name] = np.zeros(shape, np.float32)  # the file has room for every seat
        weights[name][tuple(map(slice, tensor.shape))] = tensor.detach().cpu().numpy()
    hidden = [layer.out_features for layer in network.hidden]
    return PolicyFile(rules, {"kind": "mlp", "hidden": hidden, "activation": "relu"}, weights, origin)


def from_head(values: Tensor, head: Tensor, seats: int) -> Tensor:
    """(B, seats): each row's logits of who wins, from its own value head."""
    return values.gather(1, head[:, None] * seats + torch.arange(seats, device=head.device))


def check_network(network: nn.Module | None, rules: Rules, value_heads: int, device: str) -> None:
    """Raise `ValueError` unless the device works and the network, if any, gives what the trainer needs."""
    try:
        probe = torch.zeros(2, observation.SIZE, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"device {device!r} cannot be used: {str(error).splitlines()[0]}") from None
    if network is None:
        return
    outputs = network.to(device).eval()(probe)
    needed = (used_actions(rules.num_players), rules.num_players * value_heads)
    shapes = [tuple(each.shape) for each in outputs] if isinstance(outputs, tuple | list) else []
    fits = [len(shape) == 2 and shape[1] >= width for shape, width in zip(shapes, needed, strict=False)]
    if len(shapes) != 2 or not all(fits):
        raise ValueError(f"the network must return logits of shapes (B, 70) and (B, {needed[1]}), not {shapes}")


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


class TorchPolicy(ValueNetworkPolicy):
    """A module in memory as a policy. It shares the module's weights."""

    def __init__(self, network: nn.Module, rules: Rules, name: str = "network", temperature: float = 0.0) -> None:
        super().__init__(self._run, rules, name, temperature)
        self.network, self._seats = network, rules.num_players

    @torch.no_grad()
    def _run(self, floats: Floats) -> tuple[Floats, Floats]:
        logits, values = self.network(torch.from_numpy(floats).to(device_of(self.network)))
        logits = nn.functional.pad(logits, (0, actions.NUM_ACTIONS - logits.shape[1]))
        return logits.cpu().numpy(), values[:, : self._seats].cpu().numpy()


def load_module(path: str | os.PathLike[str], network: nn.Module, temperature: float = 0.0) -> TorchPolicy:
    """Fill a module of your own from the policy file that training it left, and make it a policy."""
    stored = PolicyFile.load(path)
    try:
        network.load_state_dict({name: torch.from_numpy(array.copy()) for name, array in stored.weights.items()})
    except RuntimeError as error:
        raise ValueError(f"{path} does not fit this module: {' '.join(str(error).split())}") from None
    return TorchPolicy(network.eval(), stored.rules, os.fspath(path), temperature)
