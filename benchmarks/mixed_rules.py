"""A batch of 256 different rules, beside the same games in 256 uniform batches.

python benchmarks/mixed_rules.py

Each uniform batch is as large as the mixed one, so both sides pay the same for each call. All take equally many steps.
"""

import itertools
from pathlib import Path

import numpy as np
from timing import Side, compare, machine, rates

from bonny_agents import load
from bonny_env import BatchEnv, Rules
from bonny_train import Config

GAMES, RULES = 8192, 256
#: Steps before the timing, which mix the phases, and steps of one batch before the next has its turn.
WARM_UP, STEPS = 60, 20


def stepper(rules: Rules | list[Rules], form: str) -> Side:
    batch, rng, bot = BatchEnv(GAMES, rules, seed=0, observation=form), np.random.default_rng(0), load("random")

    def steps(count: int = STEPS) -> int:
        for _ in range(count):
            batch.step(bot.act(out.observation, out.action_mask, rng), out=out)
        return count * GAMES

    out = batch.reset()
    steps(WARM_UP)
    return steps


def in_turn(sides: list[Side]) -> Side:
    return lambda: sum(side() for side in sides)


def main() -> None:
    print(machine())
    rule_range = Config.from_file(Path(__file__).parents[1] / "train" / "configs" / "generalist.toml").rule_range
    listed = list(itertools.islice(dict.fromkeys(rule_range.draw(2 * RULES, seed=0)), RULES))
    for form in ("float", "compact"):
        uniform = in_turn([stepper(rules, form) for rules in listed])
        found = rates({"mixed": in_turn([stepper(listed, form)] * RULES), "uniform": uniform})
        compare(f"{RULES} rules in one batch, {form}", found["mixed"], "a batch for each", found["uniform"])


if __name__ == "__main__":
    main()
