"""The one way to seat policies: the envs, the arena, training, datasets and the table for people all use it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bonny_env.engine import FLOATS, HEADER, NEVER, TOLD, Array, Rows, bound
from bonny_env.policy import AnyPolicy
from bonny_env.seating import kernels
from bonny_env.seating.compiled import choice_of
from bonny_env.seating.kernels import BUSTS, CALLER, GAME_OVER, NO_ACTION, Pace
from bonny_env.seating.memory import Memory
from bonny_env.seating.player import Player
from bonny_env.support.threads import run_rows

#: A thread's mask is padded to this, so that it shares no cache line with another's.
_MASK_BYTES = 256


class Seating:
    """Games with somebody in each chair: one of the `policies`, by its index, or the `CALLER`.

    After `seat` or `move`, a row that is not over either has its next action in `actions`, because
    that is forced or a compiled policy's, or has in `asked` who must give it. `choose` gets it from
    the policies, and the caller writes its own. Wherever a method takes `rows`, that is an array of
    distinct int64 indices.
    """

    #: A second thread pays from this many rows each.
    min_rows = 512

    def __init__(self, games: Rows, policies: Sequence[AnyPolicy], pace: Pace, autoreset: bool = False) -> None:
        self.games, self._pace, self._autoreset = games, int(pace), autoreset
        self.sitters = np.full((len(games), games.rules.num_players), CALLER, np.int64)
        self.actions = np.full(len(games), NO_ACTION, np.int64)
        self.asked = np.full(len(games), GAME_OVER, np.int64)
        self._views, self._masks = FLOATS.empty(games.threads), np.empty((games.threads, _MASK_BYTES), bool)
        self.invite(policies)

    def invite(self, policies: Sequence[AnyPolicy]) -> None:
        """Replace the policies. Every row must then be seated again."""
        games = self.games
        players = [Player(policy, games.rules, games.threads) for policy in policies]
        self.memories = {
            index: Memory(player.new_states, games) for index, player in enumerate(players) if player.remembers
        }
        self.players = players
        self._counts = np.zeros((games.threads, len(policies) + 1, BUSTS + 1), np.int64)
        self._link()
        if games.logs is not None:
            games.logs[:, TOLD:HEADER] = NEVER

    @property
    def counts(self) -> Array:
        """For each policy, how often it has played each action, and in the column `BUSTS` met a bust."""
        return np.asarray(self._counts.sum(axis=0)[:CALLER])

    def seat(self, rows: Array, sitters: Array) -> int:
        """Fill the chairs of these rows, whose games have just begun or been put in place. Returns as `move` does."""
        self.sitters[rows], self.actions[rows] = sitters, NO_ACTION
        return self.move(rows)

    def move(self, rows: Array, ask_all: bool = False) -> int:
        """Play these rows' legal `actions`. Returns how many of them then wait for a policy.

        With `ask_all`, compiled policies too are asked in Python for their next.
        """
        games, choosers = self.games, np.zeros_like(self._choosers) if ask_all else self._choosers
        arguments = (
            games.games, games.endings, games.restarted, games.episodes, games.seed, games.logs,
            self._autoreset, self._pace, self.sitters, choosers, self.actions, self.asked,
            self._counts, self._views, FLOATS.marker, self._masks, rows,
        )  # fmt: skip
        kernel = bound(kernels.move, games.logs is None, *arguments, 0, 0)
        return run_rows(kernel, len(rows), games.threads, *arguments, min_rows=self.min_rows)

    def choose(self, rows: Array, rngs: Sequence[np.random.Generator]) -> None:
        """Ask each policy once, with its generator, for all its actions that are missing in these rows."""
        asked = self.asked[rows]
        for index, rng in enumerate(rngs):
            if len(own := rows[asked == index]):
                self.actions[own] = self.ask(index, own, rng)

    def ask(self, index: int, rows: Array, rng: np.random.Generator) -> Array:
        """One policy's actions for the seats to act in these rows, which it then remembers having been asked for."""
        player, memory = self.players[index], self.memories.get(index)
        if memory is None:
            return player.ask(self.games.games, rows, rng)
        actions, state = player.ask_from(memory.recall(rows), self.games.games, rows, rng)
        memory.keep(rows, state)
        return actions

    def play_on(self, rows: Array, rng: np.random.Generator) -> None:
        """At the free pace, let the policies play until each of these games is over or waits for the caller."""
        while len(rows := rows[self.asked[rows] >= 0]):
            self.choose(rows, [rng] * len(self.players))
            self.move(rows)

    def stored_memories(self) -> dict[str, Array]:
        """As bytes. States of dtype `object` cannot be stored."""
        plain = {index: memory.states for index, memory in self.memories.items() if not memory.states.dtype.hasobject}
        return {f"memory.{index}": states.reshape(-1).view(np.uint8) for index, states in plain.items()}

    def restore_memories(self, arrays: Mapping[str, Array]) -> None:
        """Once the games and the sitters are back. A policy whose states were not stored is told its games anew."""
        for index, memory in self.memories.items():
            if memory.states.dtype.hasobject:
                memory.forget(self.sitters == index)
            else:
                memory.states.reshape(-1).view(np.uint8)[:] = arrays[f"memory.{index}"]

    def _link(self) -> None:
        self._choices = [choice_of(player.policy) for player in self.players]  # which keeps their settings alive
        addresses = [(each.address, each.settings.ctypes.data) if each else (0, 0) for each in [*self._choices, None]]
        self._choosers = np.array(addresses, np.int64)

    def __getstate__(self) -> dict[str, Any]:
        """Addresses mean nothing to a copy."""
        return {name: value for name, value in vars(self).items() if name not in ("_choices", "_choosers")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._link()
