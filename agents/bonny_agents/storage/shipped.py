"""The names of the shipped policies, the strangers' habits, and where the shipped weights lie."""

import os
from pathlib import Path
from typing import NamedTuple

from bonny_env import PolicyInfo, RuleRange, Rules
from bonny_env.support import checks


class Habit(NamedTuple):
    #: The policy that makes every move that the habit does not decide.
    base: str
    #: Whom it bombs: a key of `AIM_WORDS`.
    aim: str = "leader"
    #: For a reckless or a timid `heuristic-v0`: what it takes a bust to be worth, in coins.
    bust: float | None = None

    def __str__(self) -> str:
        if self.bust is None:
            return f"{AIM_WORDS[self.aim]} It spares a seat without coins, if another has any."
        return f"It rerolls {'boldly' if self.bust > 0 else 'timidly'}, as if a bust were worth {self.bust:g} coins."


AIM_WORDS = {
    "leader": "It bombs the richest seat.",
    "next": "It bombs the next seat.",
    "previous": "It bombs the seat before it.",
    "second": "It bombs the seat two places on.",
    "same": "It keeps bombing the seat that it bombed last.",
    "grudge": "It bombs the seat that bombed it last.",
    "long_grudge": "It bombs the seat that has bombed it most often.",
    "truce_previous": "It spares the seat before it until that one bombs it, and then bombs no other.",
    "truce_next": "It spares the next seat until that one bombs it, and then bombs no other.",
    "follow": "It bombs the seat that was bombed last.",
    "gang": "It bombs the seat that the others have bombed most often.",
}

_BOT, _OLD, _NEW, _OTHER = "heuristic-v0", "champion-v0", "champion-v1", "test-network-v0"
STRANGERS = {
    "train-leader-v0": Habit(_OLD, "leader"),
    "train-next-v0": Habit(_BOT, "next"),
    "train-previous-v0": Habit(_OLD, "previous"),
    "train-grudge-v0": Habit(_OLD, "grudge"),
    "train-grudge-bot-v0": Habit(_BOT, "grudge"),
    "train-truce-v0": Habit(_OLD, "truce_previous"),
    "train-truce-bot-v0": Habit(_BOT, "truce_next"),
    "train-follower-v0": Habit(_OLD, "follow"),
    "train-follower-bot-v0": Habit(_BOT, "follow"),
    "train-reckless-v0": Habit(_BOT, bust=1.5),
    "train-timid-v0": Habit(_BOT, bust=-4),
    "test-leader-v0": Habit(_NEW, "leader"),
    "test-second-v0": Habit(_NEW, "second"),
    "test-persistent-v0": Habit(_BOT, "same"),
    "test-grudge-v0": Habit(_NEW, "grudge"),
    "test-long-grudge-v0": Habit(_OTHER, "long_grudge"),
    "test-truce-v0": Habit(_NEW, "truce_next"),
    "test-follower-v0": Habit(_OTHER, "follow"),
    "test-gang-v0": Habit(_NEW, "gang"),
    "test-reckless-v0": Habit(_BOT, bust=2),
    "test-timid-v0": Habit(_BOT, bust=-1.25),
}

#: Each member's weight. Besides the strangers there are networks with whatever habits self-play has given them.
POPULATIONS = {
    "train-strangers-v0": {name: 1 for name in STRANGERS if name.startswith("train-")} | {_OLD: 1, _NEW: 1},
    "test-strangers-v0": {name: 1 for name in STRANGERS if name.startswith("test-")} | {_OTHER: 1},
}
#: The populations whose habits are drawn.
DRAWN = ("train-strangers-v1", "validation-strangers-v1", "test-strangers-v1")

NETWORKS = Path(__file__).with_name("networks")
#: The policy in a run's folder.
FILE_NAME = "policy.safetensors"
#: The judge that has a file for each number of players, and the one that has one for a range of rules.
JUDGE, GENERALIST_JUDGE = "judge-v0", "generalist-judge-v1"
#: All that ship.
JUDGES = (JUDGE, "generalist-judge-v0", GENERALIST_JUDGE)

#: What makes each policy that is code.
BOTS = {
    "random-v0": "bonny_agents.policies.bots:RandomBot",
    "greedy-v0": "bonny_agents.policies.bots:GreedyBot",
    "heuristic-v0": "bonny_agents.policies.bots:HeuristicBot",
    "search-v0": "bonny_agents.policies.search:Search",
    "optimal-v0": "bonny_agents.policies.optimal:OptimalPolicy",
}
#: The policies whose weights are in `NETWORKS`.
SHIPPED_NETWORKS = (
    *("champion-v0", "champion-v1", "generalist-v0", "generalist-v1"),
    *("adaptive-v0", "adaptive-v1", "test-network-v0"),
)
#: These have one file for all sizes of table.
_FOR_ALL_SIZES = ("generalist-v0", "generalist-v1", "adaptive-v1", *JUDGES[1:])
#: A bare name means its last version here.
SHIPPED = (*BOTS, *SHIPPED_NETWORKS, *POPULATIONS, *DRAWN, *STRANGERS)
NEWEST = {name.rpartition("-v")[0]: name for name in SHIPPED}
#: In front of a shipped name, this says that no file is meant.
PREFIX = "bonny:"
_FULL_NAMES = {name: name for name in (*SHIPPED, *JUDGES)} | NEWEST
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
    size = "" if name in _FOR_ALL_SIZES else f"-{(rules or Rules()).num_players}p"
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
