"""What a seat can count of its rivals' play, from the events that it sees. Seats are in the observer's order.

The counts are the memory of the `counting` network and of the strangers. They are part of the format of
a `counting` file, and golden tests pin them.
"""

from typing import TypeAlias

import numpy as np

from bonny_env import actions, history
from bonny_env.compiler import kernel, rows_from, rule, wide
from bonny_env.components import MAX_PLAYERS
from bonny_env.encoding.layout import record_type
from bonny_env.observation import SIZE, fields, is_compact
from bonny_env.support import Array, Events, Floats, Record, plain

#: Ways to choose a bomb's target. The richest seat is judged by the coins at the time of counting.
RICHEST, LAST_BOMBER, ANY_BOMBER, SAME_AGAIN, LATEST_TARGET, NEXT, PREVIOUS = range(NUM_AIMS := 7)

_PAIRS = (MAX_PLAYERS, MAX_PLAYERS)
COUNTS = record_type(
    [
        ("bombs", np.float32, _PAIRS),  # by bomber and target
        ("last_target", np.float32, _PAIRS),  # by bomber, one-hot
        ("last_bomber", np.float32, _PAIRS),  # by target, one-hot
        ("latest_target", np.float32, (MAX_PLAYERS,)),  # of the table's last bomb, one-hot
        ("fits", np.float32, (MAX_PLAYERS, NUM_AIMS)),  # by bomber: bombs that fit each aim, beyond those by chance
        ("turns", np.float32, (MAX_PLAYERS,)),
        ("rerolls", np.float32, (MAX_PLAYERS,)),
    ]
)
Counts: TypeAlias = Record
#: Floats in a state, and in what a network reads about one rival.
STATE_SIZE, FEATURE_SIZE = COUNTS.itemsize // 4, NUM_AIMS + 15

_ACTION = history.KINDS.index("action")


def initial_state(count: int) -> Floats:
    return np.zeros((count, STATE_SIZE), np.float32)


def named(state: Floats) -> Array:
    """A view of (B, STATE_SIZE) states as records of `COUNTS`."""
    return state.view(COUNTS)[:, 0]


def updated(state: Floats, observation: Array, events: Events, seats: int | Array) -> Floats:
    """New states, which have counted these (B, N, 4) events.

    The observations may be of either form. `seats` is the size of all tables, or of each.
    """
    events, rows = history.checked(events), len(observation)
    if np.shape(state) != (rows, STATE_SIZE) or events.ndim != 3 or len(events) != rows:
        raise ValueError(
            f"{rows} observations need a state of shape ({rows}, {STATE_SIZE}), and events of ({rows}, N, 4)"
        )
    after, view = np.array(state, np.float32, order="C"), fields(observation[:, :SIZE])
    coins = view["coins"] if is_compact(observation) else view["seats"]["coins"]
    _count_events(named(after), plain(coins, np.float32), plain(events, np.int8), np.full(rows, seats, np.int64))
    return after


def features(state: Floats) -> Floats:
    """(B, 4, FEATURE_SIZE), from -1 to 1: what each rival has done, and what has passed between it and the observer."""
    found = np.empty((len(state), MAX_PLAYERS - 1, FEATURE_SIZE), np.float32)
    _write_features(named(state), found)
    return found


@kernel
def _count_events(states: Array, coins: Array, events: Array, sizes: Array) -> None:
    for row in rows_from(0, len(states)):
        count_events(states[row], coins[row], events[row], sizes[row])


@rule
def count_events(counts: Counts, coins: Array, events: Array, seats: int) -> None:
    for index in rows_from(0, len(events)):
        seat, action = wide(events[index, 1]), wide(events[index, 2])
        if events[index, 0] != _ACTION or not 0 <= seat < seats:
            continue
        counts.turns[seat] += action == actions.ROLL
        counts.rerolls[seat] += actions.FIRST_REROLL <= action < actions.FIRST_BOMB
        if actions.FIRST_BOMB <= action < actions.FIRST_BOMB + seats - 1:
            _count_bomb(counts, coins, seats, seat, (seat + 1 + action - actions.FIRST_BOMB) % seats)


@rule
def _count_bomb(counts: Counts, coins: Array, seats: int, bomber: int, target: int) -> None:
    for aim in range(NUM_AIMS):
        best, tied = -1.0, 0
        for place in range(1, seats):
            score = _score(counts, coins, seats, aim, bomber, (bomber + place) % seats)
            tied = 1 if score > best else tied + (score == best)
            best = max(best, score)
        counts.fits[bomber, aim] += (_score(counts, coins, seats, aim, bomber, target) == best) - tied / (seats - 1)
    counts.bombs[bomber, target] += 1
    for seat in range(seats):
        counts.last_target[bomber, seat] = counts.latest_target[seat] = seat == target
        counts.last_bomber[target, seat] = seat == bomber


@rule
def _score(counts: Counts, coins: Array, seats: int, aim: int, bomber: int, target: int) -> float:
    """An aim fits the targets with the highest score."""
    if aim == RICHEST:
        return float(coins[target])
    if aim == LAST_BOMBER:
        return float(counts.last_bomber[bomber, target])
    if aim == ANY_BOMBER:
        return float(min(counts.bombs[target, bomber], 1))
    if aim == SAME_AGAIN:
        return float(counts.last_target[bomber, target])
    if aim == LATEST_TARGET:
        return float(counts.latest_target[target])
    return 1.0 if target == (bomber + (1 if aim == NEXT else seats - 1)) % seats else 0.0


@kernel
def _write_features(states: Array, found: Array) -> None:
    for row in rows_from(0, len(states)):
        counts = states[row]
        for rival in range(1, MAX_PLAYERS):
            thrown = from_others = aiming_at_it = np.float32(0)
            for seat in range(MAX_PLAYERS):
                thrown += counts.bombs[rival, seat]
                from_others += counts.bombs[seat, rival] * np.float32(seat > 0)
                aiming_at_it += counts.last_target[seat, rival] * np.float32(seat > 0)
            received, given, into = counts.bombs[rival, 0], counts.bombs[0, rival], found[row, rival - 1]
            for aim in range(NUM_AIMS):
                into[aim] = counts.fits[rival, aim] / (thrown + 2)
            values = (
                thrown / (thrown + 4),
                received / (thrown + 1),
                min(received, 1) / 1,
                received / (received + 2),
                min(given, 1) / 1,
                given / (given + 2),
                from_others / (from_others + 4),
                aiming_at_it / 3,
                counts.rerolls[rival] / (counts.rerolls[rival] + counts.turns[rival] + 1),
            )
            flags = (
                counts.last_target[rival, 0],
                counts.last_target[0, rival],
                counts.last_bomber[rival, 0],
                counts.last_bomber[0, rival],
                counts.latest_target[rival],
                counts.latest_target[0],
            )
            for index in range(len(values)):
                into[NUM_AIMS + index] = values[index]
            for index in range(len(flags)):
                into[NUM_AIMS + len(values) + index] = flags[index]
