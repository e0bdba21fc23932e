"""Trained networks as policies, in NumPy alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bonny_agents.policies.inputs import as_masks, as_observations
from bonny_agents.policies.sampling import choose_by_logits
from bonny_agents.storage.policy_file import PolicyFile
from bonny_env import Rules
from bonny_env.engine.layout import used_size
from bonny_env.policy import Floats, Mask
from bonny_env.support import checks

#: (B, size) observations to (B, 70) action logits and, if there are any, (B, num_players) value logits.
Forward = Callable[[Floats], tuple[Floats, Any]]


class NetworkPolicy:
    """Plays a network's likeliest move, or with a temperature above 0 samples from it."""

    def __init__(self, forward: Forward, rules: Rules, name: str, temperature: float = 0.0) -> None:
        self.rules, self.temperature = rules, checks.number("temperature", temperature, 0, 1e6)
        self.name = f"{name}(temperature={temperature:g})" if temperature else name
        self._forward = forward

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        logits = self._logits(observation, action_mask)
        if self.temperature == 0:
            return logits.argmax(axis=1)  # type: ignore[no-any-return]
        return sample(self._tempered(logits), as_masks(action_mask), rng)[0]

    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.float64]:
        """What `act` draws from: at temperature 0, all on one action."""
        logits = self._logits(observation, action_mask)
        if self.temperature == 0:
            return np.eye(logits.shape[1])[logits.argmax(axis=1)]  # type: ignore[no-any-return]
        return np.asarray(softmax(self._tempered(logits).astype(np.float64), axis=1))

    def preferences(self, observation: Floats, action_mask: Mask) -> NDArray[np.float64]:
        """The network's own distribution over the legal actions, whatever the temperature."""
        return np.asarray(softmax(self._logits(observation, action_mask).astype(np.float64), axis=1))

    def _logits(self, observation: Floats, action_mask: Mask) -> Floats:
        floats = as_observations(observation)
        return np.where(as_masks(action_mask, len(floats)), self._forward(floats)[0], np.float32(-1e30))

    def _tempered(self, logits: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (logits - logits.max(axis=1, keepdims=True)) / np.float32(max(self.temperature, 1e-30))  # type: ignore[no-any-return]


class ValueNetworkPolicy(NetworkPolicy):
    """A `NetworkPolicy` that also knows each seat's chance to win."""

    def values(self, observation: Floats) -> Floats:
        return np.asarray(softmax(self._forward(as_observations(observation))[1], axis=1))


class Mlp:
    """The forward pass of a policy file's network."""

    def __init__(self, stored: PolicyFile, num_players: int) -> None:
        def layer(name: str) -> tuple[Floats, Floats]:
            return np.ascontiguousarray(stored.weights[f"{name}.weight"].T), stored.weights[f"{name}.bias"]

        self._hidden = [layer(f"hidden.{index}") for index in range(len(stored.architecture["hidden"]))]
        self._policy = layer("policy")
        self._value = layer("value") if "value.weight" in stored.weights else None
        self._is_relu = stored.architecture["activation"] == "relu"
        self._seats = num_players

    def __call__(self, observation: Floats) -> tuple[Floats, Any]:
        x = observation[:, : used_size(self._seats)]
        for layer in self._hidden:
            x = _affine(x, *layer)
            x = np.maximum(x, 0, out=x) if self._is_relu else np.tanh(x, out=x)
        return _affine(x, *self._policy), self._value and _affine(x, *self._value)[:, : self._seats]


def from_file(stored: PolicyFile, rules: Rules, name: str, temperature: float = 0.0) -> NetworkPolicy:
    if stored.architecture["kind"] != "mlp":
        raise ValueError(
            f"{name} holds a Torch module of your own ({checks.shown(stored.architecture.get('class'))}): "
            "build one and call bonny_train.load_module(path, module)"
        )
    kind = ValueNetworkPolicy if "value.weight" in stored.weights else NetworkPolicy
    return kind(Mlp(stored, rules.num_players), rules, name, temperature)


def sample(logits: Floats, masks: Mask, rng: np.random.Generator) -> tuple[NDArray[np.int64], Floats]:
    """An action from each row's softmax over its legal actions, and that action's log-probability."""
    actions, log_probabilities = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    choose_by_logits(
        np.ascontiguousarray(logits, np.float32), masks, rng.random(len(masks)), actions, log_probabilities
    )
    return actions, log_probabilities


def _affine(x: Floats, weight: Floats, bias: Floats) -> Floats:
    y = x @ weight[: x.shape[1]]
    y += bias
    return y
