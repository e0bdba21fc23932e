"""Checks what a policy is given, before compiled code reads it."""

import numpy as np
from numpy.typing import ArrayLike

from bonny_env.actions import NUM_ACTIONS
from bonny_env.observation import RULES_SIZE, SIZE, as_floats
from bonny_env.support import Floats, Mask, plain


def as_inputs(observation: ArrayLike, action_mask: ArrayLike, takes_rule_features: bool = False) -> tuple[Floats, Mask]:
    floats = as_observations(observation, takes_rule_features)
    return floats, as_masks(action_mask, len(floats))


def as_observations(observation: ArrayLike, takes_rule_features: bool = False) -> Floats:
    """Floats, from either form."""
    floats = plain(as_floats(observation), np.float32)
    if floats.ndim != 2 or floats.shape[1] not in (SIZE, SIZE + RULES_SIZE * takes_rule_features):
        raise ValueError(f"policies take batches: observation must have shape (B, {SIZE}), not {floats.shape}")
    return floats


def as_masks(action_mask: ArrayLike, rows: int | None = None) -> Mask:
    masks = plain(action_mask, np.bool_)
    if masks.ndim != 2 or masks.shape != (len(masks) if rows is None else rows, NUM_ACTIONS):
        raise ValueError(
            f"policies take batches: action_mask must have shape ({rows or 'B'}, {NUM_ACTIONS}), not {masks.shape}"
        )
    return masks
