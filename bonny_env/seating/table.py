"""The one way to seat policies: the envs, the arena, training, datasets and the table for people all use it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bonny_env.compiler import bound, run_rows
from bonny_env.components import MAX_PLAYERS
from bonny_env.engine import GameBatch
from bonny_env.policy import AnyPolicy, BuiltInPolicy, DrawnPolicy, reads_events
from bonny_env.seating import Player, move_kernels as kernels
from bonny_env.seating.choosers import Choosers
from bonny_env.seating.compiled import MOST_QUESTIONS
from bonny_env.seating.memory import Memory
from bonny_env.seating.move_kernels import BUSTS, CALLER, GAME_OVER, NO_ACTION, Pace, Seats
from bonny_env.support import Array, checks

MAX_SERIES = 1000

#: At the free pace among networks, a second thread pays from this many rows each.
_MIN_NETWORK_ROWS = 24
#: Ctrl-C waits for the kernel, in which whole games may be played. So in one call, a thread's rows times the weights
#: of a network are at most this.
_MOST_WORK = 2**26
#: Among more policies than this, it pays to find out first which are asked.
_FEW = 4


class DrawnSeats(NamedTuple):
    policy: DrawnPolicy
    #: For each of its seats: the index among the rows that were asked about, the seat, and its state.
    among_rows: Array
    seats: Array
    state: Array


def series_length(series: object) -> int:
    return checks.whole_number("series", series, 1, MAX_SERIES)


class Seating:
    """Games with a lineup each: for every seat, the index of one of the `policies`, or `CALLER`.

    After `seat` or `move`, a row that is not over either has its next action in `actions`, because
    that is forced or a deterministic compiled policy's, or has in `asked` who must give it. `choose` gets it from
    the policies, and the caller writes its own. Wherever a method takes `rows`, that is an array of
    distinct int64 indices.

    A *series* is several games in a row with one lineup. `start` begins one, and `deal_again` its next game. The states
    of the caller's seats, and of policies that remember a series, are kept until the next `start`.

    Args:
        series: the number of games in one.
        luck: a stack of `odds.dice_values` and (games, seats, 2) float32 totals, to which every throw's luck is added.
    """

    #: A second thread pays from this many rows each.
    min_rows = 512
    players: list[Player]
    #: By the index of a policy that has one.
    memories: dict[int, Memory]
    _choosers: Choosers
    _seats: Seats

    def __init__(
        self,
        batch: GameBatch,
        policies: Sequence[AnyPolicy],
        pace: Pace,
        luck: tuple[Array, Array] | None = None,
        series: int = 1,
    ) -> None:
        self.series = series_length(series)
        #: Of each row's game within its series, from 0.
        self.game_number = np.zeros(len(batch), np.int64)
        self.batch, self.games, self._pace, self._luck = batch, batch.games, int(pace), luck
        self.lineups = np.full((len(batch), batch.games.seats), CALLER, np.int64)
        self.actions = np.full(len(batch), NO_ACTION, np.int64)
        self.asked = np.full(len(batch), GAME_OVER, np.int64)
        self.set_policies(policies)

    def set_policies(self, policies: Sequence[AnyPolicy]) -> None:
        """Every row then needs a new lineup. The seats that policies had are told their games anew."""
        batch, threads = self.batch, self.batch.threads
        players = [Player(policy, batch.rules, threads) for policy in policies]
        memories = {
            index: Memory(each.new_states, batch, reads_events(each.policy))
            for index, each in enumerate(players)
            if each.remembers
        }
        choosers = Choosers(batch, players, memories)
        counts = np.zeros((threads, len(policies) + 1, BUSTS + 1), np.int64)
        batch.log.mark_unread(*np.nonzero(self.lineups > CALLER))
        np.minimum(self.lineups, len(policies) - 1, out=self.lineups)  # even after Ctrl-C, no index may be too high
        seats = Seats(self.lineups, self.actions, self.asked, counts, self._pace)
        vars(self).update(players=players, memories=memories, _choosers=choosers, _seats=seats)  # all or none

    @property
    def counts(self) -> Array:
        """At the pace `ACTION`: how often each policy has played each action, and in the column `BUSTS` met a bust."""
        return np.asarray(self._seats.counts.sum(axis=0)[:CALLER])

    def start(self, rows: Array, lineups: Array | int, seeds: Array | None = None) -> int:
        """Begin the first games of new series, as `GameBatch.start` does, and `seat` them."""
        self.batch.start(rows, seeds)
        self.game_number[rows] = 0
        return self.seat(rows, lineups)

    def is_last_game(self, rows: Array) -> Array:
        return np.asarray(self.game_number[rows] == self.series - 1)

    def deal_again(self, rows: Array, seeds: Array | None = None) -> int:
        """Begin the next games of these rows' series. Returns as `move` does."""
        for index, own, seats in self._undrawn(rows):  # a seat may have had no choice in the first game
            self.memories[index].keep(own, seats, self._drawn_states(index, own, seats))
        self.batch.start(rows, seeds, is_same_series=True)
        self.game_number[rows] += 1
        forgetful = [index for index in self.memories if not self.players[index].info.remembers_series]
        among_rows, seats = np.isin(self.lineups[rows], forgetful).nonzero()
        self.batch.log.mark_unread(rows[among_rows], seats)
        return self.seat(rows, self.lineups[rows])

    def seat(self, rows: Array, lineups: Array | int) -> int:
        """Give lineups to games that have just begun or been put in place. Returns as `move` does."""
        self.lineups[rows], self.actions[rows] = lineups, NO_ACTION
        return self.move(rows)

    def move(self, rows: Array, ask_all: bool = False) -> int:
        """Play these rows' legal `actions`. Returns how many of them then wait for a policy.

        With `ask_all`, compiled policies too are asked in Python for their next.
        """
        choosers = self._current_choosers()
        return self._move(rows, choosers.none if ask_all else choosers.deterministic)

    def choose(self, rows: Array, rng: np.random.Generator) -> None:
        """Get all actions of policies that are missing in these rows. At the free pace, games may go on meanwhile."""
        choosers = self._current_choosers()
        if choosers.any_samples:
            rows = rows[self.asked[rows] >= 0]
            if not self._move(rows, choosers.all, key=int(rng.integers(2**63))):
                return
        self.ask_each(rows, [rng] * len(self.players))

    def ask_each(self, rows: Array, rngs: Sequence[np.random.Generator]) -> None:
        """The same in Python alone. Each policy is asked once, with its own generator."""
        asked = self.asked[rows]
        for index in np.bincount(asked[asked >= 0]).nonzero()[0].tolist() if len(rngs) > _FEW else range(len(rngs)):
            if len(own := rows[asked == index]):
                self.actions[own] = self.ask(index, own, rngs[index])

    def ask(self, index: int, rows: Array, rng: np.random.Generator) -> Array:
        """One policy's actions for the seats to act in these rows, which it then remembers having been asked for."""
        player, memory = self.players[index], self.memories.get(index)
        if memory is None:
            return player.ask(self.games, rng, rows)
        seats = self.games.to_act[rows]
        inputs = memory.recall(rows, seats)
        if isinstance(player.policy, DrawnPolicy) and inputs.is_new is not None and inputs.is_new.any():
            inputs.state[inputs.is_new] = self._drawn_states(index, rows[inputs.is_new], seats[inputs.is_new])
        actions, state = player.ask_from(inputs, self.games, rng, rows)
        memory.keep(rows, seats, state)
        return actions

    def drawn_seats(self, rows: Array) -> Iterator[DrawnSeats]:
        """For each `DrawnPolicy`, its seats in these rows and their states, also before their first choice."""
        for index, own, seats in self._undrawn(rows):
            self.memories[index].states[own, seats] = self._drawn_states(index, own, seats)
        for index, policy in self._drawn_policies():
            among_rows, seats = (self.lineups[rows] == index).nonzero()
            yield DrawnSeats(policy, among_rows, seats, self.memories[index].states[rows[among_rows], seats])

    def _drawn_policies(self) -> Iterator[tuple[int, DrawnPolicy]]:
        return (
            (index, policy) for index in self.memories if isinstance(policy := self.players[index].policy, DrawnPolicy)
        )

    def _undrawn(self, rows: Array) -> Iterator[tuple[int, Array, Array]]:
        """The index of each `DrawnPolicy` that has seats without a state in these rows, and their rows and seats."""
        for index, _ in self._drawn_policies():
            among_rows, seats = (self.lineups[rows] == index).nonzero()
            if (is_new := self.batch.log.unread(rows[among_rows], seats)[1]).any():
                yield index, rows[among_rows[is_new]], seats[is_new]

    def _drawn_states(self, index: int, rows: Array, seats: Array) -> Array:
        """They depend on which seats the policy fills, so that each rotation of a deal meets other habits."""
        policy = self.players[index].policy
        filled = (self.lineups[rows] == index) @ (1 << np.arange(self.games.seats))
        uniforms = np.empty((len(rows), policy.draws))
        kernels.draw_uniforms(self.games.seeds[rows], filled * MAX_PLAYERS + seats, uniforms)
        return np.asarray(policy.drawn_state(uniforms))

    def play_on(self, rows: Array, rng: np.random.Generator) -> None:
        """At the free pace, let the policies play until each of these games is over or waits for the caller."""
        while len(rows := rows[self.asked[rows] >= 0]):
            self.choose(rows, rng)
            self.move(rows)

    def _move(self, rows: Array, choosers: Array, key: int = 0) -> int:
        logs = self.batch.log.rings
        fixed = (self.games.records, (logs, self._luck), self._seats, choosers, self._choosers.asking, key)
        kernel = bound(kernels.move, (logs is None, self._luck is None), *fixed, rows, 0, 0)
        if len(rows) < 2 * _MIN_NETWORK_ROWS:
            return kernel(*fixed, rows, 0, len(rows))
        threads, weights = self.batch.threads, self._choosers.weights
        if not weights or self._pace != Pace.FREE:
            return run_rows(kernel, len(rows), threads, *fixed, rows, min_rows=self.min_rows)
        at_once = threads * max(_MOST_WORK // weights, MOST_QUESTIONS)
        parts = np.array_split(rows, -(-len(rows) // at_once)) if len(rows) > at_once else [rows]
        return sum(run_rows(kernel, len(part), threads, *fixed, part, min_rows=_MIN_NETWORK_ROWS) for part in parts)

    def _current_choosers(self) -> Choosers:
        if self._choosers.assignments != BuiltInPolicy.assignments:
            self._choosers = Choosers(self.batch, self.players, self.memories)
        return self._choosers

    def __getstate__(self) -> dict[str, object]:
        """Addresses mean nothing to a copy."""
        return {name: value for name, value in vars(self).items() if name != "_choosers"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._choosers = Choosers(self.batch, self.players, self.memories)
