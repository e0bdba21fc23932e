"""The rerolls of one turn, solved exactly for many situations at once.

Arrays here have the shape (256, situations). A row is the four faces as a number in base 4, with
slot 0 as its highest digit. A `thrown` is a bit mask of slots.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from bonny_env import actions
from bonny_env.components import ALL_SLOTS, DICE_PER_SEAT, NUM_FACES, SIDES_PER_DIE, SKULLS_TO_BUST, Face
from bonny_env.encoding.tables import COLOUR_IN_SLOT, SLOTS
from bonny_env.engine import REROLLS
from bonny_env.rules import Rules
from bonny_env.support import Array

Table = Array
#: `choices(thrown, matters)(action)` is the chance of that reroll after a throw of those slots. It is read only
#: where `matters`: in the rows that can be reached, and that allow a reroll.
Choices = Callable[[int, Table], Callable[[int], Table]]

_CUBE = (NUM_FACES,) * DICE_PER_SEAT
#: The face in each slot of each row, how many dice show each face, and whether that is a bust.
FACES = np.array(list(np.ndindex(_CUBE)))
SHOWING = (FACES[:, :, None] == np.arange(NUM_FACES)).sum(axis=1)
IS_BUST = SHOWING[:, Face.SKULL] >= SKULLS_TO_BUST

_SKULL_SLOTS = (FACES == Face.SKULL) @ (1 << np.arange(DICE_PER_SEAT))
_TIE = 1e-12


def options(rules: Rules, thrown: int) -> Iterator[tuple[int, Table]]:
    """Each reroll that a throw of these slots can allow, with the rows in which it does."""
    legal = REROLLS[int(rules.skull_counts_as_reserve), int(rules.reserve_exactly_one), thrown, _SKULL_SLOTS]
    for action in range(actions.FIRST_REROLL, actions.FIRST_BOMB):
        allowed = (legal >> action & 1 == 1) & ~IS_BUST
        if allowed.any():
            yield action, allowed


def plan(worth: Table, colours: tuple[int, ...], rules: Rules) -> Table:
    """The actions, (thrown, 256, situations), that maximise the expected `worth` of the final faces.

    A tie goes to the lowest id, and so to stopping.
    """
    best = np.full((ALL_SLOTS + 1, *worth.shape), actions.STOP, np.uint8)
    for thrown, chosen, _ in _solve(worth, colours, rules):
        best[thrown] = chosen
    return best


def expected_values(worth: Table, colours: tuple[int, ...], rules: Rules) -> Table:
    """The worth to expect after a throw, (thrown, 256, situations), for a seat that follows `plan`. 0 is no throw."""
    return np.array([worth, *(value for _, _, value in _solve(worth, colours, rules))])


def move_values(worth: Table, colours: tuple[int, ...], rules: Rules) -> Table:
    """The worth to expect from rerolling these slots, (slots, 256, situations), and from `plan` afterwards.

    Rerolling no slot is stopping.
    """
    dice = _dice(colours, rules)
    return np.array(
        [_average(value, dice, slots) for slots, value in enumerate(expected_values(worth, colours, rules))]
    )


def for_all_dice(solve: Callable[[Table, tuple[int, ...], Rules], Table], worth: Table, rules: Rules) -> Table:
    """`plan` or `expected_values` as (greens, blacks, *situations, thrown, 256). Situations can have axes."""
    counts, flat = range(DICE_PER_SEAT + 1), worth.reshape(len(worth), -1)
    tables = [
        np.moveaxis(solve(flat, tuple(COLOUR_IN_SLOT[greens, blacks]), rules), 2, 0)
        for greens, blacks in itertools.product(counts, counts)
    ]
    return np.array(tables).reshape(len(counts), len(counts), *worth.shape[1:], ALL_SLOTS + 1, len(worth))


def _solve(worth: Table, colours: tuple[int, ...], rules: Rules) -> Iterator[tuple[int, Table, Table]]:
    """For each throw: its slots, the best action in each row, and the worth to expect from that."""
    expected: dict[int, Table] = {}
    dice = _dice(colours, rules)
    for thrown in range(1, ALL_SLOTS + 1):  # a reroll is a proper subset, so it has been solved already
        value, best = worth.copy(), np.full(worth.shape, actions.STOP, np.uint8)
        for action, allowed in options(rules, thrown):
            better = (expected[SLOTS[action]] > value + _TIE) & allowed[:, None]
            np.copyto(value, expected[SLOTS[action]], where=better)
            best[better] = action
        expected[thrown] = _average(value, dice, thrown)
        yield thrown, best, value


def endings(choices: Choices, colours: tuple[int, ...], rules: Rules, situations: int) -> Table:
    """The chance of ending the turn on each row."""
    ended, dice = np.zeros((len(FACES), situations)), _dice(colours, rules)
    rerolled = {ALL_SLOTS: np.full_like(ended, 1 / len(FACES))}
    for thrown in range(ALL_SLOTS, 0, -1):
        if thrown in rerolled:
            reached = _scatter(rerolled.pop(thrown), dice, thrown)
            ended += reached
            possible = list(options(rules, thrown))
            if not possible:
                continue
            chance_of = choices(thrown, (reached > 0) & np.any([allowed for _, allowed in possible], axis=0)[:, None])
            for action, allowed in possible:
                moving = reached * chance_of(action) * allowed[:, None]
                ended -= moving
                slots = int(SLOTS[action])
                rerolled[slots] = rerolled.get(slots, 0) + moving
    return ended


def bust_risk(colours: tuple[int, ...], faces: tuple[int, ...], action: int, rules: Rules) -> float:
    """The chance that this one reroll busts."""
    risk = _average(IS_BUST[:, None].astype(float), _dice(colours, rules), int(SLOTS[action]))
    return float(risk[np.ravel_multi_index(faces, _CUBE), 0])


def _dice(colours: tuple[int, ...], rules: Rules) -> Table:
    """(slots, faces): the chance of each face on each slot's die."""
    return np.asarray(np.array(list(rules.sides.values()))[list(colours)] / SIDES_PER_DIE)


def _odds(dice: Table, thrown: int) -> Table:
    odds = np.ones((1,) * (DICE_PER_SEAT + 1))
    for slot in actions.slots_in(thrown):
        odds = odds * dice[slot].reshape([-1 if axis == slot else 1 for axis in range(odds.ndim)])
    return odds


def _average(value: Table, dice: Table, thrown: int) -> Table:
    """For each row, the expected value once these slots are thrown again."""
    cube = value.reshape(*_CUBE, -1)
    mean = (cube * _odds(dice, thrown)).sum(axis=actions.slots_in(thrown), keepdims=True)
    return np.broadcast_to(mean, cube.shape).reshape(value.shape)


def _scatter(chance: Table, dice: Table, thrown: int) -> Table:
    """Where chance that lies on each row goes once these slots are thrown again."""
    pooled = chance.reshape(*_CUBE, -1).sum(axis=actions.slots_in(thrown), keepdims=True)
    scattered: Table = (pooled * _odds(dice, thrown)).reshape(chance.shape)
    return scattered
