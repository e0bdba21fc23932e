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
from bonny_env.compiler.lanes import WIDTH
from bonny_env.engine import FORMS, write_mask
from bonny_env.engine.batches import vector_code
from bonny_env.engine.batches.blocks import new_blocks

GAMES = 4096
compiled = numba.njit(_nrt=False, error_model="numpy")


@compiled
def rules_alone(blocks: Any, rules: Any, actions: Any) -> None:
    for index in range(len(blocks)):
        vector_code.play_block(blocks[index], rules, actions[index * WIDTH :])


@compiled
def observations_alone(blocks: Any, rules: Any, views: Any) -> None:
    for index in range(len(blocks)):
        vector_code.observe_block(blocks[index], rules, views[index * WIDTH :], WIDTH)


@compiled
def masks_alone(blocks: Any, rules: Any, legal: Any, masks: Any) -> None:
    for index in range(len(blocks)):
        vector_code.find_legal_block(blocks[index], rules, legal[index * WIDTH :], WIDTH)
        for row in range(index * WIDTH, (index + 1) * WIDTH):
            write_mask(legal[row], masks[row])


def step_parts(form: str) -> None:
    env, bot = BatchEnv(GAMES, seed=0, threads=1, observation=form), RandomBot(threads=1)
    out, rng, times, batch = env.reset(), np.random.default_rng(0), defaultdict(list), env._batch
    blocks, rules, spare = batch._blocks, batch._rule_blocks[0], new_blocks(GAMES, 2)

    def timed(name: str, function: Any, *arguments: Any, **keywords: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments, **keywords)
        times[name].append(time.perf_counter() - start)
        return result

    for _ in range(500):
        actions = timed("choosing an action", bot.act, None, out.action_mask, rng)
        timed("checking it", batch.accept, actions, np.ones(GAMES, bool))
        spare.view(np.uint8)[:] = blocks.view(np.uint8)
        timed("the rules", rules_alone, spare, rules, batch._arrays.actions)
        timed("the mask", masks_alone, blocks, rules, batch._arrays.legal, out.action_mask)
        timed("the observation", observations_alone, blocks, rules, out.observation)
        timed("the whole step", env.step, actions, out=out)
    for name, seconds in times.items():
        print(f"{form:8} {name:27} {1e9 * statistics.median(seconds) / GAMES:5.1f} ns a game")


def update_parts() -> None:
    from bonny_train import Config
    from bonny_train.algorithms.ppo.learner import Ppo
    from bonny_train.run.process_group import torch_threads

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
    for word, part in (("step", lambda: [step_parts(form) for form in FORMS]), ("update", update_parts)):
        if word in sys.argv or len(sys.argv) == 1:
            part()
