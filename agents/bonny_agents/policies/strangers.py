"""The moves of the strangers that `storage.shipped` lists. Golden tests pin them."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from bonny_agents.networks import rival_counts
from bonny_agents.policies.bots import BiasedHeuristic
from bonny_agents.storage.shipped import STRANGERS, unambiguous
from bonny_env import Rules, actions
from bonny_env.observation import fields
from bonny_env.policy import BuiltInPolicy, DefaultName, PolicyInfo, as_masks, as_observations, resolve
from bonny_env.support import Array, Events, Floats, Ints, Mask


def _truce(counts: Array, partner: int) -> Array:
    is_broken = counts["bombs"][:, partner, :1] > 0
    return np.asarray((np.arange(counts["bombs"].shape[1]) == partner) == is_broken)


#: From the (B, seats) coins, or from the counts and the number of seats, to a score for each seat.
AIMS_BY_SIGHT: dict[str, Callable[[Array], Array]] = {
    "leader": lambda coins: coins,
    "next": lambda coins: np.arange(coins.shape[1]) == 1,
    "previous": lambda coins: np.arange(coins.shape[1]) == coins.shape[1] - 1,
    "second": lambda coins: np.arange(coins.shape[1]) == 2,
}
AIMS_BY_MEMORY: dict[str, Callable[[Array, int], Array]] = {
    "same": lambda counts, _: counts["last_target"][:, 0],
    "grudge": lambda counts, _: counts["last_bomber"][:, 0],
    "long_grudge": lambda counts, _: counts["bombs"][:, :, 0],
    "truce_previous": lambda counts, seats: _truce(counts, seats - 1),
    "truce_next": lambda counts, _: _truce(counts, 1),
    "follow": lambda counts, _: counts["latest_target"],
    "gang": lambda counts, _: counts["bombs"][:, 1:].sum(axis=1),
}


def stranger(name: str, rules: Rules) -> BuiltInPolicy:
    habit = STRANGERS[name]
    if habit.bust is not None:
        return BiasedHeuristic(rules, name, habit.bust)
    return (Stranger if habit.aim in AIMS_BY_SIGHT else RememberingStranger)(rules, name)


class _Aiming(BuiltInPolicy):
    """Plays as its base does, but bombs a rival with coins that has the highest score.

    Among several it keeps its base's choice, or else takes the richest, and then the nearest.
    """

    def __init__(self, rules: Rules, name: str) -> None:
        self.name = self._shipped_name = DefaultName(name)
        self._habit = STRANGERS[name]
        self._play_under(rules)

    def _describe(self) -> PolicyInfo:
        return PolicyInfo(rules=self.rules, thread_safe=True, settings={"bot": self._shipped_name})

    def _play_under(self, rules: Rules) -> None:
        """A shipped network has a file for each size of table."""
        self.rules = rules
        self._base: Any = resolve(unambiguous(self._habit.base), rules)

    def rules_key(self, rules: Rules) -> Hashable:
        return self._base.rules_key(rules)  # type: ignore[no-any-return]

    def _play(
        self, floats: Floats, action_mask: Mask, rng: np.random.Generator, scores: Callable[[Array, Array], Array]
    ) -> Ints:
        """`scores` takes the rows in which it bombs, and their coins."""
        masks, seats = as_masks(action_mask, len(floats)), self.rules.num_players
        chosen: Ints = self._base.act(floats, masks, rng)
        if len(rows := np.flatnonzero(masks[:, actions.FIRST_BOMB])):
            coins = fields(floats)["seats"]["coins"][rows, :seats]
            score = np.where(coins > 0, scores(rows, coins)[..., :seats], -1)[:, 1:]
            is_best = score == score.max(axis=1, keepdims=True)
            is_bases = np.arange(seats - 1) == chosen[rows, None] - actions.FIRST_BOMB
            chosen[rows] = actions.FIRST_BOMB + np.where(is_best, 2 * is_bases + coins[:, 1:], -1).argmax(axis=1)
        return chosen


class Stranger(_Aiming):
    """One whose habit needs no memory."""

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        aim = AIMS_BY_SIGHT[self._habit.aim]
        return self._play(as_observations(observation), action_mask, rng, lambda _, coins: aim(coins))


class RememberingStranger(_Aiming):
    """One whose habit depends on who has bombed whom."""

    initial_state = staticmethod(rival_counts.initial_state)

    def act_from(
        self, state: Floats, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        floats = as_observations(observation)
        seats = self.rules.num_players
        aim = AIMS_BY_MEMORY[self._habit.aim]
        state = rival_counts.updated(state, floats, events, seats)
        return self._play(floats, action_mask, rng, lambda rows, _: aim(rival_counts.named(state[rows]), seats)), state
