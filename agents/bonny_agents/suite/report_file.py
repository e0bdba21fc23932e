"""Reads a report from the file in which `bonny benchmark --json` was saved."""

from typing import Any, TypeAlias

from bonny_agents.arena.contests import MAX_GAMES
from bonny_agents.arena.statistics import Estimate, Interval
from bonny_agents.suite.report import FORMAT, Report
from bonny_agents.suite.scores import Score
from bonny_agents.suite.tasks import TRACKS
from bonny_env.support import PathLike, checks, files, one_line

ReportLike: TypeAlias = Report | PathLike
_FIGURES = {"win_rate": "interval", "reference": "reference_interval", "gap": "gap_interval"}


def read_report(report: ReportLike) -> Report:
    """Read the `Report` in a file that `bonny benchmark --json` printed. A damaged one raises `ValueError`."""
    if isinstance(report, Report):
        return report
    data = files.read_json(report)
    with checks.errors_about(report):
        checks.format_version("report", checks.entry(data, "format", FORMAT), FORMAT)
        if not isinstance(suite := checks.entry(data, "suite"), str) or not checks.entry(data, "runs"):
            raise ValueError("it is not what bonny benchmark --json prints")
        policies = tuple(one_line(str(each)) for each in _list("policies", checks.entry(data, "policies")))
        runs = tuple(tuple(map(_score, _list("a run", run))) for run in _list("runs", checks.entry(data, "runs")))
        if len(policies) != len(runs) or not runs[0] or not all(_fits(run, runs[0]) for run in runs):
            raise ValueError("it must have a run for each policy, and the same tasks in every run")
        games = checks.whole_number("games", checks.entry(data, "games"), 1, MAX_GAMES)
        seed = checks.whole_number("seed", checks.entry(data, "seed"), 0, checks.MAX_SEED)
    return Report(policies, runs, games, seed, one_line(suite))


def _fits(run: tuple[Score, ...], first: tuple[Score, ...]) -> bool:
    return [each.name for each in run] == [each.name for each in first] and all(
        a.missing or b.missing or (len(a.by_game), a.by_habit.keys()) == (len(b.by_game), b.by_habit.keys())
        for a, b in zip(run, first, strict=True)
    )


def _score(data: object) -> Score:
    name = one_line(checks.text("a task's name", checks.entry(data, "name")))
    with checks.errors_about(name):
        missing = checks.entry(data, "missing")
        fields: dict[str, Any] = {"missing": one_line(str(missing)) if missing else None}
        for value, interval in _FIGURES.items():
            if not missing or checks.entry(data, value) is not None:
                pair = [checks.entry(data, value), checks.entry(data, interval)]
                fields[value], fields[interval] = _estimate(value, pair)
        for key in ("games", "truncated"):
            fields[key] = checks.whole_number(key, checks.entry(data, key, 0), 0, 2 * MAX_GAMES)
        if (rate := checks.entry(data, "invalid_rate")) is not None:
            fields["invalid_rate"] = checks.number("invalid_rate", rate, 0, 1)
        if (seed := checks.entry(data, "seed")) is not None:
            fields["seed"] = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
        by_game = _list("by_game", checks.entry(data, "by_game", []))
        if not isinstance(by_habit := checks.entry(data, "by_habit", {}), dict):
            raise ValueError(f"by_habit must be a table, not {checks.shown(by_habit)}")
        return Score(
            name,
            checks.one_of("track", checks.entry(data, "track"), TRACKS),
            by_game=tuple(_estimate("by_game", each) for each in by_game),
            by_habit={one_line(kind): _estimate("by_habit", each) for kind, each in by_habit.items()},
            **fields,
        )


def _estimate(key: str, pair: object) -> Estimate:
    if len(parts := _list(key, pair)) != 2:
        raise ValueError(f"{key} must have a value and an interval, not {checks.shown(pair)}")
    return Estimate(checks.number(key, parts[0], -1, 1), _interval(key, parts[1]))


def _interval(key: str, ends: object) -> Interval:
    if not isinstance(ends, list) or len(ends) != 2:
        raise ValueError(f"the interval of {key} must be two numbers, not {checks.shown(ends)}")
    low, high = (checks.number(f"the interval of {key}", end, -2, 2) for end in ends)
    return low, high


def _list(key: str, found: object) -> list[object]:
    if not isinstance(found, list):
        raise ValueError(f"{key} must be a list, not {checks.shown(found)}")
    return found
