"""Finds the bombs and the ends of games among events, in an order in which many memories can take them at once."""

import itertools
from typing import NamedTuple

import numpy as np

from bonny_env import actions, history
from bonny_env.compiler import kernel, rows_from, rule, wide
from bonny_env.components import MAX_PLAYERS
from bonny_env.support import Array, Events, Ints, plain

#: A bomb's code is `bomber * MAX_PLAYERS + target`, with seats counted from the observer. This is the code of an end.
END = MAX_PLAYERS * MAX_PLAYERS
_OTHER = -1
_ACTION_KIND, _END_KIND = history.KINDS.index("action"), history.KINDS.index("end")


class Bombs(NamedTuple):
    """The bombs and ends of some sequences of choices: first the first of every sequence, then the second, and so on.

    A recurrence has a state for the start of each sequence, followed by one after each of these events.
    """

    codes: Ints
    #: The choice with which each event was told.
    rows: Ints
    #: Each step of the recurrence takes these events.
    steps: list[slice]
    #: For each event, the index of its previous state among those of the previous step.
    previous: Ints
    #: For each choice, the index of its state among all.
    latest: Ints


def bombs_in(events: Events, seats: int | Array, sequences: Ints | None = None) -> Bombs:
    """From (B, N, 4) events at tables of one size, or of a size for each row.

    `sequences` numbers the sequence of each row, from 0. Its rows are in order. By default each row is one.
    """
    rows = len(events)
    sequences = np.arange(rows) if sequences is None else plain(sequences, np.int64)
    found = np.empty((3, events.shape[0] * events.shape[1]), np.int64)
    lengths = np.zeros(sequences.max(initial=-1) + 1, np.int64)
    count = _find(plain(events, np.int8), np.full(rows, seats, np.int64), sequences, lengths, found)
    starts = np.concatenate([[0], np.bincount(found[2, :count]).cumsum()])
    ordered, latest = np.empty((3, count), np.int64), np.empty(rows, np.int64)
    _order(found, count, sequences, np.stack([starts, starts]), np.arange(len(lengths)), ordered, latest)
    steps = [slice(*ends) for ends in itertools.pairwise(starts.tolist())]
    return Bombs(codes=ordered[0], rows=ordered[1], steps=steps, previous=ordered[2], latest=latest)


@rule
def _code_of(event: Array, seats: int) -> int:
    bomber, distance = wide(event[1]), wide(event[2]) - actions.FIRST_BOMB + 1
    if event[0] == _ACTION_KIND and 0 < distance < seats and 0 <= bomber < seats:
        return bomber * MAX_PLAYERS + (bomber + distance) % seats
    return END if event[0] == _END_KIND else _OTHER


@kernel
def _find(events: Array, sizes: Array, sequences: Array, lengths: Array, found: Array) -> int:
    """Write each one's code, its row and its step. Returns how many there are."""
    count = 0
    for row in rows_from(0, len(events)):
        for place in rows_from(0, events.shape[1]):
            code = _code_of(events[row, place], sizes[row])
            if code != _OTHER:
                found[0, count] = code
                found[1, count] = row
                found[2, count] = lengths[sequences[row]]
                lengths[sequences[row]] += 1
                count += 1
    return count


@kernel
def _order(
    found: Array, count: int, sequences: Array, spans: Array, current: Array, ordered: Array, latest: Array
) -> None:
    """`spans` has where each step starts, and how far it is filled. `current` has each sequence's newest state."""
    starts, filled = spans[0], spans[1]
    event = 0
    for row in range(len(sequences)):
        sequence = sequences[row]
        while event < count and found[1, event] == row:
            step = found[2, event]
            place = filled[step]
            filled[step] += 1
            ordered[0, place] = found[0, event]
            ordered[1, place] = row
            ordered[2, place] = current[sequence] - (len(current) + starts[step - 1] if step else 0)
            current[sequence] = len(current) + place
            event += 1
        latest[row] = current[sequence]
