"""How lucky each move's throws were, by the known odds of the dice.

Luck averages 0 whatever the policy, so taking it out of a target removes noise and adds no bias.
It is measured twice: in the turn's worth, and in the chance that the turn wins the game.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from bonny_agents.dice import rerolls
from bonny_agents.dice.worths import turn_coins, turn_worths
from bonny_env import Rules
from bonny_env.components import DICE_PER_SEAT, NUM_FACES, Colour
from bonny_env.engine import (
    SLOTS,
    Array,
    Rows,
    States,
    blank,
    copy_record,
    forced_action,
    kernel,
    may_play_skulls,
    play_move,
    wide,
)
from bonny_env.policy import Floats

MEASURES = 2
#: No throw wins from this many coins to go.
_TOO_FAR = DICE_PER_SEAT + 1


def luck_of(games: Rows, actions: NDArray[np.int64], chances: Floats, luck: Floats) -> None:
    """Fill `luck`, (games, MEASURES, seats), with what the throws after these legal actions will do to `chances`.

    Each measure is right up to a factor, which the targets fit.
    """
    _measure(games.games, actions, chances, *_surprises(games.rules), blank(games.rules), luck)


@functools.lru_cache(maxsize=8)
def _surprises(rules: Rules) -> tuple[Floats, Floats]:
    """By greens, blacks, whether `skulls` can be played, (coins to go,) slots thrown and faces."""
    wins = turn_coins(rules)[:, :, None] >= np.arange(_TOO_FAR + 1)
    worth, winning = (
        rerolls.for_all_dice(rerolls.surprises, table, rules).astype(np.float32)
        for table in (turn_worths(rules), wins.astype(float))
    )
    return worth, winning


@kernel
def _measure(
    games: States, actions: Array, chances: Array, worth: Array, winning: Array, scratch: States, luck: Array
) -> None:
    """Play each move on a copy. Its luck is the game's own, and the throws among its forced moves can be seen."""
    game = scratch[0]
    luck[:] = 0
    for row in range(len(games)):
        copy_record(game, games[row])
        action = wide(actions[row])
        while action >= 0:
            play_move(game, action, False, None)
            thrown, active = SLOTS[action], game.active
            if thrown:
                faces, most = 0, 0
                for slot in range(DICE_PER_SEAT):
                    faces = faces * NUM_FACES + wide(game.faces[slot])
                for seat in range(game.num_players):
                    most = max(most, wide(game.coins[seat]))
                greens, blacks = game.dice[active, Colour.GREEN], game.dice[active, Colour.BLACK]
                skulls = int(may_play_skulls(game))
                to_go = min(wide(game.target_coins) - wide(game.coins[active]), _TOO_FAR)
                # A coin counts for more as the end draws near.
                gain = worth[greens, blacks, skulls, thrown, faces] / (wide(game.target_coins) - most) ** 0.5
                for seat in range(game.num_players):
                    shift = int(seat == active) - chances[row, seat]
                    luck[row, 0, seat] += shift * chances[row, active] * gain
                    luck[row, 1, seat] += shift * winning[greens, blacks, skulls, to_go, thrown, faces]
            action = forced_action(game)
