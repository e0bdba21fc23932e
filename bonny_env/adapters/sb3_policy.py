"""A Stable-Baselines3 model as a policy, which gets its observations as it got them in training."""

import copy
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

from bonny_env import history, observation as observations
from bonny_env.engine import FORMS, Array
from bonny_env.policy import Events, Floats, Mask
from bonny_env.rules import Rules


class SB3Policy:
    """A model, or its `policy`, that plays its best legal action. With `deterministic=False` it samples.

    Masks apply even to models that know nothing of them, such as PPO, A2C and DQN. A recurrent model, or one
    that stacks frames or reads a history, gives a `MemoryPolicy`.

    Args:
        env: the `VecEnv` that it was trained on, for its `VecNormalize` and `VecFrameStack`. By default the model's.
    """

    observation_form = "float"
    _inputs: "_Inputs | None" = None

    def __new__(cls, model: Any = None, *_: Any, **__: Any) -> "SB3Policy":
        network = getattr(model, "policy", model)
        remembers = model is not None and (
            hasattr(network, "lstm_actor") or _Inputs(network.observation_space).has_past
        )
        return object.__new__(_RememberingPolicy if remembers and cls is SB3Policy else cls)

    def __init__(self, model: Any, deterministic: bool = True, name: str | None = None, *, env: Any = None) -> None:
        self.name = name or type(model).__name__
        self._network, self._deterministic = getattr(model, "policy", model), deterministic
        self._inputs = _Inputs(self._network.observation_space)
        self._inputs.follow(getattr(model, "env", None) if env is None else env, model)
        self.observation_form = self._inputs.form

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        return self._choose(self._scores(None, observation, action_mask, None), rng)

    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.float64]:
        scores = self._scores(None, observation, action_mask, None)
        return np.asarray(
            np.eye(scores.shape[1])[scores.argmax(axis=1)] if self._deterministic else softmax(scores, axis=1)
        )

    def _choose(self, scores: Array, rng: np.random.Generator) -> NDArray[np.int64]:
        return np.asarray((scores if self._deterministic else scores + rng.gumbel(size=scores.shape)).argmax(axis=1))

    @torch.no_grad()
    def _scores(self, state: Any, observation: Floats, action_mask: Mask, events: Any) -> NDArray[np.float64]:
        """It moves `state` on."""
        if state is None and isinstance(self, _RememberingPolicy):
            raise ValueError(f"{self.name} has memory: ask it with act_from")
        network = self._network
        network.set_training_mode(False)
        inputs, _ = network.obs_to_tensor(self._inputs(state, observation, events) if self._inputs else observation)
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
        return np.where(action_mask, scores.cpu().double().numpy(), -np.inf)


class _RememberingPolicy(SB3Policy):
    def initial_state(self, count: int) -> Array:
        assert self._inputs is not None
        lstm = getattr(self._network, "lstm_actor", None)
        lstm_shape = (2, lstm.num_layers, lstm.hidden_size) if lstm else (0,)
        return np.zeros(count, [("lstm", np.float32, lstm_shape), *self._inputs.state_fields()])

    def act_from(
        self, state: Array, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], Array]:
        state = state.copy()
        return self._choose(self._scores(state, observation, action_mask, events), rng), state


class _Inputs:
    """The way from an observation to a model's input, as its space and its env's wrappers show it."""

    def __init__(self, space: Any) -> None:
        is_dict = isinstance(space, gymnasium.spaces.Dict)
        view = space.get("observation") if is_dict else space
        self._shape = getattr(view, "shape", None) or (1,)
        fitting = [form for form in FORMS.values() if self._shape[-1] % len(form.high) == 0]
        if not fitting or (is_dict and set(space) != {"observation", "history"}):
            raise ValueError(f"this model's observations are not those of a Bonny env, but {space}")
        self.form, self._size = fitting[0].name, len(fitting[0].high)
        self._frames = int(np.prod(self._shape)) // self._size
        self._events = space["history"].shape[0] if is_dict else 0
        if self._events and self._frames > 1:
            raise ValueError("SB3Policy plays a model that reads a history, or a stack of frames, but not both")
        self.has_past = self._frames > 1 or self._events > 0
        # Gymnasium's stack has an axis of its own, and begins full of the first frame. SB3's begins with zeros.
        self._repeats_first = len(self._shape) > 1
        self._before_stack: list[Any] = []
        self._after_stack: list[Any] = []

    def follow(self, env: Any, model: Any) -> None:
        """Repeat what the wrappers do, unless the model shows that one is missing."""
        normalizers = self._after_stack
        while isinstance(env, VecEnvWrapper):
            if isinstance(env, VecFrameStack):
                normalizers, self._repeats_first = self._before_stack, False
            elif isinstance(env, VecNormalize):
                normalizers.insert(0, copy.copy(env))  # it shares the statistics, and has no env
            env = env.venv
        single = getattr(env, "envs", [None])[0]
        while isinstance(single, gymnasium.Wrapper):
            if isinstance(single, gymnasium.wrappers.FrameStackObservation):
                self._repeats_first = single.padding_type == "reset"
            elif isinstance(single, gymnasium.ObservationWrapper) and not isinstance(
                single, gymnasium.wrappers.FlattenObservation
            ):
                raise ValueError(f"SB3Policy cannot repeat what {type(single).__name__} does to observations")
            single = single.env
        if not (self._before_stack or self._after_stack) and _was_normalised(model):
            raise ValueError("this model was trained on normalised observations: pass env=VecNormalize.load(path, env)")

    def state_fields(self) -> list[tuple[Any, ...]]:
        return [
            ("has_begun", bool),
            ("frames", np.float32, (self._frames, self._size)),
            ("events", np.int8, (self._events, len(history.COLUMNS))),
        ]

    def __call__(self, state: Any, observation: Array, events: Any) -> Any:
        if self.form == "compact" and not observations.is_compact(observation):
            raise ValueError('this model reads compact observations: use observation="compact"')
        seen: Any = observations.as_floats(observation) if self.form == "float" else observation
        if self._events:
            seen = {"observation": seen, "history": self._history(state, seen, events)}
        for normalizer in self._before_stack:
            seen = normalizer.normalize_obs(seen)
        if self._frames > 1:
            if self._repeats_first:
                is_first = ~state["has_begun"]
                state["frames"][is_first] = seen[is_first, None]
            state["frames"] = np.concatenate([state["frames"][:, 1:], seen[:, None]], axis=1)
            state["has_begun"], seen = True, state["frames"].reshape(len(seen), *self._shape).copy()
        for normalizer in self._after_stack:
            seen = normalizer.normalize_obs(seen)
        return seen

    def _history(self, state: Any, seen: Array, events: Events) -> Array:
        if not state["has_begun"].all():
            state["events"][~state["has_begun"]] = -1
        state["has_begun"], state["events"] = True, history.extended(state["events"], events)
        if self.form == "compact":
            return np.array(state["events"])
        seats = int((observations.fields(seen[0])["seats"]["dice"].sum(axis=1) > 0).sum())
        return history.encode(state["events"], Rules(seats))


def _was_normalised(model: Any) -> bool:
    """By its last input, or once `set_env` has cleared that, by the trace that `VecNormalize` leaves in it."""
    last = getattr(model, "_last_obs", None)
    if last is None:  # an off-policy model has that trace in any case
        return getattr(model, "_last_original_obs", None) is not None and not hasattr(model, "replay_buffer")
    return bool((last["observation"] if isinstance(last, dict) else last).min() < 0)
