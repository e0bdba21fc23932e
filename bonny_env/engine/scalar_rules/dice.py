"""Throwing the dice, resolving them, and busts."""

from bonny_env.compiler import byte, rule
from bonny_env.components import DICE_PER_SEAT, SKULLS_CARD_COINS, SKULLS_TO_BUST, Card, Colour, Face, Phase, SkullsCard
from bonny_env.encoding.tables import COLOUR_IN_SLOT
from bonny_env.engine.record.state import BIT_COUNT, State
from bonny_env.engine.scalar_rules.cards import discard, owe_draws
from bonny_env.engine.scalar_rules.turn import carry_on, gain_coins


@rule
def die_in_slot(game: State, slot: int) -> int:
    """The active seat's, as a row of `DIE_KINDS`."""
    dice = game.dice[game.active]
    return byte(game.die_kinds[COLOUR_IN_SLOT[dice[Colour.GREEN], dice[Colour.BLACK], slot]])


@rule
def slots_showing(game: State, face: int) -> int:
    slots = 0
    for slot in range(DICE_PER_SEAT):
        slots |= int(game.faces[slot] == face) << slot
    return byte(slots)


@rule
def showing(game: State, face: int) -> int:
    return int(BIT_COUNT[slots_showing(game, face)])


@rule
def throw(game: State, slots: int) -> None:
    game.thrown = game.falling = slots
    game.phase = Phase.THROW


@rule
def look_at_throw(game: State) -> None:
    if showing(game, Face.SKULL) >= SKULLS_TO_BUST:
        game.thrown = 0
        game.phase = Phase.BUST
    else:
        game.phase = Phase.KEEP


@rule
def resolve_dice(game: State) -> None:
    """Coins first, then draws, then bombs."""
    game.thrown = 0
    if not gain_coins(game, showing(game, Face.COIN)):
        game.bombs = showing(game, Face.BOMB)
        owe_draws(game, showing(game, Face.CARD))


@rule
def accept_bust(game: State) -> None:
    """Pay a coin if there is one, and draw a card."""
    if game.coins[game.active] > 0:
        game.coins[game.active] -= 1
    if not game.card_after_bust:
        game.card_played = True  # the allowance is lost with the turn
    owe_draws(game, 1)


@rule
def skulls_coins(game: State) -> int:
    return 0 if game.skulls_card == SkullsCard.DIE else SKULLS_CARD_COINS


@rule
def skulls_resolves_die(game: State) -> bool:
    return bool(game.skulls_card != SkullsCard.COINS)


@rule
def play_skulls(game: State) -> None:
    discard(game, game.active, Card.SKULLS)
    if not game.skulls_card_is_free:
        game.card_played = True
    if gain_coins(game, skulls_coins(game)):
        return
    if skulls_resolves_die(game):
        resolve_dice(game)
    else:
        carry_on(game)
