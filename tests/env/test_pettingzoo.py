import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as checks

from bonny_env import Game, IllegalActionError, Rules, bonny_v0

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")


def play_out(env, steps=10**6):
    """What `last` gave, at every step."""
    rng, log = np.random.default_rng(0), []
    for agent in env.agent_iter(steps):
        seen, reward, terminated, truncated, _ = env.last()
        log.append((agent, seen["observation"].tobytes(), reward, terminated, truncated))
        env.step(None if terminated or truncated else rng.choice(np.flatnonzero(seen["action_mask"])))
    return log


def started(seed=0, position=None, **settings):
    env = bonny_v0.env(**settings)
    env.reset(seed=seed, options={"position": position})
    return env


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_pettingzoos_own_checks(players):
    checks.api_test(bonny_v0.env(num_players=players), num_cycles=300)
    checks.seed_test(lambda: bonny_v0.env(num_players=players))
    checks.state_test(
        bonny_v0.env(num_players=players, illegal_action="default"), bonny_v0.parallel_env(num_players=players)
    )
    checks.parallel_api_test(bonny_v0.parallel_env(num_players=players), num_cycles=1000)


def test_the_registry_makes_both_envs():
    assert pettingzoo.make("aec", "bonny_env/bonny-v0", num_players=3, max_cycles=5).rules == Rules(3, max_turns=15)
    assert pettingzoo.make("parallel", "bonny_env/bonny-v0").possible_agents == ["player_0", "player_1"]


@pytest.mark.parametrize("skip_forced", [False, True])
def test_every_seat_gets_its_own_reward_once(skip_forced):
    for seed in range(20):
        env = started(seed, num_players=3, target_coins=6, skip_forced=skip_forced)
        paid = sorted((agent, reward) for agent, _, reward, *_ in play_out(env) if reward)
        assert paid == [(f"player_{seat}", 1 if seat == env.game.winner else -0.5) for seat in range(3)]


def test_a_game_that_ends_on_the_losers_move_pays_the_winner():
    position = {
        "phase": "respond",
        "to_act": 1,
        "pending": 17,
        "faces": ["bomb"] * 4,
        "coins": [19, 5],
        "hands": [[], ["coin"]],
    }
    env = started(position=position)
    env.step(0)
    assert env.rewards == {"player_0": 1, "player_1": -1}


def test_running_out_of_turns_is_truncation():
    assert [entry[2:] for entry in play_out(started(max_turns=2))[-2:]] == [(0, False, True)] * 2


def test_a_seed_repeats_the_game_and_the_games_after_it():
    def two_games():
        env = started(7, num_players=3)
        assert env.unwrapped.game.to_dict() == Game(Rules(3), 7).to_dict()
        first = play_out(env)
        env.reset()
        return first, play_out(env)

    first, second = two_games()
    assert first != second and (first, second) == two_games()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(duplicate):
    env = started(num_players=3)
    play_out(env, 30)
    assert play_out(duplicate(env)) == play_out(env)


def test_each_agent_gets_its_own_view_and_a_mask_only_on_its_turn():
    env = started(num_players=3)
    for _ in range(50):
        for seat, agent in enumerate(env.agents):
            seen = env.observe(agent)
            assert np.array_equal(seen["observation"], env.game.observe(seat))
            assert np.flatnonzero(seen["action_mask"]).tolist() == (
                env.game.legal_actions() if agent == env.agent_selection else []
            )
        play_out(env, 1)


def test_nothing_handed_out_is_shared():
    env = started()
    seen = env.last()[0]
    kept = copy.deepcopy(seen)
    for array in env.last()[0].values():
        array.fill(1)
    assert np.array_equal(env.last()[0]["action_mask"], kept["action_mask"])
    play_out(env)
    assert np.array_equal(seen["observation"], kept["observation"])
    assert (env.agents, env.possible_agents) == ([], ["player_0", "player_1"])


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_another_seats_cards_show_nowhere(mode):
    envs = [started(position={"hands": [["coin"], [card]]}, render_mode=mode) for card in ("forbidden", "rotate")]
    assert pickle.dumps(envs[0].last()) == pickle.dumps(envs[1].last())
    assert np.array_equal(envs[0].render(), envs[1].render())
    assert not np.array_equal(envs[0].state(), envs[1].state())


def test_an_illegal_action_raises_and_the_game_goes_on():
    env = started()
    with pytest.raises(IllegalActionError):
        env.step(2)
    assert play_out(env) == play_out(started())
    with pytest.raises(IllegalActionError, match="over"):
        env.step(None)


def test_an_illegal_action_can_forfeit_or_fall_back():
    env = started(num_players=3, first_player=1, illegal_action="forfeit")
    env.step(2)
    assert sorted((agent, reward, over) for agent, _, reward, over, _ in play_out(env)) == [
        ("player_0", 0, True),
        ("player_1", -1, True),
        ("player_2", 0, True),
    ]
    env = started(illegal_action="default")
    env.step(69)
    assert env.game.to_dict()["faces"]


def test_an_unknown_rule_or_a_foreign_position_is_refused():
    with pytest.raises(TypeError, match="did you mean 'num_players'"):
        bonny_v0.env(n_players=3)
    with pytest.raises(ValueError, match="not the env's"):
        started(position={"rules": {"num_players": 3}})


def test_in_the_parallel_env_waiting_seats_can_only_pass():
    env, rng, paid = bonny_v0.parallel_env(num_players=3), np.random.default_rng(0), np.zeros(3)
    seen, _ = env.reset(seed=0)
    while env.agents:
        legal = {agent: np.flatnonzero(each["action_mask"]).tolist() for agent, each in seen.items()}
        assert list(legal.values()) == [
            env.game.legal_actions() if seat == env.game.to_act else [0] for seat in range(3)
        ]
        seen, rewards, *_ = env.step({agent: rng.choice(ids) for agent, ids in legal.items()})
        paid += list(rewards.values())
    assert paid.tolist() == env.game.rewards
