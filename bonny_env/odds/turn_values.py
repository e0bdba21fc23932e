"""What a turn's last faces bring. A table is (256, 2): without and with a `skulls` card that can be played."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from bonny_env.components import SIDES_PER_DIE, STARTING_DICE, Face
from bonny_env.engine import skulls_payout
from bonny_env.odds.rerolls import FACES, IS_BUST, SHOWING, Table
from bonny_env.rules import Rules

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
