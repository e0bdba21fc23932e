"""What the envs of all frameworks share: their spaces, and rendering."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from bonny_env import history
from bonny_env.actions import NUM_ACTIONS
from bonny_env.engine import FLOATS, Form
from bonny_env.env_settings import FixedSettings
from bonny_env.game import Game
from bonny_env.support import Check, checks

RENDER_MODES = ["human", "ansi", "rgb_array"]
RENDER_FPS = 2


def action_space() -> spaces.Space[np.int64]:
    return spaces.Discrete(NUM_ACTIONS)


def view_space(form: Form = FLOATS) -> spaces.Box:
    return spaces.Box(np.zeros_like(form.high), form.high, dtype=form.high.dtype.type)


def history_space(length: int, form: Form = FLOATS) -> spaces.Box:
    if form is FLOATS:
        return spaces.Box(0, 1, (length, history.EVENT_SIZE), np.float32)
    return spaces.Box(-1, NUM_ACTIONS - 1, (length, len(history.COLUMNS)), np.int8)


def render_mode(mode: str | None) -> str | None:
    return None if mode is None else checks.one_of("render_mode", mode, RENDER_MODES)


class RenderingEnv(FixedSettings):
    """An env whose `render_mode` can be assigned."""

    _assignable: ClassVar[Mapping[str, Check]] = {"render_mode": lambda _, mode: render_mode(mode)}
    render_mode: str | None


def render(game: Game, seat: int, mode: str | None) -> Any:
    """The table as one seat sees it: printed, as text or as an array."""
    if mode == "human":
        print(game.to_text(seat), end="\n\n")
    elif mode == "ansi":
        return game.to_text(seat)
    elif mode == "rgb_array":
        return np.array(game.to_image(seat))
    return None
