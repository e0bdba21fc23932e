"""Several methods' scores on the benchmark, side by side in one picture."""

import os
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from bonny_agents.arena.chart import COLOUR, chart_format, new_figure, plain_text, save_figure
from bonny_agents.arena.contests import MAX_GAMES
from bonny_agents.policies.loading import distinct_labels
from bonny_agents.suite.report import FORMAT, Report, as_points
from bonny_agents.suite.scores import Estimate
from bonny_agents.suite.tasks import TRACKS
from bonny_env.formats import files
from bonny_env.render.move_log import unanswered
from bonny_env.render.text import counted
from bonny_env.support import checks
from bonny_env.support.printing import one_line

MAX_METHODS = 100
#: Of the notes' text.
_CHARACTERS_PER_INCH = 15
#: A report, or the file in which `bonny benchmark --json` was saved.
ReportLike: TypeAlias = Report | str | os.PathLike[str]


class _Method(NamedTuple):
    suite: str
    #: For each track that was played, the mean gap, or None if a task is missing.
    gaps: dict[str, Estimate | None]
    #: How many runs it has and how many games they played, in words, as far as the report says.
    basis: str
    #: What else changes the meaning of its gaps.
    caveats: list[str]


def draw_gaps(
    reports: Mapping[str, ReportLike] | Sequence[ReportLike], path: str | os.PathLike[str] | None = None
) -> Any:
    """Draw several benchmark reports side by side: a panel for each track, and in it each method's mean gap.

    Notes below say what each gap rests on, and give any truncated games and a language model's invalid rate.

    Args:
        reports: by their labels. In a plain list, a file's label is its name, and a report's its first policy.
        path: a PNG, SVG or PDF file to save. The Matplotlib figure is returned in any case.
    """
    if path is not None:
        chart_format(path)
    given = reports.values() if isinstance(reports, Mapping) else reports
    listed = [given] if isinstance(given, Report | str | os.PathLike) else list(given)
    if not 1 <= len(listed) <= MAX_METHODS:
        raise ValueError(f"a chart takes 1 to {MAX_METHODS} reports, and got {len(listed)}")
    methods = [_read(each) for each in listed]
    labels = distinct_labels(reports if isinstance(reports, Mapping) else _labels_of(listed))
    if len(suites := sorted({method.suite for method in methods})) > 1:
        raise ValueError(f"these reports are of different suites, and so cannot be compared: {', '.join(suites)}")

    tracks = [track for track in TRACKS if any(track in method.gaps for method in methods)]
    width = 1.5 + 0.08 * min(max(map(len, labels)), 60) + 2.3 * len(tracks)
    notes = [
        line for note in _notes(labels, methods) for line in textwrap.wrap(note, int(_CHARACTERS_PER_INCH * width))
    ]
    figure = new_figure(width, 1.4 + 0.5 * len(methods) + 0.15 * len(notes))
    figure.supxlabel("\n".join(notes), x=0.01, ha="left", fontsize=8, parse_math=False)
    panels = figure.subplots(1, len(tracks), sharey=True, squeeze=False)[0]
    for axes, track in zip(panels, tracks, strict=True):
        _draw_track(axes, track, [method.gaps.get(track) for method in methods])
    panels[0].set_yticks(range(len(labels)), labels, parse_math=False)
    panels[0].set_ylim(len(labels) - 0.5, -0.7)
    title = f"Mean gap on {suites[0]} in points, with its 95% interval. Smaller is better."
    figure.suptitle(plain_text(title), fontsize=10, wrap=True)
    if path is not None:
        save_figure(figure, path)
    return figure


def _draw_track(axes: Any, track: str, gaps: Sequence[Estimate | None]) -> None:
    backing = {"color": "white", "pad": 0.5}  # hides the line at 0
    for row, gap in enumerate(gaps):
        if gap is None:
            axes.annotate("no score", (0, row), (6, 0), textcoords="offset points", va="center", color="grey")
            continue
        axes.plot(gap.interval, [row, row], color=COLOUR)
        axes.plot(gap.value, row, "o", color=COLOUR, markersize=4)
        text = as_points(*gap).partition(" ")[0]
        axes.annotate(text, (gap.value, row), (0, 6), textcoords="offset points", ha="center", fontsize=9, bbox=backing)
    axes.axvline(0, color="grey", linestyle=":")
    axes.margins(x=0.15)
    axes.xaxis.set_major_formatter(lambda gap, _: f"{100 * gap:z.3g}")
    axes.set_title(track, fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)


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


def _checked(data: Any) -> _Method:
    suite, gaps, intervals = (checks.entry(data, key) for key in ("suite", "gaps", "gap_intervals"))
    if not isinstance(suite, str) or not gaps:
        raise ValueError("it is not what bonny benchmark --json prints")
    gaps, intervals = (checks.known_keys("track", each, TRACKS) for each in (gaps, intervals))
    estimates = {track: _estimate(track, gap, intervals.get(track)) for track, gap in gaps.items()}
    return _Method(one_line(suite), estimates, _basis_of(data), _caveats_in(_listed(data, "tasks")))


def _basis_of(data: Any) -> str:
    parts = []
    if runs := len(_listed(data, "policies")):
        parts.append(counted(runs, "run"))
    if (games := checks.entry(data, "games")) is not None:
        parts.append(f"{checks.whole_number('games', games, 1, MAX_GAMES):,} games a task")
    return " and ".join(parts)


def _caveats_in(tasks: list[Any]) -> list[str]:
    rates = [checks.entry(task, "invalid_rate") for task in tasks]
    invalid = [checks.number("invalid_rate", rate, 0, 1) for rate in rates if rate is not None]
    truncated = sum(checks.number("truncated", checks.entry(task, "truncated", 0), 0) for task in tasks)
    caveats = []
    if invalid:
        caveats.append(unanswered(sum(invalid) / len(invalid)))
    if truncated:
        caveats.append(f"{truncated:,.0f} games ran out of turns, and count as lost")
    return caveats


def _listed(data: Any, key: str) -> list[Any]:
    if not isinstance(found := checks.entry(data, key, []), list):
        raise ValueError(f"{key} must be a list, not {checks.shown(found)}")
    return found


def _estimate(track: str, gap: Any, interval: Any) -> Estimate | None:
    if gap is None:
        return None
    if not isinstance(interval, list | tuple) or len(interval) != 2:
        raise ValueError(f"the interval of {track} must be two numbers, not {checks.shown(interval)}")
    value, low, high = (checks.number(f"each figure of {track}", each, -1, 1) for each in (gap, *interval))
    return Estimate(value, (low, high))
