"""The bots that follow fixed rules. They act on whole batches, in compiled code."""

import functools
from collections.abc import Callable, Hashable

import numpy as np

from bonny_agents.kernels import bot_moves, sampling
from bonny_env import Rules
from bonny_env.compiler import run_rows
from bonny_env.odds import rerolls
from bonny_env.odds.dice_values import BUST, turn_values
from bonny_env.policy import BuiltInPolicy, DefaultName, PolicyInfo, as_inputs, as_masks
from bonny_env.seating import CompiledPolicy
from bonny_env.support import Array, Doubles, Floats, Ints, Mask, available_cores

#: These bots are so quick that a second thread pays only on this many rows each.
_MIN_ROWS = 2048
#: The rules that both bots read, and those that the heuristic's rerolls follow besides.
_BOTS_READ = ("num_players", "target_coins", "skulls_card_is_free")
_PLANS_FOLLOW = ("num_players", "reserve_exactly_one", "skull_counts_as_reserve", "sides")


class RandomBot(BuiltInPolicy):
    """Plays every legal action with the same chance. `threads` defaults to all cores."""

    name = DefaultName("random-v0")

    def __init__(self, rules: Rules | None = None, threads: int | None = None) -> None:
        self._threads = threads or available_cores()

    def _describe(self) -> PolicyInfo:
        return PolicyInfo(thread_safe=True, settings={"bot": RandomBot.name})

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        masks = as_masks(action_mask)
        chosen, room = np.empty(len(masks), np.int64), np.empty(len(masks), np.uint8)
        key = rng.bit_generator.random_raw() >> 1
        run_rows(sampling.choose_evenly, len(masks), self._threads, masks, key, chosen, room, min_rows=_MIN_ROWS)
        return chosen

    def probabilities(self, observation: Floats, action_mask: Mask) -> Doubles:
        masks = as_masks(action_mask)
        return np.asarray(masks / np.maximum(masks.sum(axis=1, keepdims=True), 1))

    def rules_key(self, rules: Rules) -> Hashable:
        return None


class _CompiledBot(BuiltInPolicy):
    """The seating asks it from within its kernel, unless somebody has replaced `act`."""

    _moves: Callable[..., None]
    _chooser: Callable[[], int]
    _reads: tuple[str, ...]

    def __init__(self, rules: Rules, threads: int | None = None) -> None:
        self._threads = threads or available_cores()
        self._shipped_name = self.name
        self._play_under(rules)

    def _describe(self) -> PolicyInfo:
        return PolicyInfo(rules=self.rules, thread_safe=True, settings={"bot": self._shipped_name})

    def _play_under(self, rules: Rules) -> None:
        self.rules = rules
        self._settings = self._settings_for(rules)

    def _settings_for(self, rules: Rules) -> Array:
        return _plain_settings(rules)

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> Ints:
        floats, masks = as_inputs(observation, action_mask)
        chosen = np.empty(len(floats), np.int64)
        arguments = (floats, masks, self._settings, chosen)
        run_rows(type(self)._moves, len(floats), self._threads, *arguments, min_rows=_MIN_ROWS)
        return chosen

    compiled_method = staticmethod(act)

    def rules_key(self, rules: Rules) -> Hashable:
        """A subclass may read any rule."""
        return tuple(getattr(rules, name) for name in self._reads) if "_reads" in vars(type(self)) else rules

    def compiled_form(self, with_rule_features: bool) -> CompiledPolicy | None:
        return CompiledPolicy(type(self)._chooser(), self._settings)


@functools.lru_cache(maxsize=64)
def _plain_settings(rules: Rules) -> Array:
    settings = np.zeros(1, bot_moves.SETTINGS)
    settings["seats"], settings["target_coins"] = rules.num_players, rules.target_coins
    settings["skulls_card_is_free"] = rules.skulls_card_is_free
    return settings


@functools.lru_cache(maxsize=64)
def _heuristic_settings(rules: Rules, bust: float) -> Array:
    """Version 0 takes `skulls` to pay both its coins and the die, whatever the rules say."""
    settings = _plain_settings(rules).copy()
    settings["quality"] = np.array(list(rules.sides.values())) @ bot_moves.FACE_QUALITY
    settings["plans"] = _plans(Rules(first_player=0, **{name: getattr(rules, name) for name in _PLANS_FOLLOW}), bust)
    return settings


@functools.lru_cache(maxsize=64)
def _plans(rules: Rules, bust: float) -> Array:
    return rerolls.for_all_dice(rerolls.plan, turn_values(rules, bust), rules)


class GreedyBot(_CompiledBot):
    """Never rerolls, bombs the richest seat, and plays `coin`, `skulls` and `forbidden` whenever it can."""

    name = DefaultName("greedy-v0")
    _reads = _BOTS_READ
    _moves, _chooser = bot_moves.greedy_moves, bot_moves.greedy_chooser


class HeuristicBot(_CompiledBot):
    """Rerolls for the best expected turn, and plays the card that is worth most. `docs/policies.md` defines it."""

    name = DefaultName("heuristic-v0")
    _reads = _BOTS_READ + _PLANS_FOLLOW
    _moves, _chooser = bot_moves.heuristic_moves, bot_moves.heuristic_chooser
    _bust = BUST

    def _settings_for(self, rules: Rules) -> Array:
        return _heuristic_settings(rules, self._bust)


class BiasedHeuristic(HeuristicBot):
    """A heuristic whose rerolls are reckless or timid, since it takes a bust to be worth `bust` coins."""

    _reads = HeuristicBot._reads

    def __init__(self, rules: Rules, name: str, bust: float) -> None:
        self.name = DefaultName(name)
        self._bust = bust
        super().__init__(rules)
