"""How cards move between the deck, the hands and the discards."""

from bonny_env.actions import Kind
from bonny_env.array_rules.chance import nth_in
from bonny_env.array_rules.games import Games, update
from bonny_env.array_rules.moves import CARDS, is_a
from bonny_env.array_rules.ops import Mask, Number, Numbers, byte, minus, one_hot, pick, plus, put, total
from bonny_env.array_rules.turn import CARRY_ON, spend_allowance
from bonny_env.components import NUM_CARDS, Card, Phase


def add_to_hand(game: Games, seat: Number, card: Numbers, gets: Mask) -> Games:
    """Here and below, a card is `one_hot`."""
    hands = put(game.hands, seat, plus(pick(game.hands, seat), card), gets)
    return game._replace(hands=hands, hand_size=plus(game.hand_size, one_hot(seat, len(game.seats), gets)))


def take_from_hand(game: Games, seat: Number, card: Numbers, loses: Mask) -> Games:
    hands = put(game.hands, seat, minus(pick(game.hands, seat), card), loses)
    return game._replace(hands=hands, hand_size=minus(game.hand_size, one_hot(seat, len(game.seats), loses)))


def take_from_deck(game: Games, seat: Number, position: Number, takes: Mask) -> Games:
    card = one_hot(nth_in(game.deck, position), NUM_CARDS, takes)
    game = game._replace(deck=minus(game.deck, card), deck_size=game.deck_size - byte(takes))
    return add_to_hand(game, seat, card, takes)


def play_card(game: Games, action: Number) -> Games:
    """The card goes to the discards before its effect. `forbidden`, and a free `skulls`, cost no allowance."""
    plays = is_a(action, *CARDS)
    card = tuple(byte(is_a(action, *(kind for kind in CARDS if CARDS[kind] == each))) for each in Card)
    game = take_from_hand(game, game.to_act, card, plays)._replace(discard=plus(game.discard, card))
    is_free = is_a(action, Kind.FORBIDDEN) | is_a(action, Kind.SKULLS) & game.rules.skulls_card_is_free
    return spend_allowance(game, plays & ~is_free)


def owe_draws(game: Games, draws: Number | int, owes: Mask) -> Games:
    return update(game, owes, draws_owed=draws)


def await_draw(game: Games) -> Games:
    """Where a draw is owed, the discards replace an empty deck. If there are none either, nothing is drawn."""
    owes = game.draws_owed > 0
    shuffles = owes & (game.deck_size == 0)
    game = update(game, shuffles, deck=game.discard, deck_size=total(game.discard), discard=(0,) * NUM_CARDS)
    game = update(game, game.deck_size == 0, draws_owed=0)
    return update(game, game.draws_owed > 0, phase=Phase.DRAW)


def draw(game: Games, position: Number) -> Games:
    """The active seat takes the card at this position in the deck, where a draw is awaited."""
    draws = game.phase == Phase.DRAW
    game = take_from_deck(game, game.active, position, draws)
    return await_draw(update(game, draws, draws=game.draws + 1, draws_owed=game.draws_owed - 1, phase=CARRY_ON))


def steal(game: Games, position: Number) -> Games:
    """The active seat takes the card at this position in its victim's hand, where a theft is awaited."""
    steals = game.phase == Phase.THEFT
    card = one_hot(nth_in(pick(game.hands, game.to_act), position), NUM_CARDS, steals)
    game = add_to_hand(take_from_hand(game, game.to_act, card, steals), game.active, card, steals)
    return update(game, steals, draws=game.draws + 1, phase=CARRY_ON)
