"""How fast networks with memory learn, beside the MLP: by self-play, with four players, on one thread.

python benchmarks/recurrent.py
"""

import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from timing import compare, machine

from bonny_env import Rules
from bonny_train import Config, train

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from predict_aims import Reader, loss_with_aims

SEEDS, MINUTES = range(5), 0.06
#: The settings of each run, and the other arguments of `train`.
RUNS: dict[str, tuple[dict[str, Any], Callable[[], dict[str, Any]]]] = {
    "mlp": ({}, dict),
    "gru": ({"architecture": "gru"}, dict),
    "gru, in series of 8": ({"architecture": "gru", "series": 8}, dict),
    "counting": ({"architecture": "counting"}, dict),
    "the example's LSTM, in series of 8": ({"series": 8}, lambda: {"network": Reader(), "loss": loss_with_aims}),
}


def rate(name: str, seed: int) -> float:
    settings, code = RUNS[name]
    with tempfile.TemporaryDirectory() as out:
        config = Config(rules=Rules(4), seed=seed, minutes=MINUTES, threads=1, eval_against=(), out=out, **settings)
        run = train(config, **code())
    return run.steps / run.seconds


if __name__ == "__main__":
    print(machine())
    rounds = [{name: rate(name, seed) for name in RUNS} for seed in SEEDS]
    medians = {name: statistics.median(each[name] for each in rounds) for name in RUNS}
    for name in list(RUNS)[1:]:
        compare(name, medians[name], "mlp", medians["mlp"])
