"""Gets the policy that is to sit in a game, from whatever a caller gave."""

import functools
from collections.abc import Callable, Hashable, Sequence
from importlib.metadata import entry_points

from bonny_env.errors import PolicyError
from bonny_env.policy.info import BuiltInPolicy, info_of, name_of
from bonny_env.policy.protocols import (
    AnyPolicy,
    MemoryPolicy,
    Policy,
    PolicyLike,
    Population,
    SharedAcrossRules,
    is_policy,
)
from bonny_env.rule_range import RuleRange
from bonny_env.rules import Rules

#: Other packages add policies under this entry-point group, each a function from `Rules` to a policy.
ENTRY_POINTS = "bonny_env.policies"


def resolve(given: PolicyLike, rules: Rules) -> AnyPolicy:
    """Turn a name, a file or a function into a policy, through the installed loader."""
    return seated_under(given, rules) if is_policy(given) else _loader()(given, rules)


def seated_under(policy: AnyPolicy, rules: Rules | None) -> AnyPolicy:
    """The policy as it is, or for other rules than its own, a copy that reads those. A user's can only warn."""
    info = info_of(policy)
    if rules is None or info.rules is None or info.rules == rules or info.needs_own_rules:
        return policy
    if isinstance(policy, BuiltInPolicy):
        return policy.under(rules)
    RuleRange(info.rules).warn_if_outside(name_of(policy), rules)
    return policy


def refuse_other_rules(policy: AnyPolicy, rules: Rules) -> None:
    info = info_of(policy)
    if info.needs_own_rules and info.rules != rules:
        raise PolicyError(f"policy {info.name!r} needs the game's own rules: make it with those as its `rules`")


def without_memory(policy: AnyPolicy, where: str) -> Policy:
    """The policy, for a use that has no past to tell it. `where` names that use in the error."""
    if isinstance(policy, Population):
        raise ValueError(f"{name_of(policy)} is a mixture, which must remember its draw, and so cannot serve {where}")
    if isinstance(policy, MemoryPolicy):
        raise ValueError(f"{name_of(policy)} has memory, which cannot serve {where}")
    return policy


def resolve_for_each(given: PolicyLike, distinct: Sequence[Rules]) -> tuple[list[AnyPolicy], list[int]]:
    """The policies that serve these rules, and for each of the rules the index of its own.

    Tables of one size share a policy where its `rules_key` gives equal values.
    A factory may make quite another policy for other rules, so there only the factory's own `rules_key` counts.
    """
    is_factory = len(distinct) > 1 and _may_be_a_factory(given)
    #: Each different policy by its id, with its index.
    loaded: dict[int, tuple[int, AnyPolicy]] = {}
    key_for_size: dict[int, Callable[[Rules], Hashable]] = {}
    index_by_key: dict[Hashable, int] = {}

    def index_for(rules: Rules) -> int:
        size = rules.num_players
        if size in key_for_size and (key := (size, key_for_size[size](rules))) in index_by_key:
            return index_by_key[key]
        policy = resolve(given, rules)
        refuse_other_rules(policy, rules)
        index, _ = loaded.setdefault(id(policy), (len(loaded), policy))
        rules_key = key_for_size.setdefault(size, _rules_key_of(given if is_factory else policy))
        index_by_key[size, rules_key(rules)] = index
        return index

    indices = [index_for(rules) for rules in distinct]
    return [policy for _, policy in loaded.values()], indices


def members_under_any_rules(given: PolicyLike, rules: Rules) -> list[tuple[PolicyLike, float]]:
    """The members of a mixture that this is or names, not yet loaded. `rules` are any under which it plays.

    A factory is not expanded into members, because it may return a mixture for some rules and not for others.
    """
    found = resolve(given, rules) if isinstance(given, str) and not _may_be_a_factory(given) else given
    if not isinstance(found, Population):
        return [(given, 1.0)]
    return [
        (member, chance * share)
        for each, chance in (found.members if found is given else found.given_members)
        for member, share in members_under_any_rules(each, rules)
    ]


def _rules_key_of(given: object) -> Callable[[Rules], Hashable]:
    return given.rules_key if isinstance(given, SharedAcrossRules) else lambda rules: rules


def _may_be_a_factory(given: PolicyLike) -> bool:
    if isinstance(given, str):
        return ":" in given or given in entry_points(group=ENTRY_POINTS).names
    return callable(given) and not isinstance(given, type) and not is_policy(given)


@functools.cache
def _loader() -> Callable[[PolicyLike, Rules], AnyPolicy]:
    for loader in entry_points(group="bonny_env.loader"):
        return loader.load()  # type: ignore[no-any-return]
    raise ValueError("cannot load a policy: bonny-env is on the path but not installed, so pip install it")
