"""Policy files as Torch modules."""

import os
from typing import Any

import torch
from torch import nn

from bonny_agents.networks.architectures import ARCHITECTURES
from bonny_agents.storage.policy_file import OWN_MODULE, PolicyFile
from bonny_env import Rules
from bonny_env.policy import DefaultName
from bonny_env.rules import as_rules
from bonny_env.support import PathLike, checks, code_name, has_name
from bonny_train.networks.modules import TorchPolicy, refuse_unless_module
from bonny_train.networks.trainable import Trainable, module_of


def load_module(
    path: PathLike, network: nn.Module | None = None, temperature: float = 0.0, *, rules: Rules | None = None
) -> Any:
    """Return one of Bonny's networks as a Torch module, or fill a module of your own and return it as a policy.

    Without `network`, the module computes what the file does, and is called as `TorchPolicy` describes. One that
    learned a range of rules takes observations with their `rule_features`, unless you give `rules`. Training it leaves
    an ordinary policy file. For `vary` or `opponent_values`, which change a network's shape, name it as `init` instead.

    With `network`, the policy is a `MemoryPolicy` if the module is recurrent. Its class must have the name that the
    file records, and one of Torch's own classes must have the recorded `repr`. To fine-tune it, train the policy's
    `network`.

    Args:
        path: This is a shipped network's name, a policy file or a run's folder.
        temperature: At 0 the policy plays its likeliest move.
        rules: By default these are the file's own.
    """
    rules = None if rules is None else as_rules(rules)
    stored, name = PolicyFile.load(path, rules), os.fspath(path)
    if network is None:
        if temperature:
            raise ValueError(
                "temperature is for a policy: wrap the module as TorchPolicy(module, rules, temperature=...)"
            )
        stored.rule_range.warn_if_outside(name, rules or stored.rules)
        with checks.errors_about(name):
            return _own_module(stored, rules)

    refuse_unless_module(network)
    rules = rules or stored.rules
    if isinstance(network, Trainable) and type(network) is _class_for(stored):
        _fill(network, _own_module(stored, None).state_dict(), name)
    elif has_name(network, recorded := stored.architecture.get("class", f"Bonny's own {stored.architecture['kind']}")):
        _fill(network, {key: torch.from_numpy(array.copy()) for key, array in stored.weights.items()}, name)
    else:
        raise ValueError(
            f"{path} holds the weights of {recorded}, and not of {code_name(network)}. "
            "To give them to another class all the same, take them from PolicyFile.load(path).weights"
        )
    stored.rule_range.warn_if_outside(name, rules)
    return TorchPolicy(
        network.eval(),
        rules,
        DefaultName(name),
        temperature,
        rule_range=stored.rule_range,
        remembers_series=stored.remembers_series,
    )


def _class_for(stored: PolicyFile) -> Any:
    kind = stored.architecture["kind"]
    return None if kind == OWN_MODULE else module_of(kind)


def _fill(network: nn.Module, weights: dict[str, torch.Tensor], name: str) -> None:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ValueError(f"{name} does not fit this module: {' '.join(str(error).split())}") from None


def _own_module(stored: PolicyFile, rules: Rules | None) -> Trainable:
    architecture, kind = stored.architecture, _class_for(stored)
    if kind is None:
        raise ValueError(
            f"it holds a module of your own ({checks.shown(architecture.get('class'))}): build one and pass it"
        )
    has_widths = architecture["hidden"] and kind.WIDTHS.items() <= architecture.items()
    if architecture["activation"] != "relu" or not has_widths:
        raise ValueError(
            f"Bonny's modules have ReLU, at least one hidden layer and the widths {kind.WIDTHS}: "
            "for another network, take the weights from PolicyFile.load(path).weights"
        )
    if rules is not None and ARCHITECTURES[architecture["kind"]].plays:
        stored = stored.for_rules(rules)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        module: Trainable = kind(stored.rule_range, tuple(architecture["hidden"]), 1)
        for parameter in module.parameters():  # a file may lack the value head
            parameter.zero_()
    module.take_weights(stored)
    module.has_all_actions = True
    module.remembers_series = stored.remembers_series
    return module.eval()
