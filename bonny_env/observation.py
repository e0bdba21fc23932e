"""The observation: one float32 vector in [0, 1], of one size for all rules.

It shows the present position as one seat sees it, with the seats in order of play starting from
its own. It has no history and no turn number, so it is not an information state.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env.engine.layout import FIELDS, SIZE, STATE_FIELDS, STATE_SIZE, VERSION, VIEW, Field, used_size
from bonny_env.rules import Rules

__all__ = ["FIELDS", "SIZE", "STATE_FIELDS", "STATE_SIZE", "VERSION", "Field", "decode", "fields", "used_size"]


def fields(observation: ArrayLike) -> NDArray[Any]:
    """Observations as a structured array: `fields(batch)["seats"]["coins"]` has shape (B, 5)."""
    floats = np.ascontiguousarray(observation, np.float32)
    if floats.shape[-1] != SIZE:
        raise ValueError(f"an observation has {SIZE} numbers, not shape {floats.shape}")
    return floats.view(VIEW)[..., 0]


def decode(observation: ArrayLike, rules: Rules) -> dict[str, Any]:
    """What one observation says, as `Game.view` gives it but without `turn`. The observer is seat 0."""
    from bonny_env.engine.decode import decode as decode_records
    from bonny_env.formats import position

    view = position.hide(position.write(decode_records([observation], rules), rules), 0)
    del view["turn"]
    return view
