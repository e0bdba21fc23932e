"""The names of the shipped policies, and where the shipped weights lie."""

import os
from pathlib import Path

from bonny_agents.storage.strangers import POPULATIONS, STRANGERS
from bonny_env import PolicyInfo, RuleRange, Rules
from bonny_env.support import checks

NETWORKS = Path(__file__).with_name("networks")
#: The policy in a run's folder.
FILE_NAME = "policy.safetensors"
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
#: In front of a shipped name, this says that no file is meant.
PREFIX = "bonny:"
_FULL_NAMES = {name: name for name in (*SHIPPED, JUDGE, GENERALIST_JUDGE)} | NEWEST
_SPELLINGS = {checks.spelled(prefix + name): full for name, full in _FULL_NAMES.items() for prefix in ("", PREFIX)}


def shipped_name(policy: object) -> str | None:
    """The full name of the shipped policy or judge that a user's text means, if any.

    If a run or a file in the working directory has that name too, this raises `ValueError`.
    """
    name = full_name(policy)
    if name and is_saved_here(str(policy)):
        raise ValueError(
            f"{policy} is both a shipped name and saved in this folder: "
            f"write ./{policy} for yours, or {unambiguous(name)} for the shipped one"
        )
    return name


def full_name(policy: object) -> str | None:
    """That of the shipped policy or judge which this spells, whatever files there are."""
    return _SPELLINGS.get(checks.spelled(policy))


def unambiguous(name: str) -> str:
    """For a name that is known not to mean a file of the user's: what loads it in any folder."""
    return PREFIX + name if full_name(name) and is_saved_here(name) else name


def is_saved_here(name: str) -> bool:
    return os.path.isfile(name) or os.path.isfile(f"{name}/{FILE_NAME}")  # noqa: PTH113 (Path's own can raise)


def weights_of(name: str, rules: Rules | None) -> Path:
    """The file behind the full name of a policy or a judge."""
    if name in SHIPPED and name not in SHIPPED_NETWORKS:
        raise ValueError(f"{name} is no network, and so has no policy file")
    size = "" if name.startswith("generalist") else f"-{(rules or Rules()).num_players}p"
    if (name, size) == ("adaptive-v0", "-2p"):
        raise ValueError(f"{name} plays at tables of 3 to 5, and these rules have 2 players")
    return NETWORKS / f"{name}{size}.safetensors"


def digest_beside_name(info: PolicyInfo) -> str | None:
    """For a replay: the policy's digest, or None for a shipped one, whose name says all."""
    is_for_another_table = info.rule_range and info.rules and "num_players" in info.rule_range.outside(info.rules)
    return info.digest if info.name not in SHIPPED or is_for_another_table else None


def is_champions_game(rules: Rules) -> bool:
    """Whether the champions and `JUDGE` learned these rules. Elsewhere the generalist and its judge serve."""
    return rules in RuleRange(Rules(rules.num_players))


def default_policy(rules: Rules) -> str:
    """The name of the default opponent and adviser."""
    return unambiguous("champion" if is_champions_game(rules) else "generalist")
