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
    """A policy chooses actions for a batch of observations.

    It is asked only where it has a choice. The rows come from many games, and nothing says which, so a policy that
    remembers must be a `MemoryPolicy`.
    """

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.integer]:
        """Return (B,) legal actions for (B, size) observations and (B, 70) masks. Take all randomness from `rng`."""


@runtime_checkable
class StochasticPolicy(Policy, Protocol):
    """A policy with this method can state its probabilities."""

    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.floating]:
        """Return the (B, 70) probabilities from which `act` draws."""


@runtime_checkable
class ValuePolicy(Policy, Protocol):
    """A policy with this method can say who is likely to win."""

    def values(self, observation: Floats) -> NDArray[np.floating]:
        """Return each seat's chance to win as (B, players), with the observer's first."""


@runtime_checkable
class MemoryPolicy(Protocol):
    """A policy with these methods is told what has happened, and keeps a state for each seat of each game.

    The state is made anew when a game starts. With `PolicyInfo(remembers_series=True)` it lasts for a whole series. A
    seat can wait at most 2,048 events for its next choice.

    It can play wherever other policies can, except where there is no past to tell it: in the exact solver, as the guide
    of a search, in `SelfPlayEnv.ask`, in JAX, and in `advise` on a bare position.

    If `set_opponents` seats it in the middle of a game, it begins with the events that the env has kept. Snapshots and
    checkpoints hold its states unless they are objects. Such a seat then gets a new state, and its game's events so
    far.
    """

    def initial_state(self, count: int) -> Array:
        """Return an array of any dtype, `object` included, whose leading axis is `count`."""

    def act_from(
        self, state: Array, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[NDArray[np.integer], Array]:
        """Return the (B,) actions, and the next state with the same shape and dtype.

        `events` is (B, N, 4) and padded in front, as `bonny_env.history` describes. It has all that the seat has seen
        since it was last asked, with its own last move and the forced moves. The first time, it begins at the deal.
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
