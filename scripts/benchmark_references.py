"""Train the benchmark's specialists, and write their win rates into the suite's file.

    python scripts/benchmark_references.py                       # all of them
    python scripts/benchmark_references.py strangers.3p rules    # the tasks whose names begin so

Each specialist trains on one core, in a new folder under runs/, and its line is written as soon as it is judged.
Several copies of this script may run at once on different tasks.
"""

import argparse
import fcntl
import re
from pathlib import Path

import bonny_train
from bonny_agents.suite.tasks import FILE, Task, read_tasks
from bonny_train import Config

CONFIGS = Path(__file__).parents[1] / "train" / "configs"
#: Fresh games on which each specialist is judged.
GAMES = 30_000


def reference_line(task: Task) -> str:
    assert task.rivals is not None
    config = Config.from_file(CONFIGS / f"specialist-{task.track}.toml")
    found = bonny_train.exploit(task.rivals, task.rules, config, GAMES)
    rate, (low, high) = found.win_rate, found.interval
    return f"reference = {{ win_rate = {rate:.4f}, interval = [{low:.4f}, {high:.4f}], games = {found.games} }}"


def store(task: Task, line: str) -> None:
    with FILE.open("r+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        before, heading, rest = file.read().partition(f"[{task.name}]\n")
        file.seek(0)
        file.write(before + heading + re.sub(r"^reference = .*", line, rest, count=1, flags=re.MULTILINE))
        file.truncate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=[""], help="the beginnings of tasks' names")
    args = parser.parse_args()
    trained = [task for task in read_tasks() if task.reference is not None]
    if unknown := [start for start in args.tasks if not any(task.name.startswith(start) for task in trained)]:
        parser.error(f"no task with a specialist begins with {unknown[0]!r}")
    for task in trained:
        if task.name.startswith(tuple(args.tasks)):
            store(task, line := reference_line(task))
            print(task.name, line, flush=True)


if __name__ == "__main__":
    main()
