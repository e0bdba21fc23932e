"""`draw_gaps`: several reports of the benchmark, side by side."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bonny_agents.charts.figures import save_figure
from bonny_agents.charts.gaps import Gap, draw_methods
from bonny_agents.suite.comparison import refuse_different_suites
from bonny_agents.suite.report import Report, as_points
from bonny_agents.suite.report_file import ReportLike, read_report
from bonny_agents.suite.tasks import TRACKS, tracks_in
from bonny_env.render.move_log import unanswered
from bonny_env.support import PathLike, counted, distinct_labels, files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_METHODS = 100


def draw_gaps(
    reports: Mapping[str, ReportLike] | Sequence[ReportLike],
    path: PathLike | None = None,
    *,
    tracks: str | Sequence[str] = TRACKS,
) -> "Figure":
    """Draw up to 100 reports of one suite side by side, and return the Matplotlib figure.

    Each track has a panel with each method's mean gap. Notes below say what each gap rests on, and give any truncated
    games and a language model's invalid rate.

    Args:
        reports: These are reports or their files, by their labels. In a plain list, a file's label is its name, or its
            path if two names are alike, and a report's label is its first policy.
        path: The figure is also saved to this PNG, SVG or PDF file.
        tracks: Only these tracks are drawn.
    """
    methods = by_label(reports)
    wanted = tracks_in(tracks)
    panels = {
        track: [_row(label, report, track) for label, report in methods.items()]
        for track in wanted
        if any(track in report.tracks for report in methods.values())
    }
    if not panels:
        raise ValueError(f"none of these reports has played any of the tracks {wanted}")
    title = f"Mean gap on {next(iter(methods.values())).suite} in points, with its 95% interval. Smaller is better."
    return save_figure(draw_methods(panels, title, _notes(methods)), path)


def by_label(reports: Mapping[str, ReportLike] | Sequence[ReportLike]) -> dict[str, Report]:
    """Read reports of one suite, as `draw_gaps` takes them."""
    given = reports.values() if isinstance(reports, Mapping) else reports
    listed = [given] if isinstance(given, Report | str | os.PathLike) else list(given)
    if not 1 <= len(listed) <= MAX_METHODS:
        raise ValueError(f"a chart takes 1 to {MAX_METHODS} reports, and got {len(listed)}")
    refuse_different_suites(read := list(map(read_report, listed)))
    labels = distinct_labels(reports if isinstance(reports, Mapping) else _labels_of(listed))
    return dict(zip(labels, read, strict=True))


def _row(name: str, report: Report, track: str) -> Gap:
    gap = report.mean_gaps.get(track)
    return Gap(name, gap, as_points(*gap).partition(" ")[0] if gap else "")


def _notes(methods: Mapping[str, Report]) -> list[str]:
    bases = {
        label: f"{counted(len(each.runs), 'run')} and {each.games:,} games a task" for label, each in methods.items()
    }
    is_alike = len(set(bases.values())) == 1
    notes = [f"Each has {next(iter(bases.values()))}."] if is_alike else []
    for label, report in methods.items():
        if own := _caveats(report) if is_alike else [bases[label], *_caveats(report)]:
            notes.append(f"{label}: {'; '.join(own)}.")
    return notes


def _caveats(report: Report) -> list[str]:
    caveats = []
    if invalid := [task.invalid_rate for task in report.tasks if task.invalid_rate is not None]:
        caveats.append(unanswered(float(np.mean(invalid))))
    if truncated := sum(task.truncated for task in report.tasks):
        caveats.append(f"{truncated:,} games ran out of turns, and count as lost")
    return caveats


def _labels_of(reports: Sequence[ReportLike]) -> list[str]:
    """Files of one name are told apart by their paths."""
    names = [each.policies[0] if isinstance(each, Report) else files.as_path(each).stem for each in reports]
    return [
        name if isinstance(each, Report) or names.count(name) == 1 else os.fspath(each)
        for each, name in zip(reports, names, strict=True)
    ]
