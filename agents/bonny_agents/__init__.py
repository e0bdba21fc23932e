"""Who plays, and how well: bots, search, trained networks, the exact solver and the arena."""

from typing import TYPE_CHECKING

from bonny_env.errors import RulesMismatchWarning
from bonny_env.lazy import lazy_names

if TYPE_CHECKING:
    from bonny_agents import exact
    from bonny_agents.advice import Advice, advise
    from bonny_agents.arena.contests import match, tournament
    from bonny_agents.arena.results import Recording, Result, Standing
    from bonny_agents.loading import load
    from bonny_agents.policy_file import PolicyFile
    from bonny_agents.search import Search

__all__ = [
    "Advice",
    "PolicyFile",
    "Recording",
    "Result",
    "RulesMismatchWarning",
    "Search",
    "Standing",
    "advise",
    "exact",
    "load",
    "match",
    "tournament",
]

__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "advice": ["Advice", "advise"],
        "arena.contests": ["match", "tournament"],
        "arena.results": ["Recording", "Result", "Standing"],
        "exact": [],
        "loading": ["load"],
        "policy_file": ["PolicyFile"],
        "search": ["Search"],
    },
)
