"""Several runs in one picture, with a band over seeds."""

import os
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import EngFormatter, PercentFormatter

from bonny_agents import PolicyFile
from bonny_agents.arena.chart import chart_format, new_figure, save_figure
from bonny_env import Rules
from bonny_env.formats.files import as_path
from bonny_env.render.text import counted
from bonny_env.support.arrays import Array
from bonny_env.support.printing import one_line
from bonny_train.run.method import method_shown_by
from bonny_train.run.settings.config import FREE_ON_RESUME
from bonny_train.run.storage.folder import RunFolder

Folder = str | os.PathLike[str]
Rows = list[dict[str, Any]]
#: Settings that make no run another variant.
_INCIDENTAL = {"seed", *FREE_ON_RESUME} - {"learning_rate", "steps", "minutes"}
#: Characters in a line of the legend.
_LABEL_WIDTH = 56


class Band(NamedTuple):
    steps: Array
    #: (runs, steps)
    values: Array


def draw_curves(
    runs: Sequence[Folder] | Mapping[str, Sequence[Folder]],
    path: Folder | None = None,
    metrics: Sequence[str] | None = None,
) -> Any:
    """A panel for each metric, and in it a line for each variant: its runs' mean, in a band from lowest to highest.

    Args:
        runs: their folders, by the variant's label. In a plain list, runs that differ only in their seed are a variant,
            and another learner, network or loss makes another.
        path: a PNG, SVG or PDF file to save. The Matplotlib figure is returned in any case.
        metrics: names from `metrics.jsonl`. By default the win rates.
    """
    if path is not None:
        chart_format(path)
    variants = runs if isinstance(runs, Mapping) else _variants(_listed(runs))
    logs = {label: [_rows_of(folder) for folder in _listed(folders)] for label, folders in variants.items()}
    known = sorted(
        {key for group in logs.values() for rows in group for row in rows for key in row} - {"format", "steps"}
    )
    shown = _listed(metrics) if metrics else [key for key in known if key.startswith("win_rate/")]
    if unknown := [name for name in shown or ["a win rate"] if name not in known]:
        raise ValueError(f"no run has {unknown[0]} among its metrics: {', '.join(known) or 'there are none'}")

    texts = {
        label: textwrap.fill(one_line(str(label)), _LABEL_WIDTH, max_lines=8, placeholder=" ...") for label in logs
    }
    figure = new_figure(1 + 4.5 * len(shown), 4 + 0.2 * sum(1 + text.count("\n") for text in texts.values()))
    for axes, metric in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        lines, names = [], []
        for index, (label, group) in enumerate(logs.items()):
            drawn = bands(group, metric)
            count = counted(sum(len(each.values) for each in drawn), "run") if drawn else "not measured"
            name = f"{texts[label]} ({count})".replace("$", r"\$")
            if not drawn:
                axes.plot([], [], f"C{index}:", label=name)
            first = len(axes.lines) - (not drawn)
            for number, found in enumerate(drawn):
                style = f"C{index}-{'o' if len(found.steps) < 30 else ''}"
                axes.plot(found.steps, found.values.mean(axis=0), style, markersize=3, label=None if number else name)
                low, high = found.values.min(axis=0), found.values.max(axis=0)
                axes.fill_between(found.steps, low, high, color=f"C{index}", alpha=0.2, linewidth=0)
            lines.append(axes.lines[first])
            names.append(name)
        axes.set_title(metric.replace("win_rate/", "win rate against "), parse_math=False)
        axes.set(xlabel="steps", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if metric.startswith("win_rate/"):
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17)}
        title = {"title": "mean, and lowest to highest", "title_fontsize": 8}
        legend = axes.legend(lines, ["."] * len(lines), **below, **title, frameon=False, fontsize=9)
        for text, name in zip(legend.get_texts(), names, strict=True):  # a legend drops a label that begins with _
            text.set_text(name)
    if path is not None:
        save_figure(figure, path)
    return figure


def bands(group: Sequence[Rows], metric: str) -> list[Band]:
    """One for the steps that all runs have measured on both sides. If there are none, each run stands alone.

    It has the steps of the run that ends first, and between its own measurements a run's line is straight.
    """
    lines = [
        [(row["steps"], row[metric]) for row in rows if isinstance(row.get(metric), int | float)] for rows in group
    ]
    points: list[Array] = [np.array(line).T for line in lines if line]
    if not points:
        return []
    first, own = max(line[0, 0] for line in points), min(points, key=lambda line: line[0, -1])[0]
    if first > own[-1]:
        return [Band(line[0], line[1:]) for line in points]
    steps = np.append(first, own[own > first])
    return [Band(steps, np.array([np.interp(steps, *line) for line in points]))]


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _rows_of(folder: Folder) -> Rows:
    metrics = RunFolder(as_path(folder)).metrics
    if not metrics.path.exists():
        raise FileNotFoundError(f"{folder} is no run: it has no {metrics.path.name}")
    return metrics.rows()


def _variants(folders: list[Folder]) -> dict[str, list[Folder]]:
    """Each is labelled by the settings in which the runs differ."""
    settings = [_settings_of(RunFolder(as_path(folder))) for folder in folders]
    keys = dict.fromkeys(key for each in settings for key in each if key not in _INCIDENTAL)
    differing = [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]
    variants: dict[str, list[Folder]] = {}
    for folder, own in zip(folders, settings, strict=True):
        label = ", ".join(f"{key} {own[key]}" for key in differing if key in own)
        variants.setdefault(label or _without(differing), []).append(folder)
    return variants


def _without(differing: list[str]) -> str:
    """The label of runs that have none of the settings in which others differ."""
    if not differing:
        return "all seeds"
    return f"the usual {differing[0]}" if differing[0] in ("network", "loss") else f"no {differing[0]}"


def _settings_of(folder: RunFolder) -> dict[str, Any]:
    config, method = folder.stored_config().to_dict(), folder.recorded_method()
    if not method and not folder.policy.exists():
        raise ValueError(
            f"{folder.path} does not say how it was trained: give the runs by label, or restore its policy"
        )
    method = method or method_shown_by(PolicyFile.load(folder.policy))
    rules = Rules.from_dict(config.pop("rules")).to_flat_dict()
    for table in ("vary", "extra"):
        config |= {f"{table}.{name}": value for name, value in config.pop(table, {}).items()}
    del config["algo"]  # the learner's name has it
    return (
        {key: method[key] for key in ("learner", "network", "loss") if key in method}
        | {key: value for key, value in rules.items() if value is not None}
        | config
    )
