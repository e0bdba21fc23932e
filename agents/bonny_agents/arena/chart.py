"""Figures with their intervals, as pictures."""

import io
import itertools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from bonny_env.formats import files
from bonny_env.support.extras import import_extra

SUFFIXES = (".png", ".svg", ".pdf")
COLOUR = "#1f6f8b"


class Mark(NamedTuple):
    name: str
    value: float
    interval: tuple[float, float]


def new_figure(width: float, height: float) -> Any:
    return import_extra("matplotlib.figure", "plot").Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Any, path: str | os.PathLike[str], dpi: int = 130) -> None:
    """Whole or not at all."""
    picture = io.BytesIO()
    figure.savefig(picture, format=chart_format(path), dpi=dpi)
    files.write_atomically(path, picture.getvalue())


def chart_format(path: str | os.PathLike[str]) -> str:
    suffix = files.as_path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(
            f"a chart's file must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}, and {path} does not"
        )
    return suffix[1:]


def save_marks(marks: list[Mark], title: str, fair_share: float | None, path: str | os.PathLike[str]) -> None:
    """Win rates beside the fair share, or without one Elo ratings. The first is drawn on top."""
    figure = new_figure(7, 1.3 + 0.4 * len(marks))
    axes, is_rated = figure.subplots(), fair_share is None
    for row, (_, value, interval) in enumerate(reversed(marks)):
        axes.plot(interval, [row, row], color=COLOUR, marker="|", markersize=12)
        axes.plot(value, row, "o", color=COLOUR, markersize=4)
        label = f"{value:+.0f}" if is_rated else f"{value:.1%}"
        axes.annotate(label, (value, row), (0, 8), textcoords="offset points", ha="center", fontsize=9)
    axes.set_yticks(range(len(marks)), [mark.name for mark in reversed(marks)], parse_math=False)
    axes.set(ylim=(-0.5, len(marks) - 0.3), xlabel=("Elo" if is_rated else "Win rate") + ", with its 95% interval")
    if not is_rated:
        axes.axvline(fair_share, color="grey", linestyle=":")
        axes.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.set_title(plain_text(title), fontsize=10, wrap=True)
    axes.spines[["top", "right"]].set_visible(False)
    save_figure(figure, path)


def save_heat_map(
    names: Sequence[str], rates: Any, fair_share: float, title: str, path: str | os.PathLike[str]
) -> None:
    """Blue where the row's policy has more than its fair share, and red where less."""
    count = len(names)
    side, margin = min(max(0.62 * count, 3.2), 14), 0.075 * min(max(map(len, names)), 60)
    figure = new_figure(side + margin + 2, side + 0.7 * margin + 1)
    axes, reach = figure.subplots(), max(abs(rates - fair_share).max(), 0.01)
    image = axes.imshow(rates, cmap="RdBu", vmin=fair_share - reach, vmax=fair_share + reach)
    if count <= 24:
        for row, column in itertools.product(range(count), repeat=2):
            colour = "white" if abs(rates[row, column] - fair_share) > 0.6 * reach else "black"
            axes.text(column, row, f"{100 * rates[row, column]:.1f}", ha="center", va="center", color=colour, size=9)
    axes.set_yticks(range(count), names, parse_math=False)
    axes.set_xticks(range(count), names, parse_math=False, rotation=40, ha="right", rotation_mode="anchor")
    axes.set(ylabel="one seat of", xlabel="against copies of")
    bar = figure.colorbar(image, shrink=0.7, label="win rate", format=lambda rate, _: f"{100 * rate:.3g}%")
    bar.ax.set_ylim(max(0, fair_share - reach), min(1, fair_share + reach))
    figure.suptitle(plain_text(title), fontsize=10, wrap=True)
    save_figure(figure, path)


def plain_text(text: str) -> str:
    """Matplotlib reads dollars as maths when it wraps a text, whatever `parse_math` says."""
    return text.replace("$", r"\$")
