"""A new game: the deal and the roll-off."""

import functools

import numpy as np

from bonny_env.array_rules.cards import take_from_deck
from bonny_env.array_rules.chance import THROWS, below, bits_at
from bonny_env.array_rules.dice import faces_up, showing
from bonny_env.array_rules.games import GameRules, Games, is_seated, seat_after, update
from bonny_env.array_rules.ops import Mask, Number, byte, cast, count, maximum, total, where, while_any
from bonny_env.components import DICE_PER_SEAT, NO_FACE, NOBODY, NUM_CARDS, STARTING_DICE, Face, Phase

#: The games, and by seat whether it is still in the roll-off.
RollOff = tuple[Games, tuple[Mask, ...]]


def start_game(rules: GameRules, seed: Number, seats: int) -> Games:
    """The games that these seeds give, with room for this many seats."""
    game = set_up(rules, seed, seats)
    dealt = while_any(is_dealing, deal_card, game)
    first = find_first_player(game._replace(phase=constant(rules, Phase.ROLL_OFF)))
    return dealt._replace(phase=constant(rules, Phase.BEFORE_ROLL), active=first, to_act=first, draws=game.draws)


def constant(rules: GameRules, value: int) -> Number:
    """The same byte for every game."""
    return rules.num_players * 0 + int(value)


def set_up(rules: GameRules, seed: Number, seats: int) -> Games:
    """The table before the deal."""
    zero, seated = constant(rules, 0), [rules.num_players > seat for seat in range(seats)]
    return Games(
        rules=rules,
        seed=seed,
        **dict.fromkeys(("turn", "throws"), cast(zero, np.uint32)),
        **dict.fromkeys(("draws", "draws_owed", "active", "to_act", "thrown", "bombs", "pending", "shielded"), zero),
        phase=constant(rules, Phase.DEAL),
        winner=constant(rules, NOBODY),
        card_played=zero != 0,
        faces=(constant(rules, NO_FACE),) * DICE_PER_SEAT,
        coins=tuple(where(each, rules.starting_coins, 0) for each in seated),
        dice=tuple(tuple(where(each, dice, 0) for dice in STARTING_DICE) for each in seated),
        hands=((zero,) * NUM_CARDS,) * seats,
        hand_size=(zero,) * seats,
        discard=(zero,) * NUM_CARDS,
        deck=rules.deck,
        deck_size=total(rules.deck),
    )


def is_dealing(game: Games) -> Mask:
    return (game.draws < game.rules.starting_cards * game.rules.num_players) & (game.deck_size > 0)


def deal_card(game: Games) -> Games:
    deals = is_dealing(game)
    game = take_from_deck(game, game.to_act, below(bits_at(game, game.draws), game.deck_size), deals)
    return update(game, deals, draws=game.draws + 1, to_act=seat_after(game, game.to_act, 1))


def find_first_player(game: Games) -> Number:
    """The one that the rules name, or else the last that is left in the roll-off."""
    named = game.rules.first_player
    contenders = tuple((named == NOBODY) & is_seated(game, seat) | (named == seat) for seat in game.seats)
    _, contenders = while_any(is_tied, roll_off, (game, contenders))
    return total(byte(contends) * seat for seat, contends in enumerate(contenders))


def is_tied(state: RollOff) -> Mask:
    return count(state[1]) > 1


def roll_off(state: RollOff) -> RollOff:
    """Each contender throws its dice, and those with the most coins stay in."""
    (game, contenders), coins = state, []
    for dice, contends in zip(game.dice, contenders, strict=True):
        faces = faces_up(game, dice, below(bits_at(game, game.throws), THROWS))
        coins.append(where(contends, showing(faces, Face.COIN), 0))
        game = update(game, contends, throws=game.throws + 1)
    most = functools.reduce(maximum, coins)
    return game, tuple(contends & (own == most) for contends, own in zip(contenders, coins, strict=True))
