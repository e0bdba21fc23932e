"""How long each command takes to end after Ctrl-C, and after SIGTERM, with a warm compile cache.

python benchmarks/stopping.py [--workers N]    with Ray, only through scripts/isolated
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import machine

POSITION = Path(__file__).parents[1] / "tests" / "samples" / "position.json"
ON_RAY = {
    "arena": "arena heuristic greedy --games 1e10",
    "train": "train --minutes 100 --final-games 1e8",
}
COMMANDS = ON_RAY | {
    "arena with search": "arena search champion --games 1e6",
    "train, long updates": "train --minutes 100 --games 4096 --rollout 256",
    "exploit": "exploit heuristic --minutes 100",
    "dataset": "dataset greedy --id mine --games 1e7",
    "advise": f"advise {POSITION} --simulations 1e6",
    "serve": "serve --port 0",
}
#: Seconds after which a command is at work, and not yet done.
HEAD_STARTS = {"train": 20, "exploit": 20, "advise": 3}


def seconds_to_stop(arguments: list[str], number: int, head_start: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"MINARI_DATASETS_PATH": folder}
        command, quiet = [sys.executable, "-m", "bonny_app", *arguments], subprocess.DEVNULL
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet) as process:
            time.sleep(head_start)
            assert process.poll() is None, f"{arguments} ended by itself"
            start = time.perf_counter()
            process.send_signal(number)
            process.wait()
            return time.perf_counter() - start


def main() -> None:
    print(machine())
    on_ray = sys.argv[1:]
    for name, command in (ON_RAY if on_ray else COMMANDS).items():
        head_start = 45 if on_ray else HEAD_STARTS.get(command.split()[0], 7)
        times = [
            seconds_to_stop([*command.split(), *on_ray], each, head_start) for each in (signal.SIGINT, signal.SIGTERM)
        ]
        print(f"{name:24} {times[0]:4.1f} s after Ctrl-C   {times[1]:4.1f} s after SIGTERM", flush=True)


if __name__ == "__main__":
    main()
