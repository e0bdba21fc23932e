"""These functions read what has happened in a game, as one seat saw it.

An event is an `Event`, four integers as in `COLUMNS`, or 50 flags as in `FEATURES`.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env import actions
from bonny_env.batch_rules import BatchRules
from bonny_env.compiler import kernel, rows_from
from bonny_env.components import (
    DICE_PER_SEAT,
    FIRST_CARD_OUTCOME,
    MAX_PLAYERS,
    NUM_CARDS,
    NUM_COLOURS,
    NUM_FACES,
    NUM_OUTCOMES,
    Card,
    Face,
    seat_name,
)
from bonny_env.engine import KINDS, NUM_CODES, GameBatch, code_of
from bonny_env.rules import Rules
from bonny_env.support import Array, Events, Floats, checks, plain

__all__ = [
    "COLUMNS",
    "EVENT_SIZE",
    "FEATURES",
    "KINDS",
    "Event",
    "as_numbers",
    "decode",
    "encode",
    "extended",
    "flag_table",
]


class Event(NamedTuple):
    """An event is one action or one chance outcome."""

    #: This is "action", or the kind of chance: "deal", "roll_off", "throw", "draw" or "theft". An "end" stands between
    #: the games of a series.
    kind: str
    #: This seat acts, throws, draws or steals. At an end it is the winner, or -1 if there was none.
    seat: int
    #: This is the id of the action or the outcome, or None for a card that the viewer did not see.
    id: int | None
    #: This seat is robbed in a theft.
    victim: int | None = None
    #: This describes an action.
    words: str = ""

    def seen_by(self, seat: int | None) -> "Event":
        """Return the event as one seat saw it, or with None as an onlooker did."""
        is_private = self.kind in ("deal", "draw", "theft")
        knows = seat is not None and seat in (self.seat, self.victim)
        return self._replace(id=None) if is_private and not knows else self

    def __str__(self) -> str:
        if self.kind == "end":
            return f"the game ends, and {'nobody' if self.seat < 0 else seat_name(self.seat)} has won"
        who = seat_name(self.seat)
        if self.kind == "action":
            return f"{who}: {self.words}"
        if self.id is not None and self.id < FIRST_CARD_OUTCOME:
            return f"{who} throws a {Face(self.id).word}"
        card = "a card" if self.id is None else Card(self.id - FIRST_CARD_OUTCOME).word
        return f"{who} draws {card}" if self.victim is None else f"{who} steals {card} from {seat_name(self.victim)}"


def narrate(events: Iterable[Event]) -> list[str]:
    """A line for each event, except that dice which fall together share one."""
    lines = []
    for (kind, seat), group in itertools.groupby(events, lambda event: event[:2]):
        if kind in ("throw", "roll_off"):
            faces = [Face(event.id or 0).word for event in group]
            for first in range(0, len(faces), DICE_PER_SEAT):
                verb = "throws" if kind == "throw" else "rolls off with"
                lines.append(f"{seat_name(seat)} {verb} {', '.join(faces[first : first + DICE_PER_SEAT])}")
        else:
            lines += map(str, group)
    return lines


#: The longest history that a batch or an env hands out.
MAX_HISTORY = 1024
#: These name the four int8 numbers of an event. `kind` is an index into `KINDS`, and seats are counted from the viewer.
#: `id` is an action or a chance outcome, and `victim` is the seat that a theft robs. -1 stands for a card unseen, for
#: no victim, for no winner, and in all four for padding.
COLUMNS = ("kind", "seat", "id", "victim")
#: An encoded event has these groups of flags, in this order and with these sizes. Padding is all zero. An "end" has no
#: flag of its own, but raises all those of the other kinds.
FEATURES = {
    "kind": len(KINDS) - 1,
    "seat": MAX_PLAYERS,
    "target": MAX_PLAYERS,
    "move": len(actions.Kind),
    "slots": DICE_PER_SEAT,
    "give": NUM_COLOURS,
    "take": NUM_COLOURS,
    "face": NUM_FACES,
    "card": NUM_CARDS,
}
#: An encoded event has so many flags.
EVENT_SIZE = sum(FEATURES.values())


class _MixedEvents(np.ndarray[Any, Any]):
    """Events from tables of several sizes. An array that is made from this one no longer knows its rows' sizes."""

    seats: Array | None = None


