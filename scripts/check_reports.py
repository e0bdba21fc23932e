"""How often `compare_reports` gives a verdict on two methods that are equally good, by simulation.

It ends with status 1 if that is more than one case in twenty.
"""

import sys
from collections.abc import Sequence

import numpy as np

from bonny_agents import Report, Score, compare_reports
from bonny_agents.arena.statistics import rate_and_interval

CASES, GAMES = 2000, 1000
#: How a seed's win rate differs from its method's, for a spread of 1.
DRAWS = {
    "normal": lambda rng, runs: rng.standard_normal((runs, 1)),
    "skewed": lambda rng, runs: 1 - rng.standard_exponential((runs, 1)),
    "some fail": lambda rng, runs: 0.3 - (rng.random((runs, 1)) < 0.3),
}
#: Each method's seeds, each method's spread, and the draw.
SETTINGS = [
    ((3, 3), (0.002, 0.002), "normal"),
    ((3, 3), (0.05, 0.05), "normal"),
    ((10, 10), (0.05, 0.05), "normal"),
    ((2, 8), (0.06, 0.02), "normal"),
    ((3, 3), (0.04, 0.04), "skewed"),
    ((3, 20), (0.04, 0.04), "skewed"),
    ((3, 3), (0.15, 0.15), "some fail"),
    ((3, 20), (0.15, 0.15), "some fail"),
]


def report_of(wins: Sequence[Sequence[int]]) -> Report:
    """From the wins of each run on each task."""

    def score(task: int, won: int) -> Score:
        rate, (low, high) = rate_and_interval(np.array([GAMES - won, won]), 1)
        return Score(f"rules.{task}", "rules", rate, (low, high), 0.5, (0.5, 0.5), 0.5 - rate, (0.5 - high, 0.5 - low))

    runs = tuple(tuple(score(task, won) for task, won in enumerate(run)) for run in wins)
    return Report(tuple(map(str, range(len(runs)))), runs, GAMES, 0)


def verdicts(
    seeds: Sequence[int], spreads: Sequence[float], draw: str, cases: int, lead: float = 0
) -> list[str | None]:
    """The first method wins `lead` more often, on both of two tasks."""
    rng = np.random.default_rng(0)

    def method(index: int) -> Report:
        skill = spreads[index] * DRAWS[draw](rng, seeds[index]) + lead * (index == 0)
        return report_of(rng.binomial(GAMES, np.clip(skill + np.array([0.3, 0.4]), 0, 1)))

    return [compare_reports(method(0), method(1))["rules"].better for _ in range(cases)]


if __name__ == "__main__":
    rates = []
    for setting in SETTINGS:
        rates.append(1 - verdicts(*setting, CASES).count(None) / CASES)
        print(*setting, f"{rates[-1]:.1%}", flush=True)
    sys.exit(max(rates) > 0.05)
