"""Train by self-play and print the win rates. Copy this file to start a study of your own.

python train/selfplay.py [CONFIG.toml]
"""

import sys

from bonny_train import Config, Progress, train


def report(progress: Progress) -> None:
    rates = {name: round(rate, 3) for name, rate in progress.metrics.items() if name.startswith("win_rate")}
    if rates:
        print(f"{progress.done:4.0%}  {progress.steps:>11,} steps  {rates}", flush=True)


if __name__ == "__main__":
    config = Config.from_file(sys.argv[1]) if len(sys.argv) > 1 else Config(minutes=1)
    run = train(config, callback=report)
    print(run)
    sys.exit(130 if run.interrupted else 0)
