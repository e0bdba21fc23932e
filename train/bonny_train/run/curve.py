"""A run's learning curve."""

from pathlib import Path
from typing import Any

from matplotlib.ticker import EngFormatter, PercentFormatter

from bonny_agents.arena.chart import new_figure, save_figure

_NOT_LEARNING = ("format", "steps", "seconds", "steps_per_second")


def draw_curve(rows: list[dict[str, Any]], num_players: int, path: Path) -> None:
    """The win rates, and PPO's entropy and value loss or else the learner's first two metrics."""
    figure = new_figure(11, 3.6)
    rates, *others = figure.subplots(1, 3, width_ratios=(2, 1, 1))

    def line(axes: Any, key: str, **style: Any) -> None:
        points = [row for row in rows if isinstance(row.get(key), int | float)]
        axes.plot([row["steps"] for row in points], [row[key] for row in points], **style)

    keys = sorted({key for row in rows for key in row if key.startswith("win_rate/")})
    for key in keys:
        line(rates, key, marker="o", markersize=3, label=f"against {key.partition('/')[2]}".replace("$", r"\$"))
    rates.axhline(1 / num_players, color="grey", linestyle=":", label="fair share")
    rates.legend(frameon=False)
    rates.set_ylim(0, 1)
    rates.yaxis.set_major_formatter(PercentFormatter(1))
    logged = dict.fromkeys(key for row in rows for key in row if key not in (*keys, *_NOT_LEARNING))
    shown = [*sorted(logged, key=lambda key: key not in ("entropy", "value_loss")), "", ""][:2]
    for axes, key in zip(others, shown, strict=True):
        line(axes, key)
    for axes, title in zip((rates, *others), ("win rate", *shown), strict=True):
        axes.set_title(title.replace("_", " ").capitalize(), parse_math=False)
        axes.set(xlabel="steps", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    save_figure(figure, path, dpi=110)
