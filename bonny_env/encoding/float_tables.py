"""The floats of an observation, as tables that are indexed by the facts of a position. Every encoder uses these."""

from typing import Any

import numpy as np

from bonny_env.actions import NUM_ATTACKS, Kind
from bonny_env.components import ALL_SLOTS, DICE_PER_SEAT, NO_FACE, NUM_COLOURS, NUM_FACES, SEAT_PHASES, Phase
from bonny_env.encoding.layout import CARDS_HALF, MAX_LEAD, NEAR_STEPS, TO_GO_HALF
from bonny_env.encoding.rule_tables import COLOUR_IN_SLOT, GIVE, KIND, TAKE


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
