"""Makes the samples of release 6f17888: `python -m tests.release.record FOLDER`, with that commit installed.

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
import torch

from bonny_agents import Mixture, PolicyFile, write_dataset
from bonny_env import Replay
from bonny_train import Config, RunRecorder, train
from tests.release import games, stored_6f17888 as stored, stored_215ee94, surface
from tests.table import finished, random_game

RUN = {"games": 16, "rollout": 16, "minibatch": 64, "hidden": [8], "steps": 1000, "threads": 1, "final_games": 0}
RUN |= {"eval_against": ["greedy-v0"], "eval_games": 30, "eval_steps": 200, "rules": games.SHORT}


def write(path, data):
    Path(path).write_bytes(gzip.compress(data, mtime=0))


def record_runs():
    """Each is stopped halfway."""
    for name, settings in stored.RUNS.items():
        torch.manual_seed(0)
        train(RUN | settings | {"out": name}, callback=lambda progress: progress.done < 0.4, **stored.own_code(name))
        min(Path(name, "checkpoints").iterdir()).unlink()
    with RunRecorder(Config(out="recorded", rules=games.SHORT), "mine", "torch") as recorder:
        recorder.log(100, 0.5, {"win_rate/greedy-v0": 0.25})
        recorder.save(PolicyFile.load("mixture"))


def record_games():
    *_, game = (each.clone() for each, _ in zip(random_game(stored.OTHER, 5, record=True), range(20), strict=False))
    write("game.pickle.gz", pickle.dumps(game))
    write("rules.pickle.gz", pickle.dumps(stored.OTHER))
    Path("position.json").write_text(json.dumps(game.to_dict()))
    Replay.of(game, ["a", "b", "c"], truncated=True, invalid_rates=[None, 0.25, None]).save("replay.json")
    Replay.of(finished(stored.OTHER, 5, record=True)).save("finished.json")
    safetensors.numpy.save_file(stored.mixed_batch().snapshot(), "mixed.safetensors")
    env = stored.self_play_env()
    stored.play_self_play(env, env.reset(), 20)
    safetensors.numpy.save_file(env.snapshot(), "self-play.safetensors")
    return {
        "position": game.to_dict(),
        "self-play": games.digest(stored.play_self_play(env, env.restore(env.snapshot()))),
    }


def record(folder):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        record_runs()
        os.environ["MINARI_DATASETS_PATH"] = "minari"
        write_dataset("greedy-v0", "bonny/mixture", Mixture({"heuristic-v0": 1, "mixture": 1}), games.SHORT, 2)
        report = stored.benchmark_report(journal="benchmark")
        Path("report.json").write_text(json.dumps(report.to_dict()))
        pins = {
            "names": surface.documented_names(),
            "flags": surface.flags(),
            "stored": record_games(),
            "games": {name: games.digest(play()) for name, play in stored.GAMES.items()},
            "moves": {name: stored.moves_of(name) for name in stored.NAMED},
            "networks": {name: stored.outputs_of(name) for name in stored.RUNS},
            "journals": {name: games.figures(play(f"{name}.jsonl")) for name, play in stored.JOURNALS.items()},
            "reports": {name: each.to_dict() for name, each in stored.reports().items()},
            "columns": stored_215ee94.columns(report),
        }
        write("pins.json.gz", json.dumps(pins).encode())
        shutil.copytree(scratch, folder, ignore=shutil.ignore_patterns("tensorboard", "*.png", ".lock"))


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
