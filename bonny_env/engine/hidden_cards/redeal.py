"""Worlds that agree with what one seat sees: the cards that it cannot see are dealt anew."""

from bonny_env.compiler import rule, wide
from bonny_env.components import NUM_CARDS
from bonny_env.encoding.tables import REDEAL_KEY
from bonny_env.engine.record.state import State, seat_after
from bonny_env.engine.scalar_rules.cards import take_from_deck
from bonny_env.engine.scalar_rules.chance import below, keyed, nth_card
from bonny_env.engine.scalar_rules.legal import find_legal


@rule
def redeal(game: State, observer: int, seed: int) -> None:
    """Shuffle the other hands into the deck, deal them again at their sizes, and take the new seed."""
    game.seed = seed
    game.throws = game.draws = 0
    for place in range(1, game.num_players):
        seat = seat_after(game, observer, place)
        game.deck_size += game.hand_size[seat]
        for card in range(NUM_CARDS):
            game.deck[card] += game.hands[seat, card]
            game.hands[seat, card] = 0
    for place in range(1, game.num_players):
        seat = seat_after(game, observer, place)
        size = game.hand_size[seat]
        game.hand_size[seat] = 0
        for _ in range(size):
            bits = keyed(seed, REDEAL_KEY + wide(game.deck_size))
            take_from_deck(game, seat, nth_card(game.deck, below(bits, game.deck_size)))
    find_legal(game)
