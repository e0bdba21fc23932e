"""What is certain within the turn comes before any network, and a figure belongs to its move."""

import pytest

from bonny_agents import advise, load
from bonny_agents.analysis import Analysis, hint
from bonny_app.human_session import HumanSession
from bonny_env import Game, Rules, actions
from bonny_env.render import teaching
from tests.table import position, random_game

pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
BOMB = {"phase": "keep", "faces": ["bomb", "card", "skull", "skull"]}
BOMBS = {"phase": "keep", "faces": ["bomb", "bomb", "skull", "skull"]}
COIN = {"phase": "keep", "faces": ["coin", "card", "card", "skull"]}
ANSWER = {"phase": "respond", "active": 1, "to_act": 0, "pending": 17, "faces": ["bomb", "bomb", "card", "skull"]}


def needing(coins, target=8, rival=3, rules=None, **keys):
    return position({"target_coins": target} | (rules or {}), coins=[target - coins, rival], **keys)


@pytest.mark.parametrize("target", [8, 20])
@pytest.mark.parametrize(
    ("coins", "keys", "is_certain"),
    [
        (2, COIN | {"hands": [["coin"], ["forbidden"]]}, True),
        (2, COIN | {"hands": [["coin"], []], "card_played": True}, False),
        (2, COIN | {"hands": [[], []]}, False),  # it may draw a coin card, and may not
        (1, BOMB | {"hands": [[], []]}, True),
        (1, BOMB | {"hands": [[], []], "rival": 0}, False),
        (1, BOMB | {"hands": [[], ["rotate"]]}, False),  # for all that it knows, that card is forbidden
        (1, BOMB | {"hands": [["forbidden"], ["rotate"]], "discard": ["forbidden"] * 4}, True),
        (1, BOMBS | {"hands": [[], ["forbidden"]]}, True),
        (1, BOMBS | {"hands": [[], ["coin", "coin"]]}, False),
        (1, BOMBS | {"hands": [[], ["coin", "coin"]], "discard": ["forbidden"] * 4}, True),
    ],
)
def test_stopping_is_certain_to_win_or_not(target, coins, keys, is_certain):
    game = needing(coins, target, **keys)
    assert (hint(game) == (actions.STOP, 1)) == is_certain == (hint(game).chance > 0.995)
    assert ((first := advise(game, "random", 50)[0]).action == actions.STOP and first.win_chance == 1) == is_certain


def test_a_throw_is_certain_where_every_outcome_wins():
    keys = {"phase": "keep", "faces": ["card", "skull", "skull", "card"], "hands": [["skulls"], []]}
    only_coins = {"deck": dict.fromkeys(Rules().deck, 0) | {"coin": 9, "skulls": 1}}
    assert Analysis(needing(1, rules=only_coins, **keys)).certain.keys() == {2, 3, 10, 11}
    assert hint(needing(1, rules=only_coins, **keys)).action == actions.STOP
    assert Analysis(needing(1, **keys)).certain == {}


def test_a_rival_whose_only_card_was_ours_cannot_forbid():
    game = Game.from_dict(
        {"rules": {"target_coins": 8}, "active": 1, "coins": [7, 3], "hands": [["rotate"], ["steal_card"]]},
        explicit_chance=True,
        record=True,
    )
    for action, outcomes in ((24, []), (0, [8]), (1, [0, 0, 3, 3]), (2, []), (1, [2, 1, 3, 3])):
        game.step(action)
        for outcome in outcomes:
            game.apply_chance(outcome)
    assert hint(game) == (actions.STOP, 1) and hint(Game.from_dict(game.to_dict())).chance < 1


@pytest.mark.parametrize("target", [8, 20])
def test_a_bomb_that_ends_the_game_is_forbidden_and_its_button_says_so(target):
    game = position({"target_coins": target}, coins=[3, target - 1], hands=[["forbidden"], []], **ANSWER)
    assert hint(game).action == actions.FORBIDDEN and hint(game).chance > 0
    assert [(each.action, each.win_chance > 0) for each in advise(game, "random", 2000)] == [(23, True), (0, False)]
    assert teaching.effect(game.view(0), actions.PASS, game.rules) == "lose a coin, and lose the game"


def test_a_loss_that_follows_within_the_turn_is_stopped_and_named_too():
    keys = ANSWER | {"active": 2, "bombs": 1, "coins": [1, 5, 6], "hands": [["forbidden"], [], []]}
    sitting = HumanSession(Rules(3, target_coins=8), [load("random")] * 2, 0)
    sitting.game = position({"target_coins": 8, "num_players": 3}, **keys)
    assert hint(sitting.game).action == actions.FORBIDDEN
    assert sitting.offers() == {
        0: "lose a coin; player_2 can then win the game for certain",
        23: "the attack is cancelled",
    }


@pytest.mark.parametrize(
    ("seed", "rules", "rival"),
    [
        (11791, Rules(target_coins=8), "heuristic"),
        (209, Rules(target_coins=8), "champion"),
        (5269, Rules(5), "champion"),
    ],
)
@pytest.mark.slow
def test_following_the_hints_keeps_every_certain_win_and_never_loses_by_a_choice(seed, rules, rival):
    sitting, promised = HumanSession(rules, [load(rival, rules)] * (rules.num_players - 1), seed), False
    list(sitting.play(None))
    while not sitting.game.is_over:
        action, chance = hint(sitting.game)
        twin, has_choice = sitting.game.clone(), len(sitting.game.legal_actions()) > 1
        twin.step(action)
        assert not has_choice or twin.winner in (0, None)
        promised |= chance == 1
        list(sitting.play(action))
    assert promised <= (sitting.game.winner == 0)


@pytest.mark.parametrize("rules", [Rules(), Rules(4, target_coins=8)], ids=["champion", "playouts"])
@pytest.mark.slow
def test_advice_begins_with_the_hint_and_has_its_figure(rules):
    for game in list(map(Game.clone, random_game(rules, 3, record=True)))[2:40:8]:
        first, hinted = advise(game, simulations=1500 * len(game.legal_actions()))[0], hint(game)
        assert first.action == hinted.action and first.win_chance == pytest.approx(hinted.chance, abs=0.04)


def test_a_rival_is_known_to_hold_the_coin_card_that_it_stole():
    start = {"active": 1, "coins": [3, 6], "hands": [["coin", "forbidden"], ["steal_card"]]}
    game = Game.from_dict({"rules": {"target_coins": 8}, **start}, explicit_chance=True, record=True)
    nothing = [(1, [1, 3, 3, 3]), (0, [8])]  # a bust
    for action, outcomes in [
        (24, []),
        (0, [4]),
        (1, [0, 3, 3, 3]),
        (0, [8]),
        *nothing,
        (1, [0, 2, 3, 3]),
        (2, []),
        (17, []),
    ]:
        game.step(action)
        for outcome in outcomes:
            game.apply_chance(outcome)
    assert Analysis(game).certain == {actions.PASS: 0} and Analysis(Game.from_dict(game.to_dict())).certain == {}
