"""A result as a picture."""

import os

from bonny_agents.arena.results import Result, conditions
from bonny_env.formats.files import as_path
from bonny_env.support.extras import import_extra


def save_chart(result: Result, path: str | os.PathLike[str]) -> None:
    standings = result.ranked()[::-1]
    figure = import_extra("matplotlib.figure", "plot").Figure(
        figsize=(7, 1.3 + 0.4 * len(standings)), layout="constrained"
    )
    axes = figure.subplots()
    is_rated = standings[0].rating is not None
    for row, each in enumerate(standings):
        middle, (low, high) = (
            (each.rating, each.rating_interval) if each.rating_interval else (each.win_rate, each.interval)
        )
        axes.plot([low, high], [row, row], color="#1f6f8b", marker="|", markersize=12)
        axes.plot(middle, row, "o", color="#1f6f8b", markersize=4)
        label = f"{middle:+.0f}" if is_rated else f"{middle:.1%}"
        axes.annotate(label, (middle, row), (0, 8), textcoords="offset points", ha="center", fontsize=9)
    axes.set_yticks(range(len(standings)), [each.name for each in standings], parse_math=False)
    axes.set(ylim=(-0.5, len(standings) - 0.3), xlabel=("Elo" if is_rated else "Win rate") + ", with its 95% interval")
    if not is_rated:
        axes.axvline(1 / result.rules.num_players, color="grey", linestyle=":")
        axes.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.set_title(conditions(result), fontsize=10, wrap=True)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(as_path(path), dpi=130)
