"""Bombs, thefts, trades and rotations, and the answers to them."""

from bonny_env.actions import Kind
from bonny_env.array_rules.games import Games, has_cards, is_seated, places_after, seat_after, update
from bonny_env.array_rules.moves import ATTACKS, ROTATIONS, colours_of, is_a, target_of
from bonny_env.array_rules.ops import Mask, Number, bit_set, byte, members, minus, one_hot, pick, plus, put, where
from bonny_env.array_rules.turn import gain_coins, pay_coin
from bonny_env.components import NUM_COLOURS, Phase


def launch(game: Games, action: Number) -> tuple[Games, Mask]:
    """Make an attack the pending one. Also returns where the action is one."""
    attacks = is_a(action, *ATTACKS)
    return update(game._replace(bombs=game.bombs - byte(is_a(action, Kind.BOMB))), attacks, pending=action), attacks


def forbid(game: Games, forbids: Mask) -> tuple[Games, Mask]:
    """The seat asked plays `forbidden`. Also returns where that only shields it, and the attack goes on."""
    shields = forbids & is_a(game.pending, *ROTATIONS) & ~game.rules.forbidden_stops_rotation
    shielded = game.shielded | bit_set(shields & (game.to_act == seat) for seat in game.seats)
    return game._replace(shielded=shielded), shields


def ask_targets(game: Games, goes_on: Mask) -> Games:
    """Ask the next target that holds any card. With nobody left to ask, the pending attack lands."""
    asked_so_far = places_after(game, game.to_act, game.active)
    for places in game.seats[1:]:
        seat = seat_after(game, game.active, places)
        is_target = is_a(game.pending, *ROTATIONS) & is_seated(game, places) | (target_of(game.pending) == places)
        asks = goes_on & is_target & (asked_so_far < places) & has_cards(game, seat)
        game, goes_on = update(game, asks, to_act=seat, phase=Phase.RESPOND), goes_on & ~asks
    return land_attack(game, goes_on)


def land_attack(game: Games, lands: Mask) -> Games:
    attack, target = game.pending, seat_after(game, game.active, target_of(game.pending))
    game, pays = pay_coin(game, target, lands & is_a(attack, Kind.BOMB))
    game = gain_coins(game, 1, pays)
    steals = lands & is_a(attack, Kind.STEAL_CARD) & has_cards(game, target)
    game = update(game, steals, to_act=target, phase=Phase.THEFT)
    game = trade_dice(game, target, lands & is_a(attack, Kind.SWAP_DIE, Kind.SWAP_ALL))
    return rotate(game, lands & is_a(attack, *ROTATIONS))


def trade_dice(game: Games, target: Number, trades: Mask) -> Games:
    """One die for one, or all four for all four."""
    mine, theirs = pick(game.dice, game.active), pick(game.dice, target)
    trades_all = is_a(game.pending, Kind.SWAP_ALL)
    one_given, one_taken = (one_hot(colour, NUM_COLOURS, trades) for colour in colours_of(game.pending))
    gained = where(trades_all, minus(theirs, mine), minus(one_taken, one_given))
    dice = put(game.dice, game.active, plus(mine, gained), trades)
    return game._replace(dice=put(dice, target, minus(theirs, gained), trades))


def rotate(game: Games, rotates: Mask) -> Games:
    """Each unshielded seat gets the dice of the nearest unshielded one, on the side that they come from."""
    shielded, dice = members(game.shielded, len(game.seats)), []
    toward_giver = where(is_a(game.pending, Kind.ROTATE_NEXT), game.rules.num_players - 1, 1)
    for seat in game.seats:
        giver = seat_after(game, toward_giver, seat)
        for _ in game.seats[1:]:
            giver = where(pick(shielded, giver), seat_after(game, giver, toward_giver), giver)
        dice.append(where(rotates & is_seated(game, seat) & ~shielded[seat], pick(game.dice, giver), game.dice[seat]))
    return game._replace(dice=tuple(dice))
