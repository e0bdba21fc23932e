"""What a policy is. It is handed what its seat sees, and never a game."""

import abc
import functools
import warnings
from collections.abc import Callable, Hashable, Sequence
from importlib.metadata import entry_points
from os import PathLike
from typing import Any, Protocol, Self, TypeAlias, TypeGuard, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from bonny_env.errors import PolicyError, RulesMismatchWarning
from bonny_env.rule_range import RuleRange
from bonny_env.rules import Rules

#: Other packages add policies under this entry-point group, each a function from `Rules` to a policy.
ENTRY_POINTS = "bonny_env.policies"

Floats: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]
Events: TypeAlias = NDArray[np.int8]


@runtime_checkable
class Policy(Protocol):
    """Chooses actions for a batch of observations."""

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.integer[Any]]:
        """(B,) legal actions for (B, size) observations and (B, 70) masks. All randomness comes from `rng`."""


@runtime_checkable
class StochasticPolicy(Policy, Protocol):
    """A policy that can state its probabilities."""

    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.floating[Any]]:
        """(B, 70): what `act` draws from."""


@runtime_checkable
class ValuePolicy(Policy, Protocol):
    """A policy that can say who is likely to win."""

    def values(self, observation: Floats) -> NDArray[np.floating[Any]]:
        """(B, num_players): each seat's chance to win, in the observer's order."""


