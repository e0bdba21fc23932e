"""The methods that a policy can have. It is handed what its seat sees, and never a game."""

import abc
from collections.abc import Callable, Hashable
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypeGuard, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from bonny_env.rules import Rules
from bonny_env.support import Array, Events, Floats, Mask

T = TypeVar("T")


@runtime_checkable
class Policy(Protocol):
    """Chooses actions for a batch of observations."""

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.integer]:
        """(B,) legal actions for (B, size) observations and (B, 70) masks. All randomness comes from `rng`."""


@runtime_checkable
class StochasticPolicy(Policy, Protocol):
    """A policy that can state its probabilities."""

    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.floating]:
        """(B, 70): what `act` draws from."""


@runtime_checkable
class ValuePolicy(Policy, Protocol):
    """A policy that can say who is likely to win."""

    def values(self, observation: Floats) -> NDArray[np.floating]:
        """(B, num_players): each seat's chance to win, in the observer's order."""


@runtime_checkable
class MemoryPolicy(Protocol):
    """A policy that is told what has happened. Each seat of each game has a state of its own, from its start.

    With `PolicyInfo(remembers_series=True)`, that state lasts for a whole series of games.
    """

    def initial_state(self, count: int) -> Array:
        """An array of any dtype, `object` too, whose leading axis is `count`."""

    def act_from(
        self, state: Array, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[NDArray[np.integer], Array]:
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


#: The numbers that describe a drawn stranger's habits to a network.
HABIT_SIZE = 38


class DrawnPolicy(abc.ABC):
    """What the seating knows of a `MemoryPolicy` whose seats each have habits of their own for a series.

    The seating gives it its first states, with habits that follow from the seed of the series's first game.
    """

    #: How many random numbers one seat's habits are drawn from.
    draws: int

    @abc.abstractmethod
    def drawn_state(self, uniforms: Array) -> Array:
        """New states, from (B, draws) numbers from 0 to below 1."""

    @abc.abstractmethod
    def habit_features(self, state: Array) -> Floats:
        """(B, HABIT_SIZE), from 0 to 1."""


@runtime_checkable
class SharedAcrossRules(Protocol):
    """A policy, or a function that makes one, of which one copy can serve several rules in a mixed batch."""

    def rules_key(self, rules: Rules) -> Hashable:
        """Equal for rules under which it plays alike."""


AnyPolicy: TypeAlias = Policy | MemoryPolicy
#: A policy, a mixture, a function of one observation and mask, a name, a path, or "module:attribute".
PolicyLike: TypeAlias = AnyPolicy | Population | Callable[..., Any] | str | PathLike[str]


def is_policy(given: object) -> TypeGuard[AnyPolicy]:
    return isinstance(given, Policy | MemoryPolicy) and not isinstance(given, type)


def members_of(policy: T) -> tuple[tuple[T, float], ...]:
    """With their chances. A policy that is no mixture is its own only one."""
    return policy.members if isinstance(policy, Population) else ((policy, 1.0),)


def reads_events(policy: AnyPolicy) -> bool:
    """A mixture has a state, but needs events only for members that do."""
    return any(isinstance(member, MemoryPolicy) for member, _ in members_of(policy))
