"""Tables for compiled code: facts about the actions, the dice and chance, and the floats of an observation.

Every encoder of an observation indexes those floats by the facts of a position.
"""

from typing import Any

import numpy as np

from bonny_env.actions import MOVES, NUM_ATTACKS, Kind
from bonny_env.components import (
    ALL_SLOTS,
    DICE_PER_SEAT,
    NO_FACE,
    NUM_COLOURS,
    NUM_FACES,
    SEAT_PHASES,
    SIDES_PER_DIE,
    Phase,
)
from bonny_env.encoding.layout import CARDS_HALF, MAX_LEAD, NEAR_STEPS, TO_GO_HALF

#: The fields of `actions.MOVES`, by action id.
KIND = np.array([move.kind for move in MOVES], np.uint8)
CARD = np.array([move.card or 0 for move in MOVES], np.uint8)
TARGET = np.array([move.target or 0 for move in MOVES], np.uint8)
SLOTS = np.array([sum(1 << slot for slot in move.slots) for move in MOVES], np.uint8)
GIVE = np.array([move.give or 0 for move in MOVES], np.uint8)
TAKE = np.array([move.take or 0 for move in MOVES], np.uint8)

#: By a seat's green dice, its black dice and the slot. Dice lie sorted: green, then black, then red.
COLOUR_IN_SLOT = np.fromfunction(
    lambda greens, blacks, slot: (slot >= greens).astype(np.uint8) + (slot >= greens + blacks),
    (DICE_PER_SEAT + 1, DICE_PER_SEAT + 1, DICE_PER_SEAT),
)

#: Every die that there can be: how many of its sides show each face.
DIE_KINDS = np.array(
    [die for die in np.ndindex((SIDES_PER_DIE + 1,) * NUM_FACES) if sum(die) == SIDES_PER_DIE], np.uint8
)

#: SplitMix64's increment, and the two multipliers of its output function.
SPLITMIX_STEP = np.uint64(0x9E3779B97F4A7C15)
SPLITMIX_FIRST, SPLITMIX_SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
#: Where the keys of a resampled deal begin, which is beyond every place in a game.
REDEAL_KEY = 1 << 62


def _one_hot(indices: object, size: int) -> Any:
    """All zero where the index is out of range."""
    return (np.asarray(indices)[..., None] == np.arange(size)).astype(np.float32)


PHASE = _one_hot(list(Phase), len(SEAT_PHASES))
COLOURS = _one_hot(COLOUR_IN_SLOT, NUM_COLOURS)
FACES = _one_hot(np.arange(NO_FACE + 1), NUM_FACES)
THROWN = (np.arange(ALL_SLOTS + 1)[:, None] >> np.arange(DICE_PER_SEAT) & 1).astype(np.float32)
PENDING = _one_hot(KIND, NUM_ATTACKS)
GIVEN, TAKEN = (_one_hot(np.where(KIND == Kind.SWAP_DIE, colour, NUM_COLOURS), NUM_COLOURS) for colour in (GIVE, TAKE))
DICE = COLOURS.sum(axis=2) / DICE_PER_SEAT

_COUNTS = np.arange(256)
CARDS = (_COUNTS / (_COUNTS + CARDS_HALF)).astype(np.float32)
TO_GO = (_COUNTS / (_COUNTS + TO_GO_HALF)).astype(np.float32)
QUARTERS = (_COUNTS / DICE_PER_SEAT).astype(np.float32)
ANY = (_COUNTS > 0).astype(np.float32)
NEAR = (_COUNTS[:, None] <= np.arange(1, NEAR_STEPS + 1)).astype(np.float32)
#: The index in `LEAD` of a seat that is level with its richest rival.
LEVEL = 128
LEAD = (0.5 + np.clip(_COUNTS - LEVEL, -MAX_LEAD, MAX_LEAD) / (2 * MAX_LEAD)).astype(np.float32)
