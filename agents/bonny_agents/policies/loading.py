"""Turns names, files, import paths and functions into policies."""

import contextlib
import importlib
import inspect
import os
import re
from collections.abc import Callable, Container
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bonny_agents.storage.policy_file import PolicyFile
from bonny_env import Policy, PolicyError, Rules
from bonny_env.errors import RulesMismatchWarning as RulesMismatchWarning
from bonny_env.formats.files import as_path
from bonny_env.policy import Floats, Mask, PolicyLike, name_of, rules_of, warn_of_other_rules
from bonny_env.rules import as_rules
from bonny_env.support import checks

#: Other packages add policies under this entry-point group, each a function from `Rules` to a policy.
ENTRY_POINTS = "bonny_env.policies"
CHAMPIONS = Path(__file__).parents[1] / "storage" / "champions"

#: What each full name is made by. A bare name means its last version here.
SHIPPED = {
    "random-v0": "bonny_agents.policies.bots:RandomBot",
    "greedy-v0": "bonny_agents.policies.bots:GreedyBot",
    "heuristic-v0": "bonny_agents.policies.bots:HeuristicBot",
    "search-v0": "bonny_agents.policies.search:Search",
    "optimal-v0": "bonny_agents.exact:OptimalPolicy",
    "champion-v0": "bonny_agents.policies.loading:_champion_v0",
}
_NEWEST = {name.rpartition("-v")[0]: name for name in SHIPPED}
_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


class FunctionPolicy:
    """A plain function of one observation and one mask, as a batched policy."""

    def __init__(self, function: Callable[[Floats, Mask], Any], name: str) -> None:
        self.name = name
        self._function = function

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.integer[Any]]:
        return np.array([self._function(*row) for row in zip(observation, action_mask, strict=True)])


def load(policy: PolicyLike, rules: Rules | None = None, **options: Any) -> Policy:
    """A policy, ready to play under `rules`.

    Args:
        policy: a name such as "heuristic", a `.safetensors` file, a run's folder, "module:attribute",
            a function of one observation and mask, or a `Policy`, which is returned as it is.
        rules: by default a file's own, or else `Rules()`.
        options: `temperature` for a network, which otherwise plays its likeliest move;
            `simulations`, `guide` and `depth` for "search".
    """
    rules = None if rules is None else as_rules(rules)
    if not isinstance(policy, str | os.PathLike):
        return _from_object(policy, getattr(policy, "__name__", type(policy).__name__), rules, options)
    text = os.fspath(policy)
    if name := shipped_name(policy):
        return _from_object(_import(SHIPPED[name]), name, rules, options)
    if isinstance(policy, str):
        for entry in entry_points(group=ENTRY_POINTS, name=text):
            return _from_object(entry.load(), text, rules, options)
    if text.partition(":")[0].endswith(".py"):
        raise ValueError(f"{text}: name a policy in a Python file as module:attribute, without the .py")
    path = as_path(text)
    if text and path.exists():
        _refuse_unknown(text, options, ["temperature"])
        return _from_file(path, text, rules, **options)
    if _IMPORT_PATH.fullmatch(text):
        return _from_object(_import(text), text, rules, options)
    if not isinstance(policy, str) or path.suffix or len(path.parts) > 1:
        raise FileNotFoundError(f"no such policy file or run: {text}")
    known = [*_NEWEST, *(entry.name for entry in entry_points(group=ENTRY_POINTS))]
    return load(checks.one_of("policy", text, known), rules, **options)


def stored_rules(policy: PolicyLike) -> Rules | None:
    """The rules in a policy's file, or those that it was loaded for. None for a name."""
    if not isinstance(policy, str | os.PathLike):
        return rules_of(policy)
    return PolicyFile.load(policy).rules if is_file(policy) else None


def shipped_name(policy: object) -> str | None:
    """The full name of the shipped policy that this spells, if any."""
    word = policy.strip().lower() if isinstance(policy, str) else ""
    return word if word in SHIPPED else _NEWEST.get(word)


def is_file(policy: str | os.PathLike[str]) -> bool:
    """Whether `load` would read this as a path."""
    path = as_path(policy)
    return policy != "" and not shipped_name(policy) and path.suffix != ".py" and path.exists()


def read_network(policy: str | os.PathLike[str], rules: Rules) -> PolicyFile:
    """The stored network that a path or a champion's name stands for."""
    name = shipped_name(policy) or ""
    return PolicyFile.load(_champion_path(name, rules) if name.startswith("champion") else policy)


def _champion_path(name: str, rules: Rules) -> Path:
    return CHAMPIONS / f"{name}-{rules.num_players}p.safetensors"


def _champion_v0(rules: Rules, temperature: float = 0.0) -> Policy:
    return _from_file(_champion_path("champion-v0", rules), "champion-v0", rules, temperature)


def _from_file(path: Path, name: str, rules: Rules | None, temperature: float = 0.0) -> Policy:
    from bonny_agents.policies.network import from_file

    stored = PolicyFile.load(path)
    warn_of_other_rules(name, stored.rules, rules)
    return from_file(stored, rules or stored.rules, name, temperature)


def _import(path: str) -> Any:
    module, _, attribute = path.partition(":")
    try:
        found: Any = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except Exception as error:
        raise ValueError(f"cannot import the policy {path}: {type(error).__name__}: {error}") from error
    return found


def _from_object(found: Any, name: str, rules: Rules | None, options: dict[str, Any]) -> Policy:
    """A policy as it is; a function of two arguments, wrapped; a class or any other function, called."""
    if isinstance(found, Policy) and not isinstance(found, type):
        _refuse_unknown(name, options, [])
        warn_of_other_rules(name_of(found), rules_of(found), rules)
        if ":" in name and not hasattr(found, "name"):
            with contextlib.suppress(AttributeError):  # two of one class must differ in reports
                found.name = name  # type: ignore[attr-defined]
        return found
    usage = "a policy has `act`, takes (observation, action_mask), or takes (rules) and returns a policy"
    if not callable(found):
        raise ValueError(f"{name} is neither a policy nor a function: {usage}")
    parameters = inspect.signature(found).parameters
    positional = [each for each in parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    takes_rules = bool(positional) and (positional[0].name == "rules" or positional[0].default is positional[0].empty)
    if len(positional) >= 2 and positional[0].name != "rules" and not isinstance(found, type):
        return _from_object(FunctionPolicy(found, name), name, rules, options)
    if not any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        _refuse_unknown(name, options, parameters)
    try:
        made = found(as_rules(rules), **options) if takes_rules else found(**options)
    except Exception as error:
        if name in SHIPPED:
            raise
        raise PolicyError(f"making the policy {name} raised {type(error).__name__}: {error} ({usage})") from error
    if not isinstance(made, Policy) and not callable(made):
        raise ValueError(f"{name} returned {checks.shown(made)}: {usage}")
    return _from_object(made if isinstance(made, Policy) else FunctionPolicy(made, name), name, None, {})


def _refuse_unknown(name: str, options: dict[str, Any], known: Container[str]) -> None:
    unknown = [option for option in options if option not in known]
    if unknown:
        raise ValueError(f"{name} takes no {', '.join(unknown)}")
