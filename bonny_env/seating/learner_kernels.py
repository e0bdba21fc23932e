"""The work on every row before and after a single learner's move."""

from bonny_env.actions import NUM_ACTIONS, PASS
from bonny_env.components import Phase
from bonny_env.engine import (
    NOBODY,
    Array,
    State,
    States,
    byte,
    fetch_ahead,
    is_legal,
    kernel,
    reward,
    rows_from,
    rule,
    wide,
    write_mask,
    write_view,
)
from bonny_env.seating.kernels import NO_ACTION

#: Where a row stands. The learner has yet to be paid in the first two, and from `ENDED` on its episode is over.
MOVED, FORFEITING, WAITING, ENDED, FORFEITED, BROKEN = range(6)
#: What to do about an illegal action.
ON_ILLEGAL = ("raise", "forfeit", "default")
RAISE, FORFEIT, DEFAULT = range(3)


@rule
def allows(game: State, action: int) -> bool:
    """A game that ended before the learner had a choice takes one `PASS`."""
    return bool(action == PASS) if game.phase == Phase.OVER else is_legal(game, action)


@kernel
def accept(games: States, stages: Array, given: Array, on_illegal: int, skip_ended: bool, actions: Array) -> int:
    """Take the learner's actions. Returns -1, or else the first row that cannot take its own, and changes nothing."""
    for row in rows_from(0, len(games)):
        if stages[row] == WAITING:
            if on_illegal == RAISE and not allows(games[row], given[row]):
                return wide(row)
        elif stages[row] == BROKEN or not skip_ended:
            return wide(row)
    for row in rows_from(0, len(games)):
        game, action = games[row], given[row]
        if stages[row] == WAITING:
            stages[row] = MOVED
            if game.phase == Phase.OVER:
                action = NO_ACTION
            elif not is_legal(game, action) and on_illegal == FORFEIT:
                stages[row], action = FORFEITING, NO_ACTION
            elif not is_legal(game, action):
                action = 0
                while not is_legal(game, action):
                    action += 1
            actions[row] = action
    return -1


@kernel
def report(
    games: States,
    stages: Array,
    seats: Array,
    steps: Array,
    most_steps: int,
    marker: Array,
    views: Array,
    masks: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    rows: Array,
    start: int,
    stop: int,
) -> None:
    """Write these rows' observations and masks. Where the learner has moved, pay it and set the flags too."""
    for index in rows_from(start, stop):
        row = rows[index]
        fetch_ahead(views, row)
        game, stage = games[row], stages[row]
        if stage < WAITING:
            steps[row] += 1
            forfeits, is_won = stage == FORFEITING, game.winner != NOBODY
            rewards[row] = -1.0 if forfeits else reward(game, seats[row])
            terminated[row] = forfeits or is_won
            truncated[row] = (game.phase == Phase.OVER and not is_won) or steps[row] == most_steps
            stages[row] = FORFEITED if forfeits else ENDED if is_won or truncated[row] else WAITING
        write_view(game, byte(seats[row]), views[row], marker)
        write_own_mask(game, stages[row], masks[row])


@kernel
def write_masks(games: States, stages: Array, masks: Array) -> None:
    for row in rows_from(0, len(games)):
        write_own_mask(games[row], stages[row], masks[row])


@rule
def write_own_mask(game: State, stage: int, mask: Array) -> None:
    if game.phase == Phase.OVER or stage >= FORFEITED:
        for action in range(NUM_ACTIONS):
            mask[action] = action == PASS
    else:
        write_mask(game, mask)
