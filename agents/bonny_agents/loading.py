"""Turns names, files, import paths and functions into policies."""

import importlib
import inspect
import os
import re
import warnings
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bonny_agents.policy_file import FILE_NAME, PolicyFile
from bonny_env import Policy, Rules, checks
from bonny_env.policy import Floats, Mask, PolicyLike
from bonny_env.rules import as_rules

#: Other packages add policies under this entry-point group, each a function from `Rules` to a policy.
ENTRY_POINTS = "bonny_env.policies"
CHAMPIONS = Path(__file__).with_name("champions")

#: What each full name is made by. A bare name means its last version here.
SHIPPED = {
    "random-v0": "bonny_agents.bots:RandomBot",
    "greedy-v0": "bonny_agents.bots:GreedyBot",
    "heuristic-v0": "bonny_agents.bots:HeuristicBot",
    "search-v0": "bonny_agents.search:Search",
    "optimal-v0": "bonny_agents.exact:OptimalPolicy",
    "champion-v0": "bonny_agents.loading:_champion_v0",
}
_NEWEST = {name.rpartition("-v")[0]: name for name in SHIPPED}
_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


class RulesMismatchWarning(UserWarning):
    """A trained policy is playing under rules other than those that it learned."""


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
        return _from_object(policy, getattr(policy, "__name__", type(policy).__name__), as_rules(rules), options)
    text = os.fspath(policy)
    if isinstance(policy, str):
        name = _NEWEST.get(text.strip().lower(), text.strip().lower())
        if name in SHIPPED:
            return _from_object(_import(SHIPPED[name]), name, as_rules(rules), options)
        for entry in entry_points(group=ENTRY_POINTS, name=text):
            return _from_object(entry.load(), text, as_rules(rules), options)
    path = Path(text).expanduser()
    if text and path.exists():
        return _from_file(path, text, rules, **options)
    if _IMPORT_PATH.fullmatch(text):
        return _from_object(_import(text), text, as_rules(rules), options)
    if not isinstance(policy, str) or path.suffix or len(path.parts) > 1:
        raise FileNotFoundError(f"no such policy file or run: {text}")
    known = [*_NEWEST, *(entry.name for entry in entry_points(group=ENTRY_POINTS))]
    return load(checks.one_of("policy", text, known), rules, **options)


def stored_rules(policy: PolicyLike) -> Rules | None:
    """The rules in a policy's file, or None for a policy that is no file."""
    is_name = isinstance(policy, str) and (not policy or policy.lower() in (*SHIPPED, *_NEWEST))
    if is_name or not isinstance(policy, str | os.PathLike) or not Path(policy).expanduser().exists():
        return None
    return _read(Path(policy).expanduser()).rules


def read_network(policy: str | os.PathLike[str], rules: Rules) -> PolicyFile:
    """The stored network that a path or a champion's name stands for."""
    name = _NEWEST.get(str(policy).lower(), str(policy).lower())
    is_champion = name in SHIPPED and name.startswith("champion")
    return _read(_champion_path(name, rules) if is_champion else Path(policy).expanduser())


def _read(path: Path) -> PolicyFile:
    if not (path / FILE_NAME if path.is_dir() else path).exists():
        raise FileNotFoundError(
            f"{path} has no {FILE_NAME}" if path.is_dir() else f"no such policy file or run: {path}"
        )
    return PolicyFile.load(path)


def _champion_path(name: str, rules: Rules) -> Path:
    return CHAMPIONS / f"{name}-{rules.num_players}p.safetensors"


def _champion_v0(rules: Rules, temperature: float = 0.0) -> Policy:
    return _from_file(_champion_path("champion-v0", rules), "champion-v0", rules, temperature)


def _from_file(path: Path, name: str, rules: Rules | None, temperature: float = 0.0) -> Policy:
    from bonny_agents.network import from_file

    stored = _read(path)
    if rules is not None and rules != stored.rules:
        message = f"{name} was trained under other rules: {stored.rules.differences(rules)}"
        warnings.warn(message, RulesMismatchWarning, stacklevel=1)  # from one place, so Python shows each once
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


def _from_object(found: Any, name: str, rules: Rules, options: dict[str, Any]) -> Policy:
    """A policy as it is; a class or a function of the rules, called; a function of two arguments, wrapped."""
    if isinstance(found, Policy) and not isinstance(found, type):
        if options:
            raise ValueError(f"{name} is a policy already, and takes no {', '.join(options)}")
        return found
    if not callable(found):
        raise ValueError(f"{name} is neither a policy (it has no `act`) nor a function")
    parameters = inspect.signature(found).parameters
    required = [
        each for each in parameters.values() if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    ]
    if len(required) == 2 and not isinstance(found, type):
        return _from_object(FunctionPolicy(found, name), name, rules, options)
    if len(required) > 1:
        raise ValueError(f"{name} must take (observation, action_mask), or take (rules) and return a policy")
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    unknown = [option for option in options if option not in parameters and not takes_any]
    if unknown:
        raise ValueError(f"{name} takes no {', '.join(unknown)}")
    made = found(rules, **options) if required or next(iter(parameters), None) == "rules" else found(**options)
    if not isinstance(made, Policy) and not callable(made):
        raise ValueError(f"{name} returned {checks.shown(made)}, which is not a policy")
    return made if isinstance(made, Policy) else FunctionPolicy(made, name)