@runtime_checkable
class MemoryPolicy(Protocol):
    """A policy that is told what has happened. Each seat of each game has a state of its own, from its start."""

    def initial_state(self, count: int) -> NDArray[Any]:
        """An array of any dtype, `object` too, whose leading axis is `count`."""

    def act_from(
        self, state: NDArray[Any], observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[NDArray[np.integer[Any]], NDArray[Any]]:
        """The actions and the next state, shaped as before.

        `events` is (B, N, 4), as `bonny_env.history` describes it and padded in front: all that the seat has seen
        since it was last asked, its own last move included, or the first time since the deal.
        """


class Population:
    """What the envs know of a `bonny_agents.Mixture`, loaded or not. They draw its members themselves."""

    #: Each policy, with its chance to fill a seat. The chances are above 0, and sum to 1.
    members: tuple[tuple[Any, float], ...]
    #: The same members as they were given, such as by name, so that they can be loaded for other rules.
    given_members: tuple[tuple[Any, float], ...]


class ReadsRules(abc.ABC):
    """One of Bonny's own policies, whose moves depend on its `rules`. It never sits in a game under others."""

    rules: Any

    @abc.abstractmethod
    def under(self, rules: Rules) -> Self:
        """The same policy for other rules. It warns if it was trained, and has not learned them."""


AnyPolicy: TypeAlias = Policy | MemoryPolicy
#: A policy, a mixture, a function of one observation and mask, a name, a path, or "module:attribute".
PolicyLike: TypeAlias = AnyPolicy | Population | Callable[..., Any] | str | PathLike[str]


def members_of(policy: Any) -> tuple[tuple[Any, float], ...]:
    """With their chances. A policy that is no mixture is its own only one."""
    return policy.members if isinstance(policy, Population) else ((policy, 1.0),)


def members_under_any_rules(given: PolicyLike, rules: Rules) -> list[tuple[Any, float]]:
    """The members of a mixture that this is or names, not yet loaded. `rules` are any under which it plays.

    A user's function may give a mixture for some rules alone, so it stays one member.
    """
    found = resolve(given, rules) if isinstance(given, str) and not _may_be_a_function(given) else given
    if not isinstance(found, Population):
        return [(given, 1.0)]
    return [
        (member, chance * share)
        for each, chance in (found.members if found is given else found.given_members)
        for member, share in members_under_any_rules(each, rules)
    ]


def is_policy(given: object) -> TypeGuard[AnyPolicy]:
    return isinstance(given, Policy | MemoryPolicy) and not isinstance(given, type)


def resolve(given: PolicyLike, rules: Rules) -> AnyPolicy:
    """Turn a name, a file or a function into a policy, through the installed loader."""
    return seated_under(given, rules) if is_policy(given) else _loader()(given, rules)


def seated_under(policy: AnyPolicy, rules: Rules | None) -> AnyPolicy:
    """The policy as it is, or for other rules than its own, a copy that reads those. A user's can only warn."""
    own = rules_of(policy)
    if own is None or rules is None or own == rules:
        return policy
    if isinstance(policy, ReadsRules):
        return policy.under(rules)
    if not getattr(policy, "needs_own_rules", False):  # which is refused where it is to sit
        warn_if_unfit(name_of(policy), RuleRange(own, {}), rules)
    return policy


@functools.cache
def _loader() -> Callable[[PolicyLike, Rules], AnyPolicy]:
    for loader in entry_points(group="bonny_env.loader"):
        return loader.load()  # type: ignore[no-any-return]
    raise ValueError("cannot load a policy: bonny-env is on the path but not installed, so pip install it")


def resolve_for_each(given: PolicyLike, distinct: Sequence[Rules]) -> tuple[list[AnyPolicy], list[int]]:
    """The policies that serve these rules, and for each of the rules the index of its own.

    Tables of one size share a policy where its method `rules_key(rules)`, if it has one, gives equal values.
    A user's function may give quite another policy for other rules, so there only its own `rules_key` counts.
    """
    loaded: dict[int, tuple[int, AnyPolicy]] = {}
    key_of: dict[int, Callable[[Rules], Hashable]] = {}
    by_key: dict[Hashable, int] = {}
    indices, is_function = [], len(distinct) > 1 and _may_be_a_function(given)
    for rules in distinct:
        seats = rules.num_players
        if seats not in key_of or (key := (seats, key_of[seats](rules))) not in by_key:
            policy = resolve(given, rules)
            refuse_other_rules(policy, rules)
            rules_key = getattr(given if is_function else policy, "rules_key", lambda each: each)
            key = seats, key_of.setdefault(seats, rules_key)(rules)
            by_key[key] = loaded.setdefault(id(policy), (len(loaded), policy))[0]
        indices.append(by_key[key])
    return [policy for _, policy in loaded.values()], indices


def _may_be_a_function(given: PolicyLike) -> bool:
    if isinstance(given, str):
        return ":" in given or given in entry_points(group=ENTRY_POINTS).names
    return callable(given) and not isinstance(given, type) and not is_policy(given)


def refuse_other_rules(policy: AnyPolicy, rules: Rules) -> None:
    if getattr(policy, "needs_own_rules", False) and rules_of(policy) != rules:
        raise PolicyError(f"policy {name_of(policy)!r} needs the game's own rules: make it with those as its `rules`")


def without_memory(policy: AnyPolicy, where: str) -> Policy:
    """The policy, for a use that has no past to tell it. `where` names that use in the error."""
    if isinstance(policy, Population):
        raise ValueError(f"{name_of(policy)} is a mixture, which must remember its draw, and so cannot serve {where}")
    if isinstance(policy, MemoryPolicy):
        raise ValueError(f"{name_of(policy)} has memory, which cannot serve {where}")
    return policy


def reads_events(policy: object) -> bool:
    """A mixture has a state, but needs events only for members that do."""
    return any(isinstance(member, MemoryPolicy) for member, _ in members_of(policy))


def form_of(policy: object) -> str:
    """A policy's `observation_form` attribute: the form that it is handed."""
    return str(getattr(policy, "observation_form", "float"))


def is_thread_safe(policy: object) -> bool:
    """Only Bonny's own classes are known to be, and not their subclasses."""
    return type(policy).__module__.startswith("bonny_") and getattr(policy, "is_thread_safe", False)


def name_of(policy: object) -> str:
    """A policy's `name` attribute, or else its class's name."""
    return str(getattr(policy, "name", type(policy).__name__))


class DefaultName(str):
    """A name that the user did not choose, and that other policies may have too."""


def has_chosen_name(policy: object) -> bool:
    return not isinstance(getattr(policy, "name", DefaultName()), DefaultName)


def rules_of(policy: object) -> Rules | None:
    """A policy's `rules` attribute: those that it is ready to play under."""
    rules = getattr(policy, "rules", None)
    return rules if isinstance(rules, Rules) else None


def warn_if_unfit(name: str, learned: RuleRange, rules: Rules) -> None:
    """With a `RulesMismatchWarning`, unless these are among the rules that a policy was made for."""
    if learned.vary:
        outside = learned.outside(rules)
        lacking = [f"{key} {value}" for key, value in rules.to_dict().items() if key in outside]
        changes = f"its range lacks {'; '.join(lacking)}" if lacking else ""
    else:
        then, now = learned.rules.to_flat_dict(), rules.to_flat_dict()
        changes = "; ".join(f"{key} {value}, and not {now[key]}" for key, value in then.items() if value != now[key])
    if changes:
        warnings.warn(f"{name} was made for other rules: {changes}", RulesMismatchWarning, stacklevel=1)
