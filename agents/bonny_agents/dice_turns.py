"""What the solvers of the games without cards share.

Without cards the dice never change hands, so a turn starts from a *situation*: each seat's coins, in order of play
from the mover. It is numbered with those coins as its digits, in the base `target_coins`.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from bonny_env import Rules, actions
from bonny_env.components import STARTING_DICE, Phase
from bonny_env.engine import Positions
from bonny_env.odds.dice_values import pace
from bonny_env.odds.rerolls import FACES, Choices, Table

#: A player: (positions, 70) chances of its actions in these positions.
Chances: TypeAlias = Callable[[Positions], Table]
#: A way to play: from each situation, the chance to hand over each situation. What is missing from 1 wins at once.
Turns: TypeAlias = sparse.csr_matrix

COLOURS = tuple(np.repeat(np.arange(len(STARTING_DICE)), STARTING_DICE).tolist())
#: Random play, the slowest here, takes about one turn of each seat for each coin of the target.
TURNS_PER_COIN = 10
#: A larger share of truncated games would make a figure wrong. It is followed for at most so many turns.
MOST_TRUNCATED, MOST_TURNS_FOLLOWED = 1e-5, 20_000
#: Situations are taken this many at a time, so that the tables stay in the processor's cache.
_CHUNK = 128


class NoExactFigureError(ValueError):
    """This policy's games last too long, or it plays at random and does not state its probabilities."""


def has_enough_turns(rules: Rules) -> bool:
    """Whether there are so many turns that their limit does not matter."""
    return rules.max_turns * pace(rules) >= TURNS_PER_COIN * rules.target_coins


def shape_of(rules: Rules) -> tuple[int, ...]:
    return (rules.target_coins,) * rules.num_players


def start_of(rules: Rules) -> int:
    return int(np.ravel_multi_index((rules.starting_coins,) * rules.num_players, shape_of(rules)))


def chunks_of(rules: Rules) -> list[Table]:
    size = rules.target_coins**rules.num_players
    return np.array_split(np.arange(size), -(-size // _CHUNK))


def positions(rules: Rules, situations: Table, rows: Table, **fields: Any) -> Positions:
    """With seat 0 to act, on the faces of these rows of `rerolls.FACES`."""
    coins = np.column_stack(np.unravel_index(situations, shape_of(rules)))
    return Positions.blank(rules, len(rows)).update(dice=STARTING_DICE, faces=FACES[rows], coins=coins, **fields)


def planned(plan: Table) -> Choices:
    """The rerolls that `rerolls.plan` has found."""
    return lambda thrown, _: lambda action: plan[thrown] == action


def asked(chances_in: Chances, rules: Rules, situations: Table) -> Choices:
    """A player's rerolls in these situations."""

    def choices(thrown: int, matters: Table) -> Callable[[int], Table]:
        rows, columns = np.nonzero(matters)
        chances = np.zeros((actions.FIRST_BOMB, *matters.shape))
        if len(rows):
            games = positions(rules, situations[columns], rows, phase=Phase.KEEP, thrown=thrown)
            chances[:, rows, columns] = chances_in(games)[:, : actions.FIRST_BOMB].T
        return lambda action: chances[action]

    return choices


def refuse_truncation(table: Sequence[Turns], rules: Rules) -> None:
    """Raise if games between these ways to play, in order of play, can reach `max_turns`."""
    goes_on = [np.ones(table[0].shape[0])] * len(table)  # by who is to move
    for _ in range(min(rules.max_turns, MOST_TURNS_FOLLOWED)):
        goes_on = [turns @ later for turns, later in zip(table, [*goes_on[1:], goes_on[0]], strict=True)]
        if (share := np.mean([each[start_of(rules)] for each in goes_on])) < MOST_TRUNCATED:
            return
    raise NoExactFigureError(f"{share:.3%} of these games reach max_turns, which exact figures leave out: raise that")
