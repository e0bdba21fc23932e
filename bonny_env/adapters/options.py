"""What the PettingZoo and Gymnasium envs share: illegal actions, rendering and start positions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bonny_env.game import Game
from bonny_env.rules import Rules
from bonny_env.support import checks

RENDER_MODES = ["human", "ansi", "rgb_array"]
RENDER_FPS = 2


def on_illegal(illegal_action: str) -> str:
    return checks.one_of("illegal_action", illegal_action, ("raise", "forfeit", "default"))


def render_mode(mode: str | None) -> str | None:
    return None if mode is None else checks.one_of("render_mode", mode, RENDER_MODES)


def render(game: Game, seat: int, mode: str | None) -> Any:
    """The table as one seat sees it: printed, as text or as an array."""
    if mode == "human":
        print(game.to_text(seat), end="\n\n")
    elif mode == "ansi":
        return game.to_text(seat)
    elif mode == "rgb_array":
        return np.array(game.to_image(seat))
    return None


def has_luck(position: Any) -> bool:
    """Whether a position brings its own seed. Otherwise the env's seed must give it one."""
    return checks.entry(checks.entry(position, "luck"), "seed") is not None


def game_at(position: Any, rules: Rules, seed: int | None, record: bool = False) -> Game:
    """A position inside an env: rules that it leaves out are the env's, and those that it gives must be."""
    given = checks.entry(position, "rules", {})
    if isinstance(position, Mapping) and isinstance(given, Mapping):
        fields = checks.known_keys("rule", given, rules.to_dict())
        position = checks.with_entry(position, "rules", rules.to_dict() | fields)
    game = Game.from_dict(position, seed, record=record)
    if game.rules != rules:
        raise ValueError(f"rules: the position's are not the env's: {game.rules.differences(rules)}")
    return game
