"""A Stable-Baselines3 model as a policy, which gets its observations as it got them in training."""

import copy
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax

from bonny_env.adapters.sb3_inputs import Inputs
from bonny_env.policy import DefaultName, Events, Floats, Mask, ReadsRules, warn_if_unfit
from bonny_env.rule_range import RuleRange
from bonny_env.rules import Rules, as_rules
from bonny_env.support.arrays import Array
from bonny_env.support.eval_mode import eval_mode


class SB3Policy(ReadsRules):
    """A model, or its `policy`, that plays its best legal action. With `deterministic=False` it samples.

    Masks apply even to models that know nothing of them, such as PPO, A2C and DQN. A recurrent model, or one
    that stacks frames or reads a history, gives a `MemoryPolicy`.

    Args:
        env: the `VecEnv` that it was trained on, for its wrappers. By default the model's. Where the model's inputs
            cannot be made as they were in training, `ValueError` says so.
        rules: those that it is to play under. By default its env's, and of a list the first. A model that was trained
            with `rule_features=True` needs them, unless its env has only one set.
    """

    observation_form: str

    def __new__(cls, model: Any = None, *_: Any, **__: Any) -> "SB3Policy":
        network = getattr(model, "policy", model)
        if model is not None and not hasattr(network, "observation_space"):
            raise ValueError(f"SB3Policy takes a model, such as PPO.load(path), and not {type(model).__name__}")
        remembers = model is not None and (hasattr(network, "lstm_actor") or Inputs(network.observation_space).has_past)
        return object.__new__(_RememberingPolicy if remembers and cls is SB3Policy else cls)

    def __init__(
        self,
        model: Any,
        deterministic: bool = True,
        name: str | None = None,
        *,
        env: Any = None,
        rules: Rules | None = None,
    ) -> None:
        self.name = name or DefaultName(type(model).__name__)
        self._network, self._deterministic = getattr(model, "policy", model), deterministic
        self._inputs = Inputs(self._network.observation_space)
        if self._inputs.has_mask and hasattr(self._network, "lstm_actor"):
            raise ValueError(
                "a recurrent model from the parallel env saw every step, and a policy sees only its choices"
            )
        self._inputs.follow(model, env)
        self.observation_form, learned = self._inputs.form, self._inputs.learned
        if self._inputs.reads_rules and rules is None and len(learned) != 1:
            raise ValueError("this model reads rule_features: pass rules=, with those that it is to play under")
        self.rules: Rules | None = next(iter(learned), None)
        if rules is not None:
            self._play_under(as_rules(rules))

    def under(self, rules: Rules) -> Self:
        policy = copy.copy(self)
        policy._play_under(rules)
        return policy

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        return self._choose(self._scores(None, observation, action_mask, None), rng)

    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.float64]:
        scores = self._scores(None, observation, action_mask, None)
        return np.asarray(
            np.eye(scores.shape[1])[scores.argmax(axis=1)] if self._deterministic else softmax(scores, axis=1)
        )

    def _play_under(self, rules: Rules) -> None:
        self.rules, learned = rules, self._inputs.learned
        if learned and rules not in learned:
            warn_if_unfit(self.name, RuleRange(learned[0], {}), rules)

    def _choose(self, scores: Array, rng: np.random.Generator) -> NDArray[np.int64]:
        return np.asarray((scores if self._deterministic else scores + rng.gumbel(size=scores.shape)).argmax(axis=1))

    def _scores(self, state: Any, observation: Floats, action_mask: Mask, events: Any) -> NDArray[np.float64]:
        """It moves `state` on."""
        if state is None and isinstance(self, _RememberingPolicy):
            raise ValueError(f"{self.name} has memory: ask it with act_from")
        seen = self._inputs(state, observation, action_mask, events, self.rules)
        with torch.no_grad(), eval_mode(self._network):
            scores = self._outputs(state, seen)
        return np.where(action_mask, scores.cpu().double().numpy(), -np.inf)

    def _outputs(self, state: Any, seen: Any) -> torch.Tensor:
        network = self._network
        scores: torch.Tensor
        inputs, _ = network.obs_to_tensor(seen)
        if hasattr(network, "q_net"):
            scores = network.q_net(inputs)
        elif hasattr(network, "quantile_net"):
            scores = network.quantile_net(inputs).mean(dim=1)
        elif hasattr(network, "lstm_actor"):
            before = torch.tensor(np.moveaxis(state["lstm"], 0, 2).copy(), device=network.device)
            distribution, after = network.get_distribution(inputs, tuple(before), before.new_zeros(len(state)))
            scores, state["lstm"] = (
                distribution.distribution.logits,
                np.moveaxis(torch.stack(after).cpu().numpy(), 2, 0),
            )
        elif hasattr(network, "get_distribution"):
            scores = network.get_distribution(inputs).distribution.logits
        else:  # ARS
            scores = network.action_net(network.extract_features(inputs, network.features_extractor))
        return scores  # type: ignore[no-any-return]


class _RememberingPolicy(SB3Policy):
    def initial_state(self, count: int) -> Array:
        lstm = getattr(self._network, "lstm_actor", None)
        lstm_shape = (2, lstm.num_layers, lstm.hidden_size) if lstm else (0,)
        return np.zeros(count, [("lstm", np.float32, lstm_shape), *self._inputs.state_fields()])

    def act_from(
        self, state: Array, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], Array]:
        state = state.copy()
        return self._choose(self._scores(state, observation, action_mask, events), rng), state
