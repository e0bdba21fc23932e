"""Measures the generalist and its judge, as docs/across-rules.md reports them. Name the parts to run.

python scripts/check_generalist.py [champions] [dice] [exploitability] [judge]

It ends with status 1 if a target is missed.
"""

import sys
import warnings

import numpy as np

from bonny_agents import RulesMismatchWarning, exact, load, match
from bonny_agents.arena.results import as_percent
from bonny_env import RuleRange, Rules

POLICY, EARLIER = "generalist-v1", "generalist-v0"


def any_dice(rules: Rules) -> list[Rules]:
    """These rules with 50 sets of dice. Each colour is drawn uniformly from the playable ones."""
    return RuleRange(rules, {"sides": dict.fromkeys(rules.sides, "playable")}).draw(50, seed=1)


def champions() -> bool:
    """Target: within 2 points of the fair share."""
    results = [match(POLICY, "champion-v1", Rules(players), 100_000) for players in (2, 3, 4, 5)]
    for result in results:
        print(f"{result.rules.num_players} players: {as_percent(result.win_rate, result.interval)}", flush=True)
    return all(result.win_rate >= 1 / result.rules.num_players - 0.02 for result in results)


def dice() -> bool:
    """Target: above the fair share against heuristic, with two players and each set of dice."""
    listed, lowest = any_dice(Rules()), {}
    for name in (POLICY, EARLIER):
        results = [match(name, "heuristic-v0", rules, 4000) for rules in listed]
        fair = np.array([(1 - each.truncated / each.games) / 2 for each in results])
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
    """Target: under 1 point on average over the sets of dice, with two players and no cards."""
    gains = {}
    for name in (POLICY, EARLIER):
        gains[name] = 100 * np.array([exact.exploitability(name, rules) for rules in any_dice(Rules.dice_only())])
        print(f"{name}: {gains[name].mean():.2f} points on average, and at most {gains[name].max():.2f}", flush=True)
    return bool(gains[POLICY].mean() < 1)


def judge() -> bool:
    """Target: five times less variance between near equals, in the median of ten sets of dice."""
    cuts = {}
    for name in ("generalist-judge-v1", "generalist-judge-v0"):
        cuts[name] = []
        for rules in any_dice(Rules())[:10]:
            result = match(POLICY, load(POLICY, rules, temperature=1), rules, 400, adjust=name, keep_outcomes=True)
            cuts[name].append(result.outcomes.var() / result.adjusted.outcomes.var())
        print(f"{name}: {np.median(cuts[name]):.1f}x, and at least {min(cuts[name]):.1f}x", flush=True)
    return bool(np.median(cuts["generalist-judge-v1"]) >= 5)


if __name__ == "__main__":
    warnings.simplefilter("ignore", RulesMismatchWarning)
    met = [part() for part in (champions, dice, exploitability, judge) if part.__name__ in sys.argv]
    sys.exit(not all(met) if met else __doc__)
