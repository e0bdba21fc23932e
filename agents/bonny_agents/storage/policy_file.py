"""`policy.safetensors`: weights, with the architecture, rules and observation version that they need."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bonny_agents.storage import tensor_file
from bonny_agents.storage.shipped import shipped_name, weights_of
from bonny_env import Rules, observation
from bonny_env.actions import NUM_ACTIONS
from bonny_env.components import MAX_PLAYERS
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
    Kind "gru" also has the widths `events` and `memory`, and the further weights that `gru_shapes` lists.
    A user's own Torch module has `{"kind": "torch", "class": ...}` and its state dict.
    """

    rules: Rules
    architecture: dict[str, Any]
    weights: tensor_file.Arrays
    #: How it was made, for people to read.
    origin: dict[str, Any] = field(default_factory=dict)

    def check(self) -> None:
        """Raise `ValueError` unless the weights are those that the architecture needs."""
        if self.architecture.get("kind") != "torch":
            _check_network(self.architecture, self.weights)

    def save(self, path: str | os.PathLike[str]) -> None:
        description = {
            "observation_version": observation.VERSION,
            "rules": self.rules.to_dict(),
            "architecture": self.architecture,
            "origin": self.origin,
        }
        tensor_file.write(as_path(path), "policy", FORMAT, description, self.weights)

    @classmethod
    def load(cls, path: str | os.PathLike[str], rules: Rules | None = None) -> PolicyFile:
        """Read a file, the one in a run's folder, or a champion by its name, for `rules.num_players`.

        What is wrong with it raises `ValueError`.
        """
        name, path = shipped_name(path), as_path(path)
        if name and not (path.is_file() or (path / FILE_NAME).exists()):
            path = weights_of(name, rules)
        if path.is_dir():
            path /= FILE_NAME
        if not path.exists():
            raise FileNotFoundError(f"no such policy file or run: {path}")
        description, weights = tensor_file.read(path, "policy", FORMAT)
        try:
            version = description.get("observation_version")
            if version != observation.VERSION:
                raise ValueError(
                    f"it was made for observation version {checks.shown(version)}, "
                    f"and bonny_v0 has version {observation.VERSION}"
                )
            architecture = description.get("architecture")
            if not isinstance(architecture, dict):
                raise ValueError("it describes no architecture")
            architecture["kind"] = checks.one_of("architecture", architecture.get("kind"), ("mlp", "gru", "torch"))
            if architecture["kind"] != "torch":
                _check_network(architecture, weights)
            return cls(
                Rules.from_dict(description.get("rules", "none")), architecture, weights, description.get("origin", {})
            )
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def gru_shapes(first: int, events: int, memory: int) -> dict[str, tuple[int, ...]]:
    """What a recurrent network has beyond an MLP whose first hidden layer is this wide. `memory.*` is as in Torch."""
    from bonny_env.history import EVENT_SIZE

    gates = 3 * memory
    return {
        **{"events.weight": (events, 2 * EVENT_SIZE), "events.bias": (events,), "news.weight": (first, events)},
        **{"memory.weight_ih_l0": (gates, first), "memory.weight_hh_l0": (gates, memory)},
        **{"memory.bias_ih_l0": (gates,), "memory.bias_hh_l0": (gates,), "recall.weight": (first, memory)},
    }


def _check_network(architecture: dict[str, Any], weights: tensor_file.Arrays) -> None:
    hidden = architecture.get("hidden")
    if architecture.get("activation") not in ACTIVATIONS:
        raise ValueError(f"its activation must be one of {ACTIVATIONS}")
    if not isinstance(hidden, list) or len(hidden) > MAX_LAYERS:
        raise ValueError(f"its hidden layers must be a list of at most {MAX_LAYERS} widths")
    widths = [observation.SIZE, *hidden]
    layers = {f"hidden.{index}": (width, widths[index]) for index, width in enumerate(hidden)}
    layers["policy"] = (NUM_ACTIONS, widths[-1])
    if "value.weight" in weights:
        layers["value"] = (MAX_PLAYERS, widths[-1])
    shapes: dict[str, tuple[int, ...]] = {f"{layer}.weight": shape for layer, shape in layers.items()}
    shapes |= {f"{layer}.bias": shape[:1] for layer, shape in layers.items()}
    if architecture["kind"] == "gru":
        sizes = (checks.whole_number(key, architecture.get(key), 1, 2**16) for key in ("events", "memory"))
        shapes |= gru_shapes(checks.whole_number("the first hidden width", [*hidden, 0][0], 1, 2**16), *sizes)
    for name, wanted in shapes.items():
        array = weights.get(name)
        if array is None or array.shape != wanted or array.dtype != np.float32:
            raise ValueError(f"{name} must be float32 of shape {checks.shown(wanted)}")
        if not (np.abs(array) < 1e6).all():
            raise ValueError(f"{name} has numbers that are not finite, or absurdly large")
