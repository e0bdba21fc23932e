"""Many games in play. `BatchEnv` and the seating both stand on this."""

import numpy as np

from bonny_env.batch_rules import BatchRules
from bonny_env.compiler import bound, kernel, run_rows
from bonny_env.engine.batches.event_log import EventLog
from bonny_env.engine.hidden_cards.logged_games import resample_with_logs
from bonny_env.engine.positions import Positions
from bonny_env.engine.record.event_ring import log_of
from bonny_env.engine.record.state import States
from bonny_env.engine.scalar_rules.episodes import episode_seed, start_game
from bonny_env.rules import Rules
from bonny_env.support import Array

#: No row gets this far, so a resampled game never has the seed of a real one, whatever seeds the caller gave.
_NO_EPISODE = 2**62


class GameBatch:
    """Each row plays one game after another. Wherever a method takes `rows`, that is an array of int64 indices.

    Its arrays, apart from the log's, are changed in place and never replaced.
    """

    def __init__(self, rules: Rules | BatchRules, count: int, seed: int, threads: int, events: int = 0) -> None:
        self.rules = rules if isinstance(rules, BatchRules) else BatchRules(rules, count)
        self.threads, self.every = threads, np.arange(count)
        #: A row without a game for each entry of the rules.
        self.blanks = Positions.blanks(self.rules.distinct)[self.rules.distinct_index]
        self.seed = np.array([seed], np.uint64)
        self._games, self.log = self.blanks[self.rules.entry], EventLog(count, events)
        #: Whether a row's last `step` ended its game and began another, and if so, how the old one ended.
        self.restarted = np.zeros(count, bool)
        self.endings = Positions(np.zeros(count, self._games.records.dtype), self._games.seats)
        #: Games begun in each row.
        self.episodes = np.zeros(count, np.int64)

    @property
    def games(self) -> Positions:
        return self._games

    def __len__(self) -> int:
        return len(self.every)

    def seeds_at(self, rows: Array, episodes: Array, batch_seed: int | None = None) -> Array:
        """The seeds of these episodes of these rows, in a batch of any size with that seed, or else with this one's."""
        seeds = np.empty(len(rows), np.uint64)
        _write_seeds(self.seed if batch_seed is None else np.array([batch_seed], np.uint64), rows, episodes, seeds)
        return seeds

    def start(self, rows: Array, seeds: Array | None = None, is_same_series: bool = False) -> None:
        """Begin new games: those that these uint64 seeds give, or else the rows' next episodes.

        Within a series, the log notes the end of the old game and runs on.
        """
        seeds = self.seeds_at(rows, self.episodes[rows]) if seeds is None else seeds
        arguments = (self.games.records, self.restarted, self.episodes, self.log.rings, is_same_series, seeds, rows)
        run_rows(bound(_start, self.log.rings is None, *arguments, 0, 0), len(rows), self.threads, *arguments)

    def change_rules(self, rows: Array, entries: Array) -> None:
        """Their games are gone, so these rows must then `start`."""
        self.rules.entry[rows], self.games[rows] = entries, self.blanks[entries]

    def start_from(self, rows: Array, positions: Positions) -> None:
        self.games[rows] = positions
        self.restarted[rows] = False
        self.episodes[rows] += 1
        self.log.clear(rows)

    def copy_from(self, source: "GameBatch", rows: Array) -> None:
        """Make each row a copy of that row of a batch with a log of this size."""
        self.games[:], self.episodes[:] = source.games[rows], source.episodes[rows]
        self.restarted[:] = source.restarted[rows]
        self.endings[self.restarted] = source.endings[rows[self.restarted]]
        if self.log.size:
            source.log.rings.take(rows, axis=0, out=self.log.rings, mode="clip")  # which NumPy does not buffer

    def resample(self, viewers: Array, seed: int) -> None:
        """Determinize each game for its viewer. With a log, the cards agree with what that seat saw in it."""
        seeds = self.seeds_at(self.every, np.full(len(self), _NO_EPISODE), seed)
        if not self.log.size:
            self.games.resample(viewers, seeds, self.threads)
            return
        games, rings = self.games[self.every], self.log.rings.copy()  # so that an error changes nothing
        resample_with_logs(games.records, rings, viewers.astype(np.int64), seeds, self.threads)
        self.games[:], self.log.rings = games, rings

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
def _start(
    games: States,
    restarted: Array,
    episodes: Array,
    logs: Array | None,
    is_same_series: bool,
    seeds: Array,
    rows: Array,
    start: int,
    stop: int,
) -> None:
    for index in range(start, stop):
        row = rows[index]
        start_game(games[row], seeds[index], log_of(logs, row), is_same_series)
        restarted[row] = False
        episodes[row] += 1
