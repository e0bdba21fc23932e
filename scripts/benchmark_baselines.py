"""Train and score the benchmark's baselines and controls, and rewrite their tables and charts in the docs.

    python scripts/benchmark_baselines.py              # all of them
    python scripts/benchmark_baselines.py ppo range    # only these

Runs and reports are kept in --out, and are not made twice unless the suite's file has changed.
The pages are rewritten once all reports are there. Those of the methods with three seeds also go into docs/baselines.
"""

import argparse
import json
import os
import subprocess
import sys
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from benchmark_references import SUITE, drawn_rules, specialist
from doc_tables import DOCS, table, with_block

from bonny_agents import Report, benchmark, draw_gaps, load, read_report
from bonny_agents.charts.figures import new_figure, save_figure
from bonny_agents.suite.report import as_points
from bonny_agents.suite.tasks import TRACKS, file_of


class Trained(NamedTuple):
    title: str
    flags: str
    tracks: tuple[str, ...]
    seeds: tuple[int, ...] = (0, 1, 2)


_CONFIG = "--config train/configs"
_RECIPE, _SERIES = f"{_CONFIG}/adaptive-v1.toml", ("standard", "strangers")
SHIPPED = ("heuristic-v0", "champion-v1", "generalist-v0", "generalist-v1", "adaptive-v0", "adaptive-v1")
TRAINED = {
    "ppo": Trained("PPO on the printed rules", f"{_CONFIG}/benchmark-baseline.toml", TRACKS),
    "list": Trained("PPO on the training rules", f"{_CONFIG}/specialist.toml --rule-sets {SUITE}", ("rules",)),
    "range": Trained("PPO on the whole range", f"{_CONFIG}/benchmark-range.toml", ("rules",)),
    "no-memory": Trained("without memory", f"{_RECIPE} --architecture symmetric --habit-weight 0", _SERIES, (0,)),
    "wiped": Trained("memory wiped after each game", f"{_RECIPE} --series 1", _SERIES, (0,)),
}
SPECIALISTS = "specialists"
NAMES = (*SHIPPED, *TRAINED, SPECIALISTS)
ON_STRANGERS = ("champion-v1", "adaptive-v0", "no-memory", "wiped", "adaptive-v1")


def title(name: str) -> str:
    return (
        TRAINED[name].title
        if name in TRAINED
        else "specialists from another seed"
        if name == SPECIALISTS
        else f"`{name}`"
    )


def trained(flags: str, out: Path) -> str:
    command = [sys.executable, "-m", "bonny_app", "train", *flags.split(), "--out", str(out)]
    subprocess.run(command + ["--resume"] * out.exists(), check=True, cwd=DOCS.parent)
    return os.path.relpath(out)  # which is its name in the report


def report_of(name: str, out: Path) -> Report:
    if name in SHIPPED:
        return benchmark(name)
    if name == SPECIALISTS:
        files = {rules: specialist(rules, number, 1, out) for number, rules in enumerate(drawn_rules()[0], 1)}
        return benchmark(lambda rules: load(files[rules], rules), "rules")
    _, flags, tracks, seeds = TRAINED[name]
    return benchmark([trained(f"{flags} --seed {seed}", out / f"{name}-{seed}") for seed in seeds], tracks)


def mean_gap(report: Report, track: str) -> str:
    return as_points(*gap) if (gap := report.mean_gaps.get(track)) else ""


def on_known_kinds(report: Report) -> tuple[np.ndarray, float]:
    """The mean win rate in each game of a series, and that of the informed network."""
    tasks = [task for task in report.tasks if task.name.endswith("-known")]
    rates = [[game.value for game in task.by_game] for task in tasks]
    return np.mean(rates, axis=0), float(np.mean([task.reference for task in tasks]))


def strangers_table(reports: Mapping[str, Report]) -> str:
    def row(name: str) -> list[str]:
        report, (rates, informed) = reports[name], on_known_kinds(reports[name])
        by_kind = (as_points(*report.by_habit[f"all {kinds} kinds"]) for kinds in ("known", "new"))
        late = f"{100 * (informed - rates[4:].mean()):.1f}"
        return [title(name), mean_gap(report, "strangers"), *by_kind, late, mean_gap(report, "standard")]

    headers = ["mean gap in points", "strangers", "known kinds", "new kinds", "known kinds, games 5 to 8", "standard"]
    return table(headers, map(row, ON_STRANGERS))


def draw_by_game(reports: Mapping[str, Report]) -> None:
    heading = "Mean win rate on the strangers track, with its 95% interval"
    figure, (axes,) = new_figure((7.5, 4), heading)
    for name in ON_STRANGERS:
        rates, (low, high) = reports[name].by_game["strangers"], reports[name].by_game_intervals["strangers"].T
        games = np.arange(1, len(rates) + 1)
        axes.plot(games, rates, marker=".", label=title(name).strip("`"))
        axes.fill_between(games, low, high, alpha=0.15)
    informed = np.mean([score.reference for score in reports[name].of_track("strangers")[0]])
    axes.axhline(informed, color="black", linestyle="--", label="the informed network")
    axes.set_xlabel("game of the series")
    axes.yaxis.set_major_formatter(lambda rate, _: f"{rate:.1%}")
    handles, labels = axes.get_legend_handles_labels()
    axes.legend(handles[::-1], labels[::-1], loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    save_figure(figure, DOCS / "images" / "by-game.png")


def rewrite_docs(reports: Mapping[str, Report]) -> None:
    methods = [name for name, each in TRAINED.items() if len(each.seeds) > 1]
    rows = [
        [title(name), *(mean_gap(reports[name], track) for track in TRACKS)]
        for name in (*SHIPPED, *methods, SPECIALISTS)
    ]
    blocks = {
        "benchmark.md": ("baselines", table(["mean gap in points", *TRACKS], rows)),
        "strangers.md": ("controls", strangers_table(reports)),
    }
    for page, block in blocks.items():
        (DOCS / page).write_text(with_block((DOCS / page).read_text("utf-8"), *block), "utf-8")
    for name in methods:
        (DOCS / "baselines" / f"{name}.json").write_text(json.dumps(reports[name].to_dict()) + "\n", "utf-8")
    reports["generalist-v1"].save_chart(DOCS / "images" / "benchmark.png")
    drawn = ("heuristic-v0", "ppo", "champion-v1", "generalist-v1", "adaptive-v1")
    draw_gaps({title(name).strip("`"): reports[name] for name in drawn}, DOCS / "images" / "gaps.png")
    draw_by_game(reports)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--out", type=Path, default=Path("runs/baselines"))
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"unknown baselines: {', '.join(sorted(unknown))}")
    out = args.out.resolve()
    folder = out / f"reports-{zlib.crc32(file_of(SUITE).read_bytes()):08x}"
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{name}.json" for name in NAMES}
    for name in (name for name in args.names if not paths[name].exists()):
        print(report := report_of(name, out), flush=True)
        paths[name].write_text(json.dumps(report.to_dict()), "utf-8")
    if all(path.exists() for path in paths.values()):
        rewrite_docs({name: read_report(path) for name, path in paths.items()})


if __name__ == "__main__":
    main()