def decode(events: ArrayLike, seat: int, rules: Rules) -> list[Event]:
    """Turn one game's (N, 4) events into what that seat's `Game.history` has, with the words of `actions.name`."""
    numbers, seats = checked(events), rules.num_players
    _catalogue(seats).index_of(numbers)  # it refuses what is no event
    viewer = checks.whole_number("seat", seat, 0, seats - 1)
    if numbers.ndim != 2:
        raise ValueError(f"decode takes the events of one game, (N, 4), not shape {numbers.shape}")
    return [
        Event(
            KINDS[kind],
            -1 if place < 0 else (viewer + place) % seats,
            None if what < 0 else what,
            None if victim < 0 else (viewer + victim) % seats,
            actions.name(what) if KINDS[kind] == "action" else "",
        )
        for kind, place, what, victim in numbers.tolist()
        if kind >= 0
    ]


def encode(events: ArrayLike, rules: Rules | Sequence[Rules]) -> Floats:
    """Turn (..., 4) events into (..., 50) flags, which a network can take as they are.

    The events of a mixed batch take its list of rules, as long as they are the very array that the env gave. For any
    other (B, N, 4) events from tables of several sizes, give a list with the rules of each row.
    """
    numbers = checked(events)
    sizes = [rules.num_players] if isinstance(rules, Rules) else BatchRules(rules, 1).seats.tolist()
    if isinstance(events, _MixedEvents) and events.seats is not None:
        if lacking := set(events.seats.tolist()) - set(sizes):
            raise ValueError(f"some of these events are from games of {min(lacking)} players: give the env's rules")
        return encode_for(numbers, events.seats)
    if len(set(sizes)) == 1:
        return encode_for(numbers, sizes[0])
    if numbers.ndim != 3:
        raise ValueError(f"with a list of rules, events must have the shape (B, N, 4), not {numbers.shape}")
    if len(sizes) != len(numbers):
        raise ValueError(
            f"nothing says which of these {len(sizes):,} rules each of the {len(numbers):,} rows is from: "
            "give the rules of each row, such as [rules[index] for index in decisions.rules_index]"
        )
    return encode_for(numbers, np.array(sizes))


def encode_for(events: Array, seats: int | Array) -> Floats:
    """For tables of one size, or of a size for each row."""
    if not isinstance(seats, np.ndarray):
        return _catalogue(seats).flags.take(_catalogue(seats).index_of(events), axis=0)
    flags = np.empty((*events.shape[:-1], EVENT_SIZE), np.float32)
    for size in np.unique(seats).tolist():
        flags[seats == size] = encode_for(events[seats == size], size)
    return flags


@functools.lru_cache(maxsize=2**14)
def flags_of(event: Event, viewer: int, seats: int) -> Floats:
    """One event as a seat saw it, encoded. Not to be changed, for it is shared."""
    return encode_for(np.array([_numbers(event.seen_by(viewer), viewer, seats)], np.int8), seats).reshape(-1)


def flag_table() -> Floats:
    """Return the flags of every event at every size of table, as about 1,500 rows of 50. Row 0 is the padding's.

    A recurrent module with `event_form = "index"` gets each event as its row in this table.
    """
    return np.concatenate([_catalogue(size).flags for size in _SIZES])


def indices_of(events: Array, seats: int | Array) -> NDArray[np.int16]:
    """(B, N): the rows in `flag_table` of (B, N, 4) events from an env. `seats` is for all rows or for each."""
    found = np.empty(events.shape[:2], np.int16)
    _look_up(plain(events, np.int8), np.full(len(events), seats, np.int64), _index_table(), found)
    return found


