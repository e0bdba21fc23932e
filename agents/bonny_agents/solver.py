"""The two-player dice-only game, solved exactly.

Without cards the dice never change hands, so a turn starts from two numbers: the mover's coins and
the other seat's. Turns can lead in circles, through bombs and busts, so the values come from policy
iteration: plan every turn against the present values, then solve the linear system of that plan.
`max_turns` is left out, as it is from the observation.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import spsolve

from bonny_env import Rules, actions
from bonny_env.components import STARTING_DICE, Face, Phase
from bonny_env.engine import Positions
from bonny_env.odds import rerolls
from bonny_env.odds.rerolls import FACES, IS_BUST, SHOWING, Table
from bonny_env.odds.turn_values import pace
from bonny_env.rules import as_rules
from bonny_env.support import checks

#: A player: (positions, 70) chances of its actions in these positions.
Chances: TypeAlias = Callable[[Positions], Table]

_COLOURS = tuple(np.repeat(np.arange(len(STARTING_DICE)), STARTING_DICE).tolist())
TOLERANCE = 1e-11
#: Random play, the slowest here, takes about two turns for each coin of the target.
_TURNS_PER_COIN = 10
#: Situations are taken this many at a time, so that the tables stay in the processor's cache.
_CHUNK = 128
#: A larger share of truncated games would make a figure wrong. It is followed for at most so many turns.
_MOST_TRUNCATED, _MOST_TURNS_FOLLOWED = 1e-5, 20_000


def is_solvable(rules: Rules) -> bool:
    """Whether this is the two-player game without cards, with so many turns that their limit does not matter."""
    has_time = rules.max_turns * pace(rules) >= _TURNS_PER_COIN * rules.target_coins
    return rules.num_players == 2 and not rules.has_cards and has_time


@dataclass(frozen=True)
class Solution:
    """Perfect play. `table[mine, theirs]` holds every `win_probability`."""

    rules: Rules
    table: NDArray[np.float64]

    def win_probability(self, mine: int, theirs: int) -> float:
        """For the seat about to start its turn with `mine` coins, both playing perfectly."""
        last = self.rules.target_coins - 1
        return float(
            self.table[checks.whole_number("mine", mine, 0, last), checks.whole_number("theirs", theirs, 0, last)]
        )


def solve(rules: Rules | None = None) -> Solution:
    """Solve `Rules.dice_only()`, with any target, dice and reroll rule."""
    return _solve(solvable(rules))


#: A way to play: from each situation, the chance to hand over each situation. What is missing from 1 wins at once.
_Turns: TypeAlias = sparse.csr_matrix


class DiceGame:
    """A situation is `mine * target + theirs`."""

    def __init__(self, rules: Rules) -> None:
        self.rules, target = rules, rules.target_coins
        self.size = target * target
        self.start = rules.starting_coins * target + rules.starting_coins
        self.chunks = np.array_split(np.arange(self.size), -(-self.size // _CHUNK))

    def after(self, situations: Table) -> Table:
        """For each row of final faces, the other seat's situation, or `size` where the mover has won."""
        target = self.rules.target_coins
        mine, theirs = np.divmod(situations, target)
        stolen = np.minimum(SHOWING[:, Face.BOMB, None], theirs) * ~IS_BUST[:, None]
        mine = np.where(IS_BUST[:, None], np.maximum(mine - 1, 0), mine + SHOWING[:, Face.COIN, None] + stolen)
        return np.where(mine >= target, self.size, (theirs - stolen) * target + mine)

    def plan(self, rival_chances: Table, situations: Table) -> Table:
        return rerolls.plan(np.append(1 - rival_chances, 1.0)[self.after(situations)], _COLOURS, self.rules)

    def best_turns(self, rival_chances: Table) -> _Turns:
        def choices(situations: Table) -> rerolls.Choices:
            planned = self.plan(rival_chances, situations)
            return lambda thrown: lambda action: planned[thrown] == action

        return self._turns(choices)

    def turns_of(self, chances_in: Chances) -> _Turns:
        return self._turns(lambda situations: functools.partial(self._ask, chances_in, situations))

    def refuse_truncation(self, first: _Turns, second: _Turns) -> None:
        """Raise `ValueError` if games between these two ways to play can reach `max_turns`."""
        ours = theirs = np.ones(self.size)
        for _ in range(min(self.rules.max_turns, _MOST_TURNS_FOLLOWED)):
            ours, theirs = first @ theirs, second @ ours  # the chance that the game goes on, by who began it
            if (going_on := (ours[self.start] + theirs[self.start]) / 2) < _MOST_TRUNCATED:
                return
        raise ValueError(f"{going_on:.3%} of these games reach max_turns, which exact figures leave out: raise that")

    def _turns(self, choices: Callable[[Table], rerolls.Choices]) -> _Turns:
        parts = []
        for situations in self.chunks:
            chances = rerolls.endings(choices(situations), _COLOURS, self.rules, len(situations))
            rows = np.broadcast_to(np.arange(len(situations)), chances.shape)
            entries = (chances.ravel(), (rows.ravel(), self.after(situations).ravel()))
            parts.append(sparse.csr_matrix(entries, (len(situations), self.size + 1)))
        return sparse.vstack(parts).tocsr()[:, :-1]

    def _ask(self, chances_in: Chances, situations: Table, thrown: int) -> Callable[[int], Table]:
        """The player's chance of each reroll after a throw of these slots, in every row and situation."""
        rows = np.flatnonzero(np.any([allowed for _, allowed in rerolls.options(self.rules, thrown)], axis=0))
        chances = np.zeros((len(FACES), len(situations), actions.FIRST_BOMB))
        answers = chances_in(self._positions(situations, rows, thrown))[:, : actions.FIRST_BOMB]
        chances[rows] = answers.reshape(len(rows), len(situations), -1)
        return lambda action: chances[:, :, action]

    def _positions(self, situations: Table, rows: Table, thrown: int) -> Positions:
        faces = FACES[rows].repeat(len(situations), axis=0)
        coins = np.column_stack(np.divmod(np.tile(situations, len(rows)), self.rules.target_coins))
        games = Positions.blank(self.rules, len(faces))
        return games.update(phase=Phase.KEEP, thrown=thrown, dice=STARTING_DICE, faces=faces, coins=coins)


