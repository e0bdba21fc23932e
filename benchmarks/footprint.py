"""Start-up time and memory, each in a fresh interpreter.

python benchmarks/footprint.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from timing import machine

FIRST_STEPS = {
    "Game": "from bonny_env import Game; Game().step(1)",
    "BatchEnv": "from bonny_env import BatchEnv; batch = BatchEnv(4096); batch.reset(); batch.step([1] * 4096)",
    "AEC env": "from bonny_env import bonny_v0; env = bonny_v0.env(); env.reset(); env.step(1)",
}
PEAK = "import resource; peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024\n"
STEPS = """
import numpy as np, bonny_agents, bonny_env
batch, bot, rng = bonny_env.BatchEnv(10_000), bonny_agents.load("random"), np.random.default_rng(0)
out = batch.reset()
for step in range(1, 10_001):
    batch.step(bot.act(out.observation, out.action_mask, rng), out=out)
    if step in (1000, 10_000):
        print(f"peak after {step * 10_000:,} steps: {peak():.0f} MB")
"""
MATCH = """
import bonny_agents
for games in (1_000_000, 10_000_000):
    bonny_agents.match("heuristic", "heuristic", games=games)
    print(f"peak after a match of {games:,} games: {peak():.0f} MB")
"""


def seconds(code: str, **environment: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True)
    return time.perf_counter() - start


def main() -> None:
    print(machine())
    for name, code in FIRST_STEPS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds(code, NUMBA_CACHE_DIR=cache)
            warm = statistics.median(seconds(code, NUMBA_CACHE_DIR=cache) for _ in range(5))
        print(f"{name}: first step after {cold:.1f} s with no cache, {warm:.2f} s with one", flush=True)
    seconds(PEAK + STEPS)
    seconds(PEAK + MATCH)


if __name__ == "__main__":
    main()
