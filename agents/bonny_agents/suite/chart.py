"""The benchmark's gaps as a picture."""

import os
from collections.abc import Mapping, Sequence

from bonny_agents.arena.chart import COLOUR, new_figure, plain_text, save_figure
from bonny_agents.suite.scores import Score


def save_gaps(
    tasks: Sequence[Score],
    runs: Sequence[Sequence[Score]],
    headings: Mapping[str, str],
    title: str,
    path: str | os.PathLike[str],
) -> None:
    """A panel for each track, under its heading. With several runs, each is a grey dot beside their mean."""
    columns = [[index for index, task in enumerate(tasks) if task.track == track] for track in headings]
    figure = new_figure(7.5, 1 + 0.5 * len(columns) + 0.22 * len(tasks))
    panels = figure.subplots(len(columns), sharex=True, squeeze=False, height_ratios=list(map(len, columns)))[:, 0]
    for axes, heading, indices in zip(panels, headings.values(), columns, strict=True):
        for row, index in enumerate(indices):
            if tasks[index].missing:
                axes.annotate("missing", (0, row), (6, 0), textcoords="offset points", va="center", color="grey")
                continue
            gap, interval = tasks[index].estimate("gap")
            if len(runs) > 1:
                axes.plot([run[index].gap for run in runs], [row] * len(runs), ".", color="darkgrey")
            axes.plot(interval, [row, row], color=COLOUR)
            axes.plot(gap, row, "o", color=COLOUR, markersize=4)
        axes.set_yticks(range(len(indices)), [tasks[index].name.partition(".")[2] for index in indices], fontsize=9)
        axes.set_ylim(len(indices) - 0.5, -0.5)
        axes.axvline(0, color="grey", linestyle=":")
        axes.set_title(heading, fontsize=10, loc="left")
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].xaxis.set_major_formatter(lambda gap, _: f"{100 * gap:z.3g}")
    dots = "\nEach grey dot is one run." * (len(runs) > 1)
    panels[-1].set_xlabel(f"Gap to the reference in points, with its 95% interval. Smaller is better.{dots}")
    figure.suptitle(plain_text(title), fontsize=10, wrap=True)
    save_figure(figure, path)
