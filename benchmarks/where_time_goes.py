"""The parts of a batch step, and of a training update, on one thread.

python benchmarks/where_time_goes.py [step] [update]
"""

import cProfile
import pstats
import statistics
import sys
import time
from collections import defaultdict
from typing import Any

import numba
import numpy as np
from timing import machine

from bonny_agents.policies.bots import RandomBot
from bonny_env import BatchEnv
from bonny_env.components import Phase
from bonny_env.engine import FORMS, play_move, write_mask, write_view

GAMES = 4096
compiled = numba.njit(_nrt=False, error_model="numpy")


@compiled
def rules_alone(games: Any, actions: Any) -> None:
    for row in range(len(games)):
        if games[row].phase != Phase.OVER:
            play_move(games[row], actions[row], False, None, None)


@compiled
def observations_alone(games: Any, views: Any, marker: Any) -> None:
    for row in range(len(games)):
        write_view(games[row], games[row].to_act, views[row], marker)


@compiled
def masks_alone(games: Any, masks: Any) -> None:
    for row in range(len(games)):
        write_mask(games[row], masks[row])


def step_parts() -> None:
    batches = {name: BatchEnv(GAMES, seed=0, threads=1, observation=name) for name in FORMS}
    outs = {name: batch.reset() for name, batch in batches.items()}
    bot, rng, times = RandomBot(threads=1), np.random.default_rng(0), defaultdict(list)
    positions, masks = batches["float"]._batch.games, outs["float"].action_mask
    games = positions.records

    def timed(name: str, function: Any, *arguments: Any, **keywords: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments, **keywords)
        times[name].append(time.perf_counter() - start)
        return result

    for _ in range(500):
        actions = timed("choosing an action", bot.act, None, masks, rng)
        timed("the rules", rules_alone, positions[np.arange(GAMES)].records, actions)
        timed("the mask", masks_alone, games, masks)
        timed("filling the floats with a constant", outs["float"].observation.view(np.uint8).fill, 1)
        for name, out in outs.items():
            timed(f"the {name} observation", observations_alone, games, out.observation, FORMS[name].marker)
        for name, out in outs.items():
            timed(f"the whole of a {name} step", batches[name].step, actions, out=out)
    for name, seconds in times.items():
        print(f"{name:36} {1e9 * statistics.median(seconds) / GAMES:5.0f} ns a game")


def update_parts() -> None:
    from bonny_train import Config
    from bonny_train.algorithms.ppo.learner import Ppo
    from bonny_train.run.threads import torch_threads

    with torch_threads(1):
        learner, profile = Ppo(Config(threads=1), []), cProfile.Profile()
        learner.improve(0, 0)
        for update in range(1, 11):
            profile.runcall(learner.improve, update, 0)
    spent: dict[str, float] = defaultdict(float)
    for (path, _, name), (*_, cumulative, _) in pstats.Stats(profile).stats.items():  # type: ignore[attr-defined]
        spent[name] += cumulative * ("bonny_" in path and "optimizer" not in path)
    parts = {
        "the games, with the dice's luck": "step",
        "the network's choices": "act",
        "targets": "estimate",
        "the update": "update",
    }
    shares = {label: spent[name] / spent["improve"] for label, name in parts.items()}
    for label, share in (shares | {"copies and the rest": 1 - sum(shares.values())}).items():
        print(f"{label:36} {share:5.0%} of training")


if __name__ == "__main__":
    print(machine())
    for word, part in (("step", step_parts), ("update", update_parts)):
        if word in sys.argv or len(sys.argv) == 1:
            part()