def indices_with_flags(flags: Floats, seats: Array) -> Array:
    """The same from (B, N, EVENT_SIZE) flags. What is no event counts as padding."""
    known, order = _known_keys()
    keys = _keys_of(flags, seats[:, None])
    found = order[known.searchsorted(keys, sorter=order).clip(max=len(order) - 1)]
    return np.asarray(found * (known[found] == keys))


def numbers_at(indices: Array) -> Events:
    """(..., 4): the events in these rows of `flag_table`."""
    return _numbers_table().take(indices)[..., None].view(np.int8)


def as_numbers(events: Iterable[Event], seat: int, rules: Rules, length: int | None = None) -> Events:
    """Turn a seat's `Game.history` into (N, 4) integers: its last `length` events padded in front, or all."""
    rows = [_numbers(event, seat, rules.num_players) for event in events]
    if length is not None:
        rows = [_PADDING] * (length - len(rows)) + rows[max(0, len(rows) - length) :]
    return np.array(rows, np.int8).reshape(-1, len(COLUMNS))


def extended(window: Events, events: Events) -> Events:
    """Append newer events to (B, N, 4) windows, and drop the oldest. All three are padded in front."""
    both = np.concatenate([window, events], axis=1)
    padding_first = np.argsort(both[:, :, 0] >= 0, axis=1, kind="stable")
    return np.take_along_axis(both, padding_first[:, -window.shape[1] :, None], axis=1)


def read(batch: GameBatch, rows: Array, seats: Array, wanted: Array, length: int) -> Events:
    """(rows, length, 4): the last `wanted` events of each of these games, as one seat of each saw them."""
    sizes = batch.rules.seats_in(rows)
    viewpoints = (sizes - batch.rules.sizes[0]) * MAX_PLAYERS + seats.astype(np.uint8)
    table = meanings(batch.rules)
    packed = batch.log.read(rows, viewpoints.astype(np.uint8), wanted.astype(np.int64), table, length, batch.threads)
    events = packed.view(np.int8).reshape(len(rows), length, len(COLUMNS))
    if isinstance(sizes, int):
        return events
    mixed = events.view(_MixedEvents)
    mixed.seats = sizes
    return mixed


def meanings(rules: BatchRules) -> Array:
    """By viewer and by the code in a log, an event's four numbers as one int32.

    Each size of table from the smallest to the largest has `MAX_PLAYERS` rows.
    """
    return _meanings(rules.sizes[0], rules.most_seats)


_PADDING = (-1, -1, -1, -1)


class _Catalogue:
    """Every event that there can be at a table of this size."""

    def __init__(self, seats: int) -> None:
        seen = np.full((seats, NUM_CODES, len(COLUMNS)), -1, np.int8)
        for event, viewer in itertools.product(_all_events(seats), range(seats)):
            what = 1 if event.seat < 0 else event.id or 0
            code = code_of(KINDS.index(event.kind), max(event.seat, 0), what, event.victim or 0)
            seen[viewer, code] = _numbers(event.seen_by(viewer), viewer, seats)
        #: By viewer and by the code in a log, the four numbers as one.
        self.meanings = seen.view(np.int32)[..., 0].copy()
        self.known = known = np.unique(seen.reshape(-1, len(COLUMNS)), axis=0)
        self.flags = np.array([_flags(numbers, seats) for numbers in known.tolist()], np.float32)
        self._indices = np.full(known.max(axis=0) + 2, -1, np.int16)
        self._indices[tuple((known + 1).T)] = np.arange(len(known))

    def index_of(self, events: Array) -> Array:
        """Each event's row in `flags`."""
        try:
            indices = self._indices.take(
                np.ravel_multi_index(tuple(np.moveaxis(events + 1, -1, 0)), self._indices.shape)
            )
        except ValueError:  # a number is out of range
            indices = np.array(-1)
        if (indices < 0).any():
            raise ValueError("these events are from no game with this number of players")
        return np.asarray(indices)


_catalogue = functools.cache(_Catalogue)
_SIZES = range(2, MAX_PLAYERS + 1)


@functools.cache
def _numbers_table() -> Array:
    """For each row of `flag_table`, the four numbers as one."""
    return np.concatenate([_catalogue(size).known for size in _SIZES]).view(np.int32)[:, 0]


