"""Torch modules as policies. `TorchPolicy` says what a module must compute."""

import abc
import copy
import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents.policies.network import LogitPolicy, ValueNetworkPolicy
from bonny_agents.storage.policy_file import OWN_MODULE, REMEMBERS_SERIES, PolicyFile
from bonny_env import BatchEnv, RuleRange, Rules, actions, history, observation
from bonny_env.policy import DefaultName, as_inputs
from bonny_env.support import Array, Events, Floats, Ints, Mask, checks, code_name, eval_mode
from bonny_train.networks.mlp import used_actions
from bonny_train.networks.recurrent import events_for, is_recurrent, table_sizes
from bonny_train.networks.recurrent_checks import ROWS, checked_initial_state, checked_outputs
from bonny_train.networks.trainable import Trainable, is_bonnys

_UNNAMED = DefaultName("network")
#: What a recurrent module says of itself.
_DECLARED = ("initial_state", "event_form")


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
    refuse_unless_module(network)
    if isinstance(network, Trainable):
        network.refuse_other_use(rule_range, value_heads)
    if is_recurrent(network):
        rules = rule_range.rules
        seen = BatchEnv(ROWS, rules, seed=0).reset().observation
        seen = observation.with_rule_features(seen, rules) if rule_range.is_varied else seen
        with eval_mode(network.to(device)), torch.no_grad():
            outputs = checked_outputs(network, torch.from_numpy(seen).to(device))
        _check_outputs(outputs, used_actions(seats), seats * value_heads)
        return
    try:
        with eval_mode(network.to(device)):
            outputs = network(probe)
    except TypeError as error:
        raise ValueError(f"a network that takes more than the observation must have initial_state: {error}") from error
    except RuntimeError as error:
        inputs = (
            "the observation and, since the rules vary, its rule_features"
            if rule_range.is_varied
            else "the observation"
        )
        raise ValueError(f"the network must take (B, {size}) floats, {inputs}: {str(error).splitlines()[0]}") from error
    _check_outputs(outputs, used_actions(seats), seats * value_heads)


def refuse_unless_module(network: object) -> None:
    if isinstance(network, ModulePolicy):
        raise ValueError("network must be a module, and this is a policy: its module is its attribute `network`")
    if not isinstance(network, nn.Module):
        raise ValueError(f"network must be an instance of torch.nn.Module, not {checks.shown(network)}")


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


def deep_copy(network: nn.Module) -> nn.Module:
    """A deep copy. That scatters an RNN's weights, which cuDNN wants in one block, so they are gathered again."""
    copied = copy.deepcopy(network)
    for part in copied.modules():
        if isinstance(part, nn.RNNBase):
            part.flatten_parameters()
    return copied


def frozen_copy(network: nn.Module) -> nn.Module:
    """One that later training leaves as it is."""
    try:
        return deep_copy(network).eval()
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
        vars(self).update({name: getattr(network, name) for name in _DECLARED if hasattr(network, name)})

    def forward(self, *inputs: Tensor) -> object:
        return self.call(self.weights, inputs)


def _call_with(network: nn.Module, weights: dict[str, Tensor], inputs: tuple[Tensor, ...]) -> object:
    with eval_mode(network):
        return torch.func.functional_call(network, weights, inputs, tie_weights=False)


class ModulePolicy(LogitPolicy):
    """A module in memory as a policy. `TorchPolicy` makes one of the right kind."""

    def __init__(
        self,
        network: nn.Module,
        rules: Rules,
        name: str = _UNNAMED,
        temperature: float = 0.0,
        *,
        rule_range: RuleRange | None = None,
        remembers_series: bool | None = None,
    ) -> None:
        if remembers_series is None:
            remembers_series = getattr(network, "remembers_series", False)
        if checks.flag("remembers_series", remembers_series) and not is_recurrent(network):
            raise ValueError("remembers_series needs a recurrent module, which has initial_state")
        own_range = network.rule_range if isinstance(network, Trainable) and network.rule_range.is_varied else None
        architecture = {REMEMBERS_SERIES: True} if remembers_series else {}
        super().__init__(self._run, rules, name, temperature, rule_range or own_range or RuleRange(rules), architecture)
        self.network = network

    def _play_under(self, rules: Rules) -> None:
        self.rules = rules
        self._forward = self._run

    def to_file(self) -> PolicyFile:
        """Return a `PolicyFile` with the present weights. That of one of Bonny's own modules plays without Torch."""
        if is_bonnys(self.network):
            ordinary = self.network.to_file()
            return PolicyFile.for_range(self.rule_range, ordinary.architecture | self._architecture, ordinary.weights)
        if isinstance(self.network, _WithOldWeights):
            name, tensors = self.network.class_name, self.network.weights
        else:
            name, tensors = code_name(self.network), self.network.state_dict()
        state = {key: tensor.cpu().numpy().copy() for key, tensor in tensors.items()}
        return PolicyFile.for_range(self.rule_range, {"kind": OWN_MODULE, "class": name} | self._architecture, state)

    @abc.abstractmethod
    def _run(self, floats: Floats, *others: Any, **options: Any) -> tuple[Floats, Any]:
        """The (B, 70) action logits, and what else the subclass needs."""

    def _call(self, floats: Floats, *others: Tensor) -> Any:
        floats = observation.with_rule_features(floats, self.rules) if self._takes_rule_features else floats
        with eval_mode(self.network), torch.no_grad():
            return self.network(torch.from_numpy(floats).to(device_of(self.network)), *others)

    def _logits_in(self, outputs: Any, value_columns: int = 1) -> Floats:
        _check_outputs(outputs, used_actions(self.rules.num_players), value_columns)
        return nn.functional.pad(outputs[0], (0, actions.NUM_ACTIONS - outputs[0].shape[1])).cpu().numpy()


