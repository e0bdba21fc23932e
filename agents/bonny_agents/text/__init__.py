"""These names present the game as text, for training and rating language models."""

from bonny_agents.text.drawing import decisions
from bonny_agents.text.env import TextEnv
from bonny_agents.text.rows import read_decisions, write_decisions
from bonny_agents.text.scoring import Baselines, Regret, baselines, move_reward, regret

__all__ = [
    "Baselines",
    "Regret",
    "TextEnv",
    "baselines",
    "decisions",
    "move_reward",
    "read_decisions",
    "regret",
    "write_decisions",
]
