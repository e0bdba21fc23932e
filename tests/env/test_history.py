import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

from bonny_env import BatchEnv, Game, Rules, bonny_v0, history
from bonny_env.adapters.sb3 import BonnyVecEnv
from tests.table import MANY_RULES, finished, label, random_actions


def facts(events):
    return [event[:4] for event in events]


def twin_of(batch, row):
    return Game(batch.rules, int(batch.game(row).to_dict()["luck"]["seed"]), record=True)


@pytest.mark.parametrize("rules", MANY_RULES[2::9], ids=label)
@pytest.mark.parametrize("skip_forced", [False, True])
def test_a_batchs_history_is_that_of_game_and_starts_afresh(rules, skip_forced):
    rules = rules.replace(target_coins=min(rules.target_coins, 7))
    batch, rng = BatchEnv(2, rules, 0, skip_forced=skip_forced, history=21), np.random.default_rng(0)
    out, games, restarts = batch.reset(), [twin_of(batch, row) for row in range(2)], 0
    for step in range(160):
        seats = np.array([step, step + 1]) % rules.num_players
        for game, seat, events in zip(games, seats.tolist(), batch.history(seats), strict=True):
            assert facts(history.decode(events, seat, rules)) == facts(game.history(seat)[-21:])
            assert np.array_equal(events, history.as_numbers(game.history(seat), seat, rules, 21))
        out = batch.step(chosen := random_actions(out, rng))
        for row, game in enumerate(games):
            game.step(chosen[row])
            while skip_forced and len(game.legal_actions()) == 1:
                game.step(game.legal_actions()[0])
            games[row], restarts = twin_of(batch, row) if game.is_over else game, restarts + game.is_over
    assert restarts


def test_it_survives_a_snapshot_and_a_pickle_and_a_position_has_none():
    batch, rng = BatchEnv(5, Rules(3), 0, history=40), np.random.default_rng(0)
    out = batch.reset()
    for _ in range(50):
        out = batch.step(random_actions(out, rng))
    other = BatchEnv(5, Rules(3), history=40)
    other.restore(batch.snapshot())
    assert np.array_equal(other.history(1), batch.history(1))
    assert np.array_equal(pickle.loads(pickle.dumps(batch)).history(length=9), batch.history(out.to_act)[:, -9:])
    for column, number in ((0, 2**31 - 1), (1, 10**6), (-1, 10**6)):
        damaged = batch.snapshot()
        damaged["logs"][:, column] = number
        with pytest.raises(ValueError, match="history is damaged"):
            other.restore(damaged)
    batch.reset(games=[{"coins": [5, 5, 5]}], where=np.arange(5) == 2)
    assert (batch.history() == -1).all(axis=(1, 2)).tolist() == [False, False, True, False, False]


def test_without_the_option_there_is_none():
    batch = BatchEnv(2)
    batch.reset()
    with pytest.raises(ValueError, match="history=N"):
        batch.history()
    with pytest.raises(ValueError, match="no history"):
        BatchEnv(2, history=4).restore(batch.snapshot())
    with pytest.raises(ValueError, match="history"):
        BatchEnv(10**6, history=1024)


def test_the_floats_tell_all_events_apart_and_padding_is_zero():
    rules = Rules(5)
    events = np.concatenate(
        [history.as_numbers(finished(rules, seed, record=True).history(2), 2, rules) for seed in (0, 1)]
    )
    flags = history.encode(events, rules)
    assert flags.shape == (len(events), history.EVENT_SIZE) and flags.dtype == np.float32
    assert len(np.unique(flags, axis=0)) == len(np.unique(events, axis=0)) > 100
    assert not history.encode(np.full((1, 3, 4), -1), rules).any()
    for wrong in (events + 60, events.astype(float), events[:, :3]):
        with pytest.raises(ValueError, match="events"):
            history.encode(wrong, rules)
    with pytest.raises(ValueError, match="number of players"):
        history.decode(events, 0, Rules(2))


def test_a_window_moves_on_by_the_news():
    window, news = np.array([[-1, -1, 1], [1, 2, 3]]), np.array([[-1, 4], [4, 5]])
    moved = history.extended(*(each[..., None].repeat(4, axis=2) for each in (window, news)))
    assert moved[..., 0].tolist() == [[-1, 1, 4], [3, 4, 5]]


def test_the_envs_hand_out_the_seats_own_history():
    env = bonny_v0.env(num_players=3, history=12)
    api_test(env, num_cycles=30)
    env.reset(seed=0)
    own = history.as_numbers(env.game.history(1), 1, env.rules, 12)
    assert np.array_equal(env.observe("player_1")["history"], history.encode(own, env.rules))

    check_env(gymnasium.make("Bonny-v0", history=12, illegal_action="default").unwrapped)
    single = gymnasium.make("Bonny-v0", history=64, observation="compact", first_player=0, seat=0).unwrapped
    seen, _ = single.reset(seed=3)
    game = Game(single.rules, int(single.game.to_dict()["luck"]["seed"]), record=True)
    while len(game.legal_actions()) == 1:
        game.step(game.legal_actions()[0])
    assert facts(history.decode(seen["history"], 0, single.rules)) == facts(game.history(0))
    native = BonnyVecEnv(2, history=12)
    assert {key: each[0] for key, each in native.reset().items()} in native.observation_space
