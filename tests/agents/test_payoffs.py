"""`payoffs` gives each seat's win rate in each seating."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from bonny_agents import TextPolicy, exact, match, payoffs
from bonny_agents.arena.play import many_seatings as seatings
from bonny_env import Rules


def timid(seen, mask):
    return mask.argmax()


@pytest.mark.parametrize("seats", [2, 3, pytest.param(4, marks=pytest.mark.slow)])
def test_an_entry_is_the_match_of_that_seating_on_the_same_deals(seats, monkeypatch):
    monkeypatch.setattr(seatings, "_AT_ONCE", 100)  # so that a seating's deals are split
    policies, rules = ["greedy", "heuristic", timid], Rules(seats, target_coins=4)
    table = payoffs(policies, rules, 120, seed=3)
    assert table.win_rates.shape == (3,) * seats + (seats,) and table.names == ("greedy-v0", "heuristic-v0", "timid")
    assert np.allclose(table.win_rates.sum(axis=-1), 1) and table.games == 120
    for seating in itertools.product(range(3), repeat=seats):
        turned = seating[1:] + seating[:1]
        assert np.array_equal(table.win_rates[turned], np.roll(table.win_rates[seating], -1))
        result = match(policies[seating[0]], [policies[each] for each in seating[1:]], rules, 120, seed=3)
        assert table.win_rates[seating][0] == pytest.approx(result.win_rate)
        assert table.intervals[seating][0] == pytest.approx(result.interval)


def test_rotations_are_played_once_and_copies_of_one_policy_win_alike():
    ended = []
    table = payoffs(["random", "greedy"], Rules(5, target_coins=3), 50, progress=ended.append)
    assert sum(ended) == 8 * 50 and np.array_equal(table.win_rates[0, 0, 0, 0, 0], [0.2] * 5)


def test_intervals_hold_the_exact_rate_about_as_often_as_they_say():
    rules = Rules.dice_only(target_coins=4)
    truth = exact.win_rate("random", "greedy", rules)
    ends = np.array([payoffs(["random", "greedy"], rules, 100, seed).intervals[1, 0, 1] for seed in range(100)])
    assert 0.9 <= ((ends[:, 0] <= truth) & (truth <= ends[:, 1])).mean() < 1


@pytest.mark.parametrize(
    "rules",
    [Rules(target_coins=3, first_player=0), Rules(target_coins=3, deck=dict.fromkeys(Rules().deck, 0) | {"coin": 1})],
)
def test_rules_that_favour_a_seat_show_it(rules):
    table = payoffs(["greedy"], rules.replace(starting_coins=0), 4000)
    assert table.intervals[0, 0, 0, 0] > 0.52 and table.intervals[0, 0, 1, 1] < 0.48


def test_truncated_games_and_a_models_invalid_rate_are_reported():
    rules = Rules(max_turns=2)
    table = payoffs({"model": TextPolicy(lambda _: "", rules), "bot": "greedy"}, rules, 4)
    assert (table.truncated == 4).all() and not table.win_rates.any() and table.invalid_rates == {"model": 1.0}
    assert "truncated" in str(table) and "model gave" in str(table)


@pytest.mark.parametrize(
    ("policies", "words"), [([], "a list"), ("greedy", "a list"), (["greedy"] * 11, "is 10 policies")]
)
def test_too_few_or_too_many_policies_are_refused(policies, words):
    with pytest.raises(ValueError, match=words):
        payoffs(policies, Rules(5))


@pytest.mark.slow
def test_alpha_rank_takes_the_tables_as_they_are():
    from open_spiel.python.egt import alpharank

    table = payoffs(["random", "heuristic"], Rules(3), 600)
    for tables in (table.by_seat, table.rewards_by_seat):
        assert alpharank.compute(tables, alpha=1)[2][-1] > 0.9  # heuristic in every seat


@pytest.mark.slow
def test_openspiels_meta_solvers_take_the_rewards_as_they_are():
    pytest.importorskip("ecos")
    from open_spiel.python.algorithms import projected_replicator_dynamics
    from open_spiel.python.algorithms.psro_v2 import meta_strategies

    tables = payoffs(["random", "greedy", "heuristic"], Rules(), 600).rewards_by_seat
    nash = meta_strategies.nash_strategy(SimpleNamespace(get_meta_game=lambda: tables))
    replicated = projected_replicator_dynamics.projected_replicator_dynamics(tables, prd_iterations=3000, prd_dt=0.1)
    assert all(strategy[2] > 0.9 for strategy in (*nash, *replicated))


@pytest.mark.parametrize("players", [2, 3])
def test_the_rewards_are_the_envs_own_and_sum_to_zero_even_if_games_run_out_of_turns(players):
    table = payoffs(["greedy", "heuristic"], Rules(players, target_coins=9, max_turns=6), 300)
    assert 0 < table.win_rates.sum(axis=-1).min() < 1 and not table.rewards.sum(axis=-1).any()
    paid = np.where(np.eye(players), 1, -1 / (players - 1))  # for each winner
    assert np.allclose(table.rewards, table.win_rates @ paid)
