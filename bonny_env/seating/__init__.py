"""Puts policies in seats, keeps their memory, plays forced moves, and asks and checks the policies."""

from bonny_env.seating.compiled import (
    MOST_QUESTIONS,
    CompiledPolicy,
    Questions,
    call_chooser,
    chooser,
    compiled_form_of,
)
from bonny_env.seating.move_kernels import BUSTS, CALLER, GAME_OVER, NO_ACTION, Pace
from bonny_env.seating.player import Follower, Player, invalid_rate_of
from bonny_env.seating.table import Seating, series_length

__all__ = [
    "BUSTS",
    "CALLER",
    "GAME_OVER",
    "MOST_QUESTIONS",
    "NO_ACTION",
    "CompiledPolicy",
    "Follower",
    "Pace",
    "Player",
    "Questions",
    "Seating",
    "call_chooser",
    "chooser",
    "compiled_form_of",
    "invalid_rate_of",
    "series_length",
]
