"""The order of a turn, coins, and the end of the game."""

from bonny_env.actions import PASS
from bonny_env.compiler import rule
from bonny_env.components import DICE_PER_SEAT, NO_FACE, NOBODY, Phase
from bonny_env.engine.record.state import State, seat_after


@rule
def clear_table(game: State) -> None:
    """Put away all that lasts for one turn only."""
    for slot in range(DICE_PER_SEAT):
        game.faces[slot] = NO_FACE
    game.thrown = game.bombs = game.card_played = game.shielded = 0
    game.pending = PASS
    game.throws = game.draws = 0


@rule
def start_turn(game: State, seat: int) -> None:
    clear_table(game)
    game.active = game.to_act = seat
    game.phase = Phase.BEFORE_ROLL


@rule
def end_game(game: State) -> None:
    clear_table(game)
    game.to_act = NOBODY
    game.phase = Phase.OVER


@rule
def end_turn(game: State) -> None:
    game.turn += 1
    if game.turn >= game.max_turns:
        end_game(game)
    else:
        start_turn(game, seat_after(game, game.active, 1))


@rule
def gain_coins(game: State, coins: int) -> bool:
    """Pay the active seat. Returns whether that has won the game, after which nothing is resolved."""
    game.coins[game.active] = min(game.coins[game.active] + coins, game.target_coins)
    if game.coins[game.active] < game.target_coins:
        return False
    game.winner = game.active
    end_game(game)
    return True


@rule
def carry_on(game: State) -> None:
    """Go on with the turn, once the dice, a card or an attack have been dealt with."""
    game.to_act = game.active
    game.pending = PASS
    game.shielded = 0
    if game.faces[0] == NO_FACE:
        game.phase = Phase.BEFORE_ROLL
    elif game.bombs > 0:
        game.phase = Phase.BOMB
    elif not game.card_played and game.hand_size[game.active] > 0:
        game.phase = Phase.AFTER_ROLL
    else:
        end_turn(game)
