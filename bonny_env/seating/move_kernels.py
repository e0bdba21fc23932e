"""The seating's work on every row: whose turn it is, forced moves, and the moves of compiled policies."""

from enum import IntEnum
from typing import NamedTuple

from bonny_env.actions import NUM_ACTIONS
from bonny_env.compiler import fetch_ahead, kernel, rows_from, rule
from bonny_env.components import Phase
from bonny_env.engine import State, States, forced_action, is_legal, log_of, luck_of, play_move, write_mask, write_view
from bonny_env.seating.compiled import call_chooser
from bonny_env.support import Array

#: In a lineup, in place of a policy's index: whoever drives the seating moves for this seat.
CALLER = -1
#: In place of who is asked: the row's action is known, or its game is over. In a lineup, no one has an empty seat.
NO_ONE, GAME_OVER = -2, -3
NO_ACTION = -1
#: A policy's counts have a column for each action, and then one for its busts.
BUSTS = NUM_ACTIONS


class Pace(IntEnum):
    """How far a game gets in one `move`."""

    #: One action, for a caller that must see every position.
    ACTION = 0
    #: One action and the forced ones after it. Each policy is then asked once for each move, about many games.
    CHOICE = 1
    #: On, until a policy must be asked in Python, or the caller.
    FREE = 2


class Seats(NamedTuple):
    """A row for each game. `Seating` describes them."""

    lineups: Array
    actions: Array
    asked: Array


class Workspace(NamedTuple):
    """A row for each thread: what it has counted, and room for what a compiled policy is shown."""

    counts: Array
    views: Array
    masks: Array
    #: That of the float form.
    marker: Array


@kernel
def move(
    games: States,
    notes: tuple[Array | None, tuple[Array, Array] | None],
    seats: Seats,
    choosers: Array,
    work: Workspace,
    pace: int,
    rows: Array,
    start: int,
    stop: int,
) -> int:
    """Play each row's action, if it has one. Then find its next, or else who must be asked for that.

    `notes` are the logs and the luck, each of which may be None. Returns how many rows wait for a policy.
    """
    waiting, (logs, luck) = 0, notes
    thread = (start * len(work.counts) + len(rows) - 1) // max(len(rows), 1)
    counts, view, mask = work.counts[thread], work.views[thread], work.masks[thread]
    for index in rows_from(start, stop):
        row = rows[index]
        fetch_ahead(games, row)
        game, action, policy = games[row], seats.actions[row], NO_ONE
        while game.phase != Phase.OVER:
            if action != NO_ACTION:
                counts[seats.lineups[row, game.to_act], action] += 1
                counts[seats.lineups[row, game.to_act], BUSTS] += int(game.phase == Phase.BUST)
                play_move(game, action, pace != Pace.ACTION.value, log_of(logs, row), luck_of(luck, row))
                if game.phase == Phase.OVER:
                    break
            policy, action = seats.lineups[row, game.to_act], forced_action(game)
            if action == NO_ACTION and choosers[policy, 0]:
                action = compiled_action(game, choosers[policy], view, mask, work.marker)
            if action == NO_ACTION or pace != Pace.FREE.value:
                break
        is_over = game.phase == Phase.OVER
        seats.actions[row] = NO_ACTION if is_over else action
        seats.asked[row] = GAME_OVER if is_over else policy if action == NO_ACTION else NO_ONE
        waiting += int(seats.asked[row] >= 0)
    return waiting


@rule
def compiled_action(game: State, chooser: Array, view: Array, mask: Array, marker: Array) -> int:
    """An illegal one is dropped, so that the policy is asked in Python, where the error can name it."""
    write_view(game, game.to_act, view, marker)
    write_mask(game, mask)
    action = call_chooser(chooser[0], view, mask, chooser[1])
    return action if is_legal(game, action) else NO_ACTION
