"""How every chart is set up and saved."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any

from bonny_env.support import PathLike, files, import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
COLOUR = "#1f6f8b"
#: For the line at the fair share, or at a gap of 0.
REFERENCE_LINE: dict[str, Any] = {"color": "grey", "linestyle": ":"}


def new_figure(size: tuple[float, float], title: str = "", **grid: Any) -> tuple[Figure, list[Axes]]:
    """A figure of this size in inches, and its panels. `grid` is for Matplotlib's `subplots`."""
    figure_class = import_extra("bonny_agents.charts.embedded_fonts", "plot").TrueTypeFigure
    figure = figure_class(figsize=size, layout="constrained")
    panels = list(figure.subplots(squeeze=False, **grid).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    if title:
        figure.suptitle(plain_text(title), fontsize=10, wrap=True)
    return figure, panels


def draw_estimate(axes: Axes, row: int, value: float, interval: tuple[float, float], label: str = "") -> None:
    """A dot on the line of its interval, with any label above it."""
    axes.plot(interval, [row, row], color=COLOUR)
    axes.plot(value, row, "o", color=COLOUR, markersize=4)
    if label:
        backing = {"color": "white", "pad": 0.5}  # hides the reference line
        axes.annotate(label, (value, row), (0, 6), textcoords="offset points", ha="center", fontsize=9, bbox=backing)


def as_percent(rate: float, _: object = None) -> str:
    """For the ticks of an axis."""
    return f"{100 * rate:g}%"


def plain_text(text: str) -> str:
    """Matplotlib reads dollars as maths when it wraps a text, whatever `parse_math` says."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, path: PathLike | None) -> Figure:
    """Whole or not at all. Without a path, nothing is saved."""
    if path is not None:
        picture = io.BytesIO()
        figure.savefig(picture, format=chart_format(path), dpi=130)
        files.write_atomically(path, picture.getvalue())
    return figure


def chart_format(path: PathLike) -> str:
    suffix = files.as_path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(
            f"a chart's file must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}, and {path} does not"
        )
    return suffix[1:]
