"""The way from an observation to the input of a Stable-Baselines3 model, as it was in the model's training."""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from bonny_env import history, observation as observations
from bonny_env.components import DICE_PER_SEAT
from bonny_env.engine import FLOATS, FORMS
from bonny_env.policy import Events, Mask
from bonny_env.rules import Rules
from bonny_env.support.arrays import Array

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
        #: After `follow`, the different rules of the env's games, if it says.
        self.learned: list[Rules] = []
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
        self._before_stack: list[_Normalizer] = []
        self._after_stack: list[_Normalizer] = []

    def follow(self, model: Any, given_env: Any) -> None:
        """Repeat what the wrappers do. `ValueError` means that the model's inputs cannot be made with certainty."""
        env, normalizers = getattr(model, "env", None) if given_env is None else given_env, self._after_stack
        while isinstance(env, VecEnvWrapper):
            if isinstance(env, VecFrameStack):
                normalizers, self._padding = self._before_stack, "zero"
            elif isinstance(env, VecNormalize) and env.norm_obs:
                normalizers.insert(0, _Normalizer(env))
                if normalizers[0].is_blank and getattr(model, "num_timesteps", 0) > 0:
                    raise ValueError("this VecNormalize has no statistics: make it with VecNormalize.load(path, env)")
            elif not _is_stock(env):
                raise ValueError(_UNKNOWN_WRAPPER.format(type(env).__name__))
            env = env.venv
        if isinstance(env, gymnasium.Wrapper):
            env = DummyVecEnv([lambda: given_env])
        if isinstance(env, DummyVecEnv | SubprocVecEnv) and not getattr(env, "closed", False):
            if any(env.env_is_wrapped(_ChangesObservations)):
                raise ValueError(_UNKNOWN_WRAPPER.format(f"a wrapper in {env.env_method('__str__')[0]}"))
            if any(env.env_is_wrapped(FrameStackObservation)):
                self._padding = env.get_attr("padding_type")[0]
        self.learned = _rules_in(env)
        if self._frames > 1 and self._padding not in ("zero", "reset"):
            raise ValueError(f'this model stacks frames, and its padding must be "zero" or "reset": {_PASS_ENV}')
        self._check_against_training(model, is_env_given=given_env is not None)

    def state_fields(self) -> list[tuple[Any, ...]]:
        return [
            ("has_begun", bool),
            ("frames", np.float32, (self._frames, self._size)),
            ("events", np.int8, (self._events, len(history.COLUMNS))),
        ]

    def __call__(self, state: Any, observation: Array, action_mask: Mask, events: Any, rules: Rules | None) -> Any:
        if self.form == "compact" and not observations.is_compact(observation):
            raise ValueError('this model reads compact observations: use observation="compact"')
        seen: Any = observations.as_floats(observation) if self.form == "float" else observation
        if rules is not None and self.reads_rules:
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

    def _history(self, state: Any, seen: Array, events: Events) -> Array:
        if not state["has_begun"].all():
            state["events"][~state["has_begun"]] = -1
        state["has_begun"], state["events"] = True, history.extended(state["events"], events)
        if self.form == "compact":
            return np.array(state["events"])
        is_seated = observations.fields(seen[:, : observations.SIZE])["seats"]["dice"].any(axis=2)
        return history.encode_for(state["events"], is_seated.sum(axis=1))

    def _check_against_training(self, model: Any, is_env_given: bool) -> None:
        """A model keeps its last input, until it is given another env, and its last one before any normalising."""
        last, original = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
        is_normalised = bool(self._before_stack or self._after_stack)
        for kept in (original, None if is_normalised else last):
            if kept is not None and not self._is_plain(kept):
                raise ValueError(f"this model was trained on normalised or otherwise changed observations: {_PASS_ENV}")
        if not is_normalised and last is None and (original is not None or not hasattr(model, "policy")):
            was_plain = self._trained_on_plain_inputs(getattr(model, "policy", model))
            if was_plain is False or (was_plain is None and not is_env_given):
                doubt = "was" if was_plain is False else "may have been"
                raise ValueError(f"this model {doubt} trained on normalised observations: {_PASS_ENV}")

    def _is_plain(self, inputs: Any) -> bool:
        """Whether their newest frames can be observations."""
        rows = np.asarray(inputs["observation"] if isinstance(inputs, dict) else inputs)
        frames = rows.reshape(len(rows), -1)[:, -self._size :][:, : observations.SIZE]
        if not ((frames >= 0) & (frames <= FORMS[self.form].high)).all():
            return False
        if self.form == "compact":
            return bool((frames % 1 == 0).all() and (frames[:, 0] >= 2).all())
        view = observations.fields(frames)
        sums = [view["phase"].sum(axis=1), view["colours"].sum(axis=(1, 2)) / DICE_PER_SEAT, view["phase"].max(axis=1)]
        return np.allclose(sums, 1) and np.array_equal(view["holds"], view["hand"] > 0)

    def _trained_on_plain_inputs(self, network: Any) -> bool | None:
        """By the optimiser's second moments, which are all that a bare policy keeps. None if they do not tell.

        The flag that the observer is to act is 1 unless the game ended before its first choice, so its weights
        get the very gradients of the bias.
        Normalising makes it 0.
        """
        state = getattr(getattr(network, "optimizer", None), "state", None)
        if not state:
            return True  # it has not been trained
        layers = (each for each in network.modules() if isinstance(each, torch.nn.Linear))
        first = next((each for each in layers if each.in_features == self._frames * self._size), None)
        if first is None or self.form != "float" or first.bias not in state:
            return None
        of_weight, of_bias = (
            state[each].get("exp_avg_sq", state[each].get("square_avg")) for each in first.parameters()
        )
        if of_weight is None or not (of_bias > 0).any():
            return None
        flag = int(observations.fields(np.arange(observations.SIZE))["seats"]["to_act"][0]) - self._size
        ratios = (of_weight[:, flag] / of_bias)[of_bias > 0]
        return True if (ratios - 1).abs().median() < 0.02 else False if ratios.median() < 0.01 else None


