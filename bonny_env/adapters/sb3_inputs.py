"""The way from an observation to the input of a Stable-Baselines3 model, as it was in the model's training."""

import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

from bonny_env import history, observation as observations
from bonny_env.engine import FLOATS, FORMS
from bonny_env.rules import Rules
from bonny_env.support import Array, Events, Mask

_WITH_RULES = observations.SIZE + observations.RULES_SIZE
_PASS_ENV = "pass env=, with the wrappers that it was trained under"
_UNKNOWN_WRAPPER = (
    "SB3Policy cannot repeat what {} may do to observations or actions: if that is nothing, pass env= without it"
)


class Inputs:
    """What the model's observation space shows, and after `follow` what its env's wrappers do."""

    def __init__(self, space: Any) -> None:
        keys = set(space) if isinstance(space, gymnasium.spaces.Dict) else None
        view = space if keys is None else space.get("observation")
        self._shape = getattr(view, "shape", None) or (1,)
        fitting = [form for form in FORMS.values() if self._shape[-1] % len(form.high) == 0]
        #: Whether each frame is followed by the features of its rules.
        self.reads_rules = self._shape[-1] % _WITH_RULES == 0 and getattr(view, "dtype", None) != np.uint8
        fitting = [FLOATS] if self.reads_rules else fitting
        if not fitting or (keys is not None and not keys <= {"observation", "history", "action_mask"}):
            raise ValueError(f"this model's observations are not those of a Bonny env, but {space}")
        self.form, self._size, self._keys = (
            fitting[0].name,
            _WITH_RULES if self.reads_rules else len(fitting[0].high),
            keys,
        )
        self._frames = int(np.prod(self._shape)) // self._size
        self._events = space["history"].shape[0] if keys and "history" in keys else 0
        if keys is not None and self._frames > 1:
            raise ValueError("SB3Policy plays a model that reads a dict, or a stack of frames, but not both")
        #: Whether it is the PettingZoo envs' observation, which a waiting seat gets too.
        self.has_mask = "action_mask" in (keys or ())
        self.has_past = self._frames > 1 or self._events > 0
        #: What a stack of frames begins with: "zero", or with "reset" copies of the first.
        self._padding: str | None = None
        #: Whether its episodes were series of several games.
        self.remembers_series = False
        self._before_stack: list[_Normalizer] = []
        self._after_stack: list[_Normalizer] = []

    def follow(self, model: BaseAlgorithm | None, given_env: Any) -> list[Rules]:
        """Repeat what the env's wrappers do, or raise `ValueError`. Returns the rules of its games, if it says."""
        env = model.env if given_env is None and model is not None else given_env
        normalizers = self._after_stack
        while isinstance(env, VecEnvWrapper):
            if isinstance(env, VecFrameStack):
                normalizers, self._padding = self._before_stack, "zero"
            elif isinstance(env, VecNormalize) and env.norm_obs:
                normalizers.insert(0, _Normalizer(env, model))
                if normalizers[0].is_blank and model is not None and model.num_timesteps > 0:
                    raise ValueError("this VecNormalize has no statistics: make it with VecNormalize.load(path, env)")
            elif not _is_stock(env):
                raise ValueError(_UNKNOWN_WRAPPER.format(type(env).__name__))
            env = env.venv
        if env is None or (isinstance(env, SubprocVecEnv) and env.closed):
            raise ValueError(f"this model has no open env that says what it saw in training: {_PASS_ENV}")
        if isinstance(env, gymnasium.Wrapper):
            env = DummyVecEnv([lambda: given_env])
        if isinstance(env, DummyVecEnv | SubprocVecEnv):
            if any(env.env_is_wrapped(_ChangesObservations)):
                raise ValueError(_UNKNOWN_WRAPPER.format(f"a wrapper in {env.env_method('__str__')[0]}"))
            if any(env.env_is_wrapped(FrameStackObservation)):
                self._padding = env.get_attr("padding_type")[0]
        if self._frames > 1 and self._padding not in ("zero", "reset"):
            raise ValueError(f'this model stacks frames, and its padding must be "zero" or "reset": {_PASS_ENV}')
        self.remembers_series = _series_in(env) > 1
        return _rules_in(env)

    def state_fields(self) -> list[tuple[object, ...]]:
        return [
            ("has_begun", bool),
            ("frames", np.float32, (self._frames, self._size)),
            ("events", np.int8, (self._events, len(history.COLUMNS))),
        ]

    def __call__(self, state: Array, observation: Array, action_mask: Mask, events: Any, rules: Rules) -> Any:
        if self.form == "compact" and not observations.is_compact(observation):
            raise ValueError('this model reads compact observations: use observation="compact"')
        seen: Any = observations.as_floats(observation) if self.form == "float" else observation
        if self.reads_rules:
            seen = observations.with_rule_features(seen, rules)
        if self._keys is not None:
            past = self._history(state, seen, events) if self._events else None
            parts = {"observation": seen, "history": past, "action_mask": np.asarray(action_mask, np.int8)}
            seen = {key: part for key, part in parts.items() if key in self._keys}
        for normalize in self._before_stack:
            seen = normalize(seen)
        if self._frames > 1:
            if self._padding == "reset":
                is_first = ~state["has_begun"]
                state["frames"][is_first] = seen[is_first, None]
            state["frames"] = np.concatenate([state["frames"][:, 1:], seen[:, None]], axis=1)
            state["has_begun"], seen = True, state["frames"].reshape(len(seen), *self._shape).copy()
        for normalize in self._after_stack:
            seen = normalize(seen)
        return seen

    def _history(self, state: Array, seen: Array, events: Events) -> Array:
        if not state["has_begun"].all():
            state["events"][~state["has_begun"]] = -1
        state["has_begun"], state["events"] = True, history.extended(state["events"], events)
        if self.form == "compact":
            return np.array(state["events"])
        is_seated = observations.fields(seen[:, : observations.SIZE])["seats"]["dice"].any(axis=2)
        return history.encode_for(state["events"], is_seated.sum(axis=1))


