"""In the Gymnasium and SB3 envs, an episode is a whole series."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sb3_contrib import RecurrentPPO

from bonny_env import Rules, history
from bonny_env.adapters.gymnasium import BonnyEnv
from bonny_env.adapters.sb3 import BonnyVecEnv, SB3Policy

RULES = Rules(target_coins=5)


def episode(env, choose=np.argmax):
    (_, info), steps = env.reset(), []
    while not (steps and (steps[-1][2] or steps[-1][3])):
        steps.append(env.step(int(choose(info["action_mask"]))))
        info = steps[-1][4]
    return steps


def test_each_game_pays_as_it_ends_and_only_the_last_ends_the_episode():
    env = gymnasium.make("Bonny-v0", rules=RULES, series=4, history=1024, observation="compact")
    env.reset(seed=0)
    for _ in range(10):
        steps = episode(env)
        paid = [(reward, info["game_number"]) for _, reward, _, _, info in steps if reward]
        assert [number for _, number in paid] == [1, 2, 3, 3] and steps[-1][2]
        assert len({info["seat"] for *_, info in steps}) == 1
        events = steps[-1][0]["history"]
        winners = events[events[:, 0] == history.KINDS.index("end"), 1]
        assert winners.tolist() == [int(reward < 0) for reward, _ in paid[:3]]
    check_env(gymnasium.make("Bonny-v0", series=2, illegal_action="default").unwrapped, skip_render_check=True)


def test_a_forfeit_gives_up_one_game_and_a_step_limit_ends_the_series():
    forfeiting = gymnasium.make("Bonny-v0", series=3, illegal_action="forfeit")
    assert [step[1:4] for step in episode(forfeiting, np.argmin)] == [(-1, False, False)] * 2 + [(-1, True, False)]
    limited = gymnasium.make_vec("Bonny-v0", 1, series=3, illegal_action="forfeit", max_episode_steps=2)
    limited.reset(seed=0)
    flags = [[each.item() for each in limited.step(np.array([69]))[1:4]] for _ in range(3)]
    assert flags == [[-1, False, False], [-1, False, True], [0, False, False]]


def test_shaping_sums_to_the_same_over_a_series_as_over_a_game():
    plain, shaped = (
        gymnasium.make("Bonny-v0", rules=RULES.replace(first_player=0), seat=0, series=3, shaping=each)
        for each in (0, 1)
    )
    for env in (plain, shaped):
        env.reset(seed=0)
    totals = [sum(step[1] for step in episode(env)) for env in (plain, shaped)]
    assert totals[0] == pytest.approx(totals[1], abs=0.25) and totals[0] in (-3, -1, 1, 3)


def test_sb3_reports_the_share_of_a_series_that_was_won_and_its_models_remember_one():
    env = BonnyVecEnv(8, RULES, "random", seed=0, series=4, illegal_action="default")
    env.reset()
    totals, shares = np.zeros(8), set()
    for _ in range(150):
        _, rewards, dones, infos = env.step(env.action_masks().argmax(axis=1))
        totals += rewards
        for row in np.flatnonzero(dones):
            assert infos[row]["is_success"] == (totals[row] + 4) / 8 and infos[row]["game_number"] == 3
            shares.add(infos[row]["is_success"])
        totals[dones] = 0
    assert len(shares) > 2
    for each, remembers in ((env, True), (BonnyVecEnv(2, RULES), False)):
        model = RecurrentPPO("MlpLstmPolicy", each, policy_kwargs={"lstm_hidden_size": 4})
        assert SB3Policy(model).info.remembers_series == remembers
        assert SB3Policy(model, env=BonnyEnv(RULES, series=1 + remembers)).info.remembers_series == remembers
