"""The arena's work on every row at every step."""

from bonny_agents.policies.sampling import count_legal, nth_legal
from bonny_env.actions import NUM_ACTIONS, PASS, SKULLS
from bonny_env.components import Phase
from bonny_env.engine.jit import kernel, rows_from
from bonny_env.engine.kernels import Array

NO_POLICY = -1
#: A policy's tally has a column for each action, and then one for its busts.
BUSTS = NUM_ACTIONS


@kernel
def route(
    masks: Array, to_act: Array, seating: Array, live: Array, asked: Array, actions: Array, start: int, stop: int
) -> None:
    """Play the forced moves, and note which policy to ask for each of the others."""
    for row in rows_from(start, stop):
        asked[row] = NO_POLICY
        if live[row]:
            if count_legal(masks[row]) == 1:
                actions[row] = nth_legal(masks[row], 0)
            else:
                asked[row] = seating[row, to_act[row]]


@kernel
def tally(views: Array, to_act: Array, seating: Array, live: Array, actions: Array, counts: Array) -> None:
    for row in rows_from(0, len(live)):
        if live[row]:
            policy = seating[row, to_act[row]]
            counts[policy, actions[row]] += 1
            if actions[row] == PASS or actions[row] == SKULLS:
                counts[policy, BUSTS] += int(views[row].phase[Phase.BUST] > 0)
