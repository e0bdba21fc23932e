"""Each native vector env, and its framework's own over the single env, through the same random calls."""

import contextlib
import io
import random
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import DummyVecEnv

from bonny_env.adapters.sb3 import BonnyVecEnv

COUNT = 3
POSITIONS = [{"coins": [4, 3]}, {"phase": "keep", "faces": ["coin"] * 4, "coins": [4, 4], "active": 1}]
READABLE = ["seat", "rules", "render_mode", "action_space", "observation_space", "metadata", "tag", "no_such_thing"]


def options_for(rng):
    return {
        "target_coins": 6,
        "max_turns": rng.choice([5, 100]),
        "opponents": rng.choice(["heuristic", ["greedy", "heuristic"]]),
        "seat": rng.choice([None, 1]),
        "shaping": rng.choice([0, 0.5]),
        "illegal_action": rng.choice(["forfeit", "default"]),
        "render_mode": rng.choice([None, "ansi", "human", "rgb_array"]),
        "observation": rng.choice(["float", "compact"]),
        "history": rng.choice([0, 0, 5]),
        "max_episode_steps": rng.choice([None, 4]),
    }


def outcome(call, env):
    """What it returns or raises, whether it warns, and what it prints, in any order."""
    with warnings.catch_warnings(record=True) as warned, contextlib.redirect_stdout(io.StringIO()) as printed:
        warnings.simplefilter("always")
        try:
            result = call(env)
        except AttributeError:
            result = "no such attribute"
    return result, bool(warned), sorted(printed.getvalue().splitlines())


def assert_same(ours, theirs, place):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), place
        for key in theirs:
            shown = theirs.get(f"_{key}", slice(None))  # Gymnasium's way to say which rows have an entry
            pair = (ours[key], theirs[key]) if isinstance(theirs[key], dict) or f"_{key}" not in theirs else None
            assert_same(*(pair or (ours[key][shown], theirs[key][shown])), (*place, key))
    elif isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        assert len(ours) == len(theirs), place
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, (*place, index))
    elif isinstance(theirs, np.ndarray):
        assert np.array_equal(ours, theirs) and ours.dtype.kind == theirs.dtype.kind, place
    else:
        assert ours == theirs, place


def some_actions(rng, masks):
    """One in twenty is illegal."""
    return np.array([69 if rng.random() < 0.05 else rng.choice(np.flatnonzero(mask)) for mask in masks])


def public_attributes(env):
    return {name for name in dir(env) if not name.startswith("_")}


def gymnasium_call(rng, reference, has_ended):
    if has_ended.any() or rng.random() < 0.1:
        picked = has_ended | np.array([rng.random() < 0.5 for _ in range(COUNT)]) | (np.arange(COUNT) == 0)
        options = rng.choice([{}, {"reset_mask": picked}]) | rng.choice([{}, {"position": rng.choice(POSITIONS)}])
        seed = rng.choice([None, [rng.choice([None, rng.randrange(99)]) for _ in range(COUNT)]])
        if "reset_mask" in options and not picked.all() and rng.random() < 0.3:
            seed = rng.randrange(99)
        return lambda env: env.reset(seed=seed, options=dict(options))
    actions, name, tags = (
        some_actions(rng, reference.call("action_masks")),
        rng.choice(READABLE),
        rng.choice([1, [1, 2, 3]]),
    )
    others = [
        lambda env: env.get_attr(name),
        lambda env: env.call("action_masks"),
        lambda env: env.set_attr("tag", tags),
        lambda env: env.call("set_opponents", ["greedy", "heuristic"]),
        lambda env: env.render(),
    ]
    return rng.choice(others) if rng.random() < 0.25 else lambda env: env.step(actions)


