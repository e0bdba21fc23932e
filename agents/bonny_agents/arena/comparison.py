"""`compare`: which of two policies is better, from no more games than that takes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bonny_agents.arena import statistics
from bonny_agents.arena.conditions import Played, by_label, invalid_notes
from bonny_agents.arena.contests import MAX_GAMES
from bonny_agents.arena.lineups import rivals_in, table_for
from bonny_agents.arena.luck.judge import JudgeLike, load_judge
from bonny_agents.arena.play import deals
from bonny_agents.arena.play.block import BLOCK, Block
from bonny_agents.arena.play.tally import invalid_rates_of
from bonny_agents.policies.loading import load
from bonny_env import Rules
from bonny_env.policy import PolicyLike, name_of
from bonny_env.seating import series_length
from bonny_env.support import Array, Json, checks, distinct_labels

#: It looks after this many deals, and then whenever they have grown by a fifth.
FIRST_LOOK, GROWTH = 32, 0.2
#: It gives up if no game of this many deals has had a winner.
MAX_DEALS_WITHOUT_A_WINNER = 256
#: A larger margin is most likely meant as points.
MAX_MARGIN = 0.2

Better = Literal["a", "b", "neither"] | None


@dataclass(frozen=True)
class Verdict(Played):
    """`compare` returns this. Printing it gives a sentence that you can quote."""

    #: This is "a" or "b" once the interval excludes 0, and "neither" once it lies within the margin. It is None if the
    #: games ran out first, or if none had a winner.
    better: Better
    #: This is a's win rate against b, less its fair share of the games that had a winner. With `against`, it is a's win
    #: rate less b's.
    difference: float
    #: This confidence sequence holds with a chance of 95%, although the stop depended on it.
    interval: tuple[float, float]
    #: These name a, b and any `against`. A list of chairs has one name for all.
    names: tuple[str, ...]
    #: A difference below this was taken not to matter.
    margin: float
    #: This judge, if any, took the luck out.
    judge: str | None = None

    def to_dict(self) -> Json:
        """Return everything as JSON values."""
        return vars(self) | self._settings()

    def __str__(self) -> str:
        return " ".join([self._finding(), *invalid_notes(self.invalid_rates)])

    def _finding(self) -> str:
        a, b, *third = self.names
        if self.truncated == self.games:
            return f"Nothing is known of {a} and {b}: every game ran out of turns ({self._conditions()})."
        findings: dict[Better, str] = {
            "a": f"{a} is better than {b}",
            "b": f"{b} is better than {a}",
            "neither": f"{a} and {b} differ by less than {100 * self.margin:g} points",
            None: f"The games ran out before {a} and {b} were told apart",
        }
        low, high = (f"{100 * each:+.2f}" for each in self.interval)
        gain = f"{100 * abs(self.difference):.2f} points {'less' if self.difference < 0 else 'more'}"
        basis = f"than {b}, each against {third[0]}" if third else f"than its fair share against {b}"
        judged = f", luck taken out by {self.judge}" if self.judge else ""
        return (
            f"{findings[self.better]}: {a} wins {gain} {basis} (95% confidence sequence {low} to {high}; "
            f"{self._conditions()}{judged})."
        )


class Evidence:
    """The differences so far, deal by deal."""

    def __init__(self, margin: float) -> None:
        self.margin, self.deals, self._total, self._squares = margin, 0, 0.0, 0.0
        #: The share of the games that somebody won. The margin is a share of those.
        self.finished = 1.0

    def add(self, differences: Array) -> None:
        self.deals += len(differences)
        self._total += float(differences.sum())
        self._squares += float(differences @ differences)

    @property
    def next_deals(self) -> int:
        return min(max(FIRST_LOOK, round(GROWTH * self.deals)), BLOCK)

    @property
    def mean(self) -> float:
        return self._total / self.deals

    @property
    def interval(self) -> tuple[float, float]:
        return statistics.anytime_interval(self.mean, self._squares - self._total * self.mean, self.deals)

    @property
    def better(self) -> Better:
        low, high = self.interval
        if self.finished and (low > 0 or high < 0):
            return "a" if low > 0 else "b"
        return "neither" if max(-low, high) <= self.margin * self.finished else None


def compare(
    a: PolicyLike,
    b: PolicyLike | Sequence[PolicyLike],
    rules: Rules | None = None,
    against: PolicyLike | Sequence[PolicyLike] | None = None,
    margin: float = 0.005,
    max_games: int = 10**7,
    seed: int = 0,
    *,
    adjust: JudgeLike = False,
    progress: deals.OnGames | None = None,
    series: int = 1,
) -> Verdict:
    """Play until it is known which of two policies is better, and return a `Verdict`.

    Args:
        a, b: These are whatever `load` takes. One `a` meets copies of `b`.
        against: If this is given, each of the two meets copies of it, on the same deals. With three or more players,
            the two tests can disagree. Whoever is met may be a list, with a policy for each other chair.
        margin: It stops if the difference is within this, which is at most 0.2. The margin shrinks with the share of
            games that are truncated, so games without a winner give no verdict.
        max_games: It gives up after so many games.
        rules, seed, adjust, progress, series: These are as in `match`.
    """
    if against is not None and isinstance(b, list | tuple):
        raise ValueError("with against, b is one policy: give the list of chairs as against")
    named, met = ([a], b) if against is None else ([a, *rivals_in(b)], against)
    rules, lineups = table_for(named, met, rules)
    seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    players, rivals = ([load(each, rules) for each in listed] for listed in (named, rivals_in(met)))
    judge = None if adjust is False else load_judge(adjust, rules)
    games_a_deal = rules.num_players * len(players) * series_length(series)
    most = checks.whole_number("max_games", max_games, games_a_deal, MAX_GAMES) // games_a_deal
    evidence = Evidence(checks.number("margin, in which a point is 0.01,", margin, 0, MAX_MARGIN))
    #: For each player and then each rival, as in a `Tally`.
    defaults = np.zeros((len(players) + len(rivals), 2), np.int64)

    def differences(block: Block) -> tuple[Array, int]:
        tallies = [deals.play(block, [policy, *rivals], progress) for policy in players]
        for index, tally in enumerate(tallies):
            defaults[[index, *range(len(players), len(defaults))]] += tally.defaults
        shares = [tally.shares[0][:, 0 if judge is None else -1] for tally in tallies]
        fair_share = tallies[0].shares[0][:, 1] / rules.num_players  # of the games that were not cut off
        return shares[0] - (fair_share if against is None else shares[1]), sum(tally.truncated for tally in tallies)

    truncated = 0
    for look in itertools.count():
        count = min(evidence.next_deals, most - evidence.deals, BLOCK // series)
        found, cut_off = differences(
            Block(rules, seed, look, count, lineups, judge=judge, keeps_outcomes=True, series=series)
        )
        evidence.add(found)
        truncated += cut_off
        evidence.finished = 1 - truncated / (evidence.deals * games_a_deal)
        if (
            evidence.better
            or evidence.deals == most
            or (not evidence.finished and evidence.deals * series >= MAX_DEALS_WITHOUT_A_WINNER)
        ):
            break
    labels = distinct_labels(map(name_of, [*players, *rivals]))
    return Verdict(
        evidence.better,
        evidence.mean,
        evidence.interval,
        (*labels[: len(players)], " + ".join(labels[len(players) :])),
        margin,
        judge.name if judge else None,
        rules=rules,
        seed=seed,
        games=evidence.deals * games_a_deal,
        truncated=truncated,
        series=series,
        invalid_rates=by_label(labels, invalid_rates_of([*players, *rivals], defaults)),
    )
