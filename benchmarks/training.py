"""Training time to a win rate against `heuristic`: the default settings against `baseline.toml`.

Time is the trainer's own count, which leaves out compiling and the matches. A run stops once it is there.

python benchmarks/training.py
"""

import statistics
import tempfile
from pathlib import Path

from timing import machine

from bonny_agents import match
from bonny_train import Config, Progress, train

TARGET = 0.66
BASELINE = Path(__file__).parent.parent / "train" / "configs" / "baseline.toml"
#: Matches come this many times in a run: a short one, and where that is close, a long one that decides.
LOOKS = 40


def seconds_to_target(config: Config) -> float:
    """A run that ends below it counts with its whole length, which is less than it would have needed."""
    looks, rate = 0, 0.0

    def look(progress: Progress) -> bool:
        nonlocal looks, rate
        if progress.done * LOOKS >= looks + 1:
            looks += 1
            rate = match(progress.policy, "heuristic", config.rules, 2000, looks).win_rate
            if rate >= TARGET - 0.02 or progress.done == 1:
                rate = match(progress.policy, "heuristic", config.rules, 20_000, LOOKS + looks).win_rate
        return rate < TARGET

    with tempfile.TemporaryDirectory() as folder:
        run = train(config.updated({"out": folder, "eval_seconds": 0, "final_games": 0}), callback=look)
    print(
        f"  {rate:.1%} after {run.steps:,} steps in {run.seconds:.1f} s" + " (short of it)" * (rate < TARGET),
        flush=True,
    )
    return run.seconds


def main() -> None:
    print(machine())
    sides = {"defaults": Config(), "baseline": Config.from_file(BASELINE)}
    times: dict[str, list[float]] = {name: [] for name in sides}
    for seed in range(3):
        for name, config in sides.items():
            print(f"{name}, seed {seed}:", end="")
            times[name].append(seconds_to_target(config.updated({"seed": seed})))
    ours, theirs = (statistics.median(each) for each in times.values())
    print(f"median time to {TARGET:.0%}: {ours:.1f} s against {theirs:.1f} s, a share of {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
