"""Turns names, files, import paths and functions into policies."""

import contextlib
import dataclasses
import inspect
import os
import pkgutil
import re
from collections.abc import Callable, Container, Iterable
from importlib.metadata import entry_points
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bonny_agents.networks.architectures import ARCHITECTURES
from bonny_agents.policies.drawn.policy import DrawnStranger
from bonny_agents.policies.mixture import Mixture, MixturePolicy
from bonny_agents.policies.mixture_text import weights_in
from bonny_agents.policies.network import LogitPolicy, NetworkPolicy, ValueNetworkPolicy
from bonny_agents.policies.strangers import stranger
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.storage.shipped import (
    BOTS,
    DRAWN,
    NEWEST,
    POPULATIONS,
    STRANGERS,
    is_saved_here,
    shipped_name,
    unambiguous,
)
from bonny_env.errors import PolicyError, RulesMismatchWarning as RulesMismatchWarning
from bonny_env.policy import (
    ENTRY_POINTS,
    AnyPolicy,
    BuiltInPolicy,
    DefaultName,
    PolicyInfo,
    PolicyLike,
    info_of,
    is_policy,
    seated_under,
)
from bonny_env.rules import Rules, as_rules
from bonny_env.support import Floats, Mask, PathLike, as_path, checks, imported

_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")
_USAGE = (
    "a policy has `act` or `act_from`, takes (observation, action_mask), or takes (rules) and returns a policy; "
    "a function of a prompt goes into a TextPolicy"
)


class FunctionPolicy:
    """A plain function of one observation and one mask, as a batched policy."""

    def __init__(self, function: Callable[[Floats, Mask], Any], name: str) -> None:
        declared = info_of(function)
        self.info = dataclasses.replace(declared, name=declared.chosen_name or name)
        self.name = self.info.name
        self._function = function

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.integer[Any]]:
        return np.array([self._function(*row) for row in zip(observation, action_mask, strict=True)])


def load(policy: PolicyLike | PolicyFile | dict[str, Any], rules: Rules | None = None, **options: Any) -> Any:
    """Return a policy that is ready to play under `rules`. Its `info` says what it is.

    A network without memory has `act`, `probabilities`, `save(path)`, and with a value head `values`. Its
    `preferences(observation, action_mask)` gives its own distribution over the legal actions, whatever the temperature.
    Under rules that it has not learned, it still plays legally, and warns once with a `RulesMismatchWarning`.

    Drawn strangers have `draws`, `drawn_state(uniform)` for (B, draws) random numbers, and `describe(state)`.

    Args:
        policy: This is a shipped name, a policy file, a run's folder, a `PolicyFile`, "module:attribute", the name of
            an entry point in the group "bonny_env.policies", a class or function that takes `rules`, a function of one
            observation and mask, a `Mixture`, a mixture in words such as "greedy=1+runs/a=3", or a policy. A policy is
            returned as it is, or as a copy if Bonny made it for other rules. A shipped name is refused if the current
            folder has a run or a file of that name: write "./generalist" for yours, and "generalist-v1" or
            "bonny:generalist" for the shipped one.
        rules: By default these are a file's own, or else `Rules()`.
        options: A network takes `temperature`, and otherwise plays its likeliest move. "search" takes the arguments of
            `Search`. Drawn strangers take `kinds`: with "new" each has a new kind of habit, and with "known" none has.
    """
    rules = None if rules is None else as_rules(rules)
    name = shipped_name(policy)
    if mixture := as_mixture(policy):
        _refuse_unknown("a mixture", options, [])
        read = with_files_read(mixture)
        return MixturePolicy(read, as_rules(rules or stored_rules(read)))
    if isinstance(policy, PolicyFile | dict):  # a dataset's env has its opponents' files as dicts
        stored = policy if isinstance(policy, PolicyFile) else PolicyFile.from_dict(policy)
        return _from_file(stored, "network", rules, options)
    if not isinstance(policy, str | os.PathLike):
        return _from_object(policy, DefaultName(getattr(policy, "__name__", type(policy).__name__)), rules, options)
    if name:
        return _from_name(name, as_rules(rules), options)
    text, path = os.fspath(policy), as_path(policy)
    if (imported_object := _imported_as(policy)) is not None:
        return _from_object(imported_object, text, rules, options)
    if text.partition(":")[0].endswith(".py"):
        raise ValueError(f"{text}: name a policy in a Python file as module:attribute, without the .py")
    if is_file(policy):
        return _from_file(PolicyFile.load(path), text, rules, options)
    if re.fullmatch(r"[\w-]+(=[\d.]+|\+[\w+=.-]+)", text):
        raise ValueError(
            f"unknown policy {text!r}: a mixture's members have weights and are joined by +, as in a=1+b=3"
        )
    looks_like_path = not isinstance(policy, str) or path.suffix or len(path.parts) > 1
    if looks_like_path:
        raise FileNotFoundError(f"no such policy file or run: {text}")
    known = [*NEWEST, *(entry.name for entry in entry_points(group=ENTRY_POINTS))]
    return load(checks.one_of("policy", text, known), rules, **options)


