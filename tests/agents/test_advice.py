"""Every figure that is shown obeys every field of `Rules`."""

import numpy as np
import pytest

from bonny_agents import advise, load
from bonny_agents.analysis import hint
from bonny_agents.arena.review.chance_curve import curve_of
from bonny_env import Game, PolicyError, Replay, Rules, actions
from bonny_env.components import Face
from bonny_env.odds import dice_values as turn_values, rerolls
from tests.table import SAMPLES, SWITCHES, label, position

pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")


@pytest.mark.parametrize("policy", ["champion", "heuristic", "search"])
def test_nobody_wins_a_game_that_is_cut_off_first(policy):
    game = position(turn=999, coins=[10, 2], hands=[["coin"], []])
    assert [each.win_chance for each in advise(game, policy, 100)] == [0, 0]
    assert hint(game).chance == 0


def test_a_win_in_the_last_turn_still_counts():
    game = position(turn=999, coins=[19, 2], hands=[["coin"], []])
    assert {each.action: each.win_chance for each in advise(game, simulations=100)}[actions.COIN] == 1


def played_out(game, guide):
    """The chance of seat 0, from whole games through `Game` alone."""
    rng, wins = np.random.default_rng(0), 0
    for seed in range(300):
        world = game.resample(0, seed)
        while not world.is_over:
            legal = world.legal_actions()
            seen, mask = world.observe(world.to_act)[None], world.action_mask()[None]
            world.step(legal[0] if len(legal) == 1 else guide.act(seen, mask, rng)[0])
        wins += world.winner == 0
    return wins / 300


@pytest.mark.slow
@pytest.mark.parametrize("rules", [Rules(**switch) for switch in SWITCHES[1:9]] + [Rules(max_turns=3)], ids=label)
def test_advice_and_hints_agree_with_whole_games_under_each_switch(rules):
    hands = [["coin", "skulls"], ["forbidden"]]
    game = position(rules.to_dict(), phase="bust", faces=["skull"] * 3 + ["coin"], coins=[15, 16], hands=hands)
    best, hinted, after = advise(game, simulations=2000)[0], hint(game), game.clone()
    after.step(hinted.action)
    expected = played_out(after, load("heuristic", rules))
    assert (best.action, best.win_chance, hinted.chance) == pytest.approx((hinted.action, expected, expected), abs=0.09)


def test_a_hint_knows_what_the_skulls_card_pays():
    def chance(**rules):
        game = position(rules, phase="bust", faces=["skull"] * 4, coins=[17, 19], hands=[["skulls"], []])
        return hint(game).chance

    assert chance(skulls_card="coins") == chance() == 1 and chance(skulls_card="die") < 0.3


def test_the_curve_of_a_game_that_is_cut_off_ends_with_no_chances():
    chances = curve_of(Replay.load(SAMPLES / "replay-truncated.json")).chances.tolist()
    assert chances[-1] == chances[-2] == [0, 0, 0]


@pytest.mark.parametrize("reading", ["both", "coins", "die"])
def test_the_dice_odds_pay_for_skulls_what_the_engine_pays(reading):
    rules = Rules(skulls_card=reading)
    for row in np.flatnonzero(rerolls.IS_BUST):
        faces = [Face(face).word for face in rerolls.FACES[row]]
        game = position(rules.to_dict(), phase="bust", faces=faces, coins=[5, 5], hands=[["skulls"], []])
        game.step(actions.SKULLS)
        if game.view(None)["phase"] == "bomb":
            game.step(actions.bomb(1))
        assert turn_values.turn_coins(rules)[row].tolist() == [-1, game.view(None)["coins"][0] - 5]


def test_values_that_are_nan_are_named():
    class Broken:
        def act(self, seen, masks, rng):
            return masks.argmax(axis=1)

        def values(self, seen):
            return np.full((len(seen), 2), np.nan)

    with pytest.raises(PolicyError, match="'Broken' gave values that are NaN"):
        advise(Game(seed=0), Broken(), 20)
