"""Facts about the actions, the dice and chance, in the form that compiled code takes."""

import numpy as np

from bonny_env.actions import MOVES
from bonny_env.components import DICE_PER_SEAT, NUM_FACES, SIDES_PER_DIE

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
