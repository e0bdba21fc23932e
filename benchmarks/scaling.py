"""Time and peak memory of each job at its usual size, and at ten times that, each in a fresh interpreter.

python benchmarks/scaling.py [JOB ...]
"""

import itertools
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from timing import machine

import bonny_agents
import bonny_train
from bonny_env import BatchEnv, Game, Replay, Rules


def histories(steps: int) -> int:
    batch, bot, rng = BatchEnv(4096, seed=0, history=32), bonny_agents.load("random"), np.random.default_rng(0)
    out = batch.reset()
    for _ in range(steps):
        batch.step(bot.act(out.observation, out.action_mask, rng), out=out)
        batch.history()
    return steps


def dataset(games: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MINARI_DATASETS_PATH"] = folder
        return int(bonny_agents.write_dataset("heuristic", "scaling", games=games).total_episodes)


def compare(games: int) -> int:
    """Between equals, which are never told apart."""
    return bonny_agents.compare("champion", "champion", against="heuristic", margin=0, max_games=games).games


def crossplay(games: int) -> int:
    bonny_agents.crossplay(["champion", "heuristic", "greedy"], games=games)
    return games


def payoffs(games: int) -> int:
    return bonny_agents.payoffs(["champion", "heuristic", "greedy"], Rules(3), games).games


def branching(rows: int) -> int:
    batch = BatchEnv(4096, seed=0, observation="compact")
    batch.reset()
    return len(batch.take(np.arange(rows) % len(batch)).resample(seed=0).to_act)


def mixed(rules: int) -> int:
    """Makes a batch with 16 games for each of so many rules, and steps it 100 times."""
    listed = bonny_agents.PolicyFile.load("generalist-v0").rule_range.draw(rules, seed=0)
    batch, bot, rng = BatchEnv(16 * rules, listed, seed=0), bonny_agents.load("random"), np.random.default_rng(0)
    out = batch.reset()
    for _ in range(100):
        batch.step(bot.act(out.observation, out.action_mask, rng), out=out)
    return rules


def benchmark(games: int) -> int:
    return bonny_agents.benchmark("generalist", ["standard", "strangers"], games).games


def series(length: int) -> int:
    """A match of 256 series of this length."""
    bonny_agents.match("adaptive-v0", "heuristic", Rules(3), games=256 * 3 * length, series=length)
    return length


def series_training(length: int) -> int:
    """A GRU, until each of its 64 tables has played about one series of this length."""
    with tempfile.TemporaryDirectory() as out:
        settings = {"architecture": "gru", "games": 64, "steps": 64 * 50 * length, "eval_against": ()}
        bonny_train.train(bonny_train.Config(series=length, series_discount=1, out=out, **settings))
    return length


def review(moves: int) -> int:
    """Of the first game between five random players that lasts so long."""
    rng = np.random.default_rng(0)
    for seed in itertools.count():
        game = Game(Rules(5), seed, record=True)
        for _ in range(moves):
            if not game.is_over:
                game.step(rng.choice(game.legal_actions()))
        if not game.is_over:
            break
    return len(bonny_agents.review(Replay.of(game)).moves) - 1


JOBS: dict[str, tuple[Callable[[int], int], int]] = {
    "histories": (histories, 1000),
    "dataset": (dataset, 1000),
    "compare": (compare, 20_000),
    "crossplay": (crossplay, 20_000),
    "payoffs": (payoffs, 2000),
    "branching": (branching, 500_000),
    "mixed": (mixed, 4096),
    "benchmark": (benchmark, 4000),
    "series": (series, 20),
    "series_training": (series_training, 20),
    "review": (review, 30),
}


def measured(job: Callable[[int], int], warm_up: int, size: int) -> tuple[int, float, float]:
    job(warm_up)
    start = time.perf_counter()
    done = job(size)
    return done, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    print(machine())
    for name in sys.argv[1:] or JOBS:
        job, usual = JOBS[name]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
            for size in (usual, 10 * usual):
                done, seconds, peak = fresh.submit(measured, job, usual // 10, size).result()
                print(f"{name:15} {done:>9,} {seconds:7.2f} s {peak:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
