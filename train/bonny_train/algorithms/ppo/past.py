"""A run's earlier versions, as opponents."""

import copy
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import nn

from bonny_agents.networks.architectures import ARCHITECTURES
from bonny_agents.networks.compiled import CompiledNetwork
from bonny_agents.policies.network import LogitPolicy, NetworkPolicy
from bonny_env import RuleRange, Rules
from bonny_train.networks.modules import TorchPolicy
from bonny_train.networks.trainable import Trainable
from bonny_train.run.settings.config_values import PAST


class PastVersions:
    """Copies of a network, which sample their moves.

    Args:
        architecture: the network's, or None for a module of the user's.
    """

    def __init__(self, network: nn.Module, count: int, architecture: str | None, rule_range: RuleRange) -> None:
        #: What a checkpoint stores. After its weights are loaded, call `refresh`.
        self.modules = nn.ModuleList(copy.deepcopy(network) for _ in range(count))
        self._architecture = architecture and ARCHITECTURES[architecture]
        self._range = rule_range
        #: The compiled copies of the modules, each with its module and its rules.
        self._compiled: list[tuple[CompiledNetwork, Trainable, Rules]] = []

    def opponents(self) -> list[Callable[[Rules], LogitPolicy]]:
        return [self._opponent(module) for module in self.modules]

    def replace(self, index: int, network: nn.Module) -> None:
        """Its policies play with this network's weights from their next move on."""
        self.modules[index].load_state_dict(network.state_dict())
        self.refresh(self.modules[index])

    def refresh(self, only: nn.Module | None = None) -> None:
        for compiled, module, rules in self._compiled:
            if only in (None, module):
                compiled.take_weights(self._in_numpy(module, rules))

    def _opponent(self, module: Any) -> Callable[[Rules], LogitPolicy]:
        def policy_for(rules: Rules) -> LogitPolicy:
            if not self._architecture:
                return TorchPolicy(module, rules, PAST, 1.0, rule_range=self._range)
            if self._architecture.has_memory:
                return module.as_policy(rules, PAST, 1.0)  # type: ignore[no-any-return]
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
