"""From the policies that a caller lists, to the rules and to who sits in each chair."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bonny_agents.policies.loading import special_rules
from bonny_agents.storage.shipped import full_name
from bonny_env.components import MAX_PLAYERS
from bonny_env.policy import PolicyLike
from bonny_env.rules import Rules, as_rules
from bonny_env.support import Ints, checks


def rules_for(policies: Sequence[PolicyLike], rules: Rules | None = None) -> Rules:
    """`rules`, or else the first that a policy has and that are not the defaults, or else the defaults."""
    return as_rules(special_rules(policies) if rules is None else rules)


def rivals_in(rivals: PolicyLike | Sequence[PolicyLike]) -> list[Any]:
    return list(rivals) if isinstance(rivals, list | tuple) else [rivals]


def table_for(
    players: Sequence[PolicyLike], rivals: PolicyLike | Sequence[PolicyLike], rules: Rules | None
) -> tuple[Rules, Ints]:
    """The rules, and the lineup in which policy 0 meets copies of one rival, or a list with one for each chair."""
    listed = rivals_in(rivals)
    given, rules = rules, rules_for([*players, *listed], rules)
    if isinstance(rivals, list | tuple):
        rules = rules_for_chairs(1 + len(listed), rules, is_given=given is not None)
    return rules, np.arange(rules.num_players).clip(max=len(listed))[None]


def rules_for_chairs(chairs: int, rules: Rules, is_given: bool) -> Rules:
    """Where nobody has chosen the rules, a list of policies sets the size of the table."""
    if not is_given and rules == Rules() and 2 <= chairs <= MAX_PLAYERS:
        return Rules(chairs)
    if chairs != rules.num_players:
        raise ValueError(f"these policies fill {chairs} chairs, and the rules have {rules.num_players} players")
    return rules


def index_of_anchor(anchor: str | int, entrants: Sequence[PolicyLike], labels: Sequence[str]) -> int:
    """The anchor is an index, a policy's name in reports, or the text by which it was given."""
    if not isinstance(anchor, str):
        return checks.whole_number("anchor", anchor, 0, len(labels) - 1)
    if anchor in labels:
        return labels.index(anchor)
    if anchor in entrants:
        return entrants.index(anchor)
    return labels.index(checks.one_of("anchor", full_name(anchor) or anchor, labels))
