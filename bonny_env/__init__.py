"""Anne Bonny's Malediction as a reinforcement-learning environment.

The names here load on first use, so that reading `Rules` costs no import of Numba.
"""

from typing import TYPE_CHECKING

from bonny_env import registration
from bonny_env.lazy import lazy_names

__version__ = "0.1.0"

if TYPE_CHECKING:
    from bonny_env import actions, bonny_v0, components, observation
    from bonny_env.batch import BatchEnv, BatchStep
    from bonny_env.errors import IllegalActionError, MissingExtraError, PolicyError
    from bonny_env.game import Game
    from bonny_env.history import Event
    from bonny_env.policy import Policy, StochasticPolicy, ValuePolicy
    from bonny_env.replay import Replay
    from bonny_env.rules import Rules

__all__ = [
    "BatchEnv",
    "BatchStep",
    "Event",
    "Game",
    "IllegalActionError",
    "MissingExtraError",
    "Policy",
    "PolicyError",
    "Replay",
    "Rules",
    "StochasticPolicy",
    "ValuePolicy",
    "actions",
    "bonny_v0",
    "components",
    "observation",
]

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "batch": ["BatchEnv", "BatchStep"],
        "errors": ["IllegalActionError", "MissingExtraError", "PolicyError"],
        "game": ["Game"],
        "history": ["Event"],
        "policy": ["Policy", "StochasticPolicy", "ValuePolicy"],
        "replay": ["Replay"],
        "rules": ["Rules"],
        "actions": [],
        "adapters": [],
        "bonny_v0": [],
        "components": [],
        "observation": [],
    },
)

registration.register()
