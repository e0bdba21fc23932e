import pytest

from bonny_agents import exact, load, match
from bonny_env import Game, PolicyError, Rules
from bonny_env.actions import MOVES

READINGS = [
    {"reserve_exactly_one": one, "skull_counts_as_reserve": counts} for one in (False, True) for counts in (False, True)
]


@pytest.mark.slow
def test_the_first_seat_wins_its_known_share_in_theory_and_in_play():
    value = exact.solve(Rules.dice_only()).win_probability(2, 2)
    assert value == pytest.approx(0.5554, abs=5e-5)
    rules = Rules.dice_only(first_player=0, target_coins=6)
    played = match("optimal", "optimal", rules, games=400_000).standings[0].win_rate_by_order[0]
    assert played == pytest.approx(exact.solve(rules).win_probability(2, 2), abs=0.004)


@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_the_solution_is_a_fixed_point_of_the_real_game(reading):
    """One turn of expectimax on `Game` itself, which shares nothing with the solver's tables."""
    rules = Rules.dice_only(target_coins=5, **reading)
    solution = exact.solve(rules)

    known = {}

    def worth(game):
        if game.is_chance:
            return sum(chance * after(game, Game.apply_chance, outcome) for outcome, chance in game.chance_outcomes())
        view = game.view(None)
        if game.is_over or game.to_act == 1:
            return 1 if game.is_over else 1 - solution.win_probability(*view["coins"][::-1])
        keys = {}
        for action in game.legal_actions():  # an action's worth depends only on the dice that it leaves
            kept = [face for slot, face in enumerate(view["faces"] or []) if slot not in MOVES[action].slots]
            keys[action] = key = (action, view["phase"], view["bombs"], *view["coins"], *sorted(kept))
            if key not in known:
                known[key] = after(game, Game.step, action)
        return max(known[key] for key in keys.values())

    def after(game, move, choice):
        game = game.clone()
        move(game, choice)
        return worth(game)

    start = Game.from_dict({"rules": rules.to_dict(), "coins": [2, 1]}, explicit_chance=True)
    assert worth(start) == pytest.approx(solution.win_probability(2, 1), abs=1e-9)


@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_optimal_cannot_be_exploited_and_the_others_can(reading):
    rules = Rules.dice_only(target_coins=8, **reading)
    assert exact.exploitability("optimal", rules) < 1e-6
    assert exact.exploitability("random", rules) > exact.win_rate("optimal", "random", rules) - 0.5 > 0.1


def test_exact_rates_agree_with_played_ones():
    rules = Rules.dice_only(target_coins=10)
    assert match("heuristic", "random", rules, 100_000).win_rate == pytest.approx(
        exact.win_rate("heuristic", "random", rules), abs=0.004
    )


def test_a_random_policy_without_probabilities_is_refused():
    class Secretive:
        act = load("random").act

    with pytest.raises(PolicyError, match="probabilities"):
        exact.exploitability(Secretive(), Rules.dice_only(target_coins=4))


def test_no_figure_is_called_exact_where_games_run_out_of_turns():
    with pytest.raises(ValueError, match="max_turns"):
        exact.exploitability("greedy", Rules.dice_only(max_turns=30))


def test_a_best_response_to_two_heuristics_gains_what_a_separate_program_found():
    assert exact.exploitability("heuristic", Rules.dice_only(num_players=3, target_coins=6)) == pytest.approx(
        0.040148, abs=1e-6
    )


def test_with_three_players_no_policy_beats_the_exact_best_response():
    rules = Rules.dice_only(num_players=3, target_coins=4)
    for rival, room in (("random", 0.03), ("greedy", 0.03)):
        low, high = match("heuristic", rival, rules, games=30_000).interval
        assert low < 1 / 3 + exact.exploitability(rival, rules) < high + room


@pytest.mark.parametrize(
    ("policy", "rules", "message"),
    [
        ("greedy", Rules.dice_only(num_players=3, target_coins=21), "target of at most 20"),
        ("greedy", Rules.dice_only(num_players=4, target_coins=4), "for three"),
        ("greedy", Rules(3, target_coins=4), "without cards"),
        ("train-grudge-bot", Rules.dice_only(num_players=3, target_coins=4), "has memory"),
    ],
)
def test_what_three_players_cannot_have_exactly_is_refused(policy, rules, message):
    with pytest.raises(ValueError, match=message):
        exact.exploitability(policy, rules)
