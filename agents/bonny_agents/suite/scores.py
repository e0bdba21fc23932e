"""A policy's score on one task of the benchmark, and the means of such scores."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from bonny_agents.arena.results import Result
from bonny_agents.arena.statistics import Estimate, Interval, as_share
from bonny_agents.suite.tasks import Task
from bonny_env.support import Array, one_line

RESAMPLES = 10_000


@dataclasses.dataclass(frozen=True)
class Score:
    """Says how a policy did on one task. All rates are shares of games, and all intervals are 95% ones.

    On the exact track, `win_rate` is what the policy wins against its own copies, and `reference` is what a best
    response wins in its place.
    """

    #: This is the task's name.
    name: str
    #: The task belongs to this track.
    track: str
    #: The policy won this share. It is None if the task is missing, as are `interval`, `gap` and `gap_interval`.
    win_rate: float | None = None
    #: This is the interval of `win_rate`.
    interval: Interval | None = None
    #: The task's reference wins this share.
    reference: float | None = None
    #: This is the interval of `reference`.
    reference_interval: Interval | None = None
    #: This is `reference` less `win_rate`.
    gap: float | None = None
    #: This interval includes the errors of both.
    gap_interval: Interval | None = None
    #: So many games were played.
    games: int = 0
    #: So many of them ran out of turns, and count as won by nobody.
    truncated: int = 0
    #: With this seed, `match` plays these games again.
    seed: int | None = None
    #: A language model gave no legal answer at this share of its choices.
    invalid_rate: float | None = None
    #: If the policy could not play the task, this says why.
    missing: str | None = None
    #: Where the task plays series, each of their games has a pair of a win rate and its interval.
    by_game: tuple[Estimate, ...] = ()
    #: Among drawn strangers, each kind of habit has the gap in the series in which a rival has it.
    by_habit: Mapping[str, Estimate] = dataclasses.field(default_factory=dict, hash=False)

    @classmethod
    def missing_from(cls, task: Task, cause: str) -> "Score":
        value, interval = (None, None) if task.rivals is None else _reference_of(task)
        return cls(task.name, task.track, reference=value, reference_interval=interval, missing=one_line(cause))

    @classmethod
    def of_match(cls, task: Task, result: Result) -> "Score":
        rate, reference = Estimate(result.win_rate, result.interval), _reference_of(task)
        gap = difference(reference, rate)
        by_game = zip(result.by_game.tolist(), result.by_game_intervals.tolist(), strict=True)
        by_habit = {
            kind: difference(reference_of_kind, result.by_habit[kind])
            for kind, reference_of_kind in task.reference_by_habit.items()
            if kind in result.by_habit
        }
        return cls(
            task.name,
            task.track,
            **_fields(rate, reference, gap),
            games=result.games,
            truncated=result.truncated,
            seed=result.seed,
            invalid_rate=result.standings[0].invalid_rate,
            by_game=tuple(Estimate(value, (low, high)) for value, (low, high) in by_game if task.series > 1),
            by_habit={f"all {task.kinds} kinds": gap} | by_habit if task.kinds else {},
        )

    @classmethod
    def of_gain(cls, task: Task, gain: float) -> "Score":
        fair = 1 / task.rules.num_players
        return cls(task.name, task.track, **_fields(_exactly(fair), _exactly(fair + gain), _exactly(gain)))

    def estimate(self, value: str) -> Estimate:
        """Internal: that of "win_rate", "reference" or "gap", for a task that is not missing."""
        return Estimate(getattr(self, value), getattr(self, "interval" if value == "win_rate" else f"{value}_interval"))


def _fields(rate: Estimate, reference: Estimate, gap: Estimate) -> dict[str, Any]:
    values = {"win_rate": rate.value, "reference": reference.value, "gap": gap.value}
    return values | {"interval": rate.interval, "reference_interval": reference.interval, "gap_interval": gap.interval}


def mean_score(scores: Sequence[Score]) -> Score:
    """Of one task, over the runs of a method. It is missing if it is missing from any run."""
    if incomplete := [each for each in scores if each.missing]:
        return incomplete[0]
    rate, reference, gap = (
        mean_of_runs([each.estimate(value) for each in scores]) for value in ("win_rate", "reference", "gap")
    )
    invalid = [each.invalid_rate for each in scores if each.invalid_rate is not None]
    return dataclasses.replace(
        scores[0],
        win_rate=rate.value,
        interval=as_rate(rate).interval,
        reference=reference.value,
        reference_interval=as_rate(reference).interval,
        gap=gap.value,
        gap_interval=within_bounds(gap, scores).interval,
        games=sum(each.games for each in scores),
        truncated=sum(each.truncated for each in scores),
        invalid_rate=float(np.mean(invalid)) if invalid else None,
        by_game=tuple(as_rate(mean_of_runs(game)) for game in zip(*(each.by_game for each in scores), strict=True)),
        by_habit={kind: mean_of_runs([each.by_habit[kind] for each in scores]) for kind in scores[0].by_habit},
    )


def as_rate(estimate: Estimate) -> Estimate:
    """With an interval that is cut to what a rate can be."""
    return Estimate(estimate.value, (as_share(estimate.interval[0]), as_share(estimate.interval[1])))


def within_bounds(gap: Estimate, scores: Sequence[Score]) -> Estimate:
    """The mean gap of these scores, with an interval that is cut to what a gap can be."""
    low, high = np.mean([each.estimate("reference").interval for each in scores], axis=0).tolist()
    least, most = (0.0, 1.0) if scores[0].track == "exact" else (low - 1, high)
    return Estimate(gap.value, (max(gap.interval[0], least), min(gap.interval[1], max(most, gap.value))))


def mean_of_tasks(estimates: Sequence[Estimate]) -> Estimate:
    """Their errors are independent."""
    mean = float(np.mean([each.value for each in estimates]))
    return _around(mean, np.linalg.norm([_reach(each) for each in estimates], axis=0) / len(estimates))


def mean_of_runs(estimates: Sequence[Estimate], least_deviation: float = 0.0) -> Estimate:
    """By Student's t over the runs. They share their deals and references, so the error of those is added whole."""
    values, count = np.array([each.value for each in estimates]), len(estimates)
    if count == 1:
        return estimates[0]
    between = stdtrit(count - 1, 0.975) * max(values.std(ddof=1), least_deviation) / np.sqrt(count)
    return _around(float(values.mean()), np.hypot(between, np.mean([_reach(each) for each in estimates], axis=0)))


