"""Checks the settings whose values have parts: lists, mixtures and the user's own table."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

import bonny_agents
from bonny_agents.policies.mixture_text import summed, weights_in
from bonny_env import rule_range
from bonny_env.batch_rules import MAX_RULES
from bonny_env.rules import Rules
from bonny_env.support import Check, FrozenDict, checks


class Extras(FrozenDict):
    """`Config.extra`: the user's own settings, in a table that notes which of them have been read."""

    def __init__(self, values: Mapping[str, Any] | Iterable[tuple[str, Any]] = (), asked: Iterable[str] = ()) -> None:
        super().__init__(values)
        #: The names that were looked up, whether it has them or not.
        self.asked = set(asked)

    def unread(self) -> list[str]:
        return [name for name in self if name not in self.asked]

    def unwatched(self) -> dict[str, Any]:
        """A copy for Bonny's own use, which does not count as reading."""
        return dict(super().items())

    def __getitem__(self, name: str) -> Any:
        self.asked.add(name)
        return super().__getitem__(name)

    def __contains__(self, name: Any) -> bool:
        self.asked.add(name)
        return super().__contains__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.asked.add(name)
        return super().get(name, default)

    def items(self) -> Any:
        self.asked.update(self)
        return super().items()

    def values(self) -> Any:
        self.asked.update(self)
        return super().values()

    def __iter__(self) -> Iterator[str]:
        """With this overridden, `dict(extra)` and `**extra` go through `__getitem__`."""
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.unwatched(), self.asked)


#: A policy's name or path, or a mixture's weights by name.
Named: TypeAlias = str | Mapping[str, float]

#: Among `opponents`, stands for the learner's own earlier versions.
PAST = "past"
#: Lists and tables within each other, in `extra`.
MAX_DEPTH = 8
#: In a list of opponents or of layers.
MAX_ENTRIES = 32


def names_in(entries: Iterable[Named]) -> list[str]:
    """With each mixture's members in its place."""
    return [name for entry in entries for name in ([entry] if isinstance(entry, str) else entry)]


def list_of(each: Check, least: int = 0) -> Check:
    def check(name: str, value: object) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple) or not least <= len(value) <= MAX_ENTRIES:
            raise ValueError(f"{name} must be a list of {least} to {MAX_ENTRIES} entries, not {checks.shown(value)}")
        return tuple(each(f"each entry of {name}", entry) for entry in value)

    return check


def held_out_rules(name: str, value: object) -> tuple[Rules, ...]:
    return rule_range.listed_rules(name, value, MAX_RULES)


def rules_or_suites(name: str, value: object) -> tuple[Rules, ...]:
    """The name of a suite stands for its training rules."""
    if isinstance(value, str | list | tuple):
        entries = [value] if isinstance(value, str) else value
        with checks.errors_about(name):
            lists = [bonny_agents.training_rules(each) if isinstance(each, str) else [each] for each in entries]
        value = list(itertools.chain(*lists))
    return rule_range.listed_rules(name, value, rule_range.MAX_ENTRIES)


def policies(name: str, value: object) -> tuple[Named, ...]:
    """A list, or one mixture alone."""
    is_mixture = isinstance(value, Mapping) or hasattr(value, "by_name")
    return list_of(_policy)(name, [value] if is_mixture else value)  # type: ignore[no-any-return]


def _policy(name: str, value: object) -> Named:
    if hasattr(value, "by_name") and (value := value.by_name()) is None:  # a `Mixture`, which is slow to import
        raise ValueError(f"{name} is stored with the run, so a mixture's members must be names or paths")
    weights = weights_in(value) if isinstance(value, str) else value if isinstance(value, Mapping) else None
    if weights is None:
        return PAST if checks.spelled(value) == PAST else checks.text(name, value)
    members = summed((checks.text(f"a member in {name}", member), weight) for member, weight in weights.items())
    if not any(members.values()) or PAST in map(checks.spelled, members):
        raise ValueError(f"{name}: a mixture needs a weight above 0, and cannot hold {PAST}")
    return FrozenDict((member, weight) for member, weight in members.items() if weight)


def own_settings(name: str, value: object) -> Extras:
    """A copy shares with its original what has been read."""
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must be a table of names and values, not {checks.shown(value)}")
    if not isinstance(value, Extras):
        return Extras(_storable(name, value, MAX_DEPTH))
    extras = own_settings(name, value.unwatched())
    extras.asked = value.asked
    return extras


def _storable(name: str, value: object, depth: int) -> Any:
    """What comes back alike from TOML and from JSON, in a form that cannot change."""
    if isinstance(value, Mapping | list | tuple) and not depth:
        raise ValueError(f"{name} is nested too deeply")
    if isinstance(value, Mapping):
        keys = [checks.text(f"each key of {name}", key) for key in value]
        names = [f"{name}[{checks.shown(key)}]" for key in keys]
        return FrozenDict(zip(keys, map(_storable, names, value.values(), [depth - 1] * len(keys)), strict=True))
    if isinstance(value, list | tuple):
        return tuple(_storable(name, each, depth - 1) for each in value)
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    raise ValueError(f"{name} must be text, a finite number, a bool, a list or a table, not {checks.shown(value)}")
