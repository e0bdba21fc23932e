"""The chance to win after each legal move of seat 0: from the solver, or from playouts to the end of the game."""

import functools
from typing import NamedTuple

import numpy as np

from bonny_agents.analysis import equivalence_key
from bonny_agents.dice_turns import COLOURS
from bonny_agents.policies.simulation import simulate
from bonny_agents.solver import DiceGame, solve
from bonny_env import Game, Policy, Rules
from bonny_env.components import DICE_PER_SEAT, NUM_FACES, Face
from bonny_env.encoding.tables import SLOTS
from bonny_env.odds import rerolls
from bonny_env.support import Array, one_blas_thread


class MoveValues(NamedTuple):
    #: (moves, worlds): what each move led to in the same worlds. An exact value is a single world.
    outcomes: Array

    @property
    def means(self) -> Array:
        return np.asarray(self.outcomes.mean(axis=1))

    @property
    def errors(self) -> Array:
        return _standard_error(self.outcomes)

    def gap(self, standard_errors: float) -> float:
        """The lead of the best move over the worst, less so many of its standard errors."""
        leads = self.outcomes[self.means.argmax()] - self.outcomes[self.means.argmin()]
        return float(max(leads.mean() - standard_errors * _standard_error(leads), 0))


class Solved:
    """For two players without cards, where every choice is a reroll."""

    def __init__(self, rules: Rules) -> None:
        self._game = DiceGame(rules)
        self._chances = solve(rules).table.reshape(-1)
        self._by_coins = functools.lru_cache(maxsize=512)(self._move_values)

    def __call__(self, game: Game) -> MoveValues:
        view = game.view(0)
        faces = np.ravel_multi_index([Face[word.upper()] for word in view["faces"]], (NUM_FACES,) * DICE_PER_SEAT)
        return MoveValues(self._by_coins(*view["coins"])[SLOTS[game.legal_actions()], faces].clip(0, 1))

    def _move_values(self, mine: int, theirs: int) -> Array:
        rules = self._game.rules
        worth = self._game.worth(self._chances, np.array([mine * rules.target_coins + theirs]))
        return rerolls.move_values(worth, COLOURS, rules)


def simulated(game: Game, policy: Policy, worlds: int, rng: np.random.Generator) -> MoveValues:
    """Each world deals the unseen cards anew, and the policy plays on for every seat. Equal moves are played once."""
    view, first_alike = game.view(0), dict[object, int]()
    alike = [first_alike.setdefault(equivalence_key(view, action), action) for action in game.legal_actions()]
    moves, index = np.unique(alike, return_inverse=True)
    roots = game.knowledge(0).worlds(np.tile(rng.integers(2**63, size=worlds), len(moves)))
    with one_blas_thread():
        won = simulate(roots, 0, moves.repeat(worlds), policy, rng)[:, 0]
    return MoveValues(won.reshape(len(moves), worlds)[index])


def _standard_error(outcomes: Array) -> Array:
    return np.asarray(outcomes.std(axis=-1) / np.sqrt(max(outcomes.shape[-1] - 1, 1)))
