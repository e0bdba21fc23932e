"""The last events of each game of a batch, and how many of them each seat has been told."""

from typing import Any

import numpy as np

from bonny_env.compiler import kernel, rows_from, run_rows, wide
from bonny_env.engine.record.event_ring import COUNT, HEADER, NEVER, NUM_CODES, TOLD, first_of_game, read_last
from bonny_env.support import Array, plain

#: More than any game has, and so far from the end of int32 that no game gets there.
_MOST_EVENTS = 2**30


class EventLog:
    def __init__(self, games: int, events: int) -> None:
        #: A row for each game, as `record.event_ring` describes it. None while no events are kept.
        self.rings: Any = None
        self._games, self.size = games, 0
        self.reserve(events)

    def reserve(self, events: int) -> None:
        """From now on, keep at least this many events of each game."""
        if events <= self.size:
            return
        old, self.size = self.rings, 2 ** (events - 1).bit_length()
        self.rings = np.zeros((self._games, HEADER + self.size), np.int32)
        self.rings[:, TOLD:HEADER] = NEVER
        if old is not None:
            self.rings = self.fitted(old)

    def fitted(self, rings: Array) -> Array:
        """Rings of another size as rings of this log's. The events that they still hold become the first."""
        if rings.shape[1:] == self.rings.shape[1:] or rings.ndim != 2 or rings.shape[1] <= HEADER:
            return rings
        size, counts, told = rings.shape[1] - HEADER, rings[:, COUNT, None], rings[:, TOLD:HEADER]
        kept = min(size, self.size)
        dropped = (counts - kept).clip(min=0)
        fitted = np.zeros((len(rings), HEADER + self.size), rings.dtype)
        fitted[:, COUNT, None] = counts - dropped
        fitted[:, TOLD:HEADER] = np.where(told < 0, (told + dropped).clip(max=NEVER), (told - dropped).clip(min=0))
        fitted[:, HEADER : HEADER + kept] = np.take_along_axis(rings[:, HEADER:], (dropped + np.arange(kept)) % size, 1)
        return fitted

    def clear(self, rows: Array) -> None:
        if self.rings is not None:
            self.rings[rows, COUNT], self.rings[rows, TOLD:HEADER] = 0, NEVER

    def restore(self, rings: Array) -> None:
        """From outside, and so checked before compiled code may see them."""
        counts, told, codes = rings[:, COUNT, None], rings[:, TOLD:HEADER], rings[:, HEADER:]
        limits = ((counts, 0, _MOST_EVENTS), (told, NEVER - counts, counts), (codes, 0, NUM_CODES - 1))
        if any(((numbers < low) | (numbers > high)).any() for numbers, low, high in limits):
            raise ValueError("logs: the history is damaged")
        self.rings = rings

    def read(self, rows: Array, seats: Array, wanted: Array, meanings: Array, length: int, threads: int) -> Array:
        """(rows, length): `meanings[seat, code]` for each row's last `wanted` events, padded with -1 in front."""
        events = np.empty((len(rows), length), np.int32)
        run_rows(_read, len(rows), threads, self.rings, rows, seats, wanted, meanings, events)
        return events

    def unread(self, rows: Array, seats: Array) -> tuple[Array, Array]:
        """For a seat of each row: how many events it has yet to be told, and whether it has never been told any."""
        told = self.rings[rows, TOLD + seats]
        return self.rings[rows, COUNT] - np.maximum(told, NEVER - told), told < 0

    def mark_read(self, rows: Array, seats: Array) -> None:
        self.rings[rows, TOLD + seats] = self.rings[rows, COUNT]

    def mark_unread(self, rows: Array, seats: Array) -> None:
        """These seats get a new state, and are told their present games from the start."""
        if self.rings is not None:
            _mark_unread(self.rings, plain(rows, np.int64), plain(seats, np.int64))


@kernel
def _mark_unread(rings: Array, rows: Array, seats: Array) -> None:
    for index in range(len(rows)):
        log = rings[rows[index]]
        log[TOLD + seats[index]] = NEVER - first_of_game(log)


@kernel
def _read(
    rings: Array, rows: Array, seats: Array, wanted: Array, meanings: Array, found: Array, start: int, stop: int
) -> None:
    for index in rows_from(start, stop):
        log, events = rings[rows[index]], found[index]
        padding = len(events) - min(wanted[index], wide(log[COUNT]), len(events))
        for place in range(padding):
            events[place] = -1
        read_last(log, meanings[seats[index]], events[padding:])
