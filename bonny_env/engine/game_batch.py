"""Many games in play. `BatchEnv` and the seating both stand on this."""

from typing import Any, NamedTuple

import numpy as np

from bonny_env.batch_rules import BatchRules
from bonny_env.compiler.intrinsics import copy_record, fetch_ahead
from bonny_env.compiler.jit import bound, kernel, rows_from, wide
from bonny_env.components import Phase
from bonny_env.engine.episodes import ending, episode_seed, reward, start_game
from bonny_env.engine.event_log import EventLog
from bonny_env.engine.floats import seat_in_view
from bonny_env.engine.forms import Form, write_view
from bonny_env.engine.legal import is_legal, write_mask
from bonny_env.engine.log import log_of
from bonny_env.engine.play import play_move
from bonny_env.engine.positions import Positions
from bonny_env.engine.state import LEGAL, States
from bonny_env.rules import Rules
from bonny_env.support.arrays import Array
from bonny_env.support.threads import run_rows


class _Arrays(NamedTuple):
    """A batch's own, as its kernels take them."""

    games: States
    endings: States
    restarted: Array
    episodes: Array
    seed: Array
    #: The legal actions as of the last `step`: a dense copy, so that checking actions is quick.
    legal: States


class GameBatch:
    """Each row plays one game after another. Wherever a method takes `rows`, that is an array of int64 indices.

    Its arrays are changed in place, and never replaced.
    """

    def __init__(self, rules: Rules | BatchRules, count: int, seed: int, threads: int, events: int = 0) -> None:
        self.rules = rules if isinstance(rules, BatchRules) else BatchRules(rules, count)
        self.threads, self.every = threads, np.arange(count)
        #: A row without a game for each entry of the rules.
        self.blanks = Positions.blanks(self.rules.listed)
        self.seed = np.array([seed], np.uint64)
        self.games, self.log = self.blanks[self.rules.entry], EventLog(count, events)
        #: Whether a row's last `step` ended its game and began another, and if so, how the old one ended.
        self.restarted = np.zeros(count, bool)
        self.endings = Positions(np.zeros(count, self.games.records.dtype), self.games.seats)
        #: Games begun in each row.
        self.episodes = np.zeros(count, np.int64)
        self._arrays = _Arrays(
            self.games.records, self.endings.records, self.restarted, self.episodes, self.seed, np.zeros(count, LEGAL)
        )

    def __len__(self) -> int:
        return len(self.every)

    def seeds_at(self, rows: Array, episodes: Array, batch_seed: int | None = None) -> Array:
        """The seeds of these episodes of these rows, in a batch of any size with that seed, or else with this one's."""
        seeds = np.empty(len(rows), np.uint64)
        _write_seeds(self.seed if batch_seed is None else np.array([batch_seed], np.uint64), rows, episodes, seeds)
        return seeds

    def start(self, rows: Array, seeds: Array | None = None) -> None:
        """Begin new games: those that these uint64 seeds give, or else the rows' next episodes."""
        seeds = self.seeds_at(rows, self.episodes[rows]) if seeds is None else seeds
        arguments = (self._arrays, self.log.rings, seeds, rows)
        run_rows(bound(_start, self.log.rings is None, *arguments, 0, 0), len(rows), self.threads, *arguments)

    def change_rules(self, rows: Array, entries: Array) -> None:
        """Their games are gone, so these rows must then `start`."""
        self.rules.entry[rows], self.games[rows] = entries, self.blanks[entries]

    def start_from(self, rows: Array, positions: Positions) -> None:
        self.games[rows] = positions
        self.restarted[rows] = False
        self.episodes[rows] += 1
        self.log.clear(rows)

    def first_illegal(self, actions: Array, where: Array) -> int:
        """The first row that `step` must not be given this action for, or -1."""
        return _first_illegal(self._arrays.legal, actions, where)

    def step(self, actions: Array, where: Array, skip_forced: bool, autoreset: bool, form: Form, out: Any) -> None:
        """Move the games that `where` picks, and fill `out`, which is a `BatchStep`."""
        arguments = (self._arrays, self.log.rings, actions, where, (skip_forced, autoreset), form.marker, out)
        step = bound(_step, (form.name, self.log.rings is None), *arguments, 0, 0)
        run_rows(step, len(self), self.threads, *arguments)

    def final(self, rows: Array) -> Positions:
        """A copy of these rows' games, or where a row has just restarted, of the game that ended."""
        games, ended = self.games[rows], self.restarted[rows]
        games[ended] = self.endings[rows[ended]]
        return games


@kernel
def _write_seeds(batch_seed: Array, rows: Array, episodes: Array, seeds: Array) -> None:
    for index in range(len(rows)):
        seeds[index] = episode_seed(batch_seed[0], rows[index], episodes[index])


@kernel
def _start(batch: _Arrays, logs: Any, seeds: Array, rows: Array, start: int, stop: int) -> None:
    for index in range(start, stop):
        row = rows[index]
        start_game(batch.games[row], seeds[index], log_of(logs, row))
        batch.restarted[row] = False
        batch.episodes[row] += 1


@kernel
def _first_illegal(legal: States, actions: Array, where: Array) -> int:
    for row in rows_from(0, len(legal)):
        if not is_legal(legal[row], actions[row]) and where[row] and legal[row].legal[0] != 0:  # 0: it is over
            return wide(row)
    return -1


@kernel
def _step(
    batch: _Arrays,
    logs: Any,
    actions: Array,
    where: Array,
    options: Any,
    marker: Array,
    out: Any,
    start: int,
    stop: int,
) -> None:
    """Move the games and report on them, in one pass over each."""
    skip_forced, autoreset = options
    out.rewards[start:stop] = 0
    for row in rows_from(start, stop):
        fetch_ahead(batch.games, row)
        fetch_ahead(out.observation, row)
        fetch_ahead(out.action_mask, row)
        game, log = batch.games[row], log_of(logs, row)
        moves = where[row] and game.phase != Phase.OVER
        if moves:
            batch.restarted[row] = False
            play_move(game, actions[row], skip_forced, log, None)
        out.terminated[row], out.truncated[row] = ending(game)
        if moves and game.phase == Phase.OVER:
            for seat in range(game.num_players):
                out.rewards[row, seat] = reward(game, seat)
            if autoreset:
                copy_record(batch.endings[row], game)
                start_game(game, episode_seed(batch.seed[0], row, batch.episodes[row]), log)
                batch.restarted[row] = True
                batch.episodes[row] += 1
        out.to_act[row] = -1 if game.phase == Phase.OVER else wide(game.to_act)
        batch.legal[row].legal[0] = game.legal[0]
        batch.legal[row].legal[1] = game.legal[1]
        write_mask(game, out.action_mask[row])
        write_view(game, seat_in_view(game), out.observation[row], marker)