class _Normalizer:
    """What a `VecNormalize` does to observations. It shares the statistics, and unlike that can be pickled."""

    def __init__(self, env: VecNormalize) -> None:
        self._statistics, self._epsilon, self._clip = env.obs_rms, env.epsilon, env.clip_obs

    @property
    def is_blank(self) -> bool:
        parts = self._statistics.values() if isinstance(self._statistics, dict) else [self._statistics]
        return any(each.count < 1 for each in parts)

    def __call__(self, seen: Any) -> Any:
        if isinstance(self._statistics, dict):
            return seen | {key: self._scaled(seen[key], each) for key, each in self._statistics.items()}
        return self._scaled(seen, self._statistics)

    def _scaled(self, seen: Array, statistics: Any) -> Array:
        scaled = (seen - statistics.mean) / np.sqrt(statistics.var + self._epsilon)
        return np.asarray(scaled.clip(-self._clip, self._clip), np.float32)


def _rules_in(env: Any) -> list[Rules]:
    """The different ones that an env without vector wrappers plays."""
    if isinstance(env, SubprocVecEnv) and env.closed:
        return []
    if isinstance(env, DummyVecEnv | SubprocVecEnv):
        found = env.get_attr("_played_rules") if env.has_attr("_played_rules") else []
    elif hasattr(env, "vec_envs"):  # SuperSuit's copies of a parallel env
        found = [rules for each in env.vec_envs for rules in _rules_in(each)]
    else:
        given = getattr(getattr(getattr(env, "par_env", env), "unwrapped", None), "rules", None)
        found = list(given) if isinstance(given, tuple) else [given]
    return list(dict.fromkeys(each for each in found if isinstance(each, Rules)))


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
