"""Asks the compiled policies, each about many games at once."""

from typing import NamedTuple, TypeAlias

import numpy as np

from bonny_env.compiler import fill, laid_over, rule, wide
from bonny_env.components import MAX_PLAYERS
from bonny_env.encoding.layout import SIZE, VIEW, record_type
from bonny_env.engine import State, States, keyed, log_of, tell, unread_events, write_mask, write_view
from bonny_env.seating.compiled import MAX_NEW_EVENTS, MOST_QUESTIONS, QUESTIONS, Questions, call_chooser
from bonny_env.support import CACHE_LINE, Array, Bits, Record

#: A thread works on so many games at a time, which stay in its cache.
GAMES_AT_ONCE = 1024
END_OF_QUEUE = -1

#: What the kernel knows of a policy. With an `address` of 0 it is asked in Python.
CHOOSER = record_type(
    [
        ("address", np.int64),
        ("settings", np.int64),
        ("states", np.int64),  # with memory, the address of its (games, seats) states
        ("game_stride", np.int64),
        ("seat_stride", np.int64),
        ("is_queued", np.bool_),  # or else it is asked about each game at once, and gets only a view and a mask
        ("samples", np.bool_),
        ("takes_rule_features", np.bool_),
    ]
)
Chooser: TypeAlias = Record

_FIELDS = [
    ("questions", QUESTIONS),
    ("asked_rows", np.int64, (MOST_QUESTIONS,)),  # the game of each question
    ("ready", np.int64, (GAMES_AT_ONCE,)),  # the games that are to be moved
    ("awaited", np.int64, (GAMES_AT_ONCE,)),  # the policies for which games are queued
]
#: What one thread works with. It fills whole cache lines.
WORKSPACE = record_type([*_FIELDS, ("padding", np.uint8, (CACHE_LINE - record_type(_FIELDS).itemsize % CACHE_LINE,))])
Workspace: TypeAlias = Record
_VIEW = np.zeros(0, VIEW)
#: The events of `QUESTIONS`, with each as one number.
_PACKED_EVENTS = np.zeros(0, record_type([("packed", np.int32, (2 * MAX_NEW_EVENTS,))]))


class Asking(NamedTuple):
    """What is needed to put questions to compiled policies."""

    #: For each thread: a `WORKSPACE`, and for each policy the first game in its queue.
    workspaces: Array
    first_in_queue: Array
    #: For each game in a queue, the next.
    next_in_queue: Array
    #: The `rule_features` of each entry of the batch's rules, and each game's entry.
    features: Array
    entries: Array
    #: As `history.meanings` gives them, for tables from this size on.
    meanings: Array
    fewest_seats: int


@rule
def ask_at_once(game: State, chooser: Chooser, questions: Questions) -> int:
    write_question(game, questions, 0)
    questions.count = 1
    call_chooser(chooser.address, questions, chooser.settings)
    return wide(questions.actions[0])


@rule
def write_question(game: State, questions: Questions, index: int) -> None:
    write_view(game, game.to_act, questions.observations[index], _VIEW)
    write_mask(game, questions.masks[index])


@rule
def ask_queue(
    games: States, logs: Array | None, row: int, chooser: Chooser, asking: Asking, work: Workspace, key: Bits
) -> int:
    """Ask a policy about the games in its queue, from this row on. Returns the first for which there was no room."""
    questions = work.questions
    count = questions.first_event[0] = 0
    while row != END_OF_QUEUE and count < MOST_QUESTIONS:
        game = games[row]
        if chooser.states and questions.first_event[count] > MAX_NEW_EVENTS:
            break
        if not chooser.states or write_news(log_of(logs, row), game, asking, questions, count):
            write_question(game, questions, count)
            if chooser.takes_rule_features:
                fill(questions.observations[count, SIZE:], asking.features[asking.entries[row]])
            if chooser.samples:
                questions.uniforms[count] = (keyed(key, row) >> np.uint64(11)) * 2.0**-53
            if chooser.states:
                questions.states[count] = chooser.states + row * chooser.game_stride + game.to_act * chooser.seat_stride
            work.asked_rows[count] = row
            count += 1
        row = asking.next_in_queue[row]
    questions.count = count
    call_chooser(chooser.address, questions, chooser.settings)
    return row


@rule
def write_news(log: Array | None, game: State, asking: Asking, questions: Questions, index: int) -> bool:
    """Tell the seat to act its new events. If there are too many, it is left to be asked in Python."""
    if log is None:
        return False
    count, questions.is_new[index] = unread_events(log, game.to_act)
    if count > MAX_NEW_EVENTS:
        return False
    first = questions.first_event[index]
    meaning = asking.meanings[(wide(game.num_players) - asking.fewest_seats) * MAX_PLAYERS + game.to_act]
    tell(log, game.to_act, meaning, laid_over(questions.events, _PACKED_EVENTS).packed[first : first + count])
    questions.first_event[index + 1] = first + count
    return True
