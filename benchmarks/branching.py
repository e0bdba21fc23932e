"""`take` and `resample` beside `step`, on one core.

python benchmarks/branching.py

`take` copies each of 4,096 games in mid-play 16 times, and the other two work on those 65,536 rows.
"""

import numpy as np
from timing import Side, compare, machine, rates

from bonny_agents import load
from bonny_env import BatchEnv, Rules

GAMES, COPIES = 4096, 16
#: Steps before the timing, which mix the phases.
WARM_UP = 300


def sides(rules: Rules | list[Rules], history: int) -> dict[str, Side]:
    batch, rng = BatchEnv(GAMES, rules, seed=0, threads=1, history=history), np.random.default_rng(0)
    bot, out, rows = load("random", threads=1), batch.reset(), np.arange(GAMES).repeat(COPIES)
    for _ in range(WARM_UP):
        batch.step(bot.act(out.observation, out.action_mask, rng), out=out)
    stepped, resampled = batch.take(rows), batch.take(rows)
    after_step, after_resample = stepped.current(), resampled.current()

    def step() -> int:
        return len(stepped.step(bot.act(after_step.observation, after_step.action_mask, rng), out=after_step).to_act)

    return {
        "take": lambda: len(batch.take(rows)),
        "resample": lambda: len(resampled.resample(seed=0, out=after_resample).to_act),
        "both": lambda: len(batch.take(rows).resample(seed=0).to_act),
        "step": step,
    }


def main() -> None:
    print(machine())
    mixed = [Rules(2 + target % 4, target_coins=target) for target in range(8, 40)]
    for label, rules, history in (
        ("2 players", Rules(2), 0),
        ("4 players", Rules(4), 0),
        ("32 mixed rules", mixed, 0),
        ("4 players, history=32", Rules(4), 32),
        ("4 players, history=256", Rules(4), 256),
    ):
        found = rates(sides(rules, history))
        for name in ("take", "resample", "both"):
            compare(f"{name}, {label}", found[name], "step, with random moves", found["step"])


if __name__ == "__main__":
    main()
