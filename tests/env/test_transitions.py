from collections import defaultdict

import numpy as np
import pytest

from bonny_env import IllegalActionError, PolicyError, Rules, TransitionEnv, observation
from tests.table import random_actions


def episodes(env, steps):
    """Each seat's transitions in each finished game, after a check that they are the choices that were made."""
    choices, rng, made, running, done = env.reset(), np.random.default_rng(0), defaultdict(list), defaultdict(list), []
    for _ in range(steps):
        chosen = random_actions(choices, rng)
        for row, seat in enumerate(choices.seat.tolist()):
            made[row, seat].append((choices.observation[row].tobytes(), chosen[row]))
        choices, batch = env.step(chosen)
        endings = defaultdict(list)
        for each in map(batch._make, zip(*(array.copy() for array in batch), strict=True)):
            key = each.game, each.seat
            running[key].append(each)
            if made[key]:
                assert made[key].pop() == (each.observation.tobytes(), each.action) and not made[key]
            else:
                assert each.action == 0 and each.terminated | each.truncated
            if each.terminated or each.truncated:
                endings[each.game].append(running.pop(key))
        done += endings.values()
    return done


@pytest.mark.parametrize("rules", [Rules(2, target_coins=8), Rules(5, target_coins=4), Rules(3, max_turns=5)], ids=str)
def test_in_self_play_every_seat_gets_its_own_result_once(rules):
    games, seats = episodes(TransitionEnv(16, rules, 0), 120), rules.num_players
    assert len(games) > 20
    for game in games:
        assert sorted(chain[-1].seat for chain in game) == list(range(seats))
        for *earlier, last in game:
            has_won = observation.fields(last.next_observation)["seats"]["coins"][0] == 1
            assert last.reward == pytest.approx(last.terminated * (1 if has_won else -1 / (seats - 1)))
            assert np.flatnonzero(last.next_action_mask).tolist() == [0] and last.terminated != last.truncated
            for one, following in zip(earlier, [*earlier, last][1:], strict=True):
                assert one.reward == 0 and one.action_mask.sum() > 1 and one.action_mask[one.action]
                assert np.array_equal(one.next_observation, following.observation)
                assert np.array_equal(one.next_action_mask, following.action_mask)
    if seats == 5:
        assert any(chain[0].action_mask.sum() == 1 for game in games for chain in game)  # it never had a choice


def test_against_opponents_one_seat_is_played_and_short_games_are_not_dropped():
    rules = Rules(4, target_coins=3)
    games = episodes(TransitionEnv(64, rules, 0, opponents="random", copy=False), 80)
    assert {len(game) for game in games} == {1}
    assert np.mean([game[0][-1].reward == 1 for game in games]) == pytest.approx(0.25, abs=0.03)
    mixed = episodes(TransitionEnv(32, rules, 0, opponents=["greedy", "random"], opponent_share=0.5), 30)
    assert np.mean([len(game) == 4 for game in mixed]) == pytest.approx(0.5, abs=0.1)


def test_threads_and_the_form_change_nothing():
    def last(**options):
        env, rng = TransitionEnv(2100, Rules(3, target_coins=5), 0, **options), np.random.default_rng(0)
        choices = env.reset()
        for _ in range(12):
            choices, batch = env.step(random_actions(choices, rng))
        return [observation.as_floats(array) for array in batch]

    assert all(map(np.array_equal, last(threads=1), last(threads=2, observation="compact")))


def test_an_illegal_action_moves_nothing_and_a_failed_opponent_needs_a_reset():
    env = TransitionEnv(3, seed=0)
    first, before = env.reset().action_mask.argmax(axis=1), env.game(0).to_dict()
    for wrong in ([*first[:2], 69], first[:2], first + 0.0):
        with pytest.raises(IllegalActionError):
            env.step(wrong)
    assert env.game(0).to_dict() == before
    env = TransitionEnv(30, seed=0, opponents=lambda seen, mask: 69)
    with pytest.raises(PolicyError):
        env.reset()
    with pytest.raises(RuntimeError, match="reset"):
        env.step(np.ones(30, int))
