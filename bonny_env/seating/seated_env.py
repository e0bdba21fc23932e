"""What `TransitionEnv` and `SelfPlayEnv` share: games in which the caller plays all seats, or one against opponents."""

import numpy as np

from bonny_env.batch import MAX_GAMES
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.engine import GameBatch
from bonny_env.errors import IllegalActionError
from bonny_env.game import Game
from bonny_env.observation import form_named
from bonny_env.seating.generators import RowGenerators
from bonny_env.support import checks
from bonny_env.support.arrays import Array


class SeatedEnv:
    def __init__(
        self, num_games: int, rules: RulesOrList, seed: int | None, observation: str, threads: int | None
    ) -> None:
        count = checks.whole_number("num_games", num_games, 1, MAX_GAMES)
        self._batch = GameBatch(
            BatchRules(rules, count), count, checks.seed_or_fresh(seed), checks.thread_count(threads)
        )
        #: The `Rules`, or a tuple of them where a list was given.
        self.rules = self._batch.rules.given
        self._form, self._generators = form_named(observation), RowGenerators()
        self._generators.seed_all(np.random.default_rng(self._batch.seed))
        #: False while opponents move, so that if one fails, its move does not fall to the caller.
        self._is_ready = False

    @property
    def num_games(self) -> int:
        return len(self._batch)

    def game(self, index: int) -> Game:
        """A copy of one game, with every hand open."""
        self._need_games()
        row = checks.whole_number("index", index, -self.num_games, self.num_games - 1)
        return Game.from_positions(self._batch.games[[row]])

    def _refuse_illegal(self, rows: Array, actions: Array) -> None:
        if (index := self._batch.games.first_illegal(rows, actions)) >= 0:
            raise IllegalActionError(f"game {rows[index]}: {self.game(rows[index]).refusal(actions[index].item())}")

    def _need_games(self) -> None:
        if not self._is_ready:
            raise RuntimeError("call reset() first, and again after an opponent has failed")
