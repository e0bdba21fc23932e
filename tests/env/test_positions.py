import dataclasses
import pickle

import pytest

from bonny_env import Game, Rules

KEEP = {"phase": "keep", "faces": ["coin", "bomb", "card", "skull"]}
ANSWER = {"phase": "respond", "to_act": 1, "pending": 28, "card_played": True, "hands": [[], ["coin"]]}


def test_a_short_position_takes_the_usual_values():
    game = Game.from_dict(
        {
            "rules": {"num_players": 3},
            "phase": "Keep",
            "active": 1,
            "hands": [[], ["SKULLS", "coin"], []],
            "Faces": ["coin", "skull", "bomb", "skull"],
        }
    )
    assert game.legal_actions() == [2, 3, 6, 7]
    assert game.to_dict()["hands"][1] == ["coin", "skulls"]


@pytest.mark.parametrize(
    ("key", "data"),
    [
        ("format", {"format": 2, "novelty": 1}),
        ("did you mean 'coins'", {"coin": [1, 2]}),
        ("rules", {"rules": {"players": 3}}),
        ("phase", {"phase": "throw"}),
        ("turn", {"turn": 1000}),
        ("active", {"active": 2}),
        ("to_act", {"to_act": 1}),
        ("coins", {"coins": [20, 2]}),
        ("coins", {"coins": [2]}),
        ("coins", {"coins": [2, 1.5]}),
        ("dice", {"dice": [["red"] * 3, ["red"] * 4]}),
        ("dice", KEEP | {"dice": [["red", "green", "red", "red"]] * 2}),
        ("hands", {"hands": [["rotate"] * 3] * 2}),
        ("hands", {"hands": [["coin"] * 256, []]}),
        ("hands", {"hands": ["coin", []]}),
        ("hands", KEEP | {"phase": "after_roll"}),
        ("discard", {"hands": [["rotate"] * 3, []], "discard": ["rotate"] * 3}),
        ("faces", {"phase": "keep"}),
        ("faces", KEEP | {"faces": ["skull"] * 3 + ["coin"]}),
        ("faces", KEEP | {"phase": "bust"}),
        ("faces", KEEP | {"phase": "before_roll"}),
        ("thrown", KEEP | {"thrown": []}),
        ("thrown", KEEP | {"thrown": [4]}),
        ("bombs", KEEP | {"bombs": 1}),
        ("bombs", KEEP | {"phase": "bomb", "bombs": 2}),
        ("card_played", ANSWER | {"card_played": False}),
        ("pending", {"pending": 17}),
        ("pending", ANSWER | {"pending": 21}),
        ("pending", ANSWER | {"pending": 25}),
        ("pending", ANSWER | {"pending": 34, "dice": [["red"] * 4] * 2}),
        ("pending", ANSWER | {"rules": {"deck": {"rotate": 0}}}),
        ("card_played", {"rules": Rules.dice_only().to_dict(), "card_played": True}),
        ("to_act", ANSWER | {"to_act": None}),
        ("to_act", ANSWER | {"to_act": 0}),
        ("hands", ANSWER | {"hands": [[], []]}),
        ("shielded", ANSWER | {"shielded": [1]}),
        ("winner", {"winner": 0}),
        ("winner", {"phase": "over"}),
        ("luck", {"luck": {"seed": -1}}),
    ],
)
def test_an_impossible_position_names_its_key(key, data):
    with pytest.raises(ValueError, match=key):
        Game.from_dict(data)


@pytest.mark.parametrize(
    "fields",
    [
        {"num_players": 6},
        {"num_players": 2.0},
        {"num_players": True},
        {"target_coins": 2},
        {"max_turns": 0},
        {"first_player": 2},
        {"deck": {"coin": 26}},
        {"deck": {"parrot": 1}},
        {"deck": 3},
        {"skulls_card": "all"},
        {"card_after_bust": "no"},
        {"parrots": 1},
    ],
    ids=str,
)
def test_a_bad_rule_is_named(fields):
    with pytest.raises(ValueError, match=next(iter(fields))):
        Rules.from_dict(fields)


def test_rules_are_frozen_values():
    rules = Rules(deck={"coin": 3})
    assert rules == pickle.loads(pickle.dumps(rules)) == Rules.from_dict(rules.to_dict()) == dataclasses.replace(rules)
    assert len({rules, Rules(deck={"coin": 3, "rotate": 5}), Rules()}) == 2
    with pytest.raises(TypeError):
        rules.deck["coin"] = 4
