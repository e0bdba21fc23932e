"""The parts of a batch step, and of a training update, on one thread.

python benchmarks/where_time_goes.py
"""

import cProfile
import pstats
import statistics
import time
from collections import defaultdict
from typing import Any

import numba
import numpy as np
from timing import machine

from bonny_agents.policies.bots import RandomBot
from bonny_env import BatchEnv, observation
from bonny_env.components import Phase
from bonny_env.engine import encode, play, records, write_mask
from bonny_train import Config
from bonny_train.algorithms.ppo.learner import Learner
from bonny_train.run.process import torch_threads
from bonny_train.run.team import Team

GAMES = 4096
compiled = numba.njit(_nrt=False, error_model="numpy")


@compiled
def rules_alone(games: Any, actions: Any) -> None:
    for row in range(len(games)):
        if games[row].phase != Phase.OVER:
            play(games[row], actions[row], False)


@compiled
def observations_alone(games: Any, views: Any) -> None:
    for row in range(len(games)):
        encode(games[row], games[row].to_act, views[row])


@compiled
def masks_alone(games: Any, masks: Any) -> None:
    for row in range(len(games)):
        write_mask(games[row], masks[row])


def step_parts() -> None:
    batch, bot, rng, times = (
        BatchEnv(GAMES, seed=0, threads=1),
        RandomBot(threads=1),
        np.random.default_rng(0),
        defaultdict(list),
    )
    out = batch.reset()

    def timed(name: str, function: Any, *arguments: Any, **keywords: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments, **keywords)
        times[name].append(time.perf_counter() - start)
        return result

    for _ in range(500):
        actions = timed("choosing an action", bot.act, out.observation, out.action_mask, rng)
        timed("the rules", rules_alone, records.take(batch._games, np.arange(GAMES)), actions)
        timed("the observation", observations_alone, batch._games, observation.fields(out.observation))
        timed("the mask", masks_alone, batch._games, out.action_mask.view(np.uint8))
        timed("the whole of BatchEnv.step", batch.step, actions, out=out)
    for name, seconds in times.items():
        print(f"{name:28} {1e9 * statistics.median(seconds) / GAMES:5.0f} ns a game")


def update_parts() -> None:
    with torch_threads(1):
        learner, profile = Learner(Config(threads=1), None, Team(), []), cProfile.Profile()
        learner.improve()
        for _ in range(10):
            profile.runcall(learner.improve)
    spent: dict[str, float] = defaultdict(float)
    for (path, _, name), (*_, cumulative, _) in pstats.Stats(profile).stats.items():  # type: ignore[attr-defined]
        spent[name] += cumulative * ("bonny_" in path)
    parts = {
        "the games": "_advance",
        "inference": "_evaluate",
        "sampling": "sample",
        "targets": "estimate",
        "the update": "update",
    }
    shares = {label: spent[name] / spent["improve"] for label, name in parts.items()}
    for label, share in (shares | {"copies and the rest": 1 - sum(shares.values())}).items():
        print(f"{label:28} {share:5.0%} of training")


if __name__ == "__main__":
    print(machine())
    step_parts()
    update_parts()