@pytest.mark.parametrize("seed", range(18))
def test_the_gymnasium_vector_env_does_what_sync_vector_env_does(seed):
    rng, mode = random.Random(seed), list(AutoresetMode)[seed % 3]
    options = options_for(rng)
    ours = gymnasium.make_vec("Bonny-v0", COUNT, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(
        "Bonny-v0", COUNT, "sync", {"autoreset_mode": mode}, disable_env_checker=True, **options
    )
    assert public_attributes(theirs) - public_attributes(ours) == {"envs", "env_fns"}
    for name in public_attributes(theirs) - {"envs", "env_fns", "spec", "np_random", "np_random_seed", "unwrapped"}:
        assert callable(getattr(theirs, name)) or getattr(ours, name) == getattr(theirs, name), name

    call, has_ended = lambda env: env.reset(seed=[7, 8, 9]), np.zeros(COUNT, bool)
    for number in range(60):
        expected = outcome(call, theirs)
        assert_same(outcome(call, ours), expected, (number,))
        if isinstance(expected[0], tuple) and len(expected[0]) in (2, 5) and mode == AutoresetMode.DISABLED:
            has_ended = expected[0][2] | expected[0][3] if len(expected[0]) == 5 else np.zeros(COUNT, bool)
        call = gymnasium_call(rng, theirs, has_ended)


def sb3_step(env, actions):
    """But for the two ways in which our infos differ: they say who won, and have the new game's mask."""
    seen, rewards, dones, infos = env.step(actions)
    for row in np.flatnonzero(dones):
        if isinstance(env, BonnyVecEnv):
            assert infos[row].pop("is_success") in (True, False)
        else:
            infos[row]["action_mask"] = env.reset_infos[row]["action_mask"]
    return seen, rewards, dones, infos, env.reset_infos


def sb3_call(rng, reference):
    actions, name = some_actions(rng, reference.env_method("action_masks")), rng.choice(READABLE)
    indices, start = rng.choice([None, 1, [2, 0]]), {"position": rng.choice(POSITIONS)}
    options, mode = rng.choice([None, start, [start, {}, start]]), rng.choice([None, "ansi", "rgb_array"])
    others = [
        lambda env: (env.reset(), env.reset_infos),
        lambda env: env.set_options(options),
        lambda env: env.get_attr(name, indices),
        lambda env: env.has_attr(name) if name != "tag" else None,
        lambda env: env.env_method("action_masks", indices=indices),
        lambda env: env.env_method("render", indices=indices),
        lambda env: env.env_is_wrapped(gymnasium.wrappers.NormalizeReward, indices),
        lambda env: env.set_attr("tag", 5, indices),
        lambda env: env.render(mode),
    ]
    return rng.choice(others) if rng.random() < 0.35 else lambda env: sb3_step(env, actions)


@pytest.mark.parametrize("seed", range(14))
def test_the_sb3_env_does_what_dummy_vec_env_does(seed):
    rng = random.Random(seed)
    options = options_for(rng)
    ours = BonnyVecEnv(COUNT, **options)
    theirs = DummyVecEnv([lambda: gymnasium.make("Bonny-v0", disable_env_checker=True, **options)] * COUNT)
    buffers = {"envs", "keys", "buf_obs", "buf_dones", "buf_rews", "buf_infos"}
    assert public_attributes(theirs) - public_attributes(ours) == buffers
    for name in public_attributes(theirs) - buffers - {"unwrapped"}:
        assert callable(getattr(theirs, name)) or getattr(ours, name) == getattr(theirs, name), name

    assert ours.seed(seed) == theirs.seed(seed) == ours.seed([seed, seed + 1, seed + 2])
    call = lambda env: env.reset()  # noqa: E731
    for number in range(60):
        expected = outcome(call, theirs)
        assert_same(outcome(call, ours), expected, (number,))
        call = sb3_call(rng, theirs)


def test_what_only_separate_envs_can_do_raises():
    ours = BonnyVecEnv(COUNT, seed=0)
    ours.reset()
    for refused in (
        lambda: ours.env_method("reset"),
        lambda: ours.env_method("set_opponents", "random", indices=[0]),
        lambda: ours.set_attr("game", None),
    ):
        with pytest.raises((NotImplementedError, AttributeError), match="native vector env"):
            refused()
    with pytest.raises(ValueError, match="one for each of the 3"):
        gymnasium.make_vec("Bonny-v0", COUNT).reset(seed=[1, 2])
