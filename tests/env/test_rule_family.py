import dataclasses
import json
import pickle

import numpy as np
import pyspiel
import pytest
from hypothesis import given, settings

import bonny_env.adapters.openspiel  # noqa: F401
from bonny_env import Game, Replay, RuleRange, Rules, actions, observation
from bonny_env.render import teaching
from tests.table import any_rules, finished, position

NO_COINS = {"green": (0, 2, 2, 2), "black": (6, 0, 0, 0), "red": (0, 0, 0, 6)}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sides": {"red": (1, 1, 1, 1)}}, r"sides\['red'\] must be four counts that sum to 6"),
        ({"sides": {"red": (3, 3)}}, r"sides\['red'\] must be four"),
        ({"sides": {"red": "1113"}}, r"sides\['red'\] must be four"),
        ({"sides": {"red": (7, -1, 0, 0)}}, r"each count in sides\['red'\]"),
        ({"sides": {"blue": (3, 1, 1, 1)}}, "sides: unknown colour"),
        ({"sides": [(3, 1, 1, 1)]}, "sides: expected colours"),
        ({"sides": NO_COINS}, "sides: .* the roll-off never ends"),
        ({"starting_coins": 20}, r"starting_coins must be below target_coins \(20\)"),
        ({"starting_coins": -1}, "starting_coins"),
        ({"starting_cards": 11}, "starting_cards"),
    ],
)
def test_impossible_rules_name_their_field(fields, message):
    with pytest.raises(ValueError, match=message):
        Rules(**fields)


def test_dice_without_a_roll_off_need_a_first_player():
    assert finished(Rules(sides=NO_COINS, first_player=0, target_coins=5), 0).winner is not None


@settings(max_examples=30)
@given(any_rules())
def test_any_rules_are_frozen_and_survive_every_way_of_storing_them(rules):
    assert Rules.from_dict(json.loads(json.dumps(dataclasses.asdict(rules)))) == rules
    assert {pickle.loads(pickle.dumps(rules)), Rules.from_dict(rules.to_dict())} == {rules}
    with pytest.raises(TypeError, match="frozen"):
        rules.sides["red"] = (6, 0, 0, 0)
    game = finished(rules, 0, record=True)
    for twin in (Game.from_dict(game.to_dict()), pickle.loads(pickle.dumps(game)), Replay.of(game).game()):
        assert twin.rules == rules and twin.view(0) == game.view(0)


@settings(max_examples=30)
@given(any_rules())
def test_the_outcomes_that_a_judge_lists_have_the_odds_of_the_dice(rules):
    start = Game.from_dict({"rules": rules.to_dict()}, seed=0).to_positions()
    (found,) = start.branches(np.array([actions.ROLL]))
    showing = observation.fields(found.games.choices()[0])["showing"] * 4
    green, black, red = map(np.array, rules.sides.values())
    assert found.chances @ showing == pytest.approx((green + 2 * black + red) / 6)
    assert start.coins.tolist() == [[rules.starting_coins] * rules.num_players]


@settings(max_examples=30)
@given(any_rules(max_turns=9, first_player=0), any_rules(max_turns=9, first_player=0))
def test_a_change_of_any_one_rule_shows_in_the_features(rules, other):
    features = observation.rule_features(rules)
    assert features.shape == (observation.RULES_SIZE,) and features.dtype == np.float32
    assert features.min() >= 0 and features.max() <= 1
    assert np.array_equal(features, observation.rule_features(rules.replace(max_turns=5, first_player=1)))
    for name, value in other.differences(rules).items():
        base = rules.replace(starting_coins=0) if name == "target_coins" else rules.replace(target_coins=99)
        assert not np.array_equal(*map(observation.rule_features, (base, base.replace(**{name: value}))))


def test_the_rulebook_describes_these_dice_and_this_start():
    text = teaching.rulebook_text(Rules(sides={"red": (2, 0, 1, 3)}, starting_coins=1, starting_cards=5))
    assert "A red die has 2 coins, 1 bomb and 3 skulls." in text and "1 coin and 5 cards" in text


