"""What a turn's last faces bring, and what an earlier throw is worth to a seat that rerolls well.

A table of last faces is (256, 2): without and with a `skulls` card that can be played.
A table of throws is indexed by green dice, black dice, that same flag, coins to go, slots thrown and faces.
At 0 coins to go it measures the turn's value in coins, and otherwise the chance to gain that many.
A stack has a table for each number of seats, from the batch's largest down.
"""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from bonny_env.components import DICE_PER_SEAT, SIDES_PER_DIE, STARTING_DICE, Face
from bonny_env.engine import skulls_payout
from bonny_env.odds import rerolls
from bonny_env.odds.rerolls import FACES, IS_BUST, SHOWING, Table
from bonny_env.rules import Rules
from bonny_env.support import Array

#: In coins: a card that is drawn, a bust with its card, and a `skulls` card that is kept.
CARD, BUST, SKULLS = 0.55, -0.45, 1


def turn_values(rules: Rules, bust: float = BUST) -> Table:
    """In coins. A bomb also costs a rival one, which counts for less among many."""
    bomb = 1 + 0.8 / (rules.num_players - 1)
    showing = SHOWING @ np.array([1, CARD, bomb, 0])
    coins, resolves_die = skulls_payout(rules)
    saved = coins - SKULLS + showing * resolves_die
    return np.stack([np.where(IS_BUST, worth, showing) for worth in (bust, saved)], axis=1)


def turn_coins(rules: Rules) -> Table:
    """The coins gained if every bomb lands, and -1 for a bust."""
    showing = SHOWING[:, Face.COIN] + SHOWING[:, Face.BOMB]
    coins, resolves_die = skulls_payout(rules)
    return np.stack([np.where(IS_BUST, bust, showing) for bust in (-1, coins + showing * resolves_die)], axis=1)


def pace(rules: Rules) -> float:
    """How fast these dice bring coins to the table, as a share of the printed dice's: from 0 to at most 1."""
    return float(np.clip(_coins_a_throw(rules.sides) / _coins_a_throw(Rules.sides), 0, 1))


@functools.lru_cache(maxsize=256)
def _coins_a_throw(sides: Mapping[str, Sequence[int]]) -> float:
    """For the starting dice, without a reroll. A bomb only moves a coin, and so does not count."""
    dice = np.repeat(list(sides.values()), STARTING_DICE, axis=0) / SIDES_PER_DIE
    chances = dice[np.arange(len(dice)), FACES].prod(axis=1)
    return float(chances @ np.where(IS_BUST, -1, SHOWING[:, Face.COIN]))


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
