"""The seating's work on every row: whose turn it is, forced moves, and the queues for compiled policies."""

from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.compiler import fetch_ahead, kernel, rows_from, rule, thread_of
from bonny_env.components import Phase
from bonny_env.engine import State, States, forced_action, is_legal, keyed, log_of, luck_of, play_move
from bonny_env.seating.asking_kernels import END_OF_QUEUE, GAMES_AT_ONCE, Asking, Workspace, ask_at_once, ask_queue
from bonny_env.support import Array

#: In a lineup, in place of a policy's index: whoever drives the seating moves for this seat.
CALLER = -1
#: In place of who is asked: the row's action is known, or its game is over. In a lineup, no one has an empty seat.
NO_ONE, GAME_OVER = -2, -3
NO_ACTION = -1
#: A policy's counts have a column for each action, and then one for its busts.
BUSTS = NUM_ACTIONS
#: A key that no chance outcome has.
_HABITS = 2**62 + 1


class Pace(IntEnum):
    """How far a game gets in one `move`."""

    #: One action, for a caller that must see every position.
    ACTION = 0
    #: One action and the forced ones after it. Each policy is then asked once for each move, about many games.
    CHOICE = 1
    #: On, until a policy must be asked in Python, or the caller.
    FREE = 2


class Seats(NamedTuple):
    """As `Seating` describes them. `counts` has a row for each thread, and the others one for each game."""

    lineups: Array
    actions: Array
    asked: Array
    counts: Array
    pace: int


#: The logs, and the tables and totals of the luck. Each may be None.
Notes: TypeAlias = tuple[Array | None, tuple[Array, Array] | None]


@kernel
def move(
    games: States,
    notes: Notes,
    seats: Seats,
    choosers: Array,
    asking: Asking,
    key: int,
    rows: Array,
    start: int,
    stop: int,
) -> int:
    """Play each row's action, if it has one. Then find its next, or else who must be asked for that.

    The games that wait for a network are queued, and it is asked about them together. `key` seeds the policies that
    sample. An illegal action is dropped, so that the policy is asked in Python, where the error can name it.
    Returns how many rows wait for a policy.
    """
    thread = thread_of(start, len(rows), len(seats.counts))
    work, first_in_queue = asking.workspaces[thread], asking.first_in_queue[thread]
    counts = seats.counts[thread]
    waiting = 0
    for first in range(start, stop, GAMES_AT_ONCE):
        ready = min(GAMES_AT_ONCE, stop - first)
        for index in rows_from(0, ready):
            work.ready[index] = rows[np.uint64(first) + index]
        choices = 0
        while ready:
            awaited = 0
            for index in rows_from(0, ready):
                row = work.ready[index]
                fetch_ahead(games, row)
                policy = advance(games[row], row, notes, seats, counts, choosers, work)
                waiting += int(policy >= 0)
                if policy >= 0 and choosers[policy].is_queued:
                    work.awaited[awaited] = policy
                    awaited += int(first_in_queue[policy] == END_OF_QUEUE)
                    asking.next_in_queue[row] = first_in_queue[policy]
                    first_in_queue[policy] = row

            answered = 0
            for policy in work.awaited[:awaited]:
                row = first_in_queue[policy]
                first_in_queue[policy] = END_OF_QUEUE
                while row != END_OF_QUEUE:
                    row = ask_queue(games, notes[0], row, choosers[policy], asking, work, keyed(key, choices))
                    answered = take_answers(games, seats, work, answered)
            waiting -= answered
            ready = answered if seats.pace == Pace.FREE.value else 0
            choices += 1
    return waiting


@rule
def advance(game: State, row: int, notes: Notes, seats: Seats, counts: Array, choosers: Array, work: Workspace) -> int:
    """Play the row's action. Its next is known if it is forced or a quick policy's. Returns who is then asked."""
    logs, luck = notes
    action, policy = seats.actions[row], NO_ONE
    while game.phase != Phase.OVER:
        if action != NO_ACTION:
            counts[seats.lineups[row, game.to_act], action] += 1
            counts[seats.lineups[row, game.to_act], BUSTS] += int(game.phase == Phase.BUST)
            play_move(game, action, seats.pace != Pace.ACTION.value, log_of(logs, row), luck_of(luck, row))
            if game.phase == Phase.OVER:
                break
        policy, action = seats.lineups[row, game.to_act], forced_action(game)
        if action == NO_ACTION and policy >= 0 and choosers[policy].address and not choosers[policy].is_queued:
            action = ask_at_once(game, choosers[policy], work.questions)
            action = action if is_legal(game, action) else NO_ACTION
        if action == NO_ACTION or seats.pace != Pace.FREE.value:
            break
    is_over = game.phase == Phase.OVER
    asked = GAME_OVER if is_over else policy if action == NO_ACTION else NO_ONE
    seats.actions[row] = NO_ACTION if is_over else action
    seats.asked[row] = asked
    return asked


@rule
def take_answers(games: States, seats: Seats, work: Workspace, ready: int) -> int:
    """Add the games that were just asked about to so many that are ready. Returns the new number."""
    for index in rows_from(0, work.questions.count):
        row, action = work.asked_rows[index], work.questions.actions[index]
        if is_legal(games[row], action):
            seats.actions[row] = action
            seats.asked[row] = NO_ONE
            work.ready[ready] = row
            ready += 1
    return ready


@kernel
def draw_uniforms(seeds: Array, keys: Array, uniforms: Array) -> None:
    """A row of numbers from 0 to below 1 for each game's seed and key. They tell nothing of that game's luck."""
    for row in rows_from(0, len(uniforms)):
        seed = keyed(keyed(seeds[row], _HABITS), keys[row])
        for column in rows_from(0, uniforms.shape[1]):
            uniforms[row, column] = (keyed(seed, column) >> np.uint64(11)) * 2.0**-53
