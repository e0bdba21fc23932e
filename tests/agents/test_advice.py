"""Every figure that is shown obeys every field of `Rules`."""

import numpy as np
import pytest

from bonny_agents import advice, advise
from bonny_agents.dice import rerolls, worths
from bonny_app.web.frames import estimates
from bonny_env import Game, PolicyError, Replay, Rules, actions
from bonny_env.components import Face
from tests.table import SAMPLES, SWITCHES, label, position

pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")


@pytest.mark.parametrize("policy", ["champion", "heuristic", "search"])
def test_nobody_wins_a_game_that_is_cut_off_first(policy):
    game = position(turn=999, coins=[10, 2], hands=[["coin"], []])
    assert [each.win_chance for each in advise(game, policy, 100)] == [0, 0]
    assert advice.win_chances(advice.champion(game.rules), game) == [0, 0]


def test_a_win_in_the_last_turn_still_counts():
    game = position(turn=999, coins=[19, 2], hands=[["coin"], []])
    assert {each.action: each.win_chance for each in advise(game, simulations=100)}[actions.COIN] == 1


def played_out(game, guide):
    """The chance of the seat to act, from whole games through `Game` alone."""
    rng, wins = np.random.default_rng(0), 0
    for seed in range(300):
        world = game.resample(game.to_act, seed)
        while not world.is_over:
            legal = world.legal_actions()
            seen, mask = world.observe(world.to_act)[None], world.action_mask()[None]
            world.step(legal[0] if len(legal) == 1 else guide.act(seen, mask, rng)[0])
        wins += world.winner == game.to_act
    return wins / 300


@pytest.mark.slow
@pytest.mark.parametrize("rules", [Rules(**switch) for switch in SWITCHES[1:9]] + [Rules(max_turns=3)], ids=label)
def test_advice_and_hints_agree_with_whole_games_under_each_switch(rules):
    hands = [["coin", "skulls"], ["forbidden"]]
    game = position(rules.to_dict(), phase="bust", faces=["skull"] * 3 + ["coin"], coins=[15, 16], hands=hands)
    champion, after = advice.champion(rules), game.clone()
    assert advice.win_chances(champion, game)[0] == pytest.approx(played_out(game, advice.HeuristicBot(rules)), abs=0.1)
    best = advise(after, champion, 2000)[0]
    assert best.win_chance == pytest.approx(played_out(game, champion), abs=0.09)


def test_the_networks_word_is_taken_only_under_its_own_rules():
    def chance(**rules):
        game = position(rules, phase="bust", faces=["skull"] * 4, coins=[17, 19], hands=[["skulls"], []])
        return advice.win_chances(advice.champion(game.rules), game)[0]

    assert chance(skulls_card="coins") == 1 and chance(skulls_card="die") < 0.3 < chance() < 1


def test_the_curve_of_a_game_that_is_cut_off_ends_with_no_chances():
    chances = estimates(Replay.load(SAMPLES / "replay-truncated.json"), None)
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
        assert worths.turn_coins(rules)[row].tolist() == [-1, game.view(None)["coins"][0] - 5]


def test_values_that_are_nan_are_named():
    class Broken:
        def act(self, seen, masks, rng):
            return masks.argmax(axis=1)

        def values(self, seen):
            return np.full((len(seen), 2), np.nan)

    with pytest.raises(PolicyError, match="'Broken' gave values that are NaN"):
        advise(Game(seed=0), Broken(), 20)
