"""A run's earlier versions, as opponents."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn

from bonny_agents.networks.architectures import ARCHITECTURES
from bonny_agents.networks.compiled import CompiledNetwork
from bonny_agents.policies.network import LogitPolicy, NetworkPolicy
from bonny_env import RuleRange, Rules
from bonny_train.networks.modules import TorchPolicy, deep_copy
from bonny_train.networks.recurrent import is_recurrent
from bonny_train.networks.trainable import Trainable, is_bonnys
from bonny_train.run.settings.config_values import PAST


class PastVersions:
    """Copies of a network, which sample their moves. Bonny's own without memory play in compiled code."""

    def __init__(self, network: nn.Module, count: int, rule_range: RuleRange, remembers_series: bool = False) -> None:
        #: What a checkpoint stores. After its weights are loaded, call `refresh`.
        self.modules = nn.ModuleList(deep_copy(network) for _ in range(count))
        #: For each, a function from the rules to its policy.
        self.opponents = [self._opponent(module) for module in self.modules]
        self._range = rule_range
        self._remembers_series = remembers_series
        #: The compiled copies of the modules, each with its module and its rules.
        self._compiled: list[tuple[CompiledNetwork, Trainable, Rules]] = []

    def replace(self, index: int, network: nn.Module) -> None:
        """Its policies play with this network's weights from their next move on."""
        self.modules[index].load_state_dict(network.state_dict())
        self.refresh(self.modules[index])

    def refresh(self, only: nn.Module | None = None) -> None:
        for compiled, module, rules in self._compiled:
            if only in (None, module):
                compiled.take_weights(self._in_numpy(module, rules))

    def _opponent(self, module: Any) -> Callable[[Rules], LogitPolicy]:
        @functools.cache
        def policy_for(rules: Rules) -> LogitPolicy:
            if is_recurrent(module) or not is_bonnys(module):
                return TorchPolicy(  # type: ignore[no-any-return]
                    module, rules, PAST, 1.0, rule_range=self._range, remembers_series=self._remembers_series
                )
            compiled = CompiledNetwork(self._in_numpy(module, rules))
            self._compiled.append((compiled, module, rules))
            return NetworkPolicy(compiled, rules, PAST, 1.0, self._range)

        vars(policy_for)["rules_key"] = lambda _: None  # it reads each game's rules, so one serves a size of table
        return policy_for

    @staticmethod
    def _in_numpy(module: Trainable, rules: Rules) -> object:
        """The weights are not checked, since the learner reports it when they have diverged."""
        file = module.to_file()
        network = pkgutil.resolve_name(ARCHITECTURES[file.architecture["kind"]].network)
        return network(file.architecture, file.weights, rules, np)
