"""The benchmark's gaps, as pictures."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bonny_agents.charts.figures import REFERENCE_LINE, draw_estimate, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: Of the notes' text.
_CHARACTERS_PER_INCH = 15


class Gap(NamedTuple):
    """One row of a panel."""

    name: str
    #: The value and its interval, or None where there is no score.
    estimate: tuple[float, tuple[float, float]] | None
    label: str = ""
    #: Of each run, where the estimate is the mean of several.
    by_run: Sequence[float] = ()


def draw_tasks(tracks: Mapping[str, Sequence[Gap]], title: str) -> Figure:
    """One method's gaps: under each heading, a panel with a row for each task."""
    sizes = [len(gaps) for gaps in tracks.values()]
    height = 1 + 0.5 * len(sizes) + 0.22 * sum(sizes)
    figure, panels = new_figure((7.5, height), title, nrows=len(sizes), sharex=True, height_ratios=sizes)
    for axes, (heading, gaps) in zip(panels, tracks.items(), strict=True):
        _draw_panel(axes, gaps)
        axes.set_title(heading, fontsize=10, loc="left")
    legend = "Gap to the reference in points, with its 95% interval. Smaller is better."
    if any(gap.by_run for gaps in tracks.values() for gap in gaps):
        legend += "\nEach grey dot is one run."
    panels[-1].set_xlabel(legend)
    return figure


def draw_methods(tracks: Mapping[str, Sequence[Gap]], title: str, notes: Sequence[str]) -> Figure:
    """Several methods' gaps: for each track, a panel with a row for each method."""
    names = [gap.name for gap in next(iter(tracks.values()))]
    width = 1.5 + 0.08 * min(max(map(len, names)), 60) + 2.3 * len(tracks)
    lines = [line for note in notes for line in textwrap.wrap(note, int(_CHARACTERS_PER_INCH * width))]
    figure, panels = new_figure(
        (width, 1.4 + 0.5 * len(names) + 0.15 * len(lines)), title, ncols=len(tracks), sharey=True
    )
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8, parse_math=False)
    for axes, (track, gaps) in zip(panels, tracks.items(), strict=True):
        _draw_panel(axes, gaps)
        axes.margins(x=0.15)
        axes.set_title(track, fontsize=10)
    return figure


def _draw_panel(axes: Axes, gaps: Sequence[Gap]) -> None:
    for row, gap in enumerate(gaps):
        if gap.estimate is None:
            axes.annotate("no score", (0, row), (6, 0), textcoords="offset points", va="center", color="grey")
            continue
        if gap.by_run:
            axes.plot(gap.by_run, [row] * len(gap.by_run), ".", color="darkgrey")
        draw_estimate(axes, row, *gap.estimate, gap.label)
    axes.set_yticks(range(len(gaps)), [gap.name for gap in gaps], fontsize=9, parse_math=False)
    axes.set_ylim(len(gaps) - 0.5, -0.7)
    axes.axvline(0, **REFERENCE_LINE)
    axes.xaxis.set_major_formatter(lambda gap, _: f"{100 * gap:z.3g}")
