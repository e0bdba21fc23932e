"""The bots that follow fixed rules. They act on whole batches, in compiled code."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bonny_agents.dice import rerolls
from bonny_agents.policies import bot_moves as bots, sampling
from bonny_agents.policies.inputs import as_masks, as_observations
from bonny_env import Rules
from bonny_env.engine.layout import VIEW
from bonny_env.policy import Floats, Mask
from bonny_env.support.threads import available_cores, run_rows

#: These bots are so quick that a second thread pays only on this many rows each.
_MIN_ROWS = 2048


class RandomBot:
    """Plays every legal action with the same chance. `threads` defaults to all cores."""

    name = "random-v0"

    def __init__(self, rules: Rules | None = None, threads: int | None = None) -> None:
        self._threads = threads or available_cores()

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        masks = as_masks(action_mask)
        chosen = np.empty(len(masks), np.int64)
        key = rng.bit_generator.random_raw() >> 1
        run_rows(sampling.choose_evenly, len(masks), self._threads, masks, key, chosen, min_rows=_MIN_ROWS)
        return chosen

    def probabilities(self, observation: Floats, action_mask: Mask) -> NDArray[np.float64]:
        masks = as_masks(action_mask)
        return np.asarray(masks / np.maximum(masks.sum(axis=1, keepdims=True), 1))


class GreedyBot:
    """Never rerolls, bombs the richest seat, and plays `coin`, `skulls` and `forbidden` whenever it can."""

    name = "greedy-v0"

    def __init__(self, rules: Rules, threads: int | None = None) -> None:
        self.rules, self._threads = rules, threads or available_cores()

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        return _moves(bots.greedy_moves, observation, action_mask, self._threads, self.rules.num_players)


class HeuristicBot:
    """Rerolls for the best expected turn, and plays the card that is worth most. `docs/arena.md` defines it."""

    name = "heuristic-v0"

    def __init__(self, rules: Rules, threads: int | None = None) -> None:
        self.rules, self._settings, self._threads = rules, heuristic_settings(rules), threads or available_cores()

    def act(self, observation: Floats, action_mask: Mask, rng: np.random.Generator) -> NDArray[np.int64]:
        return _moves(bots.heuristic_moves, observation, action_mask, self._threads, *self._settings)


@functools.lru_cache(maxsize=64)
def heuristic_settings(rules: Rules) -> tuple[NDArray[np.uint8], int, int, bool]:
    """What the heuristic's kernels need: a reroll for every situation, and the rules that it heeds."""
    plans = rerolls.for_all_dice(rerolls.plan, turn_worths(rules), rules)
    return plans, rules.num_players, rules.target_coins, rules.skulls_card_is_free


def turn_worths(rules: Rules) -> rerolls.Table:
    """(256, 2): the coins that a turn's last faces are worth to the heuristic, without and with a playable `skulls`."""
    showing = rerolls.SHOWING @ np.array([1, 0.55, 1 + 0.8 / (rules.num_players - 1), 0])
    return np.stack([np.where(rerolls.IS_BUST, bust, showing) for bust in (-0.45, 2 + showing)], axis=1)


def _moves(kernel: Any, observation: Floats, action_mask: Mask, threads: int, *settings: Any) -> NDArray[np.int64]:
    views = np.frombuffer(as_observations(observation).reshape(-1).data, VIEW)
    chosen = np.empty(len(views), np.int64)
    run_rows(
        kernel, len(views), threads, views, as_masks(action_mask, len(views)), *settings, chosen, min_rows=_MIN_ROWS
    )
    return chosen
