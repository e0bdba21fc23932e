"""The two-player dice-only game, solved exactly.

Without cards the dice never change hands, so a turn starts from two numbers: the mover's coins and
the other seat's. Turns can lead in circles, through bombs and busts, so the values come from policy
iteration: plan every turn against the present values, then solve the linear system of that plan.
`max_turns` is left out, as it is from the observation.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from bonny_agents import dice_turns
from bonny_agents.dice_turns import COLOURS, Chances, Turns
from bonny_env.components import Face
from bonny_env.odds import rerolls
from bonny_env.odds.rerolls import IS_BUST, SHOWING, Table
from bonny_env.rules import Rules, as_rules
from bonny_env.support import Doubles, checks

TOLERANCE = 1e-11


def is_solvable(rules: Rules) -> bool:
    """Say whether this is the two-player game without cards, with so many turns that their limit is no matter."""
    return rules.num_players == 2 and not rules.has_cards and dice_turns.has_enough_turns(rules)


@dataclass(frozen=True)
class Solution:
    """This holds the chances to win under perfect play."""

    #: These rules were solved.
    rules: Rules
    #: `table[mine, theirs]` holds every `win_probability`.
    table: Doubles

    def win_probability(self, mine: int, theirs: int) -> float:
        """Return the chance of the seat that is about to start its turn with `mine` coins."""
        last = self.rules.target_coins - 1
        return float(
            self.table[checks.whole_number("mine", mine, 0, last), checks.whole_number("theirs", theirs, 0, last)]
        )


def solve(rules: Rules | None = None) -> Solution:
    """Solve `Rules.dice_only()` with any target, dice, starting coins and reroll rule, and return a `Solution`."""
    return _solve(solvable(rules))


class DiceGame:
    """A situation is `mine * target + theirs`."""

    def __init__(self, rules: Rules) -> None:
        self.rules, target = rules, rules.target_coins
        self.size = target * target
        self.start, self.chunks = dice_turns.start_of(rules), dice_turns.chunks_of(rules)

    def after(self, situations: Table) -> Table:
        """For each row of final faces, the other seat's situation, or `size` where the mover has won."""
        target = self.rules.target_coins
        mine, theirs = np.divmod(situations, target)
        stolen = np.minimum(SHOWING[:, Face.BOMB, None], theirs) * ~IS_BUST[:, None]
        mine = np.where(IS_BUST[:, None], np.maximum(mine - 1, 0), mine + SHOWING[:, Face.COIN, None] + stolen)
        return np.where(mine >= target, self.size, (theirs - stolen) * target + mine)

    def plan(self, rival_chances: Table, situations: Table) -> Table:
        return rerolls.plan(self.worth(rival_chances, situations), COLOURS, self.rules)

    def worth(self, rival_chances: Table, situations: Table) -> Table:
        """For each row of final faces, the mover's chance to win."""
        return np.asarray(np.append(1 - rival_chances, 1.0)[self.after(situations)])

    def best_turns(self, rival_chances: Table) -> Turns:
        return self._turns(lambda situations: dice_turns.planned(self.plan(rival_chances, situations)))

    def turns_of(self, chances_in: Chances) -> Turns:
        return self._turns(lambda situations: dice_turns.asked(chances_in, self.rules, situations))

    def _turns(self, choices: Callable[[Table], rerolls.Choices]) -> Turns:
        parts = []
        for situations in self.chunks:
            chances = rerolls.endings(choices(situations), COLOURS, self.rules, len(situations))
            rows = np.broadcast_to(np.arange(len(situations)), chances.shape)
            entries = (chances.ravel(), (rows.ravel(), self.after(situations).ravel()))
            parts.append(sparse.csr_matrix(entries, (len(situations), self.size + 1)))
        return sparse.vstack(parts).tocsr()[:, :-1]


def chances_between(first: Turns, second: Turns) -> tuple[Table, Table]:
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
            f"with max_turns at least {dice_turns.TURNS_PER_COIN} times target_coins, "
            "and more with dice that bring fewer coins"
        )
    return rules
