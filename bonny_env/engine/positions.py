"""Positions of many games, asked about by name. Code outside `bonny_env` knows games only in this form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bonny_env.actions import NUM_ACTIONS
from bonny_env.array_rules.games import Games, as_game_rules, as_plain_rules, flat, nested, rule_arrays
from bonny_env.compiler import run_rows
from bonny_env.components import MAX_PLAYERS, NOBODY
from bonny_env.encoding.layout import OPEN_VIEW, SIZE, STATE_SIZE, VIEW
from bonny_env.engine import FLOATS, FORMS, Form, position_kernels as kernels
from bonny_env.engine.certainty import TurnSearch
from bonny_env.engine.record import consistency, rule_fields
from bonny_env.engine.record.state import BY_SEAT, STATE, States
from bonny_env.engine.scalar_rules import outcomes
from bonny_env.engine.views import decode
from bonny_env.rules import Rules
from bonny_env.support import Array, checks, plain

# NumPy would copy records field by field, which is many times slower than as plain bytes.
_RAW = np.dtype((np.void, STATE.itemsize))
#: Branches in one batch.
_ROOM = 8192


class Branches(NamedTuple):
    """Where actions can lead: positions in which a seat must choose, or the game is over."""

    games: Positions
    chances: Array
    #: The row that each came from, ascending.
    rows: Array


class Positions:
    """Indexing copies rows, as in NumPy. Wherever a method takes `rows`, that is an array of int64 indices."""

    def __init__(self, records: States, seats: int) -> None:
        #: Each record holds its own rules. An array by seat has `seats` columns, which is enough for every row.
        self.records, self.seats = records, seats

    @classmethod
    def blank(cls, rules: Rules, count: int = 1) -> Positions:
        """Rows that hold the rules and no game yet."""
        return cls(np.tile(rule_fields.blank([rules]).view(np.uint8), count).view(STATE), rules.num_players)

    @classmethod
    def blanks(cls, listed: Sequence[Rules]) -> Positions:
        """One such row for each of these rules."""
        return cls(rule_fields.blank(listed), max(rules.num_players for rules in listed))

    @classmethod
    def from_arrays(cls, game: Games) -> Positions:
        """One game of the array rules, from NumPy scalars. A contradiction raises `ValueError`."""
        games = cls.blank(as_plain_rules(game.rules))
        for name in Games._fields[1:]:
            numbers = flat(getattr(game, name))
            games.records[name].reshape(-1)[: len(numbers)] = numbers
        return games.checked()

    @classmethod
    def joined(cls, parts: Sequence[Positions]) -> Positions:
        return cls(np.concatenate([part.records.view(_RAW) for part in parts]).view(STATE), parts[0].seats)

    @classmethod
    def seen_in(cls, observations: ArrayLike, rules: Rules, turn: int = 0) -> Positions:
        """From float observations, with the observer in seat 0. Unseen cards are not dealt at random: `resample`."""
        floats = np.ascontiguousarray(observations, np.float32)
        if floats.ndim != 2 or floats.shape[1] != SIZE:
            raise ValueError(f"an observation has {SIZE} numbers, not shape {floats.shape[1:]}")
        with checks.errors_about("this observation is from no game under these rules"):
            if not ((floats >= 0) & (floats <= 1)).all():
                raise ValueError("its numbers must be from 0 to 1")
            games = cls(decode.decoded(floats.view(VIEW)[:, 0], rules, turn), rules.num_players).checked()
            if not np.allclose(games.observe(np.zeros(len(games))), floats, rtol=0, atol=1e-3):
                raise ValueError("its fields disagree")
        return games

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: Any) -> Positions:
        raw, are_indices = self.records.view(_RAW), isinstance(rows, np.ndarray) and rows.dtype.kind == "i"
        return Positions((raw.take(rows) if are_indices else raw[rows]).view(STATE), self.seats)  # `take` is quicker

    def __setitem__(self, rows: Any, others: Positions) -> None:
        self.records.view(_RAW)[rows] = others.records.view(_RAW)

    # Asking

    @property
    def rules(self) -> Rules:
        """Those of the first row."""
        return rule_fields.rules_in(self.records)

    @property
    def num_players(self) -> Array:
        return self.records["num_players"].view(np.int8)

    @property
    def target_coins(self) -> Array:
        return self.records["target_coins"]

    @property
    def to_act(self) -> Array:
        """The seat that must choose, or -1 where the game is over."""
        return self.records["to_act"].view(np.int8)

    @property
    def active(self) -> Array:
        """The seat whose turn it is, or that had the last one."""
        return self.records["active"].view(np.int8)

    @property
    def winner(self) -> Array:
        """-1 where nobody has won."""
        return self.records["winner"].view(np.int8)

    @property
    def phase(self) -> Array:
        return self.records["phase"]

    @property
    def coins(self) -> Array:
        """(games, seats)"""
        return self.records["coins"][:, : self.seats]

    @property
    def seeds(self) -> Array:
        return self.records["seed"]

    def to_arrays(self, seats: int) -> Games:
        """These games for the array rules, in NumPy, with room for this many seats."""
        rules = as_game_rules(rule_arrays([rule_fields.rules_in(self.records[row:]) for row in range(len(self))]))
        fields = {
            name: np.moveaxis(self.records[name].astype(f"u{STATE[name].base.itemsize}"), 0, -1)
            for name in Games._fields[1:]
        }
        fields |= {name: fields[name][:seats] for name in BY_SEAT} | {"card_played": fields["card_played"] != 0}
        return Games(rules, **{name: nested(field, field.ndim - 1) for name, field in fields.items()})

    def viewers(self, rows: Array) -> Array:
        """The seat to act, or the one that had the last turn."""
        to_act = self.to_act[rows]
        return np.where(to_act < 0, self.active[rows], to_act)

    def results(self) -> tuple[Array, Array, Array]:
        """The (games, seats) rewards, and which games have terminated and which were truncated."""
        rewards, flags = np.zeros((len(self), self.seats), np.float32), np.empty((2, len(self)), bool)
        kernels.write_results(self.records, rewards, flags[0], flags[1])
        return rewards, flags[0], flags[1]

    def observe(self, seats: Array, rows: Array | None = None, form: Form = FLOATS, threads: int = 1) -> Array:
        """One seat's observation of each of these rows, or of all."""
        rows, views = self._all() if rows is None else rows, form.empty(len(seats))
        run_rows(kernels.observe, len(rows), threads, self.records, rows, seats.astype(np.uint8), views, form.marker)
        return views

    def choices(
        self, rows: Array | None = None, form: Form = FLOATS, threads: int = 1, out: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array]:
        """The observations and the masks of the seats to act."""
        rows = self._all() if rows is None else rows
        views, masks = out or (form.empty(len(rows)), np.empty((len(rows), NUM_ACTIONS), bool))
        run_rows(kernels.look, len(rows), threads, self.records, rows, views, form.marker, masks)
        return views, masks

    def states(self, seats: Array, threads: int = 1) -> Array:
        """Float observations, followed by all hands and the deck."""
        states = np.zeros((len(self), STATE_SIZE), np.float32)
        states[:, :SIZE] = self.observe(seats, threads=threads)
        run_rows(kernels.reveal, len(self), threads, self.records, seats.astype(np.uint8), states.view(OPEN_VIEW)[:, 0])
        return states

    def hands_seen_from(self, seats: Array, rows: Array) -> Array:
        """(rows, 5, cards): all hands, counted from a seat of each of these rows. Empty seats come last."""
        places, sizes = np.arange(MAX_PLAYERS), self.num_players[rows, None]
        in_order = np.where(places < sizes, (seats[:, None] + places) % sizes, places)
        return np.asarray(self.records["hands"][rows[:, None], in_order])

    def first_illegal(self, rows: Array, actions: Array) -> int:
        """The first index whose action is illegal in its row, or -1."""
        return kernels.first_illegal(self.records, rows, actions)

    def expected_dice(self, tables: Array) -> Array:
        """(games, 2): the entries in `odds.dice_values.expectation_tables`, and 0 where no dice wait to be resolved."""
        found = np.zeros((len(self), 2), np.float32)
        kernels.look_up_dice(self.records, tables, self.seats, found)
        return found

    # Looking ahead

    def winning_actions(self, rows: Array | None = None) -> Array:
        """(rows, 70): the legal actions that win before chance or a rival has a say. They depend on no secret."""
        rows = self._all() if rows is None else rows
        wins = np.zeros((len(rows), NUM_ACTIONS), bool)
        outcomes.mark_wins(self.records, rows, np.zeros(1, STATE), wins)
        return wins

    def branches(self, actions: Array) -> Iterator[Branches]:
        """Every way in which each game's legal action can turn out. Each batch overwrites the one before."""
        found, chances, rows = np.zeros(_ROOM, STATE), np.zeros(_ROOM), np.zeros(_ROOM, np.int64)
        row = 0
        while row < len(self):
            row, count = outcomes.branch(self.records, actions, row, found, chances, rows)
            yield Branches(Positions(found[:count], self.seats), chances[:count], rows[:count])

    def is_decided(self, viewer: int | None = None, known: Array | None = None, action: int | None = None) -> bool:
        """For one position: whether the active seat can force a win in this turn, now or after a legal action.

        Without a viewer all hands are open. `known` has the (seats, cards) that the viewer knows its rivals to hold.
        """
        return TurnSearch(self.records, NOBODY if viewer is None else viewer, known).is_decided(action)

    def deciding_actions(self, known: Array | None = None) -> list[int]:
        """Those after which the seat to act finds it decided. They lose for a seat that answers an attack."""
        search = TurnSearch(self.records, int(self.to_act[0]), known)
        return list(filter(search.is_decided, np.flatnonzero(self.choices()[1]).tolist()))

    # Changing, in place. Each returns the same object.

    def update(self, **fields: ArrayLike) -> Positions:
        """Set fields of the position format to numbers, such as (games, seats, cards) `hands`. Nothing is checked."""
        for name, values in fields.items():
            self.records[name][np.s_[:, : self.seats] if name in BY_SEAT else ...] = values
        kernels.complete(self.records)
        return self

    def checked(self) -> Positions:
        """For records that were filled from outside. A contradiction raises `ValueError`."""
        consistency.check(self.records)
        return self.update()

    def reseed(self, seeds: ArrayLike, rows: Any = ...) -> Positions:
        """From here on, chance follows these seeds."""
        self.records["seed"][rows], self.records["throws"][rows], self.records["draws"][rows] = seeds, 0, 0
        return self

    def resample(self, viewers: ArrayLike, seeds: ArrayLike, threads: int = 1) -> Positions:
        """Determinize: deal the cards anew that one seat, or a seat for each row, cannot see, and `reseed`."""
        seats = np.full(len(self), viewers, np.uint8)
        run_rows(kernels.redeal_all, len(self), threads, self.records, seats, plain(seeds, np.uint64))
        return self

    def _all(self) -> Array:
        return np.arange(len(self))


def expanded(compacts: Array, threads: int = 1) -> Array:
    """Float observations, from contiguous compact ones. A number beyond its range raises `ValueError`."""
    floats = FLOATS.empty(len(compacts))
    if run_rows(kernels.expand, len(floats), threads, compacts, FORMS["compact"].marker, floats.view(VIEW)[:, 0]):
        raise ValueError("this compact observation is from no game: a number in it is too large")
    return floats
