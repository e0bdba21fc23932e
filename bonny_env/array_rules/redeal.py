"""Worlds that agree with what one seat sees: the cards that it cannot see are dealt anew."""

from bonny_env.array_rules.cards import take_from_deck
from bonny_env.array_rules.chance import below, keyed
from bonny_env.array_rules.games import Games, is_seated, seat_after
from bonny_env.array_rules.ops import Mask, Number, any_of, pick, plus, uint64, where, while_any
from bonny_env.components import NUM_CARDS
from bonny_env.encoding.tables import REDEAL_KEY


def redeal(game: Games, observer: Number, seed: Number) -> Games:
    """Shuffle the other hands into the deck, deal them again at their sizes, and take the new seed."""
    sizes = game.hand_size

    def lacks_cards(game: Games) -> Mask:
        return any_of(size < due for size, due in zip(game.hand_size, sizes, strict=True))

    def deal_card(game: Games) -> Games:
        """To the first seat after the observer whose hand is not full."""
        taker = observer
        for places in reversed(game.seats[1:]):
            seat = seat_after(game, observer, places)
            taker = where(is_seated(game, places) & (pick(game.hand_size, seat) < pick(sizes, seat)), seat, taker)
        position = below(keyed(game.seed, uint64(game.deck_size) + REDEAL_KEY), game.deck_size)
        return take_from_deck(game, taker, position, lacks_cards(game))

    game = game._replace(seed=seed, throws=game.throws * 0, draws=game.draws * 0)
    return while_any(lacks_cards, deal_card, collect_hands(game, observer))


def collect_hands(game: Games, observer: Number) -> Games:
    """All but the observer's go into the deck."""
    deck, deck_size, hands, sizes, nothing = game.deck, game.deck_size, [], [], (0,) * NUM_CARDS
    for seat, (hand, size) in enumerate(zip(game.hands, game.hand_size, strict=True)):
        keeps = observer == seat
        deck, deck_size = plus(deck, where(keeps, nothing, hand)), deck_size + where(keeps, 0, size)
        hands.append(where(keeps, hand, nothing))
        sizes.append(where(keeps, size, 0))
    return game._replace(deck=deck, deck_size=deck_size, hands=tuple(hands), hand_size=tuple(sizes))
