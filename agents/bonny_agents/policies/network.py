"""Trained networks as policies."""

import copy
from collections.abc import Callable, Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bonny_agents.policies.inputs import as_masks, as_observations
from bonny_agents.policies.sampling import choose_by_logits, choose_likeliest
from bonny_agents.storage.policy_file import PolicyFile
from bonny_env import RuleRange, Rules
from bonny_env.policy import Floats, Mask, ReadsRules, warn_if_unfit
from bonny_env.support import checks
from bonny_env.support.arrays import plain

#: From (B, size) observations and whether values are wanted, to (B, 70) action logits and any value logits.
Forward = Callable[[Floats, bool], tuple[Floats, Any]]


class LogitPolicy(ReadsRules):
    """Plays a network's likeliest move, or with a temperature above 0 samples from it."""

    #: The rules that it learned, where they are known.
    rule_range: RuleRange | None = None
    #: Whether each observation may be followed by the `rule_features` of its own game, at a table of this size.
    takes_rule_features = False
    is_thread_safe = False
    #: Of its weights, where they are from a file.
    digest: str | None = None
    stored: PolicyFile | None = None
    _forward: Any

    def __init__(self, rules: Rules, name: str, temperature: float = 0.0) -> None:
        self.rules, self.temperature = rules, checks.number("temperature", temperature, 0, 1e6)
        self.name = f"{name}(temperature={temperature:g})" if temperature else name

    def under(self, rules: Rules) -> Self:
        warn_if_unfit(self.name, self.rule_range or RuleRange(self.rules, {}), rules)
        policy = copy.copy(self)
        policy.rules = rules
        policy._forward = policy._new_forward()
        return policy

    def _new_forward(self) -> Any:
        """For its present `rules`."""
        if self.stored is None:
            raise ValueError(f"{self.name} is bound to its own rules: give its file, to play it under others")
        return self.stored.forward(self.rules)

    def rules_key(self, rules: Rules) -> Hashable:
        """It plays alike under all. Those that it did not learn are loaded apart, so that it warns of them."""
        return self.rule_range is None or rules in self.rule_range

    def _choose(self, logits: Floats, masks: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        if self.temperature == 0:
            return likeliest(logits, masks)
        return sample(self._tempered(_masked(logits, masks)), masks, rng)[0]

    def _tempered(self, logits: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (logits - logits.max(axis=1, keepdims=True)) / np.float32(max(self.temperature, 1e-30))  # type: ignore[no-any-return]


class NetworkPolicy(LogitPolicy):
    """A network without memory."""

    def __init__(self, forward: Forward, rules: Rules, name: str, temperature: float = 0.0) -> None:
        super().__init__(rules, name, temperature)
        self._forward = forward

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        return self._choose(*self._logits(observation, action_mask), rng)

    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.float64]:
        """What `act` draws from: at temperature 0, all on one action."""
        logits = _masked(*self._logits(observation, action_mask))
        if self.temperature == 0:
            return np.eye(logits.shape[1])[logits.argmax(axis=1)]  # type: ignore[no-any-return]
        return np.asarray(softmax(self._tempered(logits).astype(np.float64), axis=1))

    def preferences(self, observation: Floats, action_mask: Mask) -> NDArray[np.float64]:
        """The network's own distribution over the legal actions, whatever the temperature."""
        return np.asarray(softmax(_masked(*self._logits(observation, action_mask)).astype(np.float64), axis=1))

    def _logits(self, observation: Floats, action_mask: Mask) -> tuple[Floats, Mask]:
        floats = as_observations(observation, self.takes_rule_features)
        masks = as_masks(action_mask, len(floats))
        return self._forward(floats, False)[0], masks


class ValueNetworkPolicy(NetworkPolicy):
    """A `NetworkPolicy` that also knows each seat's chance to win."""

    def values(self, observation: Floats) -> Floats:
        floats = as_observations(observation, self.takes_rule_features)
        return np.asarray(softmax(self._forward(floats, True)[1], axis=1))


def likeliest(logits: Floats, masks: Mask) -> NDArray[np.int64]:
    if logits.shape != masks.shape:
        raise ValueError(f"a network must give logits of shape {masks.shape}, not {logits.shape}")
    actions = np.empty(len(masks), np.int64)
    choose_likeliest(plain(logits, np.float32), masks, actions)
    return actions


def sample(logits: Floats, masks: Mask, rng: np.random.Generator) -> tuple[NDArray[np.int64], Floats]:
    """An action from each row's softmax over its legal actions, and that action's log-probability."""
    actions, log_probabilities = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    choose_by_logits(
        np.ascontiguousarray(logits, np.float32), masks, rng.random(len(masks)), actions, log_probabilities
    )
    return actions, log_probabilities


def _masked(logits: Floats, masks: Mask) -> Floats:
    return np.where(masks, logits, np.float32(-1e30))
