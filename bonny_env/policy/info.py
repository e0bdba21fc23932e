"""What a policy says of itself. Bonny reads this record, and never guesses what a policy is."""

import abc
import copy
import dataclasses
import functools
import hashlib
import inspect
import json
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from bonny_env.rule_range import RuleRange
from bonny_env.rules import Rules, as_rules
from bonny_env.support import check_fields, checks, setting

_OWN_PACKAGES = ("bonny_env", "bonny_agents", "bonny_train")
#: What a user can declare about a policy whose class is one of Bonny's, or derives from one.
_DECLARABLE = ("observation_form", "repeatable", "thread_safe", "remembers_series")


class DefaultName(str):
    """A name that the user did not choose, and that other policies may have too."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class PolicyInfo:
    """A policy can describe itself by having this frozen record as its attribute `info`.

    Every field is optional. Loading a policy fills in the rest, and gives it the whole record unless it is frozen. On a
    policy, the attributes `name`, `rules`, `observation_form` and `remembers_series` fill those fields too. A subclass
    of one of Bonny's classes keeps what its base says, except where it declares another value than the default.

    The `digest` is None for your code, for your subclass of one of Bonny's classes, and for a live Torch module. A
    mixture or a search has one if each of its policies has a digest, or is named and not repeatable.
    """

    name: str | None = setting(
        None, checks.text, "It appears in reports. By default it is that of the class or function."
    )
    rules: Rules | None = setting(
        None,
        lambda _, rules: as_rules(rules),
        "It was made for these rules. Bonny warns when it plays under others.",
    )
    observation_form: str = setting("float", checks.text, "Its observations have this form, float or compact.")
    repeatable: bool = setting(True, checks.flag, "Its moves follow from its inputs and `rng` alone.")
    thread_safe: bool = setting(False, checks.flag, "Several threads may ask it at once, which speeds up a match.")
    remembers_series: bool = setting(
        False, checks.flag, "In a series, it keeps its state from one game to the next, and is told of each end."
    )
    digest: str | None = setting(
        None, checks.text, "Bonny sets it for its own policies, from their weights, architecture, settings and rules."
    )

    # Bonny fills the rest too.
    #: Internal: what the digest is made from besides the rules, as JSON values.
    settings: Mapping[str, object] | None = dataclasses.field(default=None, compare=False, repr=False)
    #: Internal: the rules that it has learned, if it was trained.
    rule_range: RuleRange | None = dataclasses.field(default=None, repr=False)
    #: Internal: each observation may be followed by the `rule_features` of its own game, at a table of the same size.
    takes_rule_features: bool = False
    #: Internal: it is refused in a game whose rules are not its own.
    needs_own_rules: bool = False
    #: Internal: it takes too long to be asked about every position of a game.
    slow: bool = False
    #: Internal: it plays a default move where it finds no answer. After each call, its `last_defaults` marks those
    #: rows.
    has_default_move: bool = False

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def chosen_name(self) -> str | None:
        """Internal: its name, unless that is a default."""
        return None if isinstance(self.name, DefaultName) else self.name

    @property
    def settings_as_part(self) -> Mapping[str, object] | None:
        """Internal: what stands for it in the digest of a mixture or a search. If not repeatable, that is its name."""
        return self.settings or ({"name": self.name} if self.chosen_name and not self.repeatable else None)


class BuiltInPolicy(abc.ABC):
    """The base of Bonny's own policies. It keeps their `info` true when an attribute is assigned."""

    name: str
    rules: Rules
    _declared = PolicyInfo()
    #: Internal: how often any of them was changed after its `info` was read. What was derived from one holds while this
    #: stays.
    assignments: ClassVar[int] = 0

    @abc.abstractmethod
    def _describe(self) -> PolicyInfo:
        """All but its name and its digest. It gives `settings` only if they are all that decides its moves."""

    def _play_under(self, rules: Rules) -> None:
        """Renew whatever follows from the rules."""
        self.rules = rules

    def under(self, rules: Rules) -> Self:
        """Internal: a copy for other rules. It warns if it was trained, and has not learned them."""
        if self.info.rule_range is not None:
            self.info.rule_range.warn_if_outside(self.name, rules)
        policy = copy.copy(self)
        policy._play_under(rules)
        return policy

    def _fresh_info(self) -> PolicyInfo:
        info = self._describe()
        has_users_code = type(self).__module__.partition(".")[0] not in _OWN_PACKAGES
        if has_users_code or {"act", "act_from"} & vars(self).keys():
            info = dataclasses.replace(info, settings=None, thread_safe=False)
        fields: dict[str, Any] = {
            "name": (self._declared.name or self.name) if isinstance(self.name, DefaultName) else self.name,
            "observation_form": getattr(self, "observation_form", info.observation_form),
            "remembers_series": getattr(self, "remembers_series", info.remembers_series),
        }
        if info.settings is not None:
            fields["digest"] = digest_of([info.settings, info.rules and info.rules.differences(Rules())])
        declared = vars(self._declared)
        fields |= {key: declared[key] for key in _DECLARABLE if declared[key] != vars(PolicyInfo)[key]}
        return dataclasses.replace(info, **fields)

    #: Internal: a policy that holds other policies makes it a plain property, since those can change without its
    #: knowledge.
    info = functools.cached_property(_fresh_info)

    def __setattr__(self, name: str, value: object) -> None:
        if name == "info" and not isinstance(value, PolicyInfo):
            raise TypeError(f"a policy's info must be a PolicyInfo, not {checks.shown(value)}")
        if vars(self).pop("info", None) is not None:
            BuiltInPolicy.assignments += 1
        super().__setattr__("_declared" if name == "info" else name, value)

    def __init_subclass__(cls, **options: object) -> None:
        """What a user's subclass declares is added to what its base says."""
        super().__init_subclass__(**options)
        if isinstance(declared := vars(cls).get("info"), PolicyInfo):
            cls._declared = declared
            del cls.info
        if type(name := vars(cls).get("name")) is str:  # or a default that the base gives each instance would hide it
            cls._declared = dataclasses.replace(cls._declared, name=name)


def info_of(policy: object) -> PolicyInfo:
    """A policy's whole record. A user's object is read anew, since its attributes may have been assigned since."""
    declared = getattr(policy, "info", None)
    if not isinstance(declared, PolicyInfo):  # the user may have another use for that attribute
        declared = PolicyInfo()
    elif isinstance(policy, BuiltInPolicy):
        return declared

    name = getattr(policy, "name", None) or DefaultName(type(policy).__name__)
    is_forwarded = inspect.getattr_static(policy, "name", None) is None
    if is_forwarded or isinstance(name, DefaultName):
        name = declared.name or name
    rules = getattr(policy, "rules", None)
    return dataclasses.replace(
        declared,
        name=name if isinstance(name, str) else str(name),
        rules=rules if isinstance(rules, Rules) else declared.rules,
        observation_form=getattr(policy, "observation_form", declared.observation_form),
        remembers_series=getattr(policy, "remembers_series", declared.remembers_series),
        thread_safe=declared.thread_safe and declared.digest is None,  # a wrapper may forward the record of our policy
        digest=None,
        settings=None,
    )


def name_of(policy: object) -> str:
    return str(info_of(policy).name)


def digest_of(value: object) -> str:
    """Of JSON values, however they were laid out."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]
