"""The seating's work on every row: whose turn it is, forced moves, and the moves of compiled policies."""

from enum import IntEnum
from typing import Any

from bonny_env.actions import NUM_ACTIONS
from bonny_env.components import Phase
from bonny_env.engine import (
    Array,
    States,
    fetch_ahead,
    forced_action,
    is_legal,
    kernel,
    log_of,
    play_move,
    restart,
    rows_from,
    write_mask,
    write_view,
)
from bonny_env.seating.compiled import call_chooser

#: In a chair, in place of a policy's index: whoever drives the seating moves for this seat.
CALLER = -1
#: In place of who is asked: the row's action is known, or its game is over.
NO_ONE, GAME_OVER = -2, -3
NO_ACTION = -1
#: A sitter's tally has a column for each action, and then one for its busts.
BUSTS = NUM_ACTIONS


class Pace(IntEnum):
    """How far a game gets in one `move`. That decides which rows are asked together, and so what a seed gives."""

    #: One action.
    ACTION = 0
    #: One action and the forced ones after it. A game's first move is asked for even if it is forced.
    CHOICE = 1
    #: On, until a policy must be asked in Python, or the caller.
    FREE = 2


@kernel
def move(
    games: States,
    endings: States,
    restarted: Array,
    episodes: Array,
    batch_seed: Array,
    logs: Any,
    autoreset: bool,
    pace: int,
    sitters: Array,
    choosers: Array,
    actions: Array,
    asked: Array,
    counts: Array,
    views: Array,
    marker: Array,
    masks: Array,
    rows: Array,
    start: int,
    stop: int,
) -> int:
    """Play each row's action, if it has one. Then find its next, or else who must be asked for that.

    Returns how many rows wait for a policy.
    """
    waiting = 0
    thread = (start * len(counts) + len(rows) - 1) // max(len(rows), 1)  # each has a tally, a view and a mask
    tally, view, mask = counts[thread], views[thread], masks[thread]
    for index in rows_from(start, stop):
        row = rows[index]
        fetch_ahead(games, row)
        game, log, action, sitter = games[row], log_of(logs, row), actions[row], NO_ONE
        while game.phase != Phase.OVER:
            has_moved = action != NO_ACTION
            if has_moved:
                tally[sitters[row, game.to_act], action] += 1
                tally[sitters[row, game.to_act], BUSTS] += int(game.phase == Phase.BUST)
                restarted[row] = False
                play_move(game, action, False, log)
            if game.phase == Phase.OVER:
                if not autoreset:
                    break
                restart(games, endings, restarted, episodes, batch_seed, log, row)
                has_moved = False
            sitter, action = sitters[row, game.to_act], forced_action(game)
            if pace == Pace.CHOICE.value:
                if has_moved and action != NO_ACTION:
                    continue
                action = NO_ACTION
            if action == NO_ACTION and choosers[sitter, 0]:
                write_view(game, game.to_act, view, marker)
                write_mask(game, mask)
                chosen = call_chooser(choosers[sitter, 0], view, mask, choosers[sitter, 1])
                action = chosen if is_legal(game, chosen) else NO_ACTION  # asked in Python, it gets the blame
            if action == NO_ACTION or pace != Pace.FREE.value:
                break
        is_over = game.phase == Phase.OVER
        actions[row] = NO_ACTION if is_over else action
        asked[row] = GAME_OVER if is_over else sitter if action == NO_ACTION else NO_ONE
        waiting += int(asked[row] >= 0)
    return waiting