def _table_sizes() -> Array:
    """For each row of `flag_table`."""
    return np.repeat(_SIZES, [len(_catalogue(size).known) for size in _SIZES])


def _keys_of(flags: Floats, seats: Array) -> Array:
    """An event's flags and the size of its table, as one number."""
    return np.asarray((flags > 0) @ (1 << np.arange(EVENT_SIZE)) + (seats << EVENT_SIZE))


@functools.cache
def _known_keys() -> tuple[Array, Array]:
    """Those of the rows of `flag_table`, and the order that sorts them."""
    known = _keys_of(flag_table(), _table_sizes())
    return known, known.argsort(kind="stable")  # an action that aims at an empty seat has the flags of an earlier one


@functools.cache
def _index_table() -> Array:
    """By the size of the table and by an event's four numbers plus 1. What is no event counts as padding."""
    rows = np.arange(len(flag_table()))
    table = np.zeros((MAX_PLAYERS + 1, 8, 8, 128, 8), np.int16)
    table[_table_sizes(), *(numbers_at(rows) + 1).T] = rows
    table[:, 0] = 0
    return table


@kernel
def _look_up(events: Array, sizes: Array, table: Array, found: Array) -> None:
    """The masks keep every index within the table."""
    for row in rows_from(0, len(events)):
        own = table[sizes[row]]
        for place in rows_from(0, events.shape[1]):
            kind, seat, what, victim = events[row, place]
            found[row, place] = own[kind + 1 & 7, seat + 1 & 7, what + 1 & 127, victim + 1 & 7] if kind >= 0 else 0


@functools.cache
def _meanings(fewest: int, most: int) -> Array:
    sizes = range(fewest, most + 1)
    return np.concatenate([np.pad(_catalogue(size).meanings, ((0, MAX_PLAYERS - size), (0, 0))) for size in sizes])


def _all_events(seats: int) -> Iterator[Event]:
    cards = range(FIRST_CARD_OUTCOME, NUM_OUTCOMES)
    ids: dict[str, Iterable[int]] = {
        "action": range(actions.NUM_ACTIONS),
        "roll_off": Face,
        "throw": Face,
        "deal": cards,
        "draw": cards,
    }
    yield from (Event("end", winner, None) for winner in range(-1, seats))
    for seat in range(seats):
        yield from (Event(kind, seat, what) for kind in ids for what in ids[kind])
        yield from (Event("theft", seat, card, victim) for card in cards for victim in range(seats) if victim != seat)


def _numbers(event: Event, viewer: int, seats: int) -> tuple[int, int, int, int]:
    what = -1 if event.id is None else event.id
    victim = -1 if event.victim is None else (event.victim - viewer) % seats
    seat = -1 if event.seat < 0 else (event.seat - viewer) % seats
    return KINDS.index(event.kind), seat, what, victim


def _flags(numbers: list[int], seats: int) -> list[bool]:
    kind, seat, what, victim = numbers
    raised: dict[str, Any] = {"kind": [kind], "seat": [seat], "target": [victim]}
    if kind == KINDS.index("action"):
        move = actions.MOVES[what]
        raised |= {"move": [move.kind], "slots": move.slots, "give": [move.give], "take": [move.take]}
        raised |= {"card": [move.card], "target": [(seat + move.target) % seats] if move.target else []}
    elif kind == KINDS.index("end"):
        raised["kind"] = range(FEATURES["kind"])
    else:
        raised |= {"face": [what], "card": [what - FIRST_CARD_OUTCOME]}
    return [index in raised.get(group, ()) for group, size in FEATURES.items() for index in range(size)]


def checked(events: ArrayLike) -> Array:
    numbers = np.asarray(events)
    if numbers.ndim < 2 or numbers.shape[-1] != len(COLUMNS) or numbers.dtype.kind != "i":
        raise ValueError(f"events must be integers of shape (..., N, 4), not {numbers.dtype} of shape {numbers.shape}")
    return numbers
