"""`compare_reports`: whether one method beats another on the benchmark."""

import dataclasses

import numpy as np

from bonny_agents.arena.statistics import Estimate, Interval
from bonny_agents.suite.report import Report, as_points
from bonny_agents.suite.report_file import ReportLike, read_report
from bonny_agents.suite.scores import Score, difference, mean_of_runs, mean_of_tasks
from bonny_env.support import counted


@dataclasses.dataclass(frozen=True)
class TrackComparison:
    """`compare_reports` returns this for each track, to say how two methods differ there."""

    #: My mean gap is smaller than theirs by this share of games. Above 0, mine is the better.
    difference: float
    #: This 95% interval covers the luck of the games, and the spread between the seeds of each report that has several.
    #: Where a method's seeds vary less than those of both methods together, it takes the larger spread, since a few
    #: seeds can all miss the rare runs that end badly.
    interval: Interval
    #: A run of mine beats one of theirs on a task with this chance, where all three are drawn at random. A tie counts
    #: as half.
    probability_of_improvement: float
    #: The two reports have so many runs.
    runs: tuple[int, int]

    @property
    def better(self) -> str | None:
        """This is "mine" or "theirs" if the interval lies on that side of 0, and else None."""
        return "mine" if self.interval[0] > 0 else "theirs" if self.interval[1] < 0 else None

    @property
    def covers(self) -> str:
        """This says in words what the interval covers. With one run, that excludes the method's other seeds."""
        if min(self.runs) > 1:
            return "the seeds of both methods, and the luck of the games"
        if max(self.runs) == 1:
            return "the luck of the games alone, so it compares two policies and not their methods"
        return f"the luck of the games and {counted(max(self.runs), 'seed')} of one method, but one run of the other"

    def in_words(self, mine: str = "mine", theirs: str = "theirs") -> str:
        """Return the comparison as one line, with these names for the two methods."""
        verdicts = {"mine": f"{mine} is better", "theirs": f"{theirs} is better", None: "neither is shown to be better"}
        return (
            f"{verdicts[self.better]}. The lead of {mine} in points is {as_points(self.difference, self.interval)}, "
            f"and its probability of improvement is {self.probability_of_improvement:.0%}."
        )

    def __str__(self) -> str:
        return f"{self.in_words()} The interval covers {self.covers}."


def compare_reports(mine: ReportLike, theirs: ReportLike) -> dict[str, TrackComparison]:
    """Compare two reports of one suite, or their files, on each track that both have scored.

    It returns a `TrackComparison` for each of those tracks, by name.

    For one track, equal methods get a verdict in at most one case in twenty. That needs several seeds in each report.
    """
    first, second = read_report(mine), read_report(theirs)
    refuse_different_suites([first, second])
    if not (tracks := shared_tracks(first, second)):
        raise ValueError("these reports have a score on no track in common")
    return {track: _compared(track, first, second) for track in tracks}


def refuse_different_suites(reports: list[Report]) -> None:
    if len(suites := sorted({report.suite for report in reports})) > 1:
        raise ValueError(f"these reports are of different suites, and so cannot be compared: {', '.join(suites)}")


def shared_tracks(first: Report, second: Report) -> list[str]:
    return [track for track, gap in first.gaps.items() if gap is not None and second.gaps.get(track) is not None]


def _compared(track: str, mine: Report, theirs: Report) -> TrackComparison:
    own, other = mine.of_track(track), theirs.of_track(track)
    if [score.name for score in own[0]] != [score.name for score in other[0]]:
        raise ValueError(f"these reports have different tasks on the track {track}")
    merits = [list(map(_merit, runs)) for runs in (own, other)]
    pooled = _pooled_deviation(merits)
    lead = difference(*(mean_of_runs(each, pooled) for each in merits))
    ahead = np.sign(theirs.matrix(track)[None] - mine.matrix(track)[:, None])
    return TrackComparison(*lead, float(ahead.mean() + 1) / 2, (len(own), len(other)))


def _pooled_deviation(methods: list[list[Estimate]]) -> float:
    """A floor for each method's own. A few seeds can all miss the rare runs that end badly."""
    squares = sum(len(runs) * np.var([run.value for run in runs]) for runs in methods)
    return float(np.sqrt(squares / max(sum(len(runs) - 1 for runs in methods), 1)))


def _merit(run: list[Score]) -> Estimate:
    """Higher is better. It leaves out the references, whose errors cancel."""

    def of_task(score: Score) -> Estimate:
        if score.track != "exact":
            return score.estimate("win_rate")
        gain = score.estimate("gap").value
        return Estimate(-gain, (-gain, -gain))

    return mean_of_tasks(list(map(of_task, run)))