def test_openspiel_takes_them_as_parameters():
    game = pyspiel.load_game("bonny(sides_green_coin=1,sides_green_skull=3,starting_coins=0,starting_cards=0)")
    assert game.rules == Rules(sides={"green": (1, 1, 1, 3)}, starting_coins=0, starting_cards=0)
    assert dict(game.new_initial_state().chance_outcomes()) == {0: 1 / 6, 1: 1 / 6, 2: 1 / 6, 3: 3 / 6}


def test_a_position_starts_with_the_coins_of_its_rules():
    assert position({"starting_coins": 7}).to_dict()["coins"] == [7, 7]


def test_a_range_draws_each_entry_alike_and_holds_what_it_draws():
    vary = {"num_players": [2, 2, 5], "target_coins": "5..7", "deck": [{}, {"coin": [0, "3..4"]}], "sides": {"red": 1}}
    found = RuleRange(Rules(deck={"rotate": 0}), vary)
    drawn = found.draw(600, seed=0)
    assert drawn == found.draw(600, seed=0) and all(rules in found for rules in [*drawn, found.rules])
    assert np.mean([rules.num_players == 2 for rules in drawn]) == pytest.approx(2 / 3, abs=0.06)
    assert {rules.target_coins for rules in drawn} == {5, 6, 7} and found.table_sizes == [2, 5]
    assert {(rules.deck["coin"], rules.deck["rotate"]) for rules in drawn} == {(0, 0), (3, 0), (4, 0), (10, 0)}
    assert len({rules.sides["red"] for rules in drawn}) == 12  # any face, to any other
    inside = drawn[0].replace(max_turns=7, first_player=0)
    assert inside in found
    for changes in ({"num_players": 3}, {"deck": {"coin": 2}}, {"sides": {"red": (3, 1, 1, 1)}}, {"starting_cards": 1}):
        assert found.outside(inside.replace(**changes)) == list(changes)


def test_the_rules_that_stand_for_a_range_have_its_first_values_where_they_must():
    assert RuleRange(Rules(3), {"num_players": [2, 3], "target_coins": "5..9"}).rules == Rules(3, target_coins=5)
    assert RuleRange(Rules(), {"target_coins": [20, 40], "starting_coins": [25]}).rules.target_coins == 40
    assert Rules() not in RuleRange(Rules(), {"sides": {"red": 1}})


def test_holding_out_ignores_what_a_policy_cannot_see_and_refuses_what_could_never_match():
    vary = {"num_players": [2, 3]}
    assert {each.num_players for each in RuleRange(Rules(max_turns=50), vary).draw(30, 0, [Rules(3)])} == {2}
    with pytest.raises(ValueError, match=r"would hold nothing out: add {'target_coins': 9}"):
        RuleRange(Rules(target_coins=9), vary).draw(1, 0, [Rules(3)])


def test_impossible_and_held_out_rules_are_drawn_again():
    found = RuleRange(Rules(), {"target_coins": [4, 9], "starting_coins": [0, 5]})
    drawn = found.draw(60, 0, hold_out=[Rules(target_coins=9, starting_coins=0)])
    assert {(rules.target_coins, rules.starting_coins) for rules in drawn} == {(4, 0), (9, 5)}


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"target": [5]}, "vary: unknown rule 'target'"),
        ({"num_players": [2, 6]}, "vary: num_players must be a whole number from 2 to 5"),
        ({"num_players": []}, "num_players needs 1 to 1,000 entries"),
        ({"target_coins": "9..5"}, "from its lowest number to its highest"),
        ({"target_coins": "5..100"}, "target_coins must be"),
        ({"card_after_bust": "0..1"}, "card_after_bust must be true or false"),
        ({"deck": {"coin": "0..26"}}, "deck.coin must be"),
        ({"deck": [3]}, "deck takes a table with entries for each card"),
        ({"sides": {"red": [1, 1, 1, 1]}}, "sides.red must be four counts that sum to 6"),
        ({"target_coins": [3], "starting_coins": [5]}, "impossible, or nearly all: starting_coins must be below"),
    ],
)
def test_a_bad_range_names_its_fault(vary, message):
    with pytest.raises(ValueError, match=message):
        RuleRange(Rules(), vary)
