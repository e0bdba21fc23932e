"""What a policy is. It sees observations and never a game, so it cannot cheat."""

import sys
import traceback
import warnings
from collections.abc import Callable
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from bonny_env import observation as observations
from bonny_env.actions import NUM_ACTIONS
from bonny_env.errors import PolicyError, RulesMismatchWarning
from bonny_env.rules import Rules

Floats: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]


@runtime_checkable
class Policy(Protocol):
    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.integer[Any]]:
        """(B,) legal actions for (B, size) observations and (B, 70) masks. All randomness comes from `rng`."""


@runtime_checkable
class StochasticPolicy(Policy, Protocol):
    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.floating[Any]]:
        """(B, 70): what `act` draws from."""


@runtime_checkable
class ValuePolicy(Policy, Protocol):
    def values(self, observation: Floats) -> NDArray[np.floating[Any]]:
        """(B, num_players): each seat's chance to win, in the observer's order."""


#: A policy, a function of one observation and mask, a name, a path, or "module:attribute".
PolicyLike: TypeAlias = Policy | Callable[..., Any] | str | PathLike[str]


def resolve(given: PolicyLike, rules: Rules) -> Policy:
    """Turn a name, a file or a function into a policy, through the installed loader."""
    if isinstance(given, Policy) and not isinstance(given, type):
        warn_of_other_rules(name_of(given), rules_of(given), rules)
        return given
    for loader in entry_points(group="bonny_env.loader"):
        policy: Policy = loader.load()(given, rules)
        return policy
    raise ValueError(f"cannot load the policy {given!r}: bonny-env is on the path but not installed, so pip install it")


def name_of(policy: object) -> str:
    """A policy's `name` attribute, or else its class's name."""
    return str(getattr(policy, "name", type(policy).__name__))


def rules_of(policy: object) -> Rules | None:
    """A policy's `rules` attribute: those that it is ready to play under."""
    rules = getattr(policy, "rules", None)
    return rules if isinstance(rules, Rules) else None


def warn_of_other_rules(name: str, own: Rules | None, rules: Rules | None) -> None:
    if own is not None and rules is not None and own != rules:
        now = rules.to_dict()
        changes = "; ".join(f"{key} {value}, and not {now[key]}" for key, value in own.differences(rules).items())
        warnings.warn(f"{name} was made for other rules: {changes}", RulesMismatchWarning, stacklevel=1)


def ask(
    policy: Policy, observation: Floats, action_mask: Mask, rng: np.random.Generator, rules: Rules
) -> NDArray[np.int64]:
    """`policy.act`, checked. A `PolicyError` names the policy, and has what it saw."""

    def blame(row: int, fault: str) -> PolicyError:
        try:
            view = f"Its view of the position, as seat 0: {observations.decode(observation[row], rules)}"
        except ValueError:
            view = "It overwrote its observation of the position."
        legal = np.flatnonzero(action_mask[row]).tolist()
        error = PolicyError(f"policy {name_of(policy)!r} {fault}. Legal actions: {legal}. {view}")
        error.observation, error.action_mask = observation[row].copy(), action_mask[row].copy()
        return error

    try:
        actions = np.asarray(policy.act(observation, action_mask.copy(), rng))
    except PolicyError:
        raise
    except Exception as error:
        row = _first_that_raises(policy, observation, action_mask, rng)
        raise blame(row, f"raised {type(error).__name__}{_place(error)}: {error}") from error
    if actions.shape != (len(observation),) or actions.dtype.kind not in "iu":
        raise blame(
            0, f"must give integers of shape ({len(observation)},), not {actions.dtype} of shape {actions.shape}"
        )
    chosen = actions.astype(np.int64, copy=False)
    inside = chosen.clip(0, NUM_ACTIONS - 1)
    legal = (inside == chosen) & action_mask.reshape(-1)[np.arange(0, action_mask.size, NUM_ACTIONS) + inside]
    if not legal.all():
        row = int(legal.argmin())
        raise blame(row, f"played the illegal action {actions[row]}")
    return chosen


def _place(error: Exception) -> str:
    """The deepest line of the traceback that is not in an installed library."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if not frame.filename.startswith((sys.prefix, sys.base_prefix))] or frames
    return f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""


def _first_that_raises(policy: Policy, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> int:
    low, high = 0, len(observation)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            policy.act(observation[low:middle], action_mask[low:middle].copy(), rng)
            low = middle
        except Exception:
            high = middle
    return low
