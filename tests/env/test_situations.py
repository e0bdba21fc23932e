"""Each rule, as a situation at the table."""

import pytest

from bonny_env import Game, Rules
from bonny_env.actions import (
    COIN,
    FORBIDDEN,
    PASS,
    ROLL,
    ROTATE_NEXT,
    ROTATE_PREVIOUS,
    SKULLS,
    STOP,
    bomb,
    reroll,
    steal_card,
    swap_all,
    swap_die,
)
from tests.table import play, position

BUST = ["coin", "skull", "skull", "skull"]
GREENS, BLACKS, REDS = ["green"] * 4, ["black"] * 4, ["red"] * 4
THREE = {"num_players": 3}
COIN_FACE, SKULL_FACE = 0, 3


def fall(game, *outcomes):
    for outcome in outcomes:
        game.apply_chance(outcome)


def test_each_seat_starts_with_two_coins_three_cards_and_the_same_dice():
    start = Game(Rules(4), 0).to_dict()
    assert (start["coins"], list(map(len, start["hands"]))) == ([2] * 4, [3] * 4)
    assert start["dice"] == [["green", "black", "black", "red"]] * 4


def test_only_the_seats_tied_for_most_coins_roll_off_again():
    game = Game(Rules.dice_only(num_players=3), explicit_chance=True)
    for coins in (2, 1, 2, 0, 1):
        fall(game, *[COIN_FACE] * coins, *[SKULL_FACE] * (4 - coins))
    assert (game.to_act, game.to_dict()["coins"]) == (2, [2, 2, 2])


def test_a_named_first_player_skips_the_roll_off():
    assert Game(Rules.dice_only(first_player=1), explicit_chance=True).to_act == 1


@pytest.mark.parametrize(
    ("skull_counts", "exactly_one", "rerolls"),
    [
        (True, False, [(0,), (1,), (0, 1), (2,), (0, 2), (1, 2), (0, 1, 2)]),
        (True, True, [(0, 1, 2)]),
        (False, False, [(0,), (1,), (0, 1), (2,), (0, 2), (1, 2)]),
        (False, True, [(0, 1), (0, 2), (1, 2)]),
    ],
)
def test_a_reroll_reserves_something_new(skull_counts, exactly_one, rerolls):
    rules = {"skull_counts_as_reserve": skull_counts, "reserve_exactly_one": exactly_one}
    game = position(rules, phase="keep", faces=["coin", "card", "bomb", "skull"])
    assert game.legal_actions() == [STOP, *(reroll(*slots) for slots in rerolls)]


def test_reserved_dice_stay_put():
    game = position(phase="keep", faces=["card"] * 4, thrown=[1, 3])
    assert game.legal_actions() == [STOP, reroll(1), reroll(3)]


def test_skulls_from_several_throws_add_up_to_a_bust():
    game = position(phase="keep", faces=["coin", "card", "skull", "skull"], chance=True)
    game.step(reroll(1))
    fall(game, SKULL_FACE)
    assert game.to_dict()["phase"] == "bust"


@pytest.mark.parametrize(("before", "after"), [(5, 4), (0, 0)])
def test_a_bust_costs_a_coin_if_there_is_one_and_draws_a_card(before, after):
    end = play(position(phase="bust", faces=BUST, coins=[before, 2]), PASS)
    assert (end["coins"][0], len(end["hands"][0]), end["active"]) == (after, 1, 1)


def test_card_after_bust_lets_the_drawn_card_be_played():
    assert play(position({"card_after_bust": True}, phase="bust", faces=BUST), PASS)["phase"] == "after_roll"


@pytest.mark.parametrize(("reading", "coins"), [("both", 6), ("coins", 5), ("die", 3)])
def test_the_skulls_card_pays_by_the_reading_chosen(reading, coins):
    end = play(position({"skulls_card": reading}, phase="bust", faces=BUST, hands=[["skulls"], []]), SKULLS)
    assert (end["coins"][0], end["hands"][0], end["discard"]) == (coins, [], ["skulls"])


@pytest.mark.parametrize(("free", "legal"), [(False, [PASS]), (True, [PASS, SKULLS])])
def test_the_skulls_card_needs_the_allowance_unless_it_is_free(free, legal):
    game = position({"skulls_card_is_free": free}, phase="bust", faces=BUST, hands=[["skulls"], []], card_played=True)
    assert game.legal_actions() == legal


def test_a_free_skulls_card_leaves_the_allowance():
    game = position({"skulls_card_is_free": True}, phase="bust", faces=["skull"] * 4, hands=[["coin", "skulls"], []])
    assert play(game, SKULLS, COIN)["coins"] == [6, 2]


