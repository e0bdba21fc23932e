"""What a throw is worth to a seat that rerolls well, as tables for `Positions.expected_dice` and `play_move`.

A table is indexed by green dice, black dice, whether `skulls` can be played, coins to go, slots thrown and faces.
At 0 coins to go it measures the turn's value in coins, and otherwise the chance to gain that many.
A stack has a table for each number of seats, from the batch's largest down.
"""

import functools

import numpy as np

from bonny_env.components import DICE_PER_SEAT
from bonny_env.odds import rerolls
from bonny_env.odds.turn_values import turn_coins, turn_values
from bonny_env.rules import Rules
from bonny_env.support.arrays import Array

#: A throw is measured twice: in the turn's value, and in the chance that the turn wins the game.
MEASURES = 2
#: No throw wins from this many coins to go.
_TOO_FAR = DICE_PER_SEAT + 1


def expectation_tables(rules: Rules) -> Array:
    """What the dice on the table will come to, as a stack of one table."""
    return _table(rules)[None]


@functools.lru_cache(maxsize=4)
def mixed_expectation_tables(most_seats: int) -> Array:
    """For games under many rules, whose own tables would take too long: that of the default rules for each size."""
    return np.stack([_table(Rules(seats)) for seats in range(most_seats, 1, -1)])


@functools.lru_cache(maxsize=8)
def _table(rules: Rules) -> Array:
    wins = turn_coins(rules)[:, :, None] >= np.arange(1, _TOO_FAR + 1)
    both = np.concatenate([turn_values(rules)[:, :, None], wins], axis=2)
    return np.ascontiguousarray(rerolls.for_all_dice(rerolls.expected_values, both, rules), np.float32)
