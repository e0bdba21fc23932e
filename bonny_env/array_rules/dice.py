"""Throwing the dice, resolving them, and busts."""

from bonny_env.array_rules.cards import owe_draws
from bonny_env.array_rules.chance import nth_in, sides_up
from bonny_env.array_rules.games import Games, update
from bonny_env.array_rules.ops import Mask, Number, Numbers, count, members, pick, where
from bonny_env.array_rules.turn import gain_coins, pay_coin, spend_allowance
from bonny_env.components import DICE_PER_SEAT, SKULLS_CARD_COINS, SKULLS_TO_BUST, Face, Phase, SkullsCard


def colours_in_slots(dice: Numbers) -> Numbers:
    """From a seat's dice of each colour. They lie sorted: green, then black, then red."""
    greens, blacks, _ = dice
    return tuple(count([greens <= slot, greens + blacks <= slot]) for slot in range(DICE_PER_SEAT))


def faces_up(game: Games, dice: Numbers, throw: Number) -> Numbers:
    """What a seat's dice show after the throw with this number."""
    slots = zip(colours_in_slots(dice), sides_up(throw), strict=True)
    return tuple(nth_in(pick(game.rules.sides, colour), side) for colour, side in slots)


def showing(faces: Numbers, face: Face) -> Number:
    return count(each == face for each in faces)


def throw_dice(game: Games, slots: Number) -> Games:
    return update(game, slots != 0, thrown=slots, phase=Phase.THROW)


def land_dice(game: Games, throw: Number) -> Games:
    """Where a throw is awaited. Three skulls are a bust."""
    lands = game.phase == Phase.THROW
    falling = members(game.thrown, DICE_PER_SEAT)
    fallen = faces_up(game, pick(game.dice, game.active), throw)
    faces = tuple(where(lands & falls, new, old) for falls, new, old in zip(falling, fallen, game.faces, strict=True))
    game = update(game._replace(faces=faces), lands, throws=game.throws + 1, phase=Phase.KEEP)
    return update(game, lands & (showing(faces, Face.SKULL) >= SKULLS_TO_BUST), thrown=0, phase=Phase.BUST)


def resolve_dice(game: Games, resolves: Mask) -> Games:
    """Coins first, then draws, then bombs."""
    game = gain_coins(game, showing(game.faces, Face.COIN), resolves)
    game = owe_draws(game, showing(game.faces, Face.CARD), resolves)
    return update(game, resolves, thrown=0, bombs=showing(game.faces, Face.BOMB))


def accept_bust(game: Games, accepts: Mask) -> Games:
    """Pay a coin if there is one, and draw a card. The allowance is lost with the turn."""
    game, _ = pay_coin(game, game.active, accepts)
    return owe_draws(spend_allowance(game, accepts & ~game.rules.card_after_bust), 1, accepts)


def play_skulls(game: Games, plays: Mask) -> Games:
    """It pays three coins, or resolves the fourth die, or does both."""
    game = gain_coins(game, SKULLS_CARD_COINS, plays & (game.rules.skulls_card != SkullsCard.DIE))
    return resolve_dice(game, plays & (game.rules.skulls_card != SkullsCard.COINS))
