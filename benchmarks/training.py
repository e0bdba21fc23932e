"""The trainer beside that of release 0.1, both with their default settings, and beside the bare network.

Time is each trainer's own count, which leaves out compiling and matches. It needs the repository's history.

python benchmarks/training.py [PLAYERS ...]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from timing import machine, rates

from bonny_agents import match
from bonny_env import Rules
from bonny_train import Config
from bonny_train.algorithms.ppo.learner import build_network

ROOT = Path(__file__).parents[1]
RELEASE = "d1a462e"
SEEDS, GAMES = (0, 1, 2), 100_000
TRAIN = (
    "import json, sys, bonny_train; run = bonny_train.train(json.loads(sys.argv[1])); print(run.steps / run.seconds)"
)


def trained(tree: Path, rules: Rules, scratch: str, **settings: object) -> tuple[float, float]:
    """Its win rate against `heuristic`, and its decisions a second."""
    out = tempfile.mkdtemp(dir=scratch)
    quiet = {"rules": {"num_players": rules.num_players}, "eval_seconds": 0, "final_games": 0, "out": out}
    path = os.pathsep.join(str(tree / part) for part in ("", "agents", "train"))
    command = [sys.executable, "-c", TRAIN, json.dumps(quiet | settings)]
    speed = subprocess.run(command, cwd=out, env=os.environ | {"PYTHONPATH": path}, check=True, stdout=subprocess.PIPE)
    return match(out, "heuristic", rules, GAMES).win_rate, float(speed.stdout)


def bare_rate(rules: Rules) -> float:
    """Positions a second through the default network, forward and backward, on all cores."""
    network, seen = build_network(Config(rules=rules)), torch.rand(Config().minibatch, 160)

    def forward_and_backward() -> int:
        sum(each.sum() for each in network(seen)).backward()
        return len(seen)

    return rates({"bare": forward_and_backward})["bare"]


def main() -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        sides = {
            "0.1, 60 s": (Path(scratch), {"minutes": 1}),
            "now, 24 s": (ROOT, {"minutes": 0.4}),
            "now, 24 s, learn_share 0.25": (ROOT, {"minutes": 0.4, "learn_share": 0.25}),
        }
        for rules in map(Rules, map(int, sys.argv[1:] or "24")):
            for tree, _ in sides.values():  # 0.1 counts the time in which it compiles
                trained(tree, rules, scratch, steps=1)
            found: dict[str, list[tuple[float, float]]] = {name: [] for name in sides}
            for seed in SEEDS:
                for name, (tree, settings) in sides.items():
                    found[name].append(trained(tree, rules, scratch, seed=seed, **settings))
            bare = bare_rate(rules)
            print(f"{rules.num_players} players; the bare network does {bare:,.0f} a second")
            for name, runs in found.items():
                wins, speeds = zip(*runs, strict=True)
                speed, each = statistics.mean(speeds), ", ".join(f"{rate:.1%}" for rate in wins)
                print(
                    f"  {name:32} {statistics.mean(wins):.2%} ({each})  {speed:9,.0f}/s  {speed / bare:.0%}", flush=True
                )


if __name__ == "__main__":
    main()
