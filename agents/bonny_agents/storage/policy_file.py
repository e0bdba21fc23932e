"""`policy.safetensors`: weights, with the architecture, rules and observation version that they need."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bonny_agents.storage import tensor_file
from bonny_env import Rules
from bonny_env.actions import NUM_ACTIONS
from bonny_env.components import MAX_PLAYERS
from bonny_env.engine import layout
from bonny_env.formats.files import as_path
from bonny_env.support import checks

FORMAT = 1
FILE_NAME = "policy.safetensors"
ACTIVATIONS = ("relu", "tanh")
MAX_LAYERS = 32


@dataclass(frozen=True)
class PolicyFile:
    """A stored network.

    `architecture` is `{"kind": "mlp", "hidden": [...], "activation": ...}`. The weights of that kind are
    `hidden.0.weight`, `hidden.0.bias` and so on, then `policy.*` and, if it has one, `value.*`.
    A user's own Torch module has `{"kind": "torch", "class": ...}` and its state dict.
    """

    rules: Rules
    architecture: dict[str, Any]
    weights: tensor_file.Arrays
    #: How it was made, for people to read.
    origin: dict[str, Any] = field(default_factory=dict)

    def save(self, path: str | os.PathLike[str]) -> None:
        description = {
            "observation_version": layout.VERSION,
            "rules": self.rules.to_dict(),
            "architecture": self.architecture,
            "origin": self.origin,
        }
        tensor_file.write(as_path(path), "policy", FORMAT, description, self.weights)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> PolicyFile:
        """Read a file, or the one in a run's folder. What is wrong with it raises `ValueError`."""
        path = as_path(path)
        if path.is_dir():
            path /= FILE_NAME
        if not path.exists():
            raise FileNotFoundError(f"no such policy file or run: {path}")
        description, weights = tensor_file.read(path, "policy", FORMAT)
        try:
            version = description.get("observation_version")
            if version != layout.VERSION:
                raise ValueError(
                    f"it was made for observation version {checks.shown(version)}, "
                    f"and bonny_v0 has version {layout.VERSION}"
                )
            architecture = description.get("architecture")
            if not isinstance(architecture, dict):
                raise ValueError("it describes no architecture")
            if checks.one_of("architecture", architecture.get("kind"), ("mlp", "torch")) == "mlp":
                _check_mlp(architecture, weights)
            return cls(
                Rules.from_dict(description.get("rules", "none")), architecture, weights, description.get("origin", {})
            )
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def _check_mlp(architecture: dict[str, Any], weights: tensor_file.Arrays) -> None:
    hidden = architecture.get("hidden")
    if architecture.get("activation") not in ACTIVATIONS:
        raise ValueError(f"its activation must be one of {ACTIVATIONS}")
    if not isinstance(hidden, list) or len(hidden) > MAX_LAYERS:
        raise ValueError(f"its hidden layers must be a list of at most {MAX_LAYERS} widths")
    widths = [layout.SIZE, *hidden]
    layers = {f"hidden.{index}": (width, widths[index]) for index, width in enumerate(hidden)}
    layers["policy"] = (NUM_ACTIONS, widths[-1])
    if "value.weight" in weights:
        layers["value"] = (MAX_PLAYERS, widths[-1])
    for layer, shape in layers.items():
        for name, wanted in ((f"{layer}.weight", shape), (f"{layer}.bias", shape[:1])):
            array = weights.get(name)
            if array is None or array.shape != wanted or array.dtype != np.float32:
                raise ValueError(f"{name} must be float32 of shape {checks.shown(wanted)}")
            if not (np.abs(array) < 1e6).all():
                raise ValueError(f"{name} has numbers that are not finite, or absurdly large")
