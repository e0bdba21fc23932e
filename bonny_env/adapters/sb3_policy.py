"""A Stable-Baselines3 model as a policy, which gets its observations as it got them in training."""

from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from bonny_env.adapters.sb3_inputs import Inputs
from bonny_env.policy import BuiltInPolicy, DefaultName, PolicyInfo
from bonny_env.rule_range import RuleRange
from bonny_env.rules import Rules, as_rules
from bonny_env.support import Array, Doubles, Events, Floats, Ints, Mask, eval_mode


class SB3Policy(BuiltInPolicy):
    """Plays a model's best legal action in eval mode, or with `deterministic=False` samples one.

    It takes PPO, `MaskablePPO`, `RecurrentPPO`, A2C, DQN, QRDQN and ARS, and applies masks even to those that know
    nothing of them. It also takes a model that was trained through SuperSuit on the parallel env, unless it is
    recurrent.

    It repeats what the model's env did to observations: `VecNormalize`, `VecFrameStack`, `FrameStackObservation`, the
    compact form and a history. It keeps a copy of the statistics, and renews that only when its own model has trained
    further. A model that remembers gives a `MemoryPolicy`, which remembers a series if its env had one.

    A model is refused if its env has another wrapper that may change observations. That covers Gymnasium's observation
    and action wrappers, and any wrapper of your own that has a `reset`. If yours leaves observations alone, pass `env`
    without it.

    Args:
        model: This is the model, or its `policy`.
        deterministic: If false, it samples its moves.
        name: It appears in reports.
        env: The model was trained on this `VecEnv`, with its wrappers. It is trusted, and by default is the model's
            own. A model that was loaded without one needs it, and so does a bare `policy`.
        rules: It plays under these. By default they are its env's, and of a list the first. A model that was trained
            with `rule_features=True` needs them, unless its env has only one set.
    """

    observation_form: str

    def __new__(cls, model: BaseAlgorithm | BasePolicy | None = None, *_: object, **__: object) -> "SB3Policy":
        network = None if model is None else _network_of(model)
        remembers = network is not None and (
            _lstm_of(network) is not None or Inputs(network.observation_space).has_past
        )
        return object.__new__(_RememberingPolicy if remembers and cls is SB3Policy else cls)

    def __init__(
        self,
        model: BaseAlgorithm | BasePolicy,
        deterministic: bool = True,
        name: str | None = None,
        *,
        env: Any = None,
        rules: Rules | None = None,
    ) -> None:
        self.name = name or DefaultName(type(model).__name__)
        self._network = _network_of(model)
        self._deterministic = deterministic
        self._inputs = Inputs(self._network.observation_space)
        if self._inputs.has_mask and _lstm_of(self._network) is not None:
            raise ValueError(
                "a recurrent model from the parallel env saw every step, and a policy sees only its choices"
            )
        learned = self._inputs.follow(model if isinstance(model, BaseAlgorithm) else None, env)
        if rules is None and not learned:
            raise ValueError("this model's env does not say which rules it plays: pass rules=")
        if rules is None and self._inputs.reads_rules and len(learned) > 1:
            raise ValueError("this model reads rule_features: pass rules=, with those that it is to play under")
        self.observation_form = self._inputs.form
        self.rules = learned[0] if rules is None else as_rules(rules)
        self._rule_range = RuleRange.of_list(learned or [self.rules])
        self._rule_range.warn_if_outside(self.name, self.rules)

    def _describe(self) -> PolicyInfo:
        return PolicyInfo(rules=self.rules, rule_range=self._rule_range, remembers_series=self._inputs.remembers_series)

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        return self._choose(self._scores(None, observation, action_mask, None), rng)

    def probabilities(self, observation: Floats, action_mask: Mask) -> Doubles:
        scores = self._scores(None, observation, action_mask, None)
        return np.asarray(
            np.eye(scores.shape[1])[scores.argmax(axis=1)] if self._deterministic else softmax(scores, axis=1)
        )

    def _choose(self, scores: Array, rng: np.random.Generator) -> Ints:
        return np.asarray((scores if self._deterministic else scores + rng.gumbel(size=scores.shape)).argmax(axis=1))

    def _scores(self, state: Any, observation: Floats, action_mask: Mask, events: Any) -> Doubles:
        """It moves `state` on."""
        if state is None and isinstance(self, _RememberingPolicy):
            raise ValueError(f"{self.name} has memory: ask it with act_from")
        seen = self._inputs(state, observation, action_mask, events, self.rules)
        with torch.no_grad(), eval_mode(self._network):
            scores = self._outputs(state, seen)
        return np.where(action_mask, scores.cpu().double().numpy(), -np.inf)

    def _outputs(self, state: Any, seen: Any) -> Any:
        network = self._network
        inputs, _ = network.obs_to_tensor(seen)
        if hasattr(network, "q_net"):
            return network.q_net(inputs)
        if hasattr(network, "quantile_net"):
            return network.quantile_net(inputs).mean(dim=1)
        if _lstm_of(network) is not None:
            before = torch.tensor(np.moveaxis(state["lstm"], 0, 2).copy(), device=network.device)
            distribution, after = network.get_distribution(inputs, tuple(before), before.new_zeros(len(state)))
            state["lstm"] = np.moveaxis(torch.stack(after).cpu().numpy(), 2, 0)
            return distribution.distribution.logits
        if hasattr(network, "get_distribution"):
            return network.get_distribution(inputs).distribution.logits
        return network.action_net(network.extract_features(inputs, network.features_extractor))  # ARS


class _RememberingPolicy(SB3Policy):
    def initial_state(self, count: int) -> Array:
        lstm = _lstm_of(self._network)
        lstm_shape = (2, lstm.num_layers, lstm.hidden_size) if lstm else (0,)
        return np.zeros(count, [("lstm", np.float32, lstm_shape), *self._inputs.state_fields()])

    def act_from(
        self, state: Array, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Array]:
        state = state.copy()
        return self._choose(self._scores(state, observation, action_mask, events), rng), state


def _network_of(model: object) -> Any:
    if not isinstance(model, BaseAlgorithm | BasePolicy):
        raise ValueError(f"SB3Policy takes a model, such as PPO.load(path), and not {type(model).__name__}")
    return model.policy if isinstance(model, BaseAlgorithm) else model


def _lstm_of(network: object) -> torch.nn.LSTM | None:
    return getattr(network, "lstm_actor", None)
