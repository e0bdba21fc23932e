"""The wrappers and tools that users put round an env, as their own docs would."""

import copy
import functools
import pickle
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import supersuit
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec
from pettingzoo import test as pettingzoo_checks
from pettingzoo.utils import conversions, wrappers as zoo_wrappers
from stable_baselines3.common import env_util, vec_env

from bonny_env import Rules, bonny_v0
from bonny_env.adapters.sb3 import BonnyVecEnv

EASY = {"target_coins": 5, "illegal_action": "default", "render_mode": "rgb_array"}
SINGLE = [
    wrappers.RecordEpisodeStatistics,
    wrappers.NormalizeObservation,
    wrappers.NormalizeReward,
    wrappers.FlattenObservation,
    wrappers.Autoreset,
    wrappers.RenderCollection,
    lambda env: wrappers.FrameStackObservation(env, 3),
    lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 3)),
    lambda env: wrappers.DtypeObservation(env, np.float64),
]
VECTOR = [
    wrappers.vector.RecordEpisodeStatistics,
    wrappers.vector.NormalizeObservation,
    wrappers.vector.NormalizeReward,
    wrappers.vector.FlattenObservation,
    wrappers.vector.DictInfoToList,
    lambda env: wrappers.vector.ClipReward(env, -0.5, 0.5),
    lambda env: wrappers.vector.DtypeObservation(env, np.float64),
]
SB3 = [
    vec_env.VecMonitor,
    vec_env.VecNormalize,
    vec_env.VecCheckNan,
    lambda env: vec_env.VecFrameStack(env, 3),
]


@pytest.mark.parametrize("wrap", SINGLE)
def test_gymnasiums_wrappers(wrap):
    env = wrap(gymnasium.make("Bonny-v0", **EASY))
    seen, done = [env.reset(seed=0)[0]], False
    while not done:
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        seen, done = [*seen, observation], terminated or truncated
    assert all(each in env.observation_space for each in seen)


@pytest.mark.parametrize("wrap", VECTOR)
def test_gymnasiums_vector_wrappers_give_what_they_give_round_its_own_env(wrap):
    envs = [wrap(gymnasium.make_vec("Bonny-v0", 3, mode, **EASY)) for mode in ("vector_entry_point", "sync")]
    np.testing.assert_allclose(*(env.reset(seed=[1, 2, 3])[0] for env in envs))
    for _ in range(25):
        ours, theirs = (env.step(np.array([1, 2, 3])) for env in envs)
        for mine, reference in zip(ours[:4], theirs[:4], strict=True):
            np.testing.assert_allclose(mine, reference, rtol=1e-5)


@pytest.mark.parametrize("wrap", SB3)
def test_sb3s_wrappers_give_what_they_give_round_its_own_env(wrap):
    ours, theirs = BonnyVecEnv(3, **EASY), env_util.make_vec_env("Bonny-v0", 3, seed=1, env_kwargs=EASY)
    ours.seed([1, 2, 3])
    envs = wrap(ours), wrap(theirs.unwrapped if wrap is not vec_env.VecMonitor else bare(theirs))
    np.testing.assert_allclose(*(env.reset() for env in envs))
    for _ in range(25):
        mine, reference = (env.step(np.array([1, 2, 3])) for env in envs)
        assert all(map(np.allclose, mine[:3], reference[:3]))
    assert np.array_equal(*(env.render() for env in envs))


def bare(env):
    """Without the `Monitor`s, which `VecMonitor` would warn of."""
    env.envs = [each.env for each in env.envs]
    return env


def test_sb3_records_a_video(tmp_path):
    env = vec_env.VecVideoRecorder(BonnyVecEnv(2, seed=0, **EASY), tmp_path, lambda step: step == 0, 3)
    env.reset()
    for _ in range(5):
        env.step(np.array([1, 2]))
    env.close()
    assert [video.stat().st_size > 2000 for video in tmp_path.glob("*.mp4")] == [True]


