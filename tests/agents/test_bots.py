import numpy as np
import pytest
from scipy.stats import chisquare

from bonny_agents import Search, advise, load, match
from bonny_agents.policies.network import sample
from bonny_env import Rules
from bonny_env.actions import (
    COIN,
    FORBIDDEN,
    PASS,
    ROLL,
    ROTATE_NEXT,
    SKULLS,
    STOP,
    bomb,
    reroll,
    steal_card,
    swap_all,
    swap_die,
)
from tests.table import MANY_RULES, ask_one, label, position

THREE = {"num_players": 3}
DONE = {"phase": "after_roll", "faces": ["coin"] * 4}
USUAL, GREENS, REDS = ["green", "black", "black", "red"], ["green"] * 4, ["red"] * 4


@pytest.mark.parametrize(
    ("move", "rules", "keys"),
    [
        (STOP, {}, {"phase": "keep", "faces": ["coin", "skull", "skull", "card"]}),  # 1.55 against 0.83
        (reroll(0), {}, {"phase": "keep", "faces": ["card", "skull", "skull", "coin"]}),  # 1.65 against 1.55
        (reroll(0, 3), {}, {"phase": "keep", "faces": ["card", "skull", "skull", "card"], "hands": [["skulls"], []]}),
        (
            STOP,
            {},
            {"phase": "keep", "faces": ["card", "card", "card", "bomb"], "coins": [18, 2], "hands": [["coin"], []]},
        ),
        (SKULLS, {}, {"phase": "bust", "faces": ["skull"] * 4, "hands": [["skulls"], []]}),
        (
            FORBIDDEN,
            {},
            {"phase": "respond", "to_act": 1, "pending": 17, "faces": ["bomb"] * 4, "hands": [[], ["forbidden"]]},
        ),
        (bomb(2), THREE, {"phase": "bomb", "faces": ["bomb"] * 4, "coins": [9, 3, 4]}),
        (bomb(1), THREE, {"phase": "bomb", "faces": ["bomb"] * 4, "active": 1, "coins": [4, 9, 4]}),
        (COIN, {}, DONE | {"hands": [["coin", "steal_card"], ["coin"]]}),
        (COIN, {}, DONE | {"hands": [["coin", "swap_all"], []], "coins": [19, 2], "dice": [REDS, GREENS]}),
        (steal_card(2), THREE, DONE | {"hands": [["steal_card"], [], ["coin"]], "coins": [2, 9, 3]}),
        (swap_die(1, "red", "green"), {}, DONE | {"hands": [["coin", "swap_die"], []]}),
        (PASS, {}, DONE | {"hands": [["swap_all", "rotate", "steal_card"], []]}),
        (ROTATE_NEXT, THREE, {"hands": [["rotate"], [], []], "dice": [USUAL, REDS, GREENS]}),
        (swap_all(1), {}, {"hands": [["swap_all"], []], "dice": [USUAL, GREENS]}),
        (ROLL, {}, {"hands": [["swap_all", "skulls"], []], "dice": [USUAL, GREENS]}),
        (ROLL, {}, {"hands": [["swap_die", "coin"], []], "coins": [15, 2]}),
    ],
)
def test_the_heuristic_plays_as_defined(move, rules, keys):
    game = position(rules, **keys)
    assert ask_one(load("heuristic", game.rules), game) == move


@pytest.mark.parametrize(("players", "rate"), [(2, 0.95), (5, 0.885)])
def test_the_heuristic_has_its_known_strength(players, rate):
    assert match("heuristic", "random", Rules(players)).win_rate == pytest.approx(rate, abs=0.01)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@pytest.mark.parametrize("rules", MANY_RULES[::3], ids=label)
def test_every_shipped_policy_plays_legally_under_any_rules(rules):
    """The arena raises on an illegal move."""
    assert match("heuristic", "greedy", rules, 60).games == match("champion", "random", rules, 60).games == 60
    assert match(Search(rules, simulations=4), "random", rules, 1).games == rules.num_players


@pytest.mark.parametrize("legal", [[0], [69], [0, 7, 8, 31, 32, 63], [1, 63, 64, 69], list(range(70))])
def test_random_plays_each_legal_action_equally_often(legal):
    masks = np.zeros((30_000, 70), bool)
    masks[:, legal] = True
    counts = np.bincount(load("random").act(None, masks, np.random.default_rng(0)), minlength=70)
    assert counts[legal].sum() == 30_000
    assert len(legal) == 1 or chisquare(counts[legal]).pvalue > 0.001


def test_sampling_follows_the_softmax_over_the_legal_actions():
    masks, logits = np.zeros((50_000, 70), bool), np.full((50_000, 70), 9.0)
    masks[:, [2, 5, 69]], logits[:, [2, 5, 69]] = True, np.log([0.2, 0.7, 0.1])
    chosen, log_probabilities = sample(logits, masks, np.random.default_rng(0))
    assert chisquare(np.bincount(chosen)[[2, 5, 69]], [10_000, 35_000, 5000]).pvalue > 0.001
    assert np.allclose(log_probabilities, logits[0, chosen], atol=1e-5)


@pytest.mark.parametrize("name", ["heuristic", "greedy", "search", "champion"])
def test_a_batch_of_the_wrong_shape_is_refused_and_an_empty_one_is_not(name):
    game, rng = position(), np.random.default_rng(0)
    for seen, mask in ((game.observe(0), game.action_mask()), (np.zeros((3, 160)), np.ones((2, 70)))):
        with pytest.raises(ValueError, match="batches"):
            load(name).act(seen, mask, rng)
    assert load(name).act(np.zeros((0, 160)), np.zeros((0, 70)), rng).shape == (0,)


@pytest.mark.parametrize("players", [2, 4])
def test_the_quick_rungs_of_the_ladder_are_in_order(players):
    for stronger, weaker in (("greedy", "random"), ("heuristic", "greedy"), ("champion", "heuristic")):
        assert match(stronger, weaker, Rules(players), 2000).interval[0] > 1 / players + 0.1


@pytest.mark.parametrize("guide", ["heuristic", "greedy", "champion"])
def test_search_rates_a_won_position_as_won_and_a_lost_one_as_lost(guide):
    for coins, low, high in (([18, 0, 0], 0.9, 1), ([0, 19, 19], 0, 0.05)):
        game = position(THREE, phase="keep", faces=["bomb", "skull", "card", "card"], coins=coins)
        seen, mask = game.observe(0)[None], game.action_mask()[None]
        chances = Search(game.rules, 1000, guide).chances(seen, mask, np.random.default_rng(0))
        assert np.array_equal(~np.isnan(chances), mask)
        assert low <= np.nanmin(chances) <= np.nanmax(chances) <= high


def test_search_beats_its_guide():
    rules = Rules(target_coins=8)
    assert match(Search(rules, 100, "greedy"), "greedy", rules, 400).interval[0] > 0.5


def test_advice_has_exact_risks_and_knows_a_sure_win():
    game = position(phase="keep", faces=["coin", "skull", "skull", "card"], coins=[19, 19])
    advice = {each.action: each for each in advise(game, simulations=800)}
    assert (advice[STOP].win_chance, advice[STOP].bust_risk) == (1, None) and advice[STOP].preference > 0.3
    assert advice[reroll(0, 3)].bust_risk == pytest.approx(1 - 5 / 6 * 3 / 6)
    assert advice[reroll(0, 3)].win_chance < 0.7
