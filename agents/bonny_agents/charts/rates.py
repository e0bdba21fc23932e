"""Win rates and ratings, as pictures."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from bonny_agents.charts.figures import REFERENCE_LINE, as_percent, draw_estimate, new_figure, save_figure
from bonny_env.support import Array, PathLike


class Mark(NamedTuple):
    name: str
    value: float
    interval: tuple[float, float]


def save_marks(marks: list[Mark], title: str, fair_share: float | None, path: PathLike) -> None:
    """Win rates beside the fair share, or without one Elo ratings. The first is drawn on top."""
    figure, (axes,) = new_figure((7, 1.3 + 0.4 * len(marks)), title)
    for row, (_, value, interval) in enumerate(marks):
        draw_estimate(axes, row, value, interval, f"{value:+.0f}" if fair_share is None else f"{value:.1%}")
    axes.set_yticks(range(len(marks)), [mark.name for mark in marks], parse_math=False)
    axes.set_ylim(len(marks) - 0.5, -0.7)
    axes.set_xlabel(("Elo" if fair_share is None else "Win rate") + ", with its 95% interval")
    if fair_share is not None:
        axes.axvline(fair_share, **REFERENCE_LINE)
        axes.xaxis.set_major_formatter(as_percent)
    save_figure(figure, path)


def save_by_game(rates: Array, intervals: Array, title: str, fair_share: float, path: PathLike) -> None:
    """The win rate in each game of a series."""
    figure, (axes,) = new_figure((7, 4), title)
    numbers = range(1, len(rates) + 1)
    (line,) = axes.plot(numbers, rates, marker="o" if len(rates) <= 50 else "", label="win rate")
    axes.fill_between(numbers, *intervals.T, color=line.get_color(), alpha=0.2, linewidth=0, label="95% interval")
    axes.axhline(fair_share, label="fair share", **REFERENCE_LINE)
    axes.set(xlabel="Game of the series", ylabel="Win rate")
    axes.locator_params(axis="x", integer=True)
    axes.yaxis.set_major_formatter(as_percent)
    axes.legend()
    save_figure(figure, path)


def save_heat_map(names: Sequence[str], rates: Array, fair_share: float, title: str, path: PathLike) -> None:
    """Blue where the row's policy has more than its fair share, and red where less."""
    count = len(names)
    side = min(max(0.62 * count, 3.2), 14)
    margin = 0.075 * min(max(map(len, names)), 60)
    figure, (axes,) = new_figure((side + margin + 2, side + 0.7 * margin + 1), title)
    reach = max(abs(rates - fair_share).max(), 0.01)
    image = axes.imshow(rates, cmap="RdBu", vmin=fair_share - reach, vmax=fair_share + reach)
    if count <= 24:
        for row, column in itertools.product(range(count), repeat=2):
            colour = "white" if abs(rates[row, column] - fair_share) > 0.6 * reach else "black"
            axes.text(column, row, f"{100 * rates[row, column]:.1f}", ha="center", va="center", color=colour, size=9)
    axes.set_yticks(range(count), names, parse_math=False)
    axes.set_xticks(range(count), names, parse_math=False, rotation=40, ha="right", rotation_mode="anchor")
    axes.set(ylabel="one seat of", xlabel="against copies of")
    bar = figure.colorbar(image, shrink=0.7, label="win rate")
    bar.ax.yaxis.set_major_formatter(as_percent)
    bar.ax.set_ylim(max(0, fair_share - reach), min(1, fair_share + reach))
    save_figure(figure, path)