def as_mixture(policy: object) -> Mixture | None:
    """The `Mixture` that this is, or that this text names or lists."""
    if (name := shipped_name(policy)) in POPULATIONS:
        return Mixture({unambiguous(member): weight for member, weight in POPULATIONS[name].items()}, name)
    if isinstance(policy, str) and (weights := weights_in(policy)):
        return Mixture(weights)
    if isinstance(policy, dict) and policy.keys() == {"mixture"}:  # as a dataset's env has it
        return Mixture(policy["mixture"])
    return policy if isinstance(policy, Mixture) else None


def with_files_read(policy: PolicyLike) -> Any:
    """The same with each file that it names loaded, so that a run which is still training stays one policy."""
    if mixture := as_mixture(policy):
        return Mixture([(with_files_read(member), chance) for member, chance in mixture.members], mixture.name)
    return load(policy) if isinstance(policy, str | os.PathLike) and is_file(policy) else policy


def special_rules(policies: Iterable[PolicyLike]) -> Rules | None:
    """The first `stored_rules` that are not the defaults."""
    return next((own for own in map(stored_rules, policies) if own not in (None, Rules())), None)


def stored_rules(policy: PolicyLike) -> Rules | None:
    """The rules in a policy's file, or those that it was loaded for. None for a shipped name, a class or a function."""
    if isinstance(policy, str | os.PathLike) and (imported_object := _imported_as(policy)) is not None:
        policy = imported_object
    if mixture := as_mixture(policy):
        return special_rules(member for member, _ in mixture.members)
    if not isinstance(policy, str | os.PathLike):
        return info_of(policy).rules if is_policy(policy) else None
    return PolicyFile.load(policy).rules if is_file(policy) else None


def is_file(policy: PathLike) -> bool:
    """Whether `load` would read this as a path."""
    path = as_path(policy)
    return policy != "" and not shipped_name(policy) and path.suffix != ".py" and path.exists()


def from_file(stored: PolicyFile, rules: Rules, name: str, temperature: float = 0.0) -> Any:
    """A stored network as a policy under these rules, with no warning if they are not its own."""
    architecture = ARCHITECTURES.get(stored.architecture.get("kind", ""))
    kind: type[LogitPolicy] = ValueNetworkPolicy if "value.weight" in stored.weights else NetworkPolicy
    if architecture and not architecture.plays:
        raise ValueError(f"{name} is a judge, which sees all hands and so may not play: pass it as adjust, or --judge")
    if architecture and architecture.memory_policy:
        kind = pkgutil.resolve_name(architecture.memory_policy)
    return kind.of_file(stored, rules, name, temperature)