class _Normalizer:
    """What a `VecNormalize` does to observations, with a copy of its statistics.

    The env may go on to train another model. So the copy is renewed only when this model has taken further steps.
    """

    def __init__(self, env: VecNormalize, model: BaseAlgorithm | None) -> None:
        self._epsilon, self._clip = env.epsilon, env.clip_obs
        self._env, self._model = env, model
        self._renew()

    def _renew(self) -> None:
        self._statistics = copy.deepcopy(self._env.obs_rms)
        self._steps = self._model and self._model.num_timesteps

    def _follow_training(self) -> None:
        if self._model is not None and self._model.num_timesteps != self._steps:
            self._renew()

    def __getstate__(self) -> dict[str, object]:
        """An env cannot be pickled."""
        self._follow_training()
        return vars(self) | {"_env": None, "_model": None}

    @property
    def is_blank(self) -> bool:
        parts = self._statistics.values() if isinstance(self._statistics, dict) else [self._statistics]
        return any(each.count < 1 for each in parts)

    def __call__(self, seen: Any) -> Any:
        self._follow_training()
        if isinstance(self._statistics, dict):
            return seen | {key: self._scaled(seen[key], each) for key, each in self._statistics.items()}
        return self._scaled(seen, self._statistics)

    def _scaled(self, seen: Array, statistics: Any) -> Array:
        scaled = (seen - statistics.mean) / np.sqrt(statistics.var + self._epsilon)
        return np.asarray(scaled.clip(-self._clip, self._clip), np.float32)


def _rules_in(env: Any) -> list[Rules]:
    """The different ones that an env without vector wrappers plays."""
    if isinstance(env, DummyVecEnv | SubprocVecEnv):
        found = env.get_attr("_played_rules") if env.has_attr("_played_rules") else []
    elif hasattr(env, "vec_envs"):  # SuperSuit's copies of a parallel env
        found = [rules for each in env.vec_envs for rules in _rules_in(each)]
    else:
        given = getattr(getattr(getattr(env, "par_env", env), "unwrapped", None), "rules", None)
        found = list(given) if isinstance(given, tuple) else [given]
    return list(dict.fromkeys(each for each in found if isinstance(each, Rules)))


def _series_in(env: Any) -> int:
    """The games in an episode of an env without vector wrappers."""
    if isinstance(env, VecEnv):
        return int(env.get_attr("series", [0])[0]) if env.has_attr("series") else 1
    return int(getattr(getattr(env, "unwrapped", None), "series", 1))


def _is_stock(wrapper: object) -> bool:
    return type(wrapper).__module__.partition(".")[0] in ("gymnasium", "stable_baselines3", "sb3_contrib", "supersuit")


class _MayChangeObservations(type):
    def __instancecheck__(cls, wrapper: object) -> bool:
        """One that changes observations must change the first, and so have a `reset` of its own."""
        if not isinstance(wrapper, gymnasium.Wrapper) or type(wrapper) in (FlattenObservation, FrameStackObservation):
            return False
        if isinstance(wrapper, gymnasium.ActionWrapper):
            return True
        if _is_stock(wrapper):
            return isinstance(wrapper, gymnasium.ObservationWrapper) or "Observation" in type(wrapper).__name__
        return type(wrapper).reset is not gymnasium.Wrapper.reset


class _ChangesObservations(gymnasium.Wrapper[Any, Any, Any, Any], metaclass=_MayChangeObservations):
    """For `env_is_wrapped`, which takes a class, and is the one way to see the wrappers in another process."""
