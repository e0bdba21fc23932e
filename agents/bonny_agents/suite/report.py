"""What the benchmark found."""

import dataclasses
import functools
import itertools
from collections.abc import Callable

import numpy as np

from bonny_agents.arena.conditions import as_csv, invalid_notes, versions
from bonny_agents.arena.statistics import Estimate, Interval
from bonny_agents.charts.figures import save_figure
from bonny_agents.charts.gaps import Gap, draw_tasks
from bonny_agents.suite.scores import (
    Score,
    as_rate,
    interquartile_mean,
    mean_of_runs,
    mean_of_tasks,
    mean_score,
    within_bounds,
)
from bonny_agents.suite.tasks import SUITES
from bonny_env.support import Doubles, Json, PathLike, checks

FORMAT = 1


@dataclasses.dataclass(frozen=True)
class Report:
    """Holds the benchmark's scores of one policy, or of several runs of one method. A smaller gap is better.

    Gaps are shares of games, so 0.01 is a point.
    """

    #: These name the policies that were scored.
    policies: tuple[str, ...]
    #: For each policy, this has its `Score` on each task.
    runs: tuple[tuple[Score, ...], ...]
    #: So many games were asked for on each task.
    games: int
    #: This seed chose the deals.
    seed: int
    #: This is the suite's name.
    suite: str = SUITES[-1]

    @functools.cached_property
    def tasks(self) -> list[Score]:
        """This has a `Score` for each task. With several policies, each is their mean."""
        return [mean_score(scores) for scores in zip(*self.runs, strict=True)]

    @property
    def tracks(self) -> list[str]:
        """These tracks were played."""
        return list(dict.fromkeys(task.track for task in self.tasks))

    @property
    def gaps(self) -> dict[str, float | None]:
        """By track, this is the mean gap. It is None if any task of the track is missing."""
        return {track: found and found.value for track, found in self.mean_gaps.items()}

    @functools.cached_property
    def mean_gaps(self) -> dict[str, Estimate | None]:
        """Internal: by track, its entries of `gaps` and `gap_intervals` together."""
        return {track: _mean_gap(self.of_track(track)) for track in self.tracks}

    @property
    def gap_intervals(self) -> dict[str, Interval | None]:
        """These are the gaps' 95% intervals.

        They cover the luck of the games and the error of the references, which are added as independent errors over a
        track's tasks. With several policies they cover the spread between those too, by Student's t.
        """
        return {track: found and found.interval for track, found in self.mean_gaps.items()}

    @property
    def by_game(self) -> dict[str, Doubles]:
        """For each track that plays series and has a score, this is the mean win rate in each game of a series."""
        return {track: np.array([each.value for each in games]) for track, games in self._games.items()}

    @property
    def by_game_intervals(self) -> dict[str, Doubles]:
        """These are its 95% intervals, of shape (series, 2)."""
        return {track: np.array([each.interval for each in games]) for track, games in self._games.items()}

    @functools.cached_property
    def by_habit(self) -> dict[str, Estimate]:
        """By kind of habit, this is the mean gap and its interval, in the series in which a rival has that kind.

        "all known kinds" and "all new kinds" are the two halves of the track, and each is followed by its kinds.
        """
        runs = self.of_track("strangers") if self.gaps.get("strangers") is not None else [[]]
        kinds = dict.fromkeys(kind for score in runs[0] for kind in score.by_habit)
        return {kind: _mean(runs, lambda score, kind=kind: score.by_habit.get(kind)) for kind in kinds}  # type: ignore[misc]

    @functools.cached_property
    def iqm(self) -> dict[str, Estimate | None]:
        """By track, this is the gaps' interquartile mean and its interval. One policy alone has None.

        The interval comes from 10,000 stratified bootstrap samples, each of which draws the seeds anew for every task.
        It shows only the spread between the seeds, and tends to be too narrow with as few as three.
        """
        return {
            track: interquartile_mean(self.matrix(track), self.seed) if mean and len(self.runs) > 1 else None
            for track, mean in self.mean_gaps.items()
        }

    def of_track(self, track: str | None) -> list[list[Score]]:
        """Internal: for each policy, its scores on one track or on all."""
        return [[score for score in run if track in (None, score.track)] for run in self.runs]

    def matrix(self, track: str | None = None) -> Doubles:
        """Return the gaps on one track or on all, of shape (runs, tasks), as `rliable` takes them.

        Measures that take higher to be better, such as performance profiles, need `1 - matrix`.
        """
        chosen = self.of_track(None if track is None else checks.one_of("track of this report", track, self.tracks))
        if missing := next((score for run in chosen for score in run if score.missing), None):
            raise ValueError(f"{missing.name} is missing, so there is no matrix: {missing.missing}")
        return np.array([[score.gap for score in run] for run in chosen])

    def notes(self) -> list[str]:
        """Return the sentences that must go with the scores."""
        causes: dict[str, list[str]] = {}
        for score in itertools.chain(*self.runs):
            if score.missing and score.name not in causes.setdefault(score.missing, []):
                causes[score.missing].append(score.name)
        missing = [f"No score for {_listed(names)}: {cause.rstrip('.')}." for cause, names in causes.items()]
        if all(task.missing for task in self.tasks):
            missing.append("Several policies count as runs of one method. For one run per table size, use {players}.")
        return missing + self._caveats()

    def to_dict(self) -> Json:
        """Return everything as JSON values, which `read_report` reads from a file."""
        return self._conditions() | {
            "policies": list(self.policies),
            "gaps": self.gaps,
            "gap_intervals": self.gap_intervals,
            "iqm": {track: found and found._asdict() for track, found in self.iqm.items()},
            "matrices": {track: mean and self.matrix(track).tolist() for track, mean in self.mean_gaps.items()},
            "by_game": {track: rates.tolist() for track, rates in self.by_game.items()},
            "by_game_intervals": {track: ends.tolist() for track, ends in self.by_game_intervals.items()},
            "by_habit": {kind: gap._asdict() for kind, gap in self.by_habit.items()},
            "tasks": [dataclasses.asdict(score) for score in self.tasks],
            "runs": [[dataclasses.asdict(score) for score in run] for run in self.runs],
        }

    def to_rows(self, by: str = "task") -> list[Json]:
        """Return a flat dict for each policy and task, as `pandas.DataFrame` takes them.

        With `by="game"` there is one for each game of a series, and with `by="habit"` for each kind of habit.
        """
        rows_of = _ROWS[checks.one_of("by", by, _ROWS)]
        return [
            {"suite": self.suite, "policy": name, "track": score.track, "task": score.name} | row
            for name, run in zip(self.policies, self.runs, strict=True)
            for score in run
            for row in rows_of(score)
        ]

    def to_csv(self) -> str:
        """Return CSV with a row for each policy and task."""
        conditions = self._conditions()
        columns = [field.name for field in dataclasses.fields(Score) if field.name not in ("by_game", "by_habit")]
        return as_csv(
            [
                {"policy": name, **{key: getattr(score, key) for key in columns}, "benchmark": conditions}
                for name, run in zip(self.policies, self.runs, strict=True)
                for score in run
            ]
        )

    def save_chart(self, path: PathLike) -> None:
        """Draw each task's gap as PNG, SVG or PDF. It needs the [plot] extra."""
        tracks: dict[str, list[Gap]] = {}
        for task, *runs in zip(self.tasks, *self.runs, strict=True):
            by_run = [run.gap or 0.0 for run in runs] if len(runs) > 1 else []
            gap = Gap(task.name.partition(".")[2], None if task.missing else task.estimate("gap"), by_run=by_run)
            tracks.setdefault(self._summary(task.track, with_iqm=False), []).append(gap)
        save_figure(draw_tasks(tracks, "\n".join([self._title(), *self._caveats()])), path)

    def __str__(self) -> str:
        lines = [self._title(), *(self._summary(track) for track in self.tracks)]
        for track, rates in self.by_game.items():
            lines.append(f"{track}, mean win rate game by game: {', '.join(f'{rate:.1%}' for rate in rates)}")
        return "\n".join([*lines, *self.notes()])

    @functools.cached_property
    def _games(self) -> dict[str, list[Estimate]]:
        scored = {track: self.of_track(track) for track, gap in self.gaps.items() if gap is not None}
        return {
            track: [as_rate(_mean(runs, lambda score, game=game: score.by_game[game])) for game in range(series)]  # type: ignore[misc]
            for track, runs in scored.items()
            if (series := min(len(score.by_game) for score in runs[0]))
        }

    def _caveats(self) -> list[str]:
        notes = []
        for name, run in zip(self.policies, self.runs, strict=True):
            if truncated := sum(score.truncated for score in run):
                notes.append(f"{truncated:,} of the games of {name} ran out of turns, and count as lost.")
            if invalid := [score.invalid_rate for score in run if score.invalid_rate is not None]:
                notes += invalid_notes({name: float(np.mean(invalid))})
        return notes

    def _conditions(self) -> Json:
        return {"format": FORMAT, "suite": self.suite, "games": self.games, "seed": self.seed, "versions": versions()}

    def _title(self) -> str:
        who = _listed(self.policies) + (", as runs of one method," if len(self.policies) > 1 else "")
        games = f" ({self.games:,} games a task, dealt from seed {self.seed})" if self.tracks != ["exact"] else ""
        return f"{who} on {self.suite}{games}"

    def _summary(self, track: str, with_iqm: bool = True) -> str:
        if (mean := self.mean_gaps[track]) is None:
            missing = [bool(task.missing) for task in self.tasks if task.track == track]
            return f"{track}: no score, with {sum(missing)} of its {len(missing)} tasks missing"
        middle = ""
        if with_iqm and (iqm := self.iqm[track]):
            middle = f", interquartile mean {as_points(*iqm)} by the seeds alone"
        return f"{track}: mean gap in points {as_points(*mean)}{middle}"


