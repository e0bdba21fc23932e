"""Makes the samples of release 215ee94: `python -m tests.release.record FOLDER`, with that commit installed.

Samples are never made again. For a later release, change this script to store what that release adds.
"""

import gzip
import json
import os
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import safetensors.numpy

from bonny_agents import write_dataset
from bonny_env import Replay, Rules
from bonny_train import train
from tests.release import games, stored, surface

RUN = {"games": 16, "rollout": 16, "minibatch": 64, "hidden": [8], "steps": 1000, "threads": 1, "final_games": 0}
RUN |= {"eval_against": ["greedy-v0"], "eval_games": 30, "eval_steps": 200, "rules": games.SHORT}
RUNS = {
    "mlp": {"snapshot_steps": 200, "opponents": ["past", "greedy-v0"], "pool_size": 1},
    "symmetric": {"architecture": "symmetric"},
    "gru": {"architecture": "gru"},
    "judge": {"algo": "judge", "opponents": ["greedy-v0"], "eval_against": []},
}


def write(path, data):
    path.write_bytes(gzip.compress(data, mtime=0))


def record_runs():
    """Each is stopped halfway."""
    for name, settings in RUNS.items():
        train(RUN | settings | {"out": name}, callback=lambda progress: progress.done < 0.4)
        min(Path(name, "checkpoints").iterdir()).unlink()


def record_datasets():
    os.environ["MINARI_DATASETS_PATH"] = "minari"
    for form in ("float", "compact"):
        write_dataset("greedy-v0", f"bonny/{form}", ["heuristic-v0", "greedy-v0"], games.SHORT, 2, observation=form)


def record(folder):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        record_runs()
        record_datasets()
        game = stored.game_under_way()
        Replay.of(game, ["a", "b", "c"]).save("replay.json")
        Path("position.json").write_text(json.dumps(game.to_dict()))
        safetensors.numpy.save_file(stored.batch_under_way().snapshot(), "snapshot.safetensors")
        write(Path("game.pickle.gz"), pickle.dumps(game))
        write(Path("rules.pickle.gz"), pickle.dumps(Rules(4, deck={"coin": 3}, card_after_bust=True)))
        pins = {
            "names": surface.documented_names(),
            "flags": surface.flags(),
            "games": {name: games.digest(play()) for name, play in games.SINCE_215EE94.items()},
            "networks": {name: stored.outputs_of(name) for name in RUNS},
            "journals": {name: games.figures(play(f"{name}.jsonl")) for name, play in stored.JOURNALS.items()},
            "reports": {name: report.to_dict() for name, report in stored.reports().items()},
            "columns": {name: stored.columns(stored.reports()[name]) for name in ("match", "crossplay")},
        }
        write(Path("pins.json.gz"), json.dumps(pins).encode())
        shutil.copytree(scratch, folder, ignore=shutil.ignore_patterns("tensorboard", "*.png", ".lock"))


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