class TorchPolicy(ModulePolicy, ValueNetworkPolicy):
    """Plays a Torch module, whose weights it shares. A recurrent module gives a `MemoryPolicy`.

    It plays in eval mode, and leaves the module in the mode that it had.

    A module maps (B, 160) observations to a tuple. That has (B, 70) action logits, and (B, players) logits of who wins
    with the observer's first. Further columns are ignored. Further outputs go to the loss alone, and each must have a
    row for each observation.

    - With `vary`, the 44 `rule_features` follow each observation, and the players are those of the largest table.
    - With `opponent_values`, the logits of who wins stand once more for each different opponent. A mixture and "past"
      each count as one.
    - With `habit_weight`, the third output is (B, 4, 38) logits of the rivals' habits.

    A module with a method `initial_state(count)` is recurrent. That method gives one tensor of any shape, whose leading
    axis is `count`. It must not be random, and is learned if it is a parameter. `forward(observation, events, state)`
    then makes one choice, and returns the tuple and the next state. `events` has the (B, N, 50) flags of all that the
    seat has seen since its last choice, padded with zeros in front.

    N differs from call to call, so the outputs must not depend on the padding. Nor may one row depend on another, so
    use LayerNorm in place of batch norm. `train` checks both at its start. Two declarations make such a module quicker:

    - With the attribute `event_form = "index"`, `events` is (B, N) integers. Each is a row of `history.flag_table`,
      with 0 for padding, which suits `nn.EmbeddingBag`.
    - An update calls `unroll(observation, events, state, batch_sizes)` once for whole sequences, in place of a loop
      over `forward`. The rows lie as in Torch's `PackedSequence`, and `state` has a row for each sequence. It returns
      the tuple alone, which must equal that of `forward`.

    Args:
        network: This is the module, which stays available under this name.
        rules: It plays under these.
        name: It appears in reports.
        temperature: At 0 it plays its likeliest move.
        rule_range: It has learned this `RuleRange`. If that varies, it reads `rule_features`.
        remembers_series: If true, a recurrent module keeps its state from one game of a series to the next. The default
            is the module's attribute of this name, which `load_module` sets, or else false.
    """

    def __new__(cls, network: Any = None, *arguments: Any, **options: Any) -> Any:
        if not is_recurrent(network):
            return super().__new__(cls)
        if cls is not TorchPolicy:
            raise TypeError(f"{cls.__name__} cannot play a recurrent module: wrap TorchPolicy(module, rules) instead")
        return RecurrentTorchPolicy(network, *arguments, **options)

    def _run(self, floats: Floats, with_values: bool) -> tuple[Floats, Floats | None]:
        outputs, seats = self._call(floats), self.rules.num_players
        logits = self._logits_in(outputs, seats if with_values else 1)
        return logits, outputs[1][:, :seats].cpu().numpy() if with_values else None


class RecurrentTorchPolicy(ModulePolicy):
    """What `TorchPolicy` gives for a recurrent module."""

    def initial_state(self, count: int) -> Array:
        return initial_states(self.network, count)

    def act_from(
        self, state: Array, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Array]:
        floats, masks = as_inputs(observation, action_mask, self._takes_rule_features)
        logits, state = self._run(floats, history.indices_of(history.checked(events), table_sizes(floats)), state)
        return self._choose(logits, masks, rng), state

    def _run(self, floats: Floats, indices: Array, state: Array) -> tuple[Floats, Array]:
        device = device_of(self.network)
        outputs, after = self._call(
            floats, events_for(self.network, indices, device), torch.tensor(state, device=device)
        )
        return self._logits_in(outputs), after.cpu().numpy()


@torch.no_grad()
def initial_states(network: Any, count: int) -> Array:
    """Those of a recurrent module, as an env keeps them."""
    return np.array(checked_initial_state(network, count).detach().cpu().numpy())