def chances_between(first: _Turns, second: _Turns) -> tuple[Table, Table]:
    """Each seat's chance to win from each situation in which it is to move."""
    identity = sparse.identity(first.shape[0])
    system = sparse.bmat([[identity, first], [second, identity]], "csc")
    both = spsolve(system, np.ones(system.shape[0]))  # mine + E[theirs next] = 1, for a win leaves them 0
    return both[: first.shape[0]], both[first.shape[0] :]


@functools.lru_cache(maxsize=8)
def _solve(rules: Rules) -> Solution:
    game = DiceGame(rules)
    mine, theirs = np.divmod(np.arange(game.size), rules.target_coins)
    values = 0.5 + (mine - theirs) / (2 * rules.target_coins)
    while True:
        turns = game.best_turns(values)
        previous, values = values, spsolve((sparse.identity(game.size) + turns).tocsc(), np.ones(game.size))
        if np.abs(values - previous).max() < TOLERANCE:
            values.flags.writeable = False  # it is shared through the cache
            return Solution(rules, values.reshape(rules.target_coins, -1))


def solvable(rules: Rules | None) -> Rules:
    rules = Rules.dice_only() if rules is None else as_rules(rules)
    if not is_solvable(rules):
        raise ValueError(
            "only the two-player game without cards is solved (Rules.dice_only(), or --dice-only), "
            f"with max_turns at least {_TURNS_PER_COIN} times target_coins, and more with dice that bring fewer coins"
        )
    return rules
