"""The names of the shipped policies, and where the shipped weights lie."""

from pathlib import Path

from bonny_agents.storage.strangers import POPULATIONS, STRANGERS
from bonny_env import RuleRange, Rules
from bonny_env.support import checks

NETWORKS = Path(__file__).with_name("networks")
#: The judge that has a file for each number of players, and the one that has one for a range of rules.
JUDGE, GENERALIST_JUDGE = "judge-v0", "generalist-judge-v0"

#: What makes each policy that is code.
BOTS = {
    "random-v0": "bonny_agents.policies.bots:RandomBot",
    "greedy-v0": "bonny_agents.policies.bots:GreedyBot",
    "heuristic-v0": "bonny_agents.policies.bots:HeuristicBot",
    "search-v0": "bonny_agents.policies.search:Search",
    "optimal-v0": "bonny_agents.policies.optimal:OptimalPolicy",
}
#: The policies whose weights are in `NETWORKS`.
SHIPPED_NETWORKS = ("champion-v0", "champion-v1", "generalist-v0", "adaptive-v0", "test-network-v0")
#: A bare name means its last version here.
SHIPPED = (*BOTS, *SHIPPED_NETWORKS, *POPULATIONS, *STRANGERS)
NEWEST = {name.rpartition("-v")[0]: name for name in SHIPPED}
_SPELLINGS = {checks.spelled(name): name for name in SHIPPED} | {
    checks.spelled(bare): name for bare, name in NEWEST.items()
}


def shipped_name(policy: object) -> str | None:
    """The full name of the shipped policy that this spells, if any."""
    return _SPELLINGS.get(checks.spelled(policy))


def weights_of(name: str, rules: Rules | None) -> Path:
    """The file behind the full name of a policy or a judge."""
    if name in SHIPPED and name not in SHIPPED_NETWORKS:
        raise ValueError(f"{name} is no network, and so has no policy file")
    size = "" if name.startswith("generalist") else f"-{(rules or Rules()).num_players}p"
    if (name, size) == ("adaptive-v0", "-2p"):
        raise ValueError(f"{name} plays at tables of 3 to 5, and these rules have 2 players")
    return NETWORKS / f"{name}{size}.safetensors"


def is_champions_game(rules: Rules) -> bool:
    """Whether the champions and `JUDGE` learned these rules. Elsewhere the generalist and its judge serve."""
    return rules in RuleRange(Rules(rules.num_players), {})


def default_policy(rules: Rules) -> str:
    """The name of the default opponent and adviser."""
    return "champion" if is_champions_game(rules) else "generalist"
