"""Trained networks as policies."""

from collections.abc import Callable, Hashable
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
from scipy.special import softmax

from bonny_agents.kernels import network_moves
from bonny_agents.kernels.sampling import choose_by_logits, choose_likeliest
from bonny_agents.networks.compiled import CompiledNetwork
from bonny_agents.networks.layers import RULES_LAYER
from bonny_agents.storage.policy_file import REMEMBERS_SERIES, PolicyFile
from bonny_env import RuleRange, Rules
from bonny_env.observation import RULES_SIZE, SIZE
from bonny_env.policy import BuiltInPolicy, DefaultName, PolicyInfo, as_inputs, as_observations, digest_of
from bonny_env.seating import MOST_QUESTIONS, CompiledPolicy
from bonny_env.support import Doubles, Floats, Ints, Json, Mask, PathLike, checks, plain

#: By the digest of a file's content, and by the rules.
_IN_USE = WeakValueDictionary[tuple[str, Rules], CompiledNetwork]()


class LogitPolicy(BuiltInPolicy):
    """Plays a network's likeliest move, or with a temperature above 0 samples from it.

    Args:
        forward: the network under these rules, with the inputs and outputs that the subclass needs.
        rule_range: the rules that it has learned.
        architecture: its widths and whether it remembers a series, as a policy file states them.
    """

    rule_range: RuleRange
    #: The file that the weights are from, and its `content` when they were read. A live module has neither.
    _file: PolicyFile | None = None
    _content: dict[str, object] | None = None

    def __init__(
        self,
        forward: Callable[..., Any],
        rules: Rules,
        name: str,
        temperature: float,
        rule_range: RuleRange,
        architecture: Json | None = None,
    ) -> None:
        self.rules = rules
        self.temperature = checks.number("temperature", temperature, 0, 1e6)
        self.name = type(name)(f"{name}(temperature={temperature:g})") if temperature else name
        self.rule_range = rule_range
        self._forward = forward
        self._architecture = architecture or {}
        self._takes_rule_features = rule_range.is_varied

    @classmethod
    def of_file(cls, file: PolicyFile, rules: Rules, name: str, temperature: float) -> Self:
        with checks.errors_about(name):
            file.check()
        content = file.content()
        forward = cls._forward_of(file, content, rules)
        policy = cls(forward, rules, DefaultName(name), temperature, file.rule_range, file.architecture)
        policy._file, policy._content = file, content
        policy._takes_rule_features = f"{RULES_LAYER}.weight" in file.weights
        return policy

    @classmethod
    def _forward_of(cls, file: PolicyFile, content: dict[str, object], rules: Rules) -> Callable[..., Any]:
        """Policies with the same weights share them, so that they take the room of one in the processor's cache."""
        key = digest_of(content), rules
        return _IN_USE.get(key) or _IN_USE.setdefault(key, CompiledNetwork(file.forward(rules)))

    def _describe(self) -> PolicyInfo:
        return PolicyInfo(
            rules=self.rules,
            thread_safe=self._file is not None,
            settings=self._content and self._content | {"temperature": self.temperature},
            rule_range=self.rule_range,
            takes_rule_features=self._takes_rule_features,
            remembers_series=self._architecture.get(REMEMBERS_SERIES) is True,
        )

    def to_file(self) -> PolicyFile:
        """The file that has its weights."""
        if self._file is None:
            raise ValueError(f"{self.name} has no policy file")
        return self._file

    def save(self, path: PathLike) -> None:
        """Write its policy file. That does not hold the temperature."""
        self.to_file().save(path)

    def _play_under(self, rules: Rules) -> None:
        if self._file is None:
            raise ValueError(f"{self.name} is bound to its own rules: give its file, to play it under others")
        self.rules = rules
        self._content = self._file.content()
        self._forward = self._forward_of(self._file, self._content, rules)

    def rules_key(self, rules: Rules) -> Hashable:
        """Internal: it plays alike under all. Those that it did not learn are loaded apart, so that it warns."""
        return rules in self.rule_range

    def _choose(self, logits: Floats, masks: Mask, rng: np.random.Generator) -> Ints:
        if self.temperature == 0:
            return likeliest(logits, masks)
        return sample(self._tempered(_masked(logits, masks)), masks, rng)[0]

    def _tempered(self, logits: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (logits - logits.max(axis=1, keepdims=True)) / np.float32(max(self.temperature, 1e-30))  # type: ignore[no-any-return]


class NetworkPolicy(LogitPolicy):
    """A network without memory. From observations and whether values are wanted, it gives action and value logits."""

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        return self._choose(*self.logits(observation, action_mask), rng)

    compiled_method = staticmethod(act)

    def compiled_form(self, with_rule_features: bool) -> CompiledPolicy | None:
        if not isinstance(self._forward, CompiledNetwork):
            return None
        program = self._forward.program((SIZE + RULES_SIZE * with_rule_features,), with_values=False)
        return CompiledPolicy(
            address=network_moves.network_chooser(),
            settings=np.array([(program.record[0], program.places, self.temperature)], network_moves.SETTINGS),
            owned=program,
            samples=self.temperature > 0,
            scratch=MOST_QUESTIONS * program.row_size,
            weights=len(program.numbers),
        )

    def probabilities(self, observation: Floats, action_mask: Mask) -> Doubles:
        """Return what `act` draws from. At temperature 0, all is on one action."""
        logits = _masked(*self.logits(observation, action_mask))
        if self.temperature == 0:
            return np.eye(logits.shape[1])[logits.argmax(axis=1)]  # type: ignore[no-any-return]
        return np.asarray(softmax(self._tempered(logits).astype(np.float64), axis=1))

    def preferences(self, observation: Floats, action_mask: Mask) -> Doubles:
        """Return the network's own distribution over the legal actions, whatever the temperature."""
        return np.asarray(softmax(_masked(*self.logits(observation, action_mask)).astype(np.float64), axis=1))

    def logits(self, observation: Floats, action_mask: Mask) -> tuple[Floats, Mask]:
        """Internal: of all actions, and the checked masks."""
        floats, masks = as_inputs(observation, action_mask, self._takes_rule_features)
        return self._forward(floats, with_values=False)[0], masks


class ValueNetworkPolicy(NetworkPolicy):
    """A `NetworkPolicy` that also knows each seat's chance to win."""

    def values(self, observation: Floats) -> Floats:
        """Return each seat's chance to win as (B, players), with the observer's first."""
        floats = as_observations(observation, self._takes_rule_features)
        return np.asarray(softmax(self._forward(floats, with_values=True)[1], axis=1))


def likeliest(logits: Floats, masks: Mask) -> Ints:
    if logits.shape != masks.shape:
        raise ValueError(f"a network must give logits of shape {masks.shape}, not {logits.shape}")
    actions = np.empty(len(masks), np.int64)
    choose_likeliest(plain(logits, np.float32), masks, actions)
    return actions


def sample(logits: Floats, masks: Mask, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """An action from each row's softmax over its legal actions, and that action's log-probability."""
    actions, log_probabilities = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    choose_by_logits(
        np.ascontiguousarray(logits, np.float32), masks, rng.random(len(masks)), actions, log_probabilities
    )
    return actions, log_probabilities


def _masked(logits: Floats, masks: Mask) -> Floats:
    return np.where(masks, logits, np.float32(-1e30))
