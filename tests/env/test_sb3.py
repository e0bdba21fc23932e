import gymnasium
import numpy as np
import pytest
from sb3_contrib import QRDQN, MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor

from bonny_agents import match
from bonny_env import Rules, observation
from bonny_env.adapters.sb3 import BonnyVecEnv, SB3Policy

SHORT = Rules(target_coins=6)


def single():
    return gymnasium.make("bonny_env:Bonny-v0", rules=SHORT)


@pytest.mark.parametrize("players", [2, 5])
def test_sb3s_own_check(players):
    check_env(gymnasium.make("bonny_env:Bonny-v0", num_players=players, illegal_action="default").unwrapped)


@pytest.mark.parametrize(
    "make",
    [lambda: BonnyVecEnv(2, SHORT, seed=0), lambda: SubprocVecEnv([single] * 2, "fork")],
    ids=["native", "subprocess"],
)
def test_masks_reach_training_and_evaluation(make):
    """An illegal action would raise."""
    env, judge = VecMonitor(make()), VecMonitor(make())
    callback = MaskableEvalCallback(judge, eval_freq=64, n_eval_episodes=4, verbose=0)
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(256, callback)
    assert {episode["r"] for episode in model.ep_info_buffer} <= {-1, 1} and len(model.ep_info_buffer) > 5
    assert -1 <= callback.last_mean_reward <= 1
    env.close()
    judge.close()


def test_a_finished_game_restarts_at_once_and_reports_its_ending():
    env, endings = BonnyVecEnv(32, Rules(target_coins=10, max_turns=12), seed=0), set()
    env.reset()
    for _ in range(40):
        seen, rewards, dones, infos = env.step(np.stack(env.env_method("action_masks")).argmax(axis=1))
        assert not observation.fields(seen)["phase"][:, 6].any()
        for row in np.flatnonzero(dones):
            assert observation.fields(infos[row]["terminal_observation"])["phase"][6] == 1
            endings.add((rewards[row], infos[row]["TimeLimit.truncated"], infos[row]["is_success"]))
    assert endings == {(1, False, True), (-1, False, False), (0, True, False)}


@pytest.mark.parametrize(
    ("kind", "settings"), [(MaskablePPO, {}), (A2C, {}), (DQN, {"buffer_size": 10}), (QRDQN, {"buffer_size": 10})]
)
@pytest.mark.parametrize("deterministic", [True, False])
def test_any_model_plays_legally_as_a_policy(kind, settings, deterministic):
    result = match(SB3Policy(kind("MlpPolicy", single(), seed=0, **settings), deterministic), "random", SHORT, 40)
    assert (result.standings[0].name, result.games) == (kind.__name__, 40)
