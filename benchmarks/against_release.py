"""This checkout beside a release: the speed of each env, of matches and of training, and the strength of equal runs.

Each tree has a process of its own, and they take turns. It needs the repository's history. Name words to run only
the lines that have one, such as `strength` or `2p`.

python benchmarks/against_release.py [WORD ...]
"""

import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import interfaces
from interfaces import bonny
from timing import Side, machine, rates

import bonny_train
from bonny_agents import match
from bonny_env import Rules

ROOT, RELEASE = Path(__file__).parents[1], "6f17888"
ROUNDS, SEEDS, STEPS, GAMES = 9, range(10), 4_000_000, 100_000
MATCHES = {"heuristic-v0": 65_536, "champion-v0": 8192, "champion-v1": 4096}
TRAINING = {
    "training": {},
    "training with opponents": {"opponents": ["heuristic-v0", "champion-v1", "past"]},
    "training symmetric": {"architecture": "symmetric"},
    "training gru": {"architecture": "gru"},
    "training a judge": {"algo": "judge", "opponents": ["heuristic-v0", "champion-v1"]},
}


def sides(rules: Rules) -> dict[str, Callable[[], Side]]:
    seats = rules.num_players
    lines = {names: make for names, make in interfaces.lines(rules).items() if "match" not in names[0]}
    return {
        "BatchEnv": lambda: bonny(interfaces.BATCH, seats),
        "BatchEnv, compact": lambda: bonny(interfaces.BATCH, seats, observation="compact"),
        **{ours: lambda make=make: make()[0] for (ours, _), make in lines.items()},
    } | {
        f"games in a match of {name}": lambda name=name, games=games: lambda: match(name, name, rules, games).games
        for name, games in MATCHES.items()
    }


def trained(seats: int, settings: dict[str, object]) -> bonny_train.Run:
    quiet = {"rules": {"num_players": seats}, "eval_against": [], "out": tempfile.mkdtemp(dir=".")}
    return bonny_train.train(quiet | settings)


def serve() -> None:
    """In a tree's own process: answer each line of the input with one number."""
    assert Path(bonny_train.__file__).is_relative_to(os.environ["PYTHONPATH"].split(os.pathsep)[0])
    side = functools.lru_cache(1)(lambda seats, name: sides(Rules(seats))[name]())
    for seats, name, seed in map(json.loads, sys.stdin):
        if name == "strength":
            run = trained(seats, {"seed": seed, "steps": STEPS})
            print(match(run.folder, "heuristic-v0", Rules(seats), GAMES).win_rate, flush=True)
        elif name in TRAINING:
            run = trained(seats, TRAINING[name] | {"seed": seed, "minutes": 0.02})
            print(run.steps / run.seconds, flush=True)
        else:
            print(rates({name: side(seats, name)}, seconds=0.25, rounds=1)[name], flush=True)


def started(tree: Path, folder: str) -> Callable[..., float]:
    path = os.pathsep.join(str(tree / part) for part in ("", "agents", "train"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, Path(__file__).resolve(), "--serve"]
    process = subprocess.Popen(command, cwd=folder, env=os.environ | {"PYTHONPATH": path}, **pipes)

    def ask(*question: object) -> float:
        print(json.dumps(question), file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return ask


def main(words: list[str]) -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as release, tempfile.TemporaryDirectory() as runs:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        trees = [started(tree, runs) for tree in (Path(release), ROOT.resolve())]
        for seats, name in itertools.product((2, 4), [*sides(Rules()), *TRAINING, "strength"]):
            label = f"{seats}p {name}"
            if not any(word in label for word in words or [""]):
                continue
            turns = SEEDS if name == "strength" else range(ROUNDS)
            then, now = zip(*([ask(seats, name, turn) for ask in trees] for turn in turns), strict=True)
            if name == "strength":
                shown = (
                    f"{statistics.mean(runs):.2%} ({', '.join(f'{rate:.1%}' for rate in runs)})" for runs in (now, then)
                )
                print(f"{label:36} {next(shown)}   {RELEASE} {next(shown)}", flush=True)
            else:
                ratio = statistics.median(new / old for old, new in zip(then, now, strict=True))
                print(f"{label:36} {statistics.median(now):>12,.0f}/s   {ratio:5.2f}x {RELEASE}", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main(sys.argv[1:])
