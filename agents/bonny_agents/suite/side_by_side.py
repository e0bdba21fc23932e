"""`draw_gaps`: reads several reports of the benchmark, to draw them side by side."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from bonny_agents.arena.contests import MAX_GAMES
from bonny_agents.charts.figures import save_figure
from bonny_agents.charts.gaps import Gap, draw_methods
from bonny_agents.suite.report import FORMAT, Report, as_points
from bonny_agents.suite.scores import Estimate
from bonny_agents.suite.tasks import TRACKS
from bonny_env.render.move_log import unanswered
from bonny_env.support import PathLike, checks, counted, distinct_labels, files, one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_METHODS = 100
#: A report, or the file in which `bonny benchmark --json` was saved.
ReportLike: TypeAlias = Report | PathLike


class _Method(NamedTuple):
    suite: str
    #: For each track that was played, the mean gap, or None if a task is missing.
    gaps: dict[str, Estimate | None]
    #: How many runs it has and how many games they played, in words, as far as the report says.
    basis: str
    #: What else changes the meaning of its gaps.
    caveats: list[str]


def draw_gaps(reports: Mapping[str, ReportLike] | Sequence[ReportLike], path: PathLike | None = None) -> "Figure":
    """Draw several benchmark reports side by side: a panel for each track, and in it each method's mean gap.

    Notes below say what each gap rests on, and give any truncated games and a language model's invalid rate.

    Args:
        reports: by their labels. In a plain list, a file's label is its name, and a report's its first policy.
        path: a PNG, SVG or PDF file to save. The Matplotlib figure is returned in any case.
    """
    given = reports.values() if isinstance(reports, Mapping) else reports
    listed = [given] if isinstance(given, Report | str | os.PathLike) else list(given)
    if not 1 <= len(listed) <= MAX_METHODS:
        raise ValueError(f"a chart takes 1 to {MAX_METHODS} reports, and got {len(listed)}")
    methods = [_read(each) for each in listed]
    labels = distinct_labels(reports if isinstance(reports, Mapping) else _labels_of(listed))
    if len(suites := sorted({method.suite for method in methods})) > 1:
        raise ValueError(f"these reports are of different suites, and so cannot be compared: {', '.join(suites)}")

    tracks = {
        track: [_row(label, method.gaps.get(track)) for label, method in zip(labels, methods, strict=True)]
        for track in TRACKS
        if any(track in method.gaps for method in methods)
    }
    title = f"Mean gap on {suites[0]} in points, with its 95% interval. Smaller is better."
    return save_figure(draw_methods(tracks, title, _notes(labels, methods)), path)


def _row(name: str, gap: Estimate | None) -> Gap:
    return Gap(name, gap, as_points(*gap).partition(" ")[0] if gap else "")


def _notes(labels: Sequence[str], methods: Sequence[_Method]) -> list[str]:
    is_alike = len({method.basis for method in methods}) == 1
    notes = [f"Each has {methods[0].basis}."] if is_alike and methods[0].basis else []
    for label, method in zip(labels, methods, strict=True):
        own = method.caveats if is_alike else [method.basis, *method.caveats]
        if any(own):
            notes.append(f"{label}: {'; '.join(filter(None, own))}.")
    return notes


def _labels_of(reports: Sequence[ReportLike]) -> list[str]:
    """Files of one name are told apart by their paths."""
    names = [each.policies[0] if isinstance(each, Report) else files.as_path(each).stem for each in reports]
    return [
        name if isinstance(each, Report) or names.count(name) == 1 else os.fspath(each)
        for each, name in zip(reports, names, strict=True)
    ]


def _read(report: ReportLike) -> _Method:
    if isinstance(report, Report):
        return _checked(report.to_dict())
    data = files.read_json(report)
    with checks.errors_about(report):
        checks.format_version("report", checks.entry(data, "format", FORMAT), FORMAT)
        return _checked(data)


def _checked(data: object) -> _Method:
    suite, gaps, intervals = (checks.entry(data, key) for key in ("suite", "gaps", "gap_intervals"))
    if not isinstance(suite, str) or not gaps:
        raise ValueError("it is not what bonny benchmark --json prints")
    gaps, intervals = (checks.known_keys("track", each, TRACKS) for each in (gaps, intervals))
    estimates = {track: _estimate(track, gap, intervals.get(track)) for track, gap in gaps.items()}
    return _Method(one_line(suite), estimates, _basis_of(data), _caveats_in(_listed(data, "tasks")))


def _basis_of(data: object) -> str:
    parts = []
    if runs := len(_listed(data, "policies")):
        parts.append(counted(runs, "run"))
    if (games := checks.entry(data, "games")) is not None:
        parts.append(f"{checks.whole_number('games', games, 1, MAX_GAMES):,} games a task")
    return " and ".join(parts)


def _caveats_in(tasks: list[object]) -> list[str]:
    rates = [checks.entry(task, "invalid_rate") for task in tasks]
    invalid = [checks.number("invalid_rate", rate, 0, 1) for rate in rates if rate is not None]
    truncated = sum(checks.number("truncated", checks.entry(task, "truncated", 0), 0) for task in tasks)
    caveats = []
    if invalid:
        caveats.append(unanswered(sum(invalid) / len(invalid)))
    if truncated:
        caveats.append(f"{truncated:,.0f} games ran out of turns, and count as lost")
    return caveats


def _listed(data: object, key: str) -> list[object]:
    if not isinstance(found := checks.entry(data, key, []), list):
        raise ValueError(f"{key} must be a list, not {checks.shown(found)}")
    return found


def _estimate(track: str, gap: object, interval: object) -> Estimate | None:
    if gap is None:
        return None
    if not isinstance(interval, list | tuple) or len(interval) != 2:
        raise ValueError(f"the interval of {track} must be two numbers, not {checks.shown(interval)}")
    value, low, high = (checks.number(f"each figure of {track}", each, -1, 1) for each in (gap, *interval))
    return Estimate(value, (low, high))
