"""A batch of games as one learner meets them: opponents play until it has a choice."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env import history as histories
from bonny_env.actions import NUM_ACTIONS, PASS
from bonny_env.batch import MAX_GAMES, history_length
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.compiler import bound, run_rows
from bonny_env.engine import FLOATS, GameBatch
from bonny_env.errors import IllegalActionError
from bonny_env.formats import position as positions
from bonny_env.game import Game
from bonny_env.observation import form_named
from bonny_env.policy import AnyPolicy
from bonny_env.seating import CALLER, GAME_OVER, Pace, Seating, learner_kernels as kernels
from bonny_env.seating.learner_kernels import BROKEN, ENDED, FORFEITED, ON_ILLEGAL, WAITING
from bonny_env.seating.opponents import OpponentPool, Opponents, RowGenerators
from bonny_env.support import Array, Floats, Mask, checks, plain


class Report(NamedTuple):
    """With a row for each game. Only a row in which the learner has just moved has a reward or a flag."""

    observation: Array
    action_mask: NDArray[np.int8]
    reward: Floats
    terminated: Mask
    truncated: Mask


class SingleSeatBatch:
    """The arguments are those of `bonny_env.adapters.gymnasium.BonnyEnv`. A finished game waits for `restart`.

    `restart` and `act` move the games, and `report` then shows them.
    """

    def __init__(
        self,
        num_games: int,
        rules: RulesOrList = None,
        *,
        opponents: Opponents = "heuristic-v0",
        opponent_weights: Sequence[float] | None = None,
        seat: int | None = None,
        shaping: float = 0.0,
        gamma: float = 1.0,
        illegal_action: str = "raise",
        threads: int | None = None,
        observation: str = "float",
        history: int = 0,
        rule_features: bool = False,
        max_episode_steps: int | None = None,
        series: int = 1,
        **fields: Any,
    ) -> None:
        count = checks.whole_number("num_games", num_games, 1, MAX_GAMES)
        self.rules, self.form = BatchRules(rules, count, **fields), form_named(observation)
        self.shows_rules = checks.flag("rule_features", rule_features)
        if self.shows_rules and self.form is not FLOATS:
            raise ValueError('rule_features are floats, and so need observation="float"')
        self.history = history_length(history, count)
        self._fixed_seat = None if seat is None else checks.whole_number("seat", seat, 0, self.rules.sizes[0] - 1)
        self._shaping, self._gamma = checks.number("shaping", shaping, 0), checks.number("gamma", gamma, 0, 1)
        self._on_illegal = ON_ILLEGAL.index(checks.one_of("illegal_action", illegal_action, ON_ILLEGAL))
        is_limited = max_episode_steps not in (None, -1)  # to Gymnasium, -1 is no limit
        most_steps = checks.whole_number("max_episode_steps", max_episode_steps, 1, 2**62) if is_limited else 0

        self._batch = GameBatch(self.rules, count, 0, checks.thread_count(threads), self.history)
        self._games, self._seating = self._batch.games, Seating(self._batch, [], Pace.FREE, series=series)
        self.series, self.game_number = self._seating.series, self._seating.game_number
        #: The learner's, in the earlier games of each series.
        self._wins = np.zeros(count, np.int64)
        self.every, self.generators = self._batch.every, RowGenerators()
        #: The learner's, in each game.
        self.seats = np.zeros(count, np.int64)
        self._stages = np.full(count, BROKEN, np.int64)
        self._episodes = kernels.Episodes(self._stages, self.seats, np.zeros(count, np.int64), most_steps)
        self._potential = np.zeros(count, np.float32)
        self._is_dealt = False
        self.set_opponents(opponents, opponent_weights)

    def set_opponents(self, opponents: Opponents, weights: Sequence[float] | None = None) -> None:
        """Games in progress draw from the new pool too."""
        pool = OpponentPool(opponents, self.rules, weights)
        if not pool.policies:
            raise ValueError("opponents must name at least one policy")
        self._seating.set_policies(pool.policies)
        self._pool = pool
        self._seating.lineups[:] = pool.draw(self.every, self.generators, self.seats)
        #: The opponents as they are asked, and then any policy that `chooser_for` was given.
        self.players = list(self._seating.players)

    def game(self, row: int) -> Game:
        self._need_games()
        return Game.from_positions(self._games[[row]])

    def success(self, rows: Array) -> Array:
        """Whether the learner has won, or in a series the share of the games that it has won."""
        has_won = self._games.winner[rows] == self.seats[rows]
        return np.asarray(has_won if self.series == 1 else (self._wins[rows] + has_won) / self.series)

    def masks(self) -> Mask:
        """The learner's legal actions. Where the game is over, that is `PASS` alone."""
        self._need_games()
        masks = np.empty((len(self.every), NUM_ACTIONS), bool)
        kernels.write_masks(self._games.records, self._stages, masks)
        return masks

    def histories(self) -> Array:
        """The learner's last events: encoded as floats where the observation is."""
        events = histories.read(
            self._batch, self.every, self.seats, np.full(len(self.every), self.history), self.history
        )
        return histories.encode_for(events, self.rules.seats_in(self.every)) if self.form is FLOATS else events

    def chooser_for(self, policy: AnyPolicy) -> Callable[[np.random.Generator], Array]:
        """What gives a policy's actions in the learner's place, for `act` with `skip_ended`."""
        seating = Seating(self._batch, [policy], Pace.FREE)
        self.players += seating.players

        def actions(rng: np.random.Generator) -> Array:
            chosen = np.full(len(self.every), PASS)
            rows = np.flatnonzero((self._stages == WAITING) & (self._seating.asked == CALLER))
            chosen[rows] = seating.ask(0, rows, rng) if len(rows) else PASS
            return chosen

        return actions

    def ended(self) -> Array:
        """The rows whose episodes are over."""
        return (self._stages >= ENDED).nonzero()[0]

    def restart(self, rows: Array, starts: Sequence[object] = ()) -> None:
        """Begin new series. `starts` is empty, or has for each of these rows a position or None."""
        if not self._is_dealt and len(rows) < len(self.every):
            raise ValueError("the first reset must start every game")
        keys = [(id(start), self.rules[row]) for start, row in zip(starts, rows, strict=False)]
        distinct = {key: start for key, start in zip(keys, starts, strict=True) if start is not None}
        read = {key: positions.read_start(start, key[1], 0) for key, start in distinct.items()}
        game_seeds = self.generators.draw(rows, 2**63).view(np.uint64)
        self._batch.start(rows, game_seeds)
        for index, start in enumerate(starts):
            if start is not None:
                self._batch.start_from(rows[index : index + 1], read[keys[index]].reseed(game_seeds[index]))
        seats = self.generators.draw(rows, self.rules.seats_in(rows)) if self._fixed_seat is None else self._fixed_seat
        self.seats[rows], self._stages[rows] = seats, WAITING
        self._episodes.steps[rows], self._is_dealt = 0, True
        if self.series > 1:
            self.game_number[rows] = self._wins[rows] = 0
        if self._seating.seat(rows, self._pool.draw(rows, self.generators, seats)):
            self._let_opponents_play(rows)

    def act(self, actions: ArrayLike, skip_ended: bool = False) -> None:
        """The learner's moves, and all that follows until its next choice."""
        self._need_games()
        given = np.asarray(actions)
        if given.shape != self.every.shape or given.dtype.kind not in "iu":
            raise IllegalActionError(
                f"expected one integer action for each of {len(self.every)} games, not {checks.shown(actions)}"
            )
        arguments = (self._games.records, self._stages, plain(given, np.int64), self._on_illegal, skip_ended)
        row = bound(kernels.accept, None, *arguments, self._seating.actions)(*arguments, self._seating.actions)
        if row >= 0 and self._stages[row] != WAITING:
            raise IllegalActionError("the game is over, or an opponent has failed: call reset()")
        if row >= 0:
            raise IllegalActionError(
                f"game {row}: action {given[row]} is not legal: "
                f"the legal actions are {np.flatnonzero(self.masks()[row]).tolist()}. "
                'For an agent that ignores masks, pass illegal_action="forfeit" or "default"'
            )
        if self._seating.move(self.every):
            self._let_opponents_play(self.every)

    def report(self, rows: Array | None = None, into: Report | None = None) -> Report:
        """New arrays for all games, or an earlier report in which only these rows' views and masks are renewed."""
        count, rows = len(self.every), self.every if rows is None else rows
        out = into or Report(
            self.form.empty(count),
            np.empty((count, NUM_ACTIONS), np.int8),
            np.zeros(count, np.float32),
            np.zeros(count, bool),
            np.zeros(count, bool),
        )
        has_moved = self._stages[rows] < WAITING if self._shaping or self.series > 1 else None
        arguments = (self._games.records, self._episodes, self.form.marker, out, rows)
        write = bound(kernels.report, self.form.name, *arguments, 0, 0)
        run_rows(write, len(rows), self._batch.threads, *arguments, min_rows=Seating.min_rows)
        if has_moved is not None and self.series > 1 and len(dealt := self._deal_again(rows[has_moved], out)):
            write(*arguments[:-1], dealt, 0, len(dealt))
            self._stages[dealt[out.truncated[dealt]]] = ENDED
        if has_moved is not None and self._shaping:
            self._shape(rows, has_moved, out)
        return out

    def _deal_again(self, moved: Array, out: Report) -> Array:
        """Where a game has ended, or was forfeited, and its series has not: begin the next. Returns those rows."""
        moved = moved[self._stages[moved] >= ENDED]
        is_over = (self._stages[moved] == FORFEITED) | (self._seating.asked[moved] == GAME_OVER)
        rows: Array = moved[is_over & ~self._seating.is_last_game(moved)]
        if len(rows):
            self._wins[rows] += self._games.winner[rows] == self.seats[rows]
            self._stages[rows] = WAITING
            out.terminated[rows] = False
            out.truncated[rows] = self._episodes.steps[rows] == self._episodes.most_steps
            if self._seating.deal_again(rows, self.generators.draw(rows, 2**63).view(np.uint64)):
                self._let_opponents_play(rows)
        return rows

    def _let_opponents_play(self, rows: Array) -> None:
        try:
            self._seating.play_on(rows, self.generators.rng)
        except BaseException:  # an opponent's move and its mask must not fall to the learner
            self._stages[rows] = BROKEN
            raise

    def _shape(self, rows: Array, has_moved: Mask, out: Report) -> None:
        """The potential is the learner's lead over its richest rival, as a share of the target, times `shaping`."""
        shares = self._games.coins[rows].astype(np.float32) / self._games.target_coins[rows, None]
        is_own = np.arange(shares.shape[1]) == self.seats[rows, None]
        lead = shares[is_own] - np.where(is_own, 0, shares).max(axis=1)
        potential = self._shaping * lead * ~(has_moved & out.terminated[rows])
        shaped = out.reward[rows] + self._gamma * potential - self._potential[rows]
        out.reward[rows[has_moved]], self._potential[rows] = shaped[has_moved], potential

    def _need_games(self) -> None:
        if not self._is_dealt:
            raise RuntimeError("call reset() first")
