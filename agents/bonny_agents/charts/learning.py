"""Learning curves: of one run, and of several methods with a band over their seeds."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from bonny_agents.charts.figures import REFERENCE_LINE, as_percent, new_figure, plain_text
from bonny_env.support import Array, counted, one_line

#: A run's metrics.
Rows: TypeAlias = Sequence[Mapping[str, object]]
#: The name of such a metric goes on with its rival's.
WIN_RATE = "win_rate/"
_NOT_LEARNING = ("format", "steps", "seconds", "steps_per_second")
#: Characters in a line of the legend.
_LABEL_WIDTH = 56


class Band(NamedTuple):
    steps: Array
    #: (runs, steps)
    values: Array


def draw_run(rows: Rows, num_players: int) -> Figure:
    """The win rates, and PPO's entropy and value loss or else the learner's first two metrics."""
    figure, (rates, *others) = new_figure((11, 3.6), ncols=3, width_ratios=(2, 1, 1))
    logged = dict.fromkeys(key for row in rows for key in row if key not in _NOT_LEARNING)
    win_rates = sorted(key for key in logged if key.startswith(WIN_RATE))
    for key in win_rates:
        rates.plot(*_points(rows, key), "-o", markersize=3, label=plain_text(key.replace(WIN_RATE, "against ", 1)))
    rates.axhline(1 / num_players, **REFERENCE_LINE, label="fair share")
    rates.legend(frameon=False)
    rates.set_ylim(0, 1)
    _label(rates, "Win rate", is_rate=True)

    shown = sorted(
        (key for key in logged if key not in win_rates), key=lambda key: key not in ("entropy", "value_loss")
    )
    for axes, key in zip(others, [*shown, "", ""], strict=False):
        axes.plot(*_points(rows, key))
        _label(axes, key.replace("_", " ").capitalize())
    return figure


def draw_methods(methods: Mapping[str, Sequence[Rows]], metrics: Sequence[str]) -> Figure:
    """A panel for each metric, and in it a line for each method: its runs' mean, in a band from lowest to highest."""
    texts = [textwrap.fill(one_line(str(label)), _LABEL_WIDTH, max_lines=8, placeholder=" ...") for label in methods]
    height = 4 + 0.2 * sum(1 + text.count("\n") for text in texts)
    figure, panels = new_figure((1 + 4.5 * len(metrics), height), ncols=len(metrics))
    for axes, metric in zip(panels, metrics, strict=True):
        lines = [
            _draw_method(axes, bands(runs, metric), f"C{index}", text)
            for index, (runs, text) in enumerate(zip(methods.values(), texts, strict=True))
        ]
        _label(axes, metric.replace(WIN_RATE, "win rate against "), is_rate=metric.startswith(WIN_RATE))
        legend = axes.legend(
            lines,
            ["."] * len(lines),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.17),
            title="mean, and lowest to highest",
            title_fontsize=8,
            frameon=False,
            fontsize=9,
        )
        for entry, line in zip(legend.get_texts(), lines, strict=True):  # a legend drops a label that begins with _
            entry.set_text(str(line.get_label()))
    return figure


def bands(runs: Sequence[Rows], metric: str) -> list[Band]:
    """One for the steps that all runs have measured on both sides. If there are none, each run stands alone.

    It has the steps of the run that ends first, and between its own measurements a run's line is straight.
    """
    lines = [line for rows in runs if (line := _points(rows, metric)).size]
    if not lines:
        return []
    first = max(line[0, 0] for line in lines)
    own = min(lines, key=lambda line: line[0, -1])[0]
    if first > own[-1]:
        return [Band(line[0], line[1:]) for line in lines]
    steps = np.append(first, own[own > first])
    return [Band(steps, np.array([np.interp(steps, *line) for line in lines]))]


def _draw_method(axes: Axes, drawn: list[Band], colour: str, text: str) -> Line2D:
    """Returns the line that stands for it in the legend."""
    lines = [] if drawn else axes.plot([], [], f"{colour}:")
    for steps, values in drawn:
        lines += axes.plot(steps, values.mean(axis=0), f"{colour}-{'o' if len(steps) < 30 else ''}", markersize=3)
        axes.fill_between(steps, values.min(axis=0), values.max(axis=0), color=colour, alpha=0.2, linewidth=0)
    count = counted(sum(len(band.values) for band in drawn), "run") if drawn else "not measured"
    lines[0].set_label(plain_text(f"{text} ({count})"))
    return lines[0]


def _points(rows: Rows, metric: str) -> Array:
    """(2, measurements): the steps, and the values."""
    points = [(row["steps"], row[metric]) for row in rows if isinstance(row.get(metric), int | float)]
    return np.array(points, float).reshape(-1, 2).T


def _label(axes: Axes, title: str, is_rate: bool = False) -> None:
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="steps", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if is_rate:
        axes.yaxis.set_major_formatter(as_percent)
