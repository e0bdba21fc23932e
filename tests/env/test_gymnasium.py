"""This file also runs in the RLlib venv, on Gymnasium 1.2."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from bonny_agents import match
from bonny_env import IllegalActionError, PolicyError, Rules, observation

ID = "bonny_env:Bonny-v0"


class Lowest:
    def __init__(self):
        self.asked = 0

    def act(self, seen, masks, rng):
        self.asked += len(masks)
        return masks.argmax(axis=1)


def episode(env, seed=None, options=None):
    """(observation, mask, reward) at every step, playing the highest legal id."""
    seen, info = env.reset(seed=seed, options=options)
    steps, done = [(seen, info["action_mask"], 0.0)], False
    while not done:
        seen, reward, terminated, truncated, info = env.step(np.flatnonzero(info["action_mask"])[-1])
        steps.append((seen, info["action_mask"], reward))
        done = terminated or truncated
    return steps


@pytest.mark.parametrize("players", [2, 5])
def test_gymnasiums_own_check(players):
    check_env(gymnasium.make(ID, num_players=players, illegal_action="default").unwrapped)


def test_the_learner_is_asked_only_for_choices_and_paid_its_own_reward():
    env, seats = gymnasium.make(ID, num_players=3, target_coins=10, opponents="random"), set()
    for seed in range(30):
        *choices, (last, _, reward) = episode(env, seed)
        game, seat = env.unwrapped.game, env.unwrapped.seat
        assert all(mask.sum() > 1 and paid == 0 for _, mask, paid in choices)
        assert reward == game.rewards[seat] and np.array_equal(last, game.observe(seat))
        seats.add(seat)
    assert seats == {0, 1, 2}


def test_a_game_lost_before_the_first_choice_is_one_step_that_pays():
    position = {"phase": "keep", "faces": ["coin"] * 4, "coins": [19, 2]}
    (_, mask, _), (_, _, reward) = episode(gymnasium.make(ID, seat=1), 0, {"position": position})
    assert (np.flatnonzero(mask).tolist(), reward) == ([0], -1)


def test_shaping_adds_up_to_nothing_over_a_game_from_an_even_start():
    steps = episode(gymnasium.make(ID, shaping=0.5, seat=0, first_player=0, deck={"coin": 25}), 0)
    coins = observation.fields(steps[0][0])["seats"]["coins"]
    rewards = [reward for *_, reward in steps]
    assert coins[0] == coins[1] and any(rewards[:-1]) and abs(sum(rewards)) == pytest.approx(1, abs=1e-5)


def test_one_opponent_is_drawn_for_each_game_and_the_pool_can_be_replaced():
    pool = [Lowest(), Lowest(), Lowest()]
    env, met = gymnasium.make(ID, opponents=pool[:2], target_coins=8).unwrapped, []
    for seed in range(13):
        if seed == 12:
            env.set_opponents(pool[2])
        before = [each.asked for each in pool]
        episode(env, seed)
        met += [index for index, each in enumerate(pool) if each.asked > before[index]]
    assert len(met) == 13 and set(met[:12]) == {0, 1} and met[12] == 2


def test_an_opponent_that_plays_illegally_is_named():
    def cheat(seen, mask):
        return 69

    env = gymnasium.make(ID, opponents=cheat).unwrapped
    with pytest.raises(PolicyError, match="'cheat' played the illegal action 69"):
        episode(env, 0)
    assert np.flatnonzero(env.action_masks()).tolist() == [0]  # and not the opponent's mask
    with pytest.raises(IllegalActionError, match="reset"):
        env.step(0)


def test_the_learners_illegal_action_raises_or_forfeits():
    env = gymnasium.make(ID).unwrapped
    env.reset(seed=0)
    before = env.game.to_dict()
    for action in (69, 1.5, -1, [1], 2**70):
        with pytest.raises(IllegalActionError):
            env.step(action)
    assert env.game.to_dict() == before
    env = gymnasium.make(ID, illegal_action="forfeit").unwrapped
    env.reset(seed=0)
    assert env.step(69)[1:4] == (-1, True, False)
    with pytest.raises(IllegalActionError, match="over"):
        env.step(0)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(duplicate):
    env = gymnasium.make(ID, opponents="random").unwrapped
    env.reset(seed=0)
    twin = duplicate(env)
    for _ in range(10):
        action = env.action_masks().argmax()
        assert np.array_equal(twin.step(action)[0], env.step(action)[0])


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_masks_and_episode_statistics_come_through_vector_envs(mode):
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(ID, 2, mode, target_coins=5))
    (_, info), returns = envs.reset(seed=0), []
    for _ in range(80):
        *_, info = envs.step(info["action_mask"].argmax(axis=1))
        returns += list(info["episode"]["r"][info["_episode"]]) if "episode" in info else []
    envs.close()
    assert set(returns) == {-1, 1}


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_autoreset_happens_as_declared(mode):
    envs = gymnasium.make_vec(ID, 64, autoreset_mode=mode, target_coins=10, max_turns=12)
    assert envs.metadata["autoreset_mode"] == mode
    (seen, info), due, kinds = envs.reset(seed=0), np.zeros(64, bool), set()
    for _ in range(60):
        seen, rewards, terminated, truncated, info = envs.step(info["action_mask"].argmax(axis=1))
        ended, is_over = terminated | truncated, observation.fields(seen)["phase"][:, 6] == 1
        assert np.array_equal(rewards != 0, terminated)
        if mode == AutoresetMode.NEXT_STEP:
            assert not ended[due].any() and is_over[ended].all() and not is_over[due].any()
        elif ended.any():
            assert not is_over.any() and np.array_equal(info["_final_obs"], ended)
            assert observation.fields(np.stack(info["final_obs"][ended]))["phase"][:, 6].all()
        due = ended
        kinds |= {*zip(terminated, truncated, strict=True)}
    assert kinds == {(False, False), (True, False), (False, True)}


def test_the_win_rate_is_the_arenas_even_where_games_end_before_a_choice():
    rules = Rules(3, target_coins=4)
    envs = gymnasium.make_vec(ID, 20_000, rules=rules)
    (_, info), results = envs.reset(seed=0), np.zeros(20_000)
    while not results.all():
        _, rewards, *_, info = envs.step(info["action_mask"].argmax(axis=1))
        results = np.where(results == 0, rewards, results)
    assert (results == 1).mean() == pytest.approx(match(Lowest(), "heuristic", rules, 60_000).win_rate, abs=0.012)
