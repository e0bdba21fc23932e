"""Where the strangers aim their bombs. Golden tests pin it.

A stranger plays as its base does, but bombs a rival with coins that has the highest score. Among several it keeps its
base's choice, or else takes the richest, and then the nearest.
"""

from enum import IntEnum
from typing import TypeAlias

import numpy as np

from bonny_agents.kernels.rival_counts import COUNTS, Counts, count_events
from bonny_env.actions import FIRST_BOMB
from bonny_env.compiler import copy_record, kernel, record_at, rows_from, rule
from bonny_env.components import MAX_PLAYERS
from bonny_env.encoding.layout import SEAT_SIZE, SIZE, VIEW, record_type
from bonny_env.seating import Questions, call_chooser, chooser
from bonny_env.support import Array, Record


class Aim(IntEnum):
    """`storage.shipped.AIM_WORDS` describes them."""

    LEADER, NEXT, PREVIOUS, SECOND = range(4)
    SAME, GRUDGE, LONG_GRUDGE, TRUCE_PREVIOUS, TRUCE_NEXT, FOLLOW, GANG = range(4, 11)


#: The aims from this one on depend on who has bombed whom.
FIRST_WITH_MEMORY = Aim.SAME.value

#: `base` and `base_settings` are the addresses of a compiled policy.
SETTINGS = record_type([("aim", np.int64), ("seats", np.int64), ("base", np.int64), ("base_settings", np.int64)])
Settings: TypeAlias = Record

_NOTHING_COUNTED = np.zeros(1, COUNTS)
#: Where an observation has the observer's coins. Each rival's follow a block later.
_OWN_COINS = int(np.arange(SIZE, dtype=np.float32).view(VIEW)[0].seats[0].coins)


@rule
def score(settings: Settings, counts: Counts, coins: Array, rival: int) -> float:
    aim, last = settings.aim, settings.seats - 1
    if not coins[rival] > 0:
        return -1.0
    if aim == Aim.LEADER:
        return float(coins[rival])
    if aim < FIRST_WITH_MEMORY:
        return 1.0 if rival == (1 if aim == Aim.NEXT else 2 if aim == Aim.SECOND else last) else 0.0
    if aim == Aim.SAME:
        return float(counts.last_target[0, rival])
    if aim == Aim.GRUDGE:
        return float(counts.last_bomber[0, rival])
    if aim == Aim.LONG_GRUDGE:
        return float(counts.bombs[rival, 0])
    if aim == Aim.FOLLOW:
        return float(counts.latest_target[rival])
    if aim == Aim.GANG:
        bombs = 0.0
        for bomber in range(1, MAX_PLAYERS):
            bombs += counts.bombs[bomber, rival]
        return bombs
    partner = 1 if aim == Aim.TRUCE_NEXT else last
    is_broken = counts.bombs[partner, 0] > 0
    return 1.0 if (rival == partner) == is_broken else 0.0


@rule
def aimed(settings: Settings, counts: Counts, coins: Array, of_base: int) -> int:
    """The stranger's bomb, where its base would play this one."""
    chosen, best = of_base, (-2.0, False, 0.0)
    for rival in range(1, settings.seats):
        action = FIRST_BOMB + rival - 1
        rank = score(settings, counts, coins, rival), action == of_base, float(coins[rival])
        if rank > best:
            chosen, best = action, rank
    return chosen


@kernel
def aim_bombs(settings: Array, counts: Array, floats: Array, masks: Array, actions: Array) -> None:
    """`actions` are the base's. `counts` has a record for each row, or none if the aim needs no memory."""
    for row in rows_from(0, len(actions)):
        if masks[row, FIRST_BOMB]:
            own = counts[row] if len(counts) else _NOTHING_COUNTED[0]
            actions[row] = aimed(settings[0], own, floats[row, _OWN_COINS::SEAT_SIZE], actions[row])


@chooser(SETTINGS)
def stranger_chooser(asked: Questions, settings: Settings) -> None:
    call_chooser(settings.base, asked, settings.base_settings)
    for row in range(asked.count):
        counts, coins = _NOTHING_COUNTED[0], asked.observations[row, _OWN_COINS::SEAT_SIZE]
        if settings.aim >= FIRST_WITH_MEMORY:
            counts = record_at(asked.states[row], _NOTHING_COUNTED)
            if asked.is_new[row]:
                copy_record(counts, _NOTHING_COUNTED[0])
            count_events(
                counts, coins, asked.events[asked.first_event[row] : asked.first_event[row + 1]], settings.seats
            )
        if asked.masks[row, FIRST_BOMB]:
            asked.actions[row] = aimed(settings, counts, coins, asked.actions[row])
