"""`policy.safetensors`: weights, with the architecture, rules and observation version that they need."""

from __future__ import annotations

import base64
import functools
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from bonny_agents.networks.architectures import ARCHITECTURES
from bonny_agents.networks.layers import folded
from bonny_agents.storage import tensor_file
from bonny_agents.storage.shipped import FILE_NAME, shipped_name, weights_of
from bonny_env import Rules, observation
from bonny_env.policy import digest_of
from bonny_env.rule_range import MAX_ENTRIES, RuleRange, as_vary, listed_rules, plain
from bonny_env.rules import as_rules
from bonny_env.support import Arrays, Json, PathLike, as_path, checks

#: A file with `rule_sets` is of format 3, one with `vary` of format 2, and any other of format 1.
FORMAT = 3
#: The kind of a file that holds a Torch module of the user's.
OWN_MODULE = "torch"
#: In the architecture of a network with memory that was trained over series, this is true.
REMEMBERS_SERIES = "remembers_series"
#: In a run's folder.
SNAPSHOTS = "snapshots"


@dataclass(frozen=True)
class PolicyFile:
    """Holds a stored network of up to 4 GB, and the rules that it learned.

    All tensors are float32, and are laid out as in `torch.nn.Linear`. The architecture's "kind" says which there are:

    - An "mlp" has the "hidden" widths and an "activation", which is "relu" or "tanh". Its tensors are
      `hidden.0.weight`, `hidden.0.bias` and so on from 160 inputs, `policy.*` with 70 logits, and optionally `value.*`
      with 5 logits of who wins.
    - A "gru" also has the widths "events" and "memory", and the tensors `events.*`, `news.weight`, `memory.*` and
      `recall.weight`.
    - A "symmetric" network has the width "rival", a "counting" one also "habit", and a "relational" one also "pair" and
      "evidence". A "judge" has its "inputs" and "seats". Their classes in `bonny_agents.networks` list their tensors.
    - The kind "torch" has your own module's name as "class", and its state dict in that module's own types and layout.

    A network that was trained across rules also has `hidden_rules.weight` and `hidden_rules.bias`. They map the
    `rule_features` to a term that is added to `hidden.0.bias`.
    """

    #: It learned these rules.
    rules: Rules
    #: This describes the network, as JSON values.
    architecture: Json
    #: These are its tensors by name.
    weights: Arrays
    #: This says how it was made, for people to read.
    origin: Json = field(default_factory=dict)
    #: If it learned a `RuleRange`, this says how that differed from `rules`.
    vary: Mapping[str, Any] = field(default_factory=dict)
    #: If it learned a list of rules, this is the list.
    rule_sets: tuple[Rules, ...] = ()

    @classmethod
    def for_range(cls, rule_range: RuleRange, architecture: Json, weights: Arrays) -> PolicyFile:
        """Internal: that of a network which has learned this range."""
        return cls(rule_range.rules, architecture, weights, vary=rule_range.vary, rule_sets=rule_range.rule_sets)

    @functools.cached_property
    def rule_range(self) -> RuleRange:
        """This `RuleRange` has all the rules that it learned."""
        return RuleRange.of_list(self.rule_sets, self.rules) if self.rule_sets else RuleRange(self.rules, self.vary)

    @property
    def remembers_series(self) -> bool:
        """This says whether it has learned to keep its state from one game of a series to the next."""
        return self.architecture.get(REMEMBERS_SERIES) is True

    def for_rules(self, rules: Rules) -> PolicyFile:
        """Return the ordinary file that plays as this one does under these rules."""
        if self.rule_range.is_varied and self.architecture.get("kind") == OWN_MODULE:
            raise ValueError("a module of your own reads the rules in its own way, which cannot be folded into it")
        if self.rule_range.is_varied and self.architecture.get("kind") == "judge":
            raise ValueError("a judge that learned a range reads the dice in its own way: use its file as it is")
        return PolicyFile(as_rules(rules), self.architecture, folded(self.weights, as_rules(rules)), self.origin)

    def check(self) -> None:
        """Raise `ValueError` unless the weights are those that the architecture needs."""
        if self.architecture.get("kind") != OWN_MODULE:
            self._network().check(self.architecture, self.weights)

    def forward(self, rules: Rules | None = None, xp: Any = np) -> Any:
        """Return the network as a function on the arrays of a namespace such as `jax.numpy`.

        For "mlp" and "symmetric", it maps (B, 160) float32 observations to (B, 70) action logits and (B, players)
        logits of who wins. The second is None without a value head. Illegal actions are not masked. The other kinds
        take further inputs, which their classes describe.
        """
        self.check()
        return self._network()(self.architecture, self.weights, self.rules if rules is None else as_rules(rules), xp)

    def digest(self) -> str:
        """Return a text that changes with any weight, and with the architecture."""
        return digest_of(self.content())

    def content(self) -> dict[str, object]:
        """Internal: all that decides what the network computes, as JSON values."""
        return {"weights": tensor_file.checksum(self.weights)[:16], "architecture": dict(self.architecture)}

    def save(self, path: PathLike) -> None:
        """Write the file, whole or not at all."""
        tensor_file.write(as_path(path), "policy", self._format(), self._description(), self.weights)

    def to_dict(self) -> Json:
        """Return the whole file as JSON values, for a place that can name no file, such as an env's spec."""
        weights = base64.b64encode(safetensors.numpy.save(tensor_file.packed(self.weights))).decode()
        return {"kind": "policy", "format": self._format(), **self._description(), "weights": weights}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> PolicyFile:
        """Read what `to_dict` gives. Damaged data raises `ValueError`."""
        if data.get("kind") != "policy":
            raise ValueError(f"{checks.shown(data)} is no policy")
        checks.format_version("policy", data.get("format"), FORMAT)
        try:
            weights = safetensors.numpy.load(base64.b64decode(data.get("weights", "")))
        except tensor_file.UNREADABLE as error:
            raise ValueError(f"this policy's weights are damaged: {error}") from None
        return cls._checked(data, weights)

    @classmethod
    def load(cls, path: PathLike, rules: Rules | None = None) -> PolicyFile:
        """Read a file, the one in a run's folder, or a shipped network by its name, for `rules.num_players`.

        A damaged file raises `ValueError`.
        """
        name = shipped_name(path)
        path = weights_of(name, rules) if name else as_path(path)
        if path.is_dir():
            if not (path / FILE_NAME).exists() and (inner := min(path.glob(f"*/{FILE_NAME}"), default=None)):
                raise FileNotFoundError(f"{path} is a folder of runs: name one of them, such as {inner.parent}")
            path /= FILE_NAME
        if not path.exists():
            raise FileNotFoundError(f"no such policy file or run: {path}")
        description, weights = tensor_file.read(path, "policy", FORMAT)
        with checks.errors_about(path):
            return cls._checked(description, weights)

    @classmethod
    def _checked(cls, description: Mapping[str, Any], weights: Arrays) -> PolicyFile:
        version = description.get("observation_version")
        if version != observation.VERSION:
            raise ValueError(
                f"it was made for observation version {checks.shown(version)}, "
                f"and bonny_v0 has version {observation.VERSION}"
            )
        architecture = description.get("architecture")
        if not isinstance(architecture, dict):
            raise ValueError("it describes no architecture")
        kind = checks.one_of("architecture", architecture.get("kind"), (*ARCHITECTURES, OWN_MODULE))
        rules = Rules.from_dict(description.get("rules", "none"))
        stored = cls(
            rules,
            architecture | {"kind": kind},
            weights,
            description.get("origin", {}),
            as_vary(description.get("vary", {})),
            listed_rules("rule_sets", description.get("rule_sets", ()), MAX_ENTRIES),
        )
        stored.check()
        return stored

    def _network(self) -> Any:
        if self.architecture.get("kind") == OWN_MODULE:
            raise ValueError(
                f"this policy file holds a Torch module of your own ({checks.shown(self.architecture.get('class'))}), "
                "and needs its class: call bonny_train.load_module(path, module), or give bonny benchmark --network. "
                "Other commands take module:function, where the function takes the rules and returns that policy"
            )
        kind = checks.one_of("architecture", self.architecture.get("kind"), ARCHITECTURES)
        return pkgutil.resolve_name(ARCHITECTURES[kind].network)

    def _description(self) -> Json:
        return {
            "observation_version": observation.VERSION,
            "rules": self.rules.to_stored(),
            "architecture": self.architecture,
            "origin": self.origin,
            **({"vary": plain(self.vary)} if self.vary else {}),
            **({"rule_sets": [each.to_stored() for each in self.rule_sets]} if self.rule_sets else {}),
        }

    def _format(self) -> int:
        return FORMAT if self.rule_sets else 2 if self.vary else 1


def snapshots_in(folder: Path) -> list[Path]:
    """Those that are named by their steps, in that order. A file that was set aside has another name."""
    return sorted(path for path in folder.glob("*.safetensors") if path.stem.isdecimal())
