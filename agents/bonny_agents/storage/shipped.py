"""The names of the shipped policies, and where the shipped weights lie."""

from pathlib import Path

from bonny_env import Rules
from bonny_env.support import checks

NETWORKS = Path(__file__).with_name("networks")
JUDGE = "judge-v0"

#: What makes each policy, or None for a network in `NETWORKS`. A bare name means its last version here.
SHIPPED = {
    "random-v0": "bonny_agents.policies.bots:RandomBot",
    "greedy-v0": "bonny_agents.policies.bots:GreedyBot",
    "heuristic-v0": "bonny_agents.policies.bots:HeuristicBot",
    "search-v0": "bonny_agents.policies.search:Search",
    "optimal-v0": "bonny_agents.policies.optimal:OptimalPolicy",
    "champion-v0": None,
    "champion-v1": None,
}
NEWEST = {name.rpartition("-v")[0]: name for name in SHIPPED}
_SPELLINGS = {checks.spelled(name): name for name in SHIPPED} | NEWEST


def shipped_name(policy: object) -> str | None:
    """The full name of the shipped policy that this spells, if any."""
    return _SPELLINGS.get(checks.spelled(policy))


def weights_of(name: str, rules: Rules | None) -> Path:
    """The file behind a full name."""
    if SHIPPED[name] is not None:
        raise ValueError(f"{name} is no network, and so has no policy file")
    return NETWORKS / f"{name}-{(rules or Rules()).num_players}p.safetensors"