def test_the_winning_coin_ends_the_game_before_draws_and_bombs():
    game = position(THREE, phase="keep", faces=["coin", "coin", "card", "bomb"], coins=[19, 5, 5], turn=8)
    end = play(game, STOP)
    assert (end["winner"], end["coins"], end["hands"][0], end["turn"]) == (0, [20, 5, 5], [], 8)
    assert game.rewards == [1, -0.5, -0.5]


def test_a_bomb_can_win_the_game():
    assert play(position(phase="bomb", faces=["bomb"] * 4, coins=[19, 5]), bomb(1))["coins"] == [20, 4]


def test_a_bomb_takes_nothing_from_a_seat_with_nothing():
    assert play(position(phase="bomb", faces=["bomb"] * 4, coins=[3, 0]), bomb(1))["coins"] == [3, 0]


def test_forbidden_stops_one_bomb_of_two():
    game = position(phase="keep", faces=["bomb", "bomb", "skull", "skull"], hands=[[], ["forbidden"]])
    assert play(game, STOP, bomb(1), FORBIDDEN, bomb(1))["coins"] == [3, 1]


def test_a_target_with_any_card_is_asked_so_that_its_hand_stays_secret():
    game = position(phase="bomb", faces=["bomb"] * 4, hands=[[], ["coin"]])
    game.step(bomb(1))
    assert (game.to_act, game.legal_actions()) == (1, [PASS])


def test_one_card_a_turn():
    game = position(hands=[["coin", "coin"], []])
    assert play(game, COIN)["coins"] == [3, 2]
    assert game.legal_actions() == [ROLL]


def test_a_forbidden_card_stays_spent_with_the_allowance():
    end = play(position(hands=[["swap_all"], ["forbidden"]], dice=[REDS, GREENS]), swap_all(1), FORBIDDEN)
    assert (end["dice"], end["discard"], end["card_played"]) == ([REDS, GREENS], ["swap_all", "forbidden"], True)


def test_steal_card_takes_from_the_seat_named():
    end = play(position(THREE, active=2, hands=[["coin"], ["rotate"], ["steal_card"]]), steal_card(2), PASS)
    assert end["hands"] == [["coin"], [], ["rotate"]]


def test_swap_die_trades_two_colours_and_sorts_the_dice():
    game = position(hands=[["swap_die"], []], dice=[REDS, GREENS])
    assert game.legal_actions() == [ROLL, swap_die(1, "red", "green")]
    assert play(game, swap_die(1, "red", "green"))["dice"] == [["green", *REDS[1:]], [*GREENS[1:], "red"]]


def test_swap_all_trades_all_four():
    game = position(THREE, hands=[["swap_all"], [], []], dice=[REDS, BLACKS, GREENS])
    assert play(game, swap_all(2))["dice"] == [GREENS, BLACKS, REDS]


@pytest.mark.parametrize(
    ("action", "dice"), [(ROTATE_NEXT, [REDS, GREENS, BLACKS]), (ROTATE_PREVIOUS, [BLACKS, REDS, GREENS])]
)
def test_rotate_moves_every_seats_dice(action, dice):
    assert play(position(THREE, hands=[["rotate"], [], []], dice=[GREENS, BLACKS, REDS]), action)["dice"] == dice


def test_the_first_forbidden_cancels_a_rotation():
    game = position(THREE, hands=[["rotate"], ["forbidden"], ["coin"]], dice=[GREENS, BLACKS, REDS])
    end = play(game, ROTATE_PREVIOUS, FORBIDDEN)
    assert (end["phase"], end["dice"]) == ("before_roll", [GREENS, BLACKS, REDS])


def test_a_shielded_seat_keeps_its_dice_while_the_others_rotate():
    rules = THREE | {"forbidden_stops_rotation": False}
    game = position(rules, hands=[["rotate"], ["forbidden"], ["coin"]], dice=[GREENS, BLACKS, REDS])
    assert play(game, ROTATE_NEXT, FORBIDDEN)["shielded"] == [1]
    assert play(game, PASS)["dice"] == [REDS, BLACKS, GREENS]


def test_the_discards_become_the_deck_and_then_there_is_nothing_to_draw():
    rules = {"deck": dict.fromkeys(Rules().deck, 0) | {"coin": 1}}
    end = play(position(rules, phase="keep", faces=["card", "card", "skull", "skull"], discard=["coin"]), STOP)
    assert (end["hands"][0], end["discard"], end["phase"]) == (["coin"], [], "after_roll")


def test_the_last_turn_truncates_the_game():
    game = position({"max_turns": 5}, turn=4, phase="keep", faces=["coin"] * 4)
    assert play(game, STOP)["turn"] == 5
    assert (game.is_over, game.winner, game.rewards) == (True, None, [0, 0])
