"""A trained network that counts its rivals' moves, as a policy."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bonny_agents.networks import rival_counts
from bonny_agents.policies.inputs import as_masks, as_observations
from bonny_agents.policies.network import LogitPolicy
from bonny_env import Rules
from bonny_env.policy import Events, Floats, Mask

#: From observations and the rivals' features, to (B, 70) action logits and whatever follows them.
Forward = Callable[[Floats, Floats], tuple[Floats, Any]]


class CountingPolicy(LogitPolicy):
    initial_state = staticmethod(rival_counts.initial_state)

    def __init__(self, forward: Forward, rules: Rules, name: str, temperature: float = 0.0) -> None:
        super().__init__(rules, name, temperature)
        self._forward = forward

    @classmethod
    def of(cls, forward: Forward, architecture: Mapping[str, Any], rules: Rules, name: str, temperature: float) -> Self:
        return cls(forward, rules, name, temperature)

    def act_from(
        self, state: Floats, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], Floats]:
        floats = as_observations(observation, self.takes_rule_features)
        masks, state = (
            as_masks(action_mask, len(floats)),
            rival_counts.updated(state, floats, events, self.rules.num_players),
        )
        return self._choose(self._forward(floats, rival_counts.features(state))[0], masks, rng), state
