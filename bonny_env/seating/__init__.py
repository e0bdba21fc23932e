"""Puts policies in seats, keeps their memory, plays forced moves, and asks and checks the policies."""

from bonny_env.seating.compiled import Choice, chooser
from bonny_env.seating.follower import ONLY_ROW, Follower
from bonny_env.seating.kernels import BUSTS, CALLER, GAME_OVER, NO_ACTION, Pace
from bonny_env.seating.memory import Memory
from bonny_env.seating.player import Player
from bonny_env.seating.table import Seating

__all__ = [
    "BUSTS",
    "CALLER",
    "GAME_OVER",
    "NO_ACTION",
    "ONLY_ROW",
    "Choice",
    "Follower",
    "Memory",
    "Pace",
    "Player",
    "Seating",
    "chooser",
]
