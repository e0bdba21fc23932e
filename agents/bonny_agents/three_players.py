"""The exact best response to two copies of a policy, in the three-player game without cards.

With the rivals fixed, the responder faces a Markov decision process, which policy iteration solves.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import sparse

from bonny_agents import dice_turns
from bonny_agents.dice_turns import COLOURS, Chances, Turns
from bonny_env import Rules, actions
from bonny_env.components import DICE_PER_SEAT, Face, Phase
from bonny_env.odds import rerolls
from bonny_env.odds.rerolls import IS_BUST, SHOWING, Table

#: The work grows with the cube of the target.
MAX_TARGET = 20
_TOLERANCE = 1e-10

#: From situations, rows of faces and the bombs that are left, to the chance that one is aimed at the next seat.
_Aim: TypeAlias = Callable[[Table, Table, Table], Table]
#: By row of faces: the coins that it brings, which are -1 at a bust, and its bombs.
_COINS, _BOMBS = np.where(IS_BUST, -1, SHOWING[:, Face.COIN]), SHOWING[:, Face.BOMB] * ~IS_BUST


def is_tractable(rules: Rules) -> bool:
    is_small = rules.num_players == 3 and rules.target_coins <= MAX_TARGET
    return is_small and not rules.has_cards and dice_turns.has_enough_turns(rules)


def best_response_rate(chances_in: Chances, rules: Rules) -> float:
    """Its win rate, averaged over the three starting seats."""
    game = _Game(rules)
    theirs = game.turns_of(chances_in)
    waiting = _values(theirs, theirs, np.zeros(game.size), rules)[1]
    while True:
        response = game.best_turns(waiting)
        values = _values(response, theirs, waiting, rules)
        if np.abs(values[1] - waiting).max() < 100 * _TOLERANCE:
            dice_turns.refuse_truncation([response, theirs, theirs], rules)
            return float(np.mean([each[dice_turns.start_of(rules)] for each in values]))
        waiting = values[1]


def _values(own: Turns, theirs: Turns, guess: Table, rules: Rules) -> tuple[Table, Table, Table]:
    """The responder's chance in each situation: when it moves, when the seat after it does, and the one before it."""
    wins_at_once, after_own = 1 - own @ np.ones(own.shape[0]), guess
    for _ in range(dice_turns.MOST_TURNS_FOLLOWED):
        moving = wins_at_once + own @ after_own
        before_own = theirs @ moving
        previous, after_own = after_own, theirs @ before_own
        if np.abs(after_own - previous).max() < _TOLERANCE / 100:
            return moving, after_own, before_own
    raise dice_turns.NoExactFigureError(
        f"games with a target of {rules.target_coins} last too long under these rules for an exact figure"
    )


class _Game:
    """In each of its tables, the index `size` stands for a game that the mover has won."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.size = rules, rules.target_coins**3
        shape = dice_turns.shape_of(rules)
        own, second, third = np.unravel_index(np.arange(self.size), shape)

        def situation(*coins: Table) -> Table:
            is_won = coins[0] >= rules.target_coins
            return np.append(np.where(is_won, self.size, np.ravel_multi_index(coins, shape, "clip")), self.size)

        #: By row of faces, by target, and with no index: where its coins, a bomb and the turn's end lead.
        paid = np.array([situation(own + coins, second, third) for coins in range(-1, DICE_PER_SEAT + 1)])
        self._paid = paid[_COINS + 1]
        self._bombed = np.array(
            [situation(own + (second > 0), second - 1, third), situation(own + (third > 0), second, third - 1)]
        )
        self._handed_over = situation(second, third, own)

    def turns_of(self, chances_in: Chances) -> Turns:
        def aim(situations: Table, rows: Table, bombs: Table) -> Table:
            games = dice_turns.positions(self.rules, situations, rows, phase=Phase.BOMB, bombs=bombs)
            return chances_in(games)[:, actions.FIRST_BOMB]

        return self._turns(lambda situations: dice_turns.asked(chances_in, self.rules, situations), aim)

    def best_turns(self, waiting: Table) -> Turns:
        """`waiting` is the responder's chance in each situation that it hands over."""
        by_bombs = [np.append(waiting, 1.0)[self._handed_over]]
        for _ in range(DICE_PER_SEAT):
            by_bombs.append(by_bombs[-1][self._bombed].max(axis=0))
        worth = np.array(by_bombs)

        def choices(situations: Table) -> rerolls.Choices:
            return dice_turns.planned(
                rerolls.plan(worth[_BOMBS[:, None], self._paid[:, situations]], COLOURS, self.rules)
            )

        def aim(situations: Table, rows: Table, bombs: Table) -> Table:
            at_next, at_previous = worth[bombs - 1, self._bombed[:, situations]]
            return np.asarray(at_next >= at_previous)

        return self._turns(choices, aim)

    def _turns(self, choices: Callable[[Table], rerolls.Choices], aim: _Aim) -> Turns:
        parts = []
        for situations in dice_turns.chunks_of(self.rules):
            endings = rerolls.endings(choices(situations), COLOURS, self.rules, len(situations))
            parts.append(self._resolved(situations, endings, aim))
        return sparse.vstack(parts).tocsr()[:, :-1]

    def _resolved(self, situations: Table, endings: Table, aim: _Aim) -> Turns:
        """Follow each way in which a turn's dice can end through its bombs, which split it in two."""
        rows, starts = np.nonzero(endings > 0)
        chances, now, bombs = endings[rows, starts], self._paid[rows, situations[starts]], _BOMBS[rows]
        turns = sparse.csr_matrix((len(situations), self.size + 1))
        while True:
            is_over = (bombs == 0) | (now == self.size)
            turns += sparse.csr_matrix(
                (chances[is_over], (starts[is_over], self._handed_over[now[is_over]])), turns.shape
            )
            if is_over.all():
                return turns
            rows, starts, chances, now, bombs = (each[~is_over] for each in (rows, starts, chances, now, bombs))
            at_next = aim(now, rows, bombs).astype(float)
            shares = np.array([at_next, 1 - at_next])
            targets, ways = np.nonzero(shares > 0)
            rows, starts, bombs = rows[ways], starts[ways], bombs[ways] - 1
            chances, now = chances[ways] * shares[targets, ways], self._bombed[targets, now[ways]]
