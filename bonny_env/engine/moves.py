"""`actions.MOVES` as arrays that compiled code can index by action id."""

import numpy as np

from bonny_env.actions import MOVES

KIND = np.array([move.kind for move in MOVES], np.uint8)
CARD = np.array([move.card or 0 for move in MOVES], np.uint8)
TARGET = np.array([move.target or 0 for move in MOVES], np.uint8)
SLOTS = np.array([sum(1 << slot for slot in move.slots) for move in MOVES], np.uint8)
GIVE = np.array([move.give or 0 for move in MOVES], np.uint8)
TAKE = np.array([move.take or 0 for move in MOVES], np.uint8)
