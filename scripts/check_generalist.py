"""Measures the generalist and its judge, as docs/across-rules.md reports them. Name the parts to run.

python scripts/check_generalist.py [champions] [drawn] [exploitability] [judge]

It ends with status 1 if a target is missed.
"""

import sys
import warnings

import numpy as np

from bonny_agents import PolicyFile, RulesMismatchWarning, exact, load, match
from bonny_agents.arena.results import as_percent
from bonny_env import Rules

POLICY = "generalist-v0"


def champions() -> bool:
    """Target: within 1.5 points of the fair share."""
    results = [match(POLICY, "champion-v1", Rules(players), 100_000) for players in (2, 3, 4, 5)]
    for result in results:
        print(f"{result.rules.num_players} players: {as_percent(result.win_rate, result.interval)}", flush=True)
    return all(result.win_rate >= 1 / result.rules.num_players - 0.015 for result in results)


def drawn() -> bool:
    """Target: above the fair share against heuristic, under each of 50 rules from its range."""
    listed, lowest = PolicyFile.load(POLICY).rule_range.draw(50, seed=1), {}
    for name in (POLICY, "champion-v1"):
        results = [match(name, "heuristic-v0", rules, 10_000) for rules in listed]
        fair = np.array([(1 - each.truncated / each.games) / each.rules.num_players for each in results])
        leads = 100 * (np.array([each.win_rate for each in results]) - fair)
        clear = sum(each.interval[0] > share for each, share in zip(results, fair, strict=True))
        print(
            f"{name}: above the fair share in {(leads > 0).sum()}, and by its whole interval in {clear}; "
            f"{leads.mean():+.1f} points on average, and {leads.min():+.1f} under "
            f"{listed[leads.argmin()].differences(Rules())}",
            flush=True,
        )
        lowest[name] = leads.min()
    return bool(lowest[POLICY] > 0)


def exploitability() -> bool:
    """Target: under 1 point, with two players and no cards."""
    gains = {}
    for name in (POLICY, "champion-v1", "heuristic-v0"):
        gains[name] = {goal: exact.exploitability(name, Rules.dice_only(target_coins=goal)) for goal in (5, 10, 20, 40)}
        print(f"{name}:", ", ".join(f"{100 * gain:.2f} at {goal}" for goal, gain in gains[name].items()), flush=True)
    return max(gains[POLICY].values()) < 0.01


def judge() -> bool:
    """Target: five times less variance between near equals, with two players and a target of 8."""
    rules, cuts = Rules(target_coins=8), []
    rivals = load(POLICY, rules, temperature=1), "heuristic-v0", "champion-v1"
    for rival in rivals:
        for name in ("generalist-judge-v0", "judge-v0"):
            result = match(POLICY, rival, rules, 4000, adjust=name, keep_outcomes=True)
            cuts.append(result.outcomes.var() / result.adjusted.outcomes.var())
            label = result.standings[1].name
            print(f"against {label}, {result.adjusted.win_rate:.1%}: {name} cuts {cuts[-1]:.1f}x", flush=True)
    return bool(cuts[0] >= 5)


if __name__ == "__main__":
    warnings.simplefilter("ignore", RulesMismatchWarning)
    met = [part() for part in (champions, drawn, exploitability, judge) if part.__name__ in sys.argv]
    sys.exit(not all(met) if met else __doc__)
