"""`BatchEnv`'s vector code beside its scalar rules, with each option that changes the work, on one thread.

python benchmarks/vector_code.py
"""

from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
from interfaces import warmed
from timing import Side, compare, machine, rates

from bonny_agents.policies.bots import RandomBot
from bonny_env import BatchEnv, Rules
from bonny_env.compiler.lanes import WIDTH
from bonny_env.engine import VectorBatch

#: What a loop does besides stepping.
Extra = Callable[[BatchEnv, Any], object]
LINES: dict[str, dict[str, Any]] = {
    "floats": {},
    "compact": {"observation": "compact"},
    "1 game": {"games": 1},
    "16 games": {"games": 16},
    "skip_forced": {"skip_forced": True},
    "a target of 3": {"target_coins": 3},
    "state() in each step": {"extra": lambda batch, _: batch.state()},
    "game(0) in each step": {"extra": lambda batch, _: batch.game(0)},
    "reset(where=) in each step": {
        "autoreset": False,
        "extra": lambda batch, out: batch.reset(where=out.to_act < 0, out=out),
    },
}


def side(seats: int, games: int = 4096, target_coins: int = 20, extra: Extra | None = None, **options: Any) -> Side:
    batch, bot = BatchEnv(games, Rules(seats, target_coins), 0, threads=1, **options), RandomBot(threads=1)
    out, rng = batch.reset(), np.random.default_rng(0)

    def step() -> int:
        batch.step(bot.act(out.observation, out.action_mask, rng), out=out)
        if extra:
            extra(batch, out)
        return games

    return warmed(step)


if __name__ == "__main__":
    print(f"{machine()}, vectors of {WIDTH} bytes")
    for seats in (2, 5):
        for name, options in LINES.items():
            sides = {}
            for is_vector in (True, False):
                with mock.patch.object(VectorBatch, "pays", return_value=is_vector):
                    sides[is_vector] = side(seats, **options)
            measured = rates(sides, seconds=0.15)
            compare(f"{seats}p {name}", measured[True], "the scalar rules", measured[False])
