"""Train and score the benchmark's baselines, and rewrite their tables and charts in docs/benchmark.md.

    python scripts/benchmark_baselines.py            # all of them
    python scripts/benchmark_baselines.py ppo mmd    # only these

Runs and reports are kept in --out, and are not made twice unless the suite's file has changed.
The page is rewritten once all reports are there. Those of the three trained methods also go into docs/baselines.
"""

import argparse
import json
import os
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

from doc_tables import DOCS, table, with_block

from bonny_agents import benchmark, draw_gaps
from bonny_agents.arena.results import as_percent
from bonny_agents.suite.report import as_points
from bonny_agents.suite.tasks import FILE, TRACKS

SHIPPED = ("random-v0", "heuristic-v0", "champion-v0", "champion-v1", "generalist-v0", "adaptive-v0")
_PLAIN = "--config train/configs/benchmark-baseline.toml"
#: The flags of the methods that are trained with each of `SEEDS`.
METHODS = {
    "ppo": _PLAIN,
    "mmd": f"{_PLAIN} --loss examples.magnetic_mirror_descent:mirror_descent_loss "
    "--extra temperature=0.1 --extra step_size=1.0",
    "population": f"{_PLAIN} --opponents past --opponent-share 0.5 --pool-size 8 --pool-every 25",
}
SEEDS = (0, 1, 2)
NO_MEMORY, NO_MEMORY_FLAGS = "no-memory", "--config train/configs/adaptive.toml --architecture symmetric"
TITLES = {
    "ppo": "self-play PPO",
    "mmd": "magnetic mirror descent",
    "population": "population training",
    NO_MEMORY: "`adaptive-v0`'s recipe without memory",
}
NAMES = (*SHIPPED, NO_MEMORY, *METHODS)
#: To tell a lead of two points, `adaptive-v0` also plays the standard track with this many games.
MORE_GAMES = 20_000


def trained(flags: str, out: Path) -> str:
    command = [sys.executable, "-m", "bonny_app", "train", *flags.split(), "--out", str(out)]
    subprocess.run(command + ["--resume"] * out.exists(), check=True, cwd=DOCS.parent)
    return os.path.relpath(out)  # which is its name in the report


def report_of(name: str, out: Path) -> dict[str, Any]:
    policy: str | list[str] = name
    if name in METHODS:
        policy = [trained(f"{METHODS[name]} --seed {seed}", out / f"{name}-{seed}") for seed in SEEDS]
    if name == NO_MEMORY:
        for players in (3, 4, 5):
            trained(f"{NO_MEMORY_FLAGS} --players {players}", out / f"{name}-{players}p")
        policy = str(out / f"{name}-{{players}}p")
    report = benchmark(policy)
    print(report, flush=True)
    if name in METHODS:
        (DOCS / "baselines" / f"{name}.json").write_text(json.dumps(report.to_dict()) + "\n", "utf-8")
    if name == "generalist-v0":
        report.save_chart(DOCS / "images" / "benchmark.png")
    closer = benchmark(policy, "standard", MORE_GAMES).to_dict() if name in ("adaptive-v0", NO_MEMORY) else None
    return report.to_dict() | {"closer": closer}


def rewrite_page(reports: dict[str, dict[str, Any]]) -> None:
    def mean(report: dict[str, Any], track: str) -> str:
        return "" if report["gaps"][track] is None else as_points(report["gaps"][track], report["gap_intervals"][track])

    def rate(report: dict[str, Any], name: str) -> str:
        task = next(task for task in report["tasks"] if task["name"] == name)
        return as_percent(task["win_rate"], task["interval"]) if "standard" in name else f"{task['win_rate']:.1%}"

    means = [[TITLES.get(name, f"`{name}`"), *(mean(reports[name], track) for track in TRACKS)] for name in NAMES]
    middles = [
        [TITLES[name], *(as_points(*reports[name]["iqm"][track].values()) for track in TRACKS)] for name in METHODS
    ]
    compared = [reports[name] for name in ("champion-v1", NO_MEMORY, "adaptive-v0")]
    tables = [
        [f"`{task['name']}`", *(rate(each, task["name"]) for each in compared), f"{task['reference']:.1%}"]
        for task in compared[0]["tasks"]
        if task["track"] == "strangers"
    ]
    standard = [
        [
            f"`standard.{size}p`",
            *(rate(each["closer"], f"standard.{size}p") for each in compared[1:]),
            f"{1 / size:.1%}",
        ]
        for size in (3, 4, 5)
    ]
    blocks = {
        "baselines": table(["mean gap in points", *TRACKS], means),
        "iqm": table(["interquartile mean", *TRACKS], middles),
        "tables": table(["win rate", "`champion-v1`", "without memory", "`adaptive-v0`", "the specialist"], tables),
        "standard": table(["win rate", "without memory", "`adaptive-v0`", "the fair share"], standard),
    }
    text = (page := DOCS / "benchmark.md").read_text("utf-8")
    for name, block in blocks.items():
        text = with_block(text, name, block)
    page.write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--out", type=Path, default=Path("runs/baselines"))
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"unknown baselines: {', '.join(sorted(unknown))}")
    out = args.out.resolve()
    reports = out / f"reports-{zlib.crc32(FILE.read_bytes()):08x}"
    reports.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        if not (path := reports / f"{name}.json").exists():
            path.write_text(json.dumps(report_of(name, out)), "utf-8")
    if all((reports / f"{name}.json").exists() for name in NAMES):
        rewrite_page({name: json.loads((reports / f"{name}.json").read_text("utf-8")) for name in NAMES})
        drawn = ("heuristic-v0", "ppo", "champion-v1", "generalist-v0", "adaptive-v0")
        draw_gaps({TITLES.get(name, name): reports / f"{name}.json" for name in drawn}, DOCS / "images" / "gaps.png")


if __name__ == "__main__":
    main()
