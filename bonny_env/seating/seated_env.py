"""What `TransitionEnv` and `SelfPlayEnv` share: games in which the caller plays all seats, or one against opponents."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from bonny_env.batch import MAX_GAMES
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.engine import GameBatch
from bonny_env.env_settings import FixedSettings
from bonny_env.errors import IllegalActionError
from bonny_env.game import Game
from bonny_env.observation import form_named
from bonny_env.seating.move_kernels import CALLER
from bonny_env.seating.opponents import OpponentPool, Opponents, RowGenerators
from bonny_env.seating.table import Seating
from bonny_env.support import Array, checks, real


class SeatedEnv(FixedSettings):
    _assignable: ClassVar = {"opponent_share": real(0, 1)}
    _seating: Seating
    #: This share of the games has an opponent. A new value holds for the games that start afterwards.
    opponent_share: float

    def __init__(
        self,
        num_games: int,
        rules: RulesOrList,
        seed: int | None,
        observation: str,
        threads: int | None,
        opponents: Opponents | None,
        opponent_share: float,
        opponent_weights: Sequence[float] | None,
        coalition: int = 1,
    ) -> None:
        count = checks.whole_number("num_games", num_games, 1, MAX_GAMES)
        self._batch = GameBatch(
            BatchRules(rules, count), count, checks.seed_or_fresh(seed), checks.thread_count(threads)
        )
        #: These are the `Rules`, or a tuple of them where a list was given.
        self.rules = self._batch.rules.given
        self.opponent_share = opponent_share
        self._coalition = checks.whole_number("coalition", coalition, 1, self._batch.rules.sizes[0] - 1)
        if opponents is None and (0 < opponent_share < 1 or coalition > 1):
            name = "coalition" if coalition > 1 else "opponent_share"
            raise ValueError(f"{name} needs opponents: give some, or opponents=[] if set_opponents will bring them")
        self._pool = OpponentPool(opponents, self._batch.rules, opponent_weights, self._coalition)
        self._form, self._generators = form_named(observation), RowGenerators()
        self._generators.seed_all(np.random.default_rng(self._batch.seed))
        #: False while opponents move, so that if one fails, its move does not fall to the caller.
        self._is_ready = False

    @property
    def num_games(self) -> int:
        """This is the size of the batch."""
        return len(self._batch)

    def set_opponents(self, opponents: Opponents | None, weights: Sequence[float] | None = None) -> None:
        """Replace the opponents at once. `weights` are in proportion to how often each is drawn.

        A game under way that has an opponent draws a new one, and you keep your seats. With no opponents, you take
        over the others. A game of self-play stays one, and what you were last asked is still to be answered.
        """
        pool, seating = OpponentPool(opponents, self._batch.rules, weights, self._coalition), self._seating
        rows = np.flatnonzero(seating.lineups.max(axis=1) > CALLER)
        seats = self._first_seats(rows)
        seating.set_policies(pool.policies)
        self._pool = pool
        self._reseat(rows, pool.draw(rows, self._generators, seats))

    def game(self, index: int) -> Game:
        """Return a copy of one game as a `Game`, with every hand open."""
        self._need_games()
        row = checks.whole_number("index", index, -self.num_games, self.num_games - 1)
        return Game.from_positions(self._batch.games[[row]])

    def _reseat(self, rows: Array, lineups: Array) -> None:
        self._seating.lineups[rows] = lineups

    def _first_seats(self, rows: Array) -> Array:
        """Where your seats begin, or 0 in self-play. If they go round the table's end, that is the later beginning."""
        is_yours = self._seating.lineups[rows] == CALLER
        begins = is_yours[:, 1:] & ~is_yours[:, :-1]
        return np.asarray((begins * np.arange(1, is_yours.shape[1])).max(axis=1))

    def _refuse_illegal(self, rows: Array, actions: Array) -> None:
        if (index := self._batch.games.first_illegal(rows, actions)) >= 0:
            raise IllegalActionError(f"game {rows[index]}: {self.game(rows[index]).refusal(actions[index].item())}")

    def _need_games(self) -> None:
        if not self._is_ready:
            raise RuntimeError("call reset() first, and again after an opponent has failed")