def test_supersuits_copies_deal_different_games():
    env = supersuit.pettingzoo_env_to_vec_env_v1(bonny_v0.parallel_env(**EASY))
    envs = supersuit.concat_vec_envs_v1(env, 6, base_class="stable_baselines3")
    envs.reset()
    for _ in range(3):
        seen, *_ = envs.step(np.ones(12, int))
    assert len(np.unique(seen["observation"][::2], axis=0)) > 3


@pytest.mark.parametrize(
    "wrap",
    [
        zoo_wrappers.OrderEnforcingWrapper,
        zoo_wrappers.AssertOutOfBoundsWrapper,
        lambda env: zoo_wrappers.TerminateIllegalWrapper(env, -1),
        lambda env: supersuit.clip_reward_v0(env, -0.5, 0.5),
        lambda env: supersuit.pad_action_space_v0(env),
        lambda env: conversions.parallel_to_aec(bonny_v0.parallel_env(**EASY)),
    ],
)
def test_a_game_under_pettingzoos_and_supersuits_wrappers_ends_for_every_agent(wrap):
    env, left = wrap(bonny_v0.env(**EASY)), []
    env.reset(seed=0)
    for agent in env.agent_iter(500):
        _, _, terminated, truncated, _ = env.last()
        left += [agent] * (terminated or truncated)
        env.step(None if terminated or truncated else 2)
    assert sorted(left) == ["player_0", "player_1"] and not env.agents


def test_agents_can_leave_a_game_that_a_wrapper_has_truncated():
    env = bonny_v0.env()
    env.reset(seed=0)
    env.truncations = dict.fromkeys(env.agents, True)
    for _ in env.agent_iter(2):
        assert not env.last()[0]["action_mask"].any()
        env.step(None)
    assert not env.agents


@pytest.mark.parametrize("players", [2, 5])
def test_max_cycles_is_pettingzoos_and_the_tighter_limit_holds(players):
    options = {"num_players": players, "illegal_action": "default"}
    makers = {name: functools.partial(getattr(bonny_v0, name), **options) for name in ("env", "parallel_env")}
    pettingzoo_checks.max_cycles_test(SimpleNamespace(**makers))
    pettingzoo_checks.api_test(bonny_v0.env(num_players=players, max_cycles=6), num_cycles=40)
    assert bonny_v0.env(max_turns=3, max_cycles=100).rules.max_turns == 3


def first_game(env):
    if isinstance(env, BonnyVecEnv):
        env.reset()
        return env.get_attr("game")[0].to_dict()
    env.reset()
    return (env.get_attr("game")[0] if hasattr(env, "num_envs") else env.unwrapped.game).to_dict()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "make",
    [
        bonny_v0.env,
        lambda: gymnasium.make("Bonny-v0"),
        lambda: gymnasium.make_vec("Bonny-v0", 2),
        lambda: BonnyVecEnv(2),
    ],
)
def test_copies_deal_different_games_until_there_is_a_seed(make, duplicate):
    env = make()
    for _ in ("before the first reset", "and after it"):
        assert first_game(duplicate(env)) != first_game(duplicate(env)) != first_game(env)
    if isinstance(env, BonnyVecEnv):
        env.seed(0)
    else:
        env.reset(seed=0)
    assert first_game(duplicate(env)) == first_game(env)


def test_a_copy_without_a_seed_finishes_its_game_alike():
    env = gymnasium.make("Bonny-v0", opponents="random").unwrapped
    env.reset()
    twin, done = copy.deepcopy(env), False
    while not done:
        (seen, _, done, *_), (again, *_) = (each.step(each.action_masks().argmax()) for each in (env, twin))
        assert np.array_equal(seen, again)


def test_an_unknown_keyword_is_a_type_error():
    for make in (gymnasium.make, functools.partial(gymnasium.make_vec, num_envs=2)):
        with pytest.raises(TypeError, match="unexpected keyword argument 'frame_skip'"):
            make("Bonny-v0", frame_skip=1)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_spec_can_be_stored_and_made_again(make):
    rules = Rules(3, deck={"coin": 2})
    assert make(EnvSpec.from_json(make("Bonny-v0", rules=rules).spec.to_json())).unwrapped.rules == rules
