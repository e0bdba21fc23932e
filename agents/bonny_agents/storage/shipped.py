"""The names of the shipped policies, and where the shipped weights lie."""

from pathlib import Path

from bonny_env import RuleRange, Rules
from bonny_env.support import checks

NETWORKS = Path(__file__).with_name("networks")
#: The judge that has a file for each number of players, and the one that has one for a range of rules.
JUDGE, GENERALIST_JUDGE = "judge-v0", "generalist-judge-v0"

#: What makes each policy, or None for a network in `NETWORKS`. A bare name means its last version here.
SHIPPED = {
    "random-v0": "bonny_agents.policies.bots:RandomBot",
    "greedy-v0": "bonny_agents.policies.bots:GreedyBot",
    "heuristic-v0": "bonny_agents.policies.bots:HeuristicBot",
    "search-v0": "bonny_agents.policies.search:Search",
    "optimal-v0": "bonny_agents.policies.optimal:OptimalPolicy",
    "champion-v0": None,
    "champion-v1": None,
    "generalist-v0": None,
}
NEWEST = {name.rpartition("-v")[0]: name for name in SHIPPED}
_SPELLINGS = {checks.spelled(name): name for name in SHIPPED} | NEWEST


def shipped_name(policy: object) -> str | None:
    """The full name of the shipped policy that this spells, if any."""
    return _SPELLINGS.get(checks.spelled(policy))


def weights_of(name: str, rules: Rules | None) -> Path:
    """The file behind the full name of a policy or a judge."""
    if SHIPPED.get(name) is not None:
        raise ValueError(f"{name} is no network, and so has no policy file")
    size = "" if name.startswith("generalist") else f"-{(rules or Rules()).num_players}p"
    return NETWORKS / f"{name}{size}.safetensors"


def is_champions_game(rules: Rules) -> bool:
    """Whether the champions and `JUDGE` learned these rules. Elsewhere the generalist and its judge serve."""
    return rules in RuleRange(Rules(rules.num_players), {})


def default_policy(rules: Rules) -> str:
    """The name of the default opponent and adviser."""
    return "champion" if is_champions_game(rules) else "generalist"
