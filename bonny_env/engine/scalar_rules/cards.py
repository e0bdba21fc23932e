"""How cards move between the deck, the hands and the discards."""

from bonny_env.compiler import rule
from bonny_env.components import NUM_CARDS, Phase
from bonny_env.engine.record.state import State
from bonny_env.engine.scalar_rules.turn import carry_on


@rule
def add_to_hand(game: State, seat: int, card: int) -> None:
    game.hands[seat, card] += 1
    game.hand_size[seat] += 1


@rule
def take_from_hand(game: State, seat: int, card: int) -> None:
    game.hands[seat, card] -= 1
    game.hand_size[seat] -= 1


@rule
def take_from_deck(game: State, seat: int, card: int) -> None:
    game.deck[card] -= 1
    game.deck_size -= 1
    add_to_hand(game, seat, card)


@rule
def discard(game: State, seat: int, card: int) -> None:
    take_from_hand(game, seat, card)
    game.discard[card] += 1


@rule
def owe_draws(game: State, draws: int) -> None:
    """Let the active seat draw, as far as there are cards, and then carry on."""
    if draws > 0 and game.deck_size == 0:
        for card in range(NUM_CARDS):
            game.deck[card] = game.discard[card]
            game.deck_size += game.discard[card]
            game.discard[card] = 0
    if draws > 0 and game.deck_size > 0:
        game.draws_owed = draws
        game.phase = Phase.DRAW
    else:
        game.draws_owed = 0
        carry_on(game)


@rule
def draw(game: State, card: int) -> None:
    take_from_deck(game, game.active, card)
    game.draws += 1
    owe_draws(game, game.draws_owed - 1)


@rule
def steal(game: State, card: int) -> None:
    take_from_hand(game, game.to_act, card)
    add_to_hand(game, game.active, card)
    game.draws += 1
    carry_on(game)


@rule
def count_cards(game: State) -> None:
    """Work out the deck and the hand sizes of a position that was not reached by play."""
    game.deck_size = 0
    for seat in range(game.num_players):
        game.hand_size[seat] = 0
    for card in range(NUM_CARDS):
        game.deck[card] = game.copies[card] - game.discard[card]
        for seat in range(game.num_players):
            game.deck[card] -= game.hands[seat, card]
            game.hand_size[seat] += game.hands[seat, card]
        game.deck_size += game.deck[card]