def interquartile_mean(matrix: Array, seed: int) -> Estimate:
    """The mean of the middle half of a runs-by-tasks matrix. The bootstrap draws each task's runs anew."""
    from scipy.stats import trim_mean  # which takes a second

    runs, tasks = matrix.shape
    rng, columns = np.random.default_rng(seed), np.arange(tasks)
    resampled = [  # in parts, which bounds the memory
        trim_mean(matrix[rng.integers(runs, size=(100, runs, tasks)), columns].reshape(100, -1), 0.25, axis=1)
        for _ in range(RESAMPLES // 100)
    ]
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return Estimate(float(trim_mean(matrix, 0.25, axis=None)), (low, high))


def _reference_of(task: Task) -> Estimate:
    return task.reference or _exactly(1 / task.rules.num_players)


def _exactly(value: float) -> Estimate:
    return Estimate(value, (value, value))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Newcombe's interval for independent rates."""
    return _around(first.value - second.value, np.hypot(_reach(first), _reach(second)[::-1]))


def _reach(estimate: Estimate) -> Array:
    """How far its interval goes down, and how far up."""
    return np.abs(np.subtract(estimate.interval, estimate.value))


def _around(value: float, reach: Array) -> Estimate:
    return Estimate(value, (value - float(reach[0]), value + float(reach[1])))
