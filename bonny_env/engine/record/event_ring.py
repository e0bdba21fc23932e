"""A game's last events, with nothing hidden, as a ring of codes in a row of int32.

A rule that takes a `log` notes there what it does. Given None, it is compiled without any of that.
"""

from typing import Any, TypeAlias

import numpy as np

from bonny_env.compiler import rule, wide
from bonny_env.components import DICE_PER_SEAT, FIRST_CARD_OUTCOME, MAX_PLAYERS, NOBODY, Phase
from bonny_env.engine.record.state import State, has_bit
from bonny_env.support import Array

Log: TypeAlias = Any

#: A row begins with how many events its game has had. Then, for each seat, comes how many it had had
#: when that seat was last told of them. A seat with a new state has `NEVER` less the number of the first event that it
#: is to be told. In a series, the events run on from one game into the next.
COUNT, TOLD, NEVER = 0, 1, -1
HEADER = TOLD + MAX_PLAYERS

#: These are the kinds of event. An event's kind is stored as its index here.
KINDS = ("action", *(phase.word for phase in Phase if phase > Phase.OVER), "end")
END = KINDS.index("end")
_IDS, _OUTCOMES = 128, 16
NUM_CODES = len(KINDS) * MAX_PLAYERS * _IDS


@rule
def code_of(kind: int, seat: int, what: int, victim: int) -> int:
    """`what` is the action or the outcome. `victim` is 0 outside a theft."""
    return (wide(kind) * MAX_PLAYERS + wide(seat)) * _IDS + wide(victim) * _OUTCOMES + wide(what)


@rule
def log_of(logs: Array | None, row: int) -> Log:
    if logs is None:
        return None
    return logs[row]


@rule
def place_of(log: Log, event: int) -> Any:
    return np.uint64(HEADER + (event & (len(log) - HEADER - 1)))


@rule
def read_last(log: Log, meaning: Array, events: Array) -> None:
    """Fill `events` with the last so many, each as `meaning[code]`."""
    first = wide(log[COUNT]) - len(events)
    for place in range(len(events)):
        events[np.uint64(place)] = meaning[np.uint32(log[place_of(log, first + place)])]


@rule
def unread_events(log: Log, seat: int) -> tuple[int, bool]:
    """How many events a seat has yet to be told, and whether it has never been told any."""
    told = log[TOLD + seat]
    return wide(log[COUNT]) - max(told, NEVER - told), told < 0


@rule
def first_of_game(log: Log) -> int:
    """The number of the present game's first event, or 0 if the ring has none of an earlier game."""
    count = wide(log[COUNT])
    for event in range(count - 1, max(count - (len(log) - HEADER), 0) - 1, -1):
        if log[place_of(log, event)] >= code_of(END, 0, 0, 0):
            return event + 1
    return 0


@rule
def tell(log: Log, seat: int, meaning: Array, events: Array) -> None:
    """Read the last events, and note that this seat has been told all."""
    read_last(log, meaning, events)
    log[TOLD + seat] = log[COUNT]


@rule
def clear_log(log: Log) -> None:
    if log is not None:
        log[COUNT] = 0
        for seat in range(MAX_PLAYERS):
            log[TOLD + seat] = NEVER


@rule
def note(log: Log, code: int) -> None:
    log[place_of(log, log[COUNT])] = code
    log[COUNT] += 1


@rule
def note_end(log: Log, game: State) -> None:
    """The outcome is 1 where nobody has won."""
    if log is not None:
        note(log, code_of(END, 0, 1, 0) if game.winner == NOBODY else code_of(END, game.winner, 0, 0))


@rule
def note_action(log: Log, game: State, action: int) -> None:
    if log is not None:
        note(log, code_of(0, game.to_act, action, 0))


@rule
def note_dice(log: Log, game: State) -> None:
    """Those that are falling, and show their faces already."""
    if log is not None:
        for slot in range(DICE_PER_SEAT):
            if has_bit(game.falling, slot):
                note(log, code_of(wide(game.phase) - Phase.OVER, game.to_act, game.faces[slot], 0))


@rule
def note_card(log: Log, game: State, card: int) -> None:
    if log is not None:
        kind, outcome = wide(game.phase) - Phase.OVER, FIRST_CARD_OUTCOME + card
        if game.phase == Phase.THEFT:
            note(log, code_of(kind, game.active, outcome, game.to_act))
        else:
            note(log, code_of(kind, game.to_act, outcome, 0))
