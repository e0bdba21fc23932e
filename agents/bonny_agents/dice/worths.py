"""What a turn's last faces bring, as tables of (256, 2): without and with a `skulls` card that can be played."""

import numpy as np

from bonny_agents.dice.rerolls import IS_BUST, SHOWING, Table
from bonny_env import Rules
from bonny_env.components import Face
from bonny_env.engine import blank, skulls_coins, skulls_resolves_die

#: In coins: a card that is drawn, a bust with its card, and a `skulls` card that is kept.
CARD, BUST, SKULLS = 0.55, -0.45, 1


def turn_worths(rules: Rules) -> Table:
    """In coins. A bomb also costs a rival one, which counts for less among many."""
    bomb = 1 + 0.8 / (rules.num_players - 1)
    showing = SHOWING @ np.array([1, CARD, bomb, 0])
    coins, resolves_die = _skulls_card(rules)
    saved = coins - SKULLS + showing * resolves_die
    return np.stack([np.where(IS_BUST, bust, showing) for bust in (BUST, saved)], axis=1)


def turn_coins(rules: Rules) -> Table:
    """The coins gained if every bomb lands, and -1 for a bust."""
    showing = SHOWING[:, Face.COIN] + SHOWING[:, Face.BOMB]
    coins, resolves_die = _skulls_card(rules)
    return np.stack([np.where(IS_BUST, bust, showing) for bust in (-1, coins + showing * resolves_die)], axis=1)


def _skulls_card(rules: Rules) -> tuple[int, bool]:
    game = blank(rules)[0]
    return skulls_coins(game), skulls_resolves_die(game)
