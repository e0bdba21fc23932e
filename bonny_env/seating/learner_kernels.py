"""The work on every row before and after a single learner's move."""

from typing import Any, NamedTuple

from bonny_env.actions import NUM_ACTIONS, PASS
from bonny_env.compiler import byte, fetch_ahead, kernel, rows_from, rule, wide
from bonny_env.components import Phase
from bonny_env.engine import State, States, ending, is_legal, reward, write_mask_or_pass, write_view
from bonny_env.seating.move_kernels import NO_ACTION
from bonny_env.support import Array

#: Where a row stands. The learner has yet to be paid in the first two, and from `ENDED` on its episode is over.
MOVED, FORFEITING, WAITING, ENDED, FORFEITED, BROKEN = range(6)
#: What to do about an illegal action.
ON_ILLEGAL = ("raise", "forfeit", "default")
RAISE, FORFEIT, DEFAULT = range(3)


class Episodes(NamedTuple):
    """For each game: its stage, the learner's seat and the learner's steps. With `most_steps` 0 those have no limit."""

    stages: Array
    seats: Array
    steps: Array
    most_steps: int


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
def report(games: States, episodes: Episodes, marker: Array, out: Any, rows: Array, start: int, stop: int) -> None:
    """Write these rows' observations and masks into a `Report`. Where the learner has moved, write the rest too."""
    stages, seats, steps, most_steps = episodes
    for index in rows_from(start, stop):
        row = rows[index]
        fetch_ahead(out.observation, row)
        game = games[row]
        if stages[row] < WAITING:
            steps[row] += 1
            forfeits = stages[row] == FORFEITING
            is_won, is_cut_off = ending(game)
            out.reward[row] = -1.0 if forfeits else reward(game, seats[row])
            out.terminated[row] = forfeits or is_won
            out.truncated[row] = is_cut_off or steps[row] == most_steps
            stages[row] = FORFEITED if forfeits else ENDED if is_won or out.truncated[row] else WAITING
        write_view(game, byte(seats[row]), out.observation[row], marker)
        write_own_mask(game, stages[row], out.action_mask[row])


@kernel
def write_masks(games: States, stages: Array, masks: Array) -> None:
    for row in rows_from(0, len(games)):
        write_own_mask(games[row], stages[row], masks[row])


@rule
def write_own_mask(game: State, stage: int, mask: Array) -> None:
    if stage >= FORFEITED:
        for action in range(NUM_ACTIONS):
            mask[action] = action == PASS
    else:
        write_mask_or_pass(game, mask)
