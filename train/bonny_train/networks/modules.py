"""Torch modules as policies.

Any `nn.Module` can take the MLP's place. It maps (B, 160) observations to (B, 70) action logits and
(B, num_players) logits of who wins, in the observer's order. With `opponent_values`, as many again
follow for each different opponent. Further columns are ignored, and further outputs go to the loss alone. With `vary`,
each observation is followed by its `rule_features`, and `num_players` is that of the largest table.
"""

import copy
import functools
import os
from typing import Any

import torch
from torch import Tensor, nn

from bonny_agents.policies.network import ValueNetworkPolicy
from bonny_agents.storage.policy_file import OWN_MODULE, PolicyFile
from bonny_env import RuleRange, Rules, actions, observation
from bonny_env.policy import DefaultName
from bonny_env.rules import as_rules
from bonny_env.support import Floats, PathLike, checks, code_name, eval_mode, has_name
from bonny_train.networks.mlp import used_actions

_UNNAMED = DefaultName("network")


def from_head(values: Tensor, head: Tensor, seats: int) -> Tensor:
    """(B, seats): each row's logits of who wins, from its own value head."""
    if values.shape[1] == seats:
        return values
    return values.gather(1, head[:, None] * seats + torch.arange(seats, device=head.device))


def check_network(network: nn.Module | None, rule_range: RuleRange, value_heads: int, device: str) -> None:
    """Raise `ValueError` unless the device works and the network, if any, gives what the trainer needs."""
    size = observation.SIZE + observation.RULES_SIZE * rule_range.is_varied
    seats = rule_range.table_sizes[-1]
    try:
        probe = torch.zeros(2, size, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"device {device!r} cannot be used: {str(error).splitlines()[0]}") from None
    if network is None:
        return
    if not isinstance(network, nn.Module):
        raise ValueError(f"network must be an instance of torch.nn.Module, not {checks.shown(network)}")
    try:
        with eval_mode(network.to(device)):
            outputs = network(probe)
    except RuntimeError as error:
        inputs = "the observation and, with vary, its rule_features" if rule_range.is_varied else "the observation"
        raise ValueError(f"the network must take (B, {size}) floats, {inputs}: {str(error).splitlines()[0]}") from error
    _check_outputs(outputs, used_actions(seats), seats * value_heads)


def _check_outputs(outputs: Any, *widths: int) -> None:
    is_several = isinstance(outputs, tuple | list)
    shapes = [tuple(getattr(each, "shape", ())) for each in (outputs[:2] if is_several else [outputs])]
    fits = [len(shape) == 2 and shape[1] >= width for shape, width in zip(shapes, widths, strict=False)]
    if fits != [True, True]:
        raise ValueError(
            f"the network must return logits of shapes (B, 70) and (B, {widths[1]}), of the actions and of who wins, "
            f"not {shapes}. If it has no value head, let it return zeros as the second"
        )


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def frozen_copy(network: nn.Module) -> nn.Module:
    """One that later training leaves as it is."""
    try:
        return copy.deepcopy(network).eval()
    except (RuntimeError, TypeError):  # such as a module with `weight_norm`, or one that holds a lock
        return _WithOldWeights(network)


class _WithOldWeights(nn.Module):
    """Runs the module that is in training, with the weights that it has now."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.call = functools.partial(_call_with, network)
        self.class_name = code_name(network)
        self.weights = {name: each.clone() for name, each in network.state_dict().items()}
        self.on_device = nn.Parameter(torch.zeros(0, device=device_of(network)))

    def forward(self, observation: Tensor) -> object:
        return self.call(self.weights, observation)


def _call_with(network: nn.Module, weights: dict[str, Tensor], observation: Tensor) -> object:
    with eval_mode(network):
        return torch.func.functional_call(network, weights, (observation,), tie_weights=False)


class TorchPolicy(ValueNetworkPolicy):
    """A module in memory as a policy. It shares the module's weights.

    It plays in eval mode, and leaves the module in the mode that it had.
    """

    def __init__(
        self,
        network: nn.Module,
        rules: Rules,
        name: str = _UNNAMED,
        temperature: float = 0.0,
        *,
        rule_range: RuleRange | None = None,
    ) -> None:
        super().__init__(self._run, rules, name, temperature, rule_range or RuleRange(rules))
        self.network = network

    def _play_under(self, rules: Rules) -> None:
        self.rules = rules
        self._forward = self._run

    def to_file(self) -> PolicyFile:
        """With the weights as they are now."""
        if isinstance(self.network, _WithOldWeights):
            name, tensors = self.network.class_name, self.network.weights
        else:
            name, tensors = code_name(self.network), self.network.state_dict()
        state = {key: tensor.cpu().numpy().copy() for key, tensor in tensors.items()}
        return PolicyFile.for_range(self.rule_range, {"kind": OWN_MODULE, "class": name}, state)

    @torch.no_grad()
    def _run(self, floats: Floats, with_values: bool) -> tuple[Floats, Floats | None]:
        floats = observation.with_rule_features(floats, self.rules) if self._takes_rule_features else floats
        with eval_mode(self.network):
            outputs = self.network(torch.from_numpy(floats).to(device_of(self.network)))
        seats = self.rules.num_players
        _check_outputs(outputs, used_actions(seats), seats if with_values else 1)
        logits, values, *_ = outputs
        logits = nn.functional.pad(logits, (0, actions.NUM_ACTIONS - logits.shape[1]))
        return logits.cpu().numpy(), values[:, :seats].cpu().numpy() if with_values else None


def load_module(
    path: PathLike, network: nn.Module, temperature: float = 0.0, *, rules: Rules | None = None
) -> TorchPolicy:
    """Fill a module of your own from the policy file that training it left, as a policy for its rules or for these.

    Its class must have the name that the file records. One of Torch's own classes must have the recorded `repr`.
    """
    stored = PolicyFile.load(path)
    rules = stored.rules if rules is None else as_rules(rules)
    recorded = stored.architecture.get("class", f"Bonny's own {stored.architecture['kind']}")
    if not has_name(network, recorded):
        raise ValueError(
            f"{path} holds the weights of {recorded}, and not of {code_name(network)}. "
            "To give them to another class all the same, take them from PolicyFile.load(path).weights"
        )
    stored.rule_range.warn_if_outside(os.fspath(path), rules)
    try:
        network.load_state_dict({name: torch.from_numpy(array.copy()) for name, array in stored.weights.items()})
    except RuntimeError as error:
        raise ValueError(f"{path} does not fit this module: {' '.join(str(error).split())}") from None
    return TorchPolicy(network.eval(), rules, DefaultName(os.fspath(path)), temperature, rule_range=stored.rule_range)
