"""The order of a turn, coins, and the end of the game."""

from bonny_env.actions import PASS
from bonny_env.array_rules.games import Games, has_cards, seat_after, update
from bonny_env.array_rules.ops import Mask, Number, minimum, minus, one_hot, pick, put, where
from bonny_env.components import DICE_PER_SEAT, NO_FACE, NOBODY, Phase

#: A phase that no game is in between two steps: nothing is awaited, and `carry_on` finds what comes next.
CARRY_ON = len(Phase)


def gain_coins(game: Games, coins: Number | int, gains: Mask) -> Games:
    """Pay the active seat, up to the target."""
    purse = minimum(pick(game.coins, game.active) + coins, game.rules.target_coins)
    return game._replace(coins=put(game.coins, game.active, purse, gains))


def pay_coin(game: Games, seat: Number, must_pay: Mask) -> tuple[Games, Mask]:
    """Take a coin from a seat if it has one. Also returns where it had."""
    pays = must_pay & (pick(game.coins, seat) > 0)
    return game._replace(coins=minus(game.coins, one_hot(seat, len(game.seats), pays))), pays


def spend_allowance(game: Games, spends: Mask) -> Games:
    return game._replace(card_played=game.card_played | spends)


def stop_if_won(game: Games) -> Games:
    """Once the active seat has the target, nothing more is resolved."""
    wins = (game.phase == CARRY_ON) & (pick(game.coins, game.active) == game.rules.target_coins)
    return update(game, wins, winner=game.active, draws_owed=0)


def carry_on(game: Games) -> Games:
    """Go on with the turn, once the dice, a card or an attack have been dealt with."""
    goes_on = game.phase == CARRY_ON
    may_play = ~game.card_played & has_cards(game, game.active)
    has_rolled, has_bombs, has_won = game.faces[0] != NO_FACE, game.bombs > 0, game.winner != NOBODY
    phase = where(has_rolled, where(has_bombs, Phase.BOMB, Phase.AFTER_ROLL), Phase.BEFORE_ROLL)
    game = update(game, goes_on, phase=phase, to_act=game.active, pending=PASS, shielded=0)
    return end_turn(game, goes_on & ~has_won & has_rolled & ~has_bombs & ~may_play, goes_on & has_won)


def end_turn(game: Games, completes: Mask, wins: Mask) -> Games:
    """The next seat begins, unless the game has been won or has run out of turns. A winning turn is not counted."""
    game = update(game, completes, turn=game.turn + 1)
    ends_game = wins | completes & (game.turn >= game.rules.max_turns)
    game = start_turn(game, seat_after(game, game.active, 1), completes & ~ends_game)
    return clear_table(update(game, ends_game, phase=Phase.OVER, to_act=NOBODY), completes | wins)


def start_turn(game: Games, seat: Number, starts: Mask) -> Games:
    return update(game, starts, active=seat, to_act=seat, phase=Phase.BEFORE_ROLL)


def clear_table(game: Games, clears: Mask) -> Games:
    """Put away all that lasts for one turn only."""
    return update(game, clears, faces=(NO_FACE,) * DICE_PER_SEAT, bombs=0, card_played=False, throws=0, draws=0)


def ending(game: Games) -> tuple[Mask, Mask]:
    """Whether the game has terminated, which is by a win, and whether it was truncated at `max_turns`."""
    is_won = game.winner != NOBODY
    return is_won, (game.phase == Phase.OVER) & ~is_won