def _imported_as(policy: PathLike) -> Any:
    """What an entry point's name or "module:attribute" stands for. None for anything else."""
    text = os.fspath(policy)
    if shipped_name(policy):
        return None
    for entry in entry_points(group=ENTRY_POINTS, name=text) if isinstance(policy, str) else ():
        if is_saved_here(text):
            raise ValueError(
                f"{text} is both an installed policy and saved in this folder: "
                f"write ./{text} for yours, or {entry.value} for the installed one"
            )
        return entry.load()
    is_import = _IMPORT_PATH.fullmatch(text) and not text.partition(":")[0].endswith(".py") and not is_file(policy)
    return imported(text, "the policy") if is_import else None


def _from_name(name: str, rules: Rules, options: dict[str, Any]) -> Any:
    if name in STRANGERS:
        _refuse_unknown(name, options, [])
        return stranger(name, rules)
    if name in DRAWN:
        _refuse_unknown(name, options, ["kinds"])
        return DrawnStranger(rules, name, **options)
    if name in BOTS:
        return _from_object(imported(BOTS[name], "the policy"), name, rules, options)
    return _from_file(PolicyFile.load(unambiguous(name), rules), name, rules, options)


def _from_file(stored: PolicyFile, name: str, rules: Rules | None, options: dict[str, Any]) -> Any:
    _refuse_unknown(name, options, ["temperature"])
    stored.rule_range.warn_if_outside(name, rules or stored.rules)
    return from_file(stored, rules or stored.rules, name, **options)


def _from_object(found: object, name: str, rules: Rules | None, options: dict[str, Any]) -> AnyPolicy:
    """A policy as it is; a function of two arguments, wrapped; a class or any other function, called."""
    if isinstance(found, Mixture):
        return load(found, rules, **options)  # type: ignore[no-any-return]
    if is_policy(found):
        _refuse_unknown(name, options, [])
        _fill_info(found, name if ":" in name else None)
        return seated_under(found, rules)
    if not callable(found):
        raise ValueError(f"{name} is neither a policy nor a function: {_USAGE}")
    positional = _positional(found)
    takes_position = len(positional) >= 2 and positional[0].name != "rules" and not isinstance(found, type)
    if takes_position:
        return _from_object(FunctionPolicy(found, name), name, rules, options)
    made = _make(found, name, rules, options)
    is_ready = is_policy(made) or isinstance(made, Mixture)
    return _from_object(made if is_ready else FunctionPolicy(made, name), name, rules, {})


def _fill_info(policy: Any, import_path: str | None) -> None:
    """Give a user's policy its whole record, unless it is frozen or has another use for `info`."""
    info = info_of(policy)
    if isinstance(policy, BuiltInPolicy):
        if import_path and not (info.digest or info.chosen_name or info.repeatable):
            policy.name = import_path
    elif isinstance(getattr(policy, "info", info), PolicyInfo):
        with contextlib.suppress(AttributeError, TypeError, ValueError):  # each kind of frozen class has its own error
            policy.info = dataclasses.replace(info, name=info.chosen_name or import_path or info.name)


def _make(maker: Callable[..., object], name: str, rules: Rules | None, options: dict[str, Any]) -> Any:
    """What a class, or a function of the rules, gives."""
    parameters = inspect.signature(maker).parameters
    if not any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        _refuse_unknown(name, options, parameters)
    takes_rules = any(first.name == "rules" or first.default is first.empty for first in _positional(maker)[:1])
    try:
        made = maker(as_rules(rules), **options) if takes_rules else maker(**options)
    except Exception as error:
        if name in BOTS:
            raise
        raise PolicyError(f"making the policy {name} raised {type(error).__name__}: {error} ({_USAGE})") from error
    if not is_policy(made) and not callable(made) and not isinstance(made, Mixture):
        raise ValueError(f"{name} returned {checks.shown(made)}: {_USAGE}")
    return made


def _positional(function: Callable[..., object]) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(function).parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD]


def _refuse_unknown(name: str, options: dict[str, Any], known: Container[str]) -> None:
    unknown = [option for option in options if option not in known]
    if unknown:
        raise ValueError(f"{name} takes no {', '.join(unknown)}")