def _mean_gap(runs: list[list[Score]]) -> Estimate | None:
    if any(score.missing for score in itertools.chain(*runs)):
        return None
    return within_bounds(_mean(runs, lambda score: score.estimate("gap")), runs[0])


def _mean(runs: list[list[Score]], figure: Callable[[Score], Estimate | None]) -> Estimate:
    """Over the runs, and over those of the tasks that have this figure."""
    return mean_of_runs([mean_of_tasks(list(filter(None, map(figure, run)))) for run in runs])


def _columns(name: str, value: float | None, interval: Interval | None) -> Json:
    low, high = interval or (None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


_ROWS: dict[str, Callable[[Score], list[Json]]] = {
    "task": lambda score: [
        _columns("win_rate", score.win_rate, score.interval)
        | _columns("gap", score.gap, score.gap_interval)
        | {key: getattr(score, key) for key in ("reference", "games", "truncated", "invalid_rate", "missing")}
    ],
    "game": lambda score: [{"game": game} | _columns("win_rate", *rate) for game, rate in enumerate(score.by_game)],
    "habit": lambda score: [{"habit": kind} | _columns("gap", *gap) for kind, gap in score.by_habit.items()],
}


def as_points(gap: float, interval: Interval) -> str:
    """A point is one game in a hundred. An exact gap has no interval to show."""
    low, high = (100 * end for end in interval)
    return f"{100 * gap:z.2f}" if low == high else f"{100 * gap:z.1f} ({low:z.1f} to {high:z.1f})"


def _listed(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
