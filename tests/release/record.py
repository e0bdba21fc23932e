"""Makes the samples of a release: `python -m tests.release.record FOLDER`, with the released commit installed.

Samples are never made again. A later release adds a folder.
"""

import gzip
import json
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

from bonny_agents import match
from bonny_env import Game, Rules
from bonny_train import Config, stored_config, train
from tests.release import games, surface

RUN = {"games": 16, "rollout": 16, "minibatch": 64, "hidden": [8], "steps": 1500, "threads": 1, "final_games": 0}
RUN |= {"opponents": ["past", "random-v0", "greedy-v0"], "opponent_share": 0.6, "opponent_values": True}
RUN |= {"pool_size": 2, "pool_every": 2, "eval_seconds": 0, "rules": games.SHORT}


def write_json(path, value):
    path.write_bytes(gzip.compress(json.dumps(value).encode(), mtime=0))


def in_mid_game(name):
    make, play = games.DOORS[name]
    env = make()
    if name == "game":
        for step in range(20):
            env.step(games.pick(env.action_mask(), step))
    else:
        play(env, *[60] * (name == "openspiel"))
    return env


def record_runs(folder):
    """A run that was stopped halfway, and the policy with which it ended."""
    with tempfile.TemporaryDirectory() as scratch:
        train(RUN | {"out": scratch}, callback=lambda progress: progress.done < 0.5)
        shutil.copytree(scratch, folder / "run", ignore=shutil.ignore_patterns("tensorboard", "*.png", ".lock"))
        shutil.copy(train(stored_config(scratch), resume=True).policy_path, folder / "resumed.safetensors")


def record(folder):
    folder.mkdir(parents=True)
    write_json(folder / "surface.json.gz", {each: getattr(surface, each)() for each in ("names", "flags", "routes")})
    pins = {
        "doors": {name: games.digest(play(make())) for name, (make, play) in games.DOORS.items()},
        "contests": {name: games.figures(contest()) for name, contest in games.CONTESTS.items()},
        "pickles": {name: games.digest(play(in_mid_game(name))) for name, (_, play) in games.DOORS.items()},
    }
    write_json(folder / "games.json.gz", pins)
    objects = {name: in_mid_game(name) for name in games.DOORS}
    objects |= {"rules": Rules(4, deck={"coin": 3}), "config": Config(seed=3), "plain-game": Game(games.SHORT, 5)}
    objects["result"] = match("greedy-v0", "random-v0", games=10)
    for name, each in objects.items():
        (folder / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(each), mtime=0))
    (folder / "report.csv").write_text(objects["result"].to_csv())
    record_runs(folder)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
