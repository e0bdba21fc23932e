"""Many games as arrays of records: what `BatchEnv` and the seating both stand on."""

from typing import Any

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.engine import kernels, records
from bonny_env.engine.forms import FLOATS, Form
from bonny_env.engine.jit import Array
from bonny_env.engine.layout import COMPACT, OPEN_VIEW, SIZE, STATE_SIZE, VIEW
from bonny_env.engine.log import COUNT, HEADER, NEVER, TOLD, new_logs
from bonny_env.engine.state import LEGAL, NOBODY, States
from bonny_env.rules import Rules
from bonny_env.support.threads import run_rows


class Rows:
    """A row plays one game after another. Wherever a method takes `rows`, that is an array of int64 indices."""

    def __init__(self, rules: Rules, count: int, seed: int, threads: int, events: int = 0) -> None:
        self.rules, self.threads = rules, threads
        self.seed = np.array([seed], np.uint64)
        self.games = records.blank(rules, count)
        #: Whether a row's last move ended its game and began another, and if so, how the old one ended.
        self.restarted = np.zeros(count, bool)
        self.endings = np.zeros(count, self.games.dtype)
        #: Games begun in each row.
        self.episodes = np.zeros(count, np.int64)
        self.logs: Any = new_logs(count, events) if events else None
        self.every = np.arange(count)
        self._legal = np.zeros(count, LEGAL)  # as of the last `step`: a dense copy, so that checking actions is quick

    def __len__(self) -> int:
        return len(self.games)

    # Starting

    def next_seeds(self, rows: Array, anew_from: int | None = None) -> Array:
        """Those of these rows' next games, or of their first games in a batch with another seed."""
        if anew_from is None:
            return self.seeds_at(rows, self.episodes[rows])
        return _seeds(np.array([anew_from], np.uint64), rows, np.zeros_like(rows))

    def seeds_at(self, rows: Array, episodes: Array) -> Array:
        """Those of these games of these rows, in a batch of any size with this one's seed."""
        return _seeds(self.seed, rows, episodes)

    def deal(self, rows: Array, seeds: Array) -> None:
        arrays = (self.games, self.restarted, self.episodes, self.logs)
        run_rows(kernels.start_games, len(rows), self.threads, *arrays, seeds, rows)

    def place(self, rows: Array, positions: States) -> None:
        records.put(self.games, rows, positions)
        self.restarted[rows] = False
        self.episodes[rows] += 1
        if self.logs is not None:
            self.logs[rows, COUNT], self.logs[rows, TOLD:HEADER] = 0, NEVER

    def keep_events(self, events: int) -> None:
        """From now on, keep at least this many of each game."""
        old, new = self.logs, new_logs(len(self), events)
        if old is not None and old.shape[1] >= new.shape[1]:
            return
        new[:, TOLD:HEADER] = NEVER
        if old is not None:  # the events that it still holds become the first
            size = old.shape[1] - HEADER
            new[:, COUNT] = old[:, COUNT].clip(max=size)
            oldest = old[:, COUNT] - new[:, COUNT]
            new[:, HEADER : HEADER + size] = np.take_along_axis(
                old[:, HEADER:], (oldest[:, None] + np.arange(size)) % size, 1
            )
        self.logs = new

    # Moving

    def first_illegal(self, actions: Array, where: Array) -> int:
        """The first row that `step` must not be given this action for, or -1."""
        return kernels.first_illegal(self._legal, actions, where)

    def step(
        self, actions: Array, where: Array, skip_forced: bool, autoreset: bool, form: Form, out: tuple[Array, ...]
    ) -> None:
        """Move the games that `where` picks, and fill the arrays of a `BatchStep`."""
        arrays = (self.games, self.endings, self.restarted, self.episodes, self.seed, self.logs, self._legal)
        options = (skip_forced, autoreset, form.marker)
        run_rows(kernels.step, len(self.games), self.threads, *arrays, actions, where, *options, *out)

    # Reading

    def last(self, rows: Array) -> States:
        """A copy of these rows' games, or where a row has just restarted, of the game that ended."""
        games, ended = records.take(self.games, rows), self.restarted[rows]
        records.put(games, ended, records.take(self.endings, rows[ended]))
        return games

    def read_events(self, rows: Array, seats: Array, wanted: Array, meanings: Array, length: int) -> Array:
        """(rows, length): `meanings[seat, code]` for each row's last `wanted` events, padded with -1 in front."""
        events = np.empty((len(rows), length), np.int32)
        run_rows(kernels.read_logs, len(rows), self.threads, self.logs, rows, seats, wanted, meanings, events)
        return events


def _seeds(batch_seed: Array, rows: Array, episodes: Array) -> Array:
    seeds = np.empty(len(rows), np.uint64)
    kernels.episode_seeds(batch_seed, rows, episodes, seeds)
    return seeds


def seats_in_view(games: States, rows: Array) -> Array:
    """The seat to act, or the one that had the last turn."""
    to_act = games["to_act"][rows]
    return np.where(to_act == NOBODY, games["active"][rows], to_act)


def views_of(games: States, rows: Array, seats: Array, form: Form = FLOATS, threads: int = 1) -> Array:
    views = form.empty(len(rows))
    run_rows(kernels.observe, len(rows), threads, games, rows, seats.astype(np.uint8), views, form.marker)
    return views


def choices_in(
    games: States, rows: Array, form: Form = FLOATS, threads: int = 1, out: tuple[Array, Array] | None = None
) -> tuple[Array, Array]:
    """The observations and masks of the seats to act."""
    views, masks = out or (form.empty(len(rows)), np.empty((len(rows), NUM_ACTIONS), bool))
    run_rows(kernels.look, len(rows), threads, games, rows, views, form.marker, masks)
    return views, masks


def states_of(games: States, seats: Array, threads: int = 1) -> Array:
    """Float observations, followed by all hands and the deck."""
    states = np.zeros((len(games), STATE_SIZE), np.float32)
    states[:, :SIZE] = views_of(games, np.arange(len(games)), seats, FLOATS, threads)
    run_rows(kernels.reveal, len(games), threads, games, seats.astype(np.uint8), states.view(OPEN_VIEW)[:, 0])
    return states


def expanded(compacts: Array, threads: int = 1) -> Array:
    """Float observations, from contiguous compact ones that are within `COMPACT_HIGH`."""
    floats = FLOATS.empty(len(compacts))
    run_rows(kernels.expand, len(floats), threads, compacts.view(COMPACT)[:, 0], floats.view(VIEW)[:, 0])
    return floats
