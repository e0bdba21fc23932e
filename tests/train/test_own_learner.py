import os
import runpy
import signal
import threading
import time

import numpy as np
import pytest
from torch import nn

from bonny_agents import PolicyFile, match
from bonny_env import Game, Rules
from bonny_env.support.ray_session import workers_that_fit
from bonny_train import load_module, mlp_file, stored_config, train
from bonny_train.run import loop
from bonny_train.run.storage.folder import RunFolder
from tests.table import ROOT
from tests.train.test_learning import Mine

SETTINGS = {"steps": 100, "eval_seconds": 0, "final_games": 10, "opponents": ["greedy"], "threads": 1}


class Counter:
    """Its one weight counts its updates."""

    def __init__(self, config, opponents):
        assert [each.name for each in opponents] == ["greedy-v0"]
        self.count = np.zeros(1, np.float32)

    def improve(self, update, done):
        assert (update, done) == (self.count[0], update / 10)
        self.count += 1
        return 10, {"count": self.count[0]}

    def policy(self):
        stored = mlp_file(Rules(), [nn.Linear(160, 70)])
        stored.weights["policy.weight"][:], stored.weights["policy.bias"][:] = 0, self.count
        return stored

    def snapshot(self):
        return {"count": self.count}

    def restore(self, arrays):
        self.count = arrays["count"].copy()


def test_it_gets_the_folder_resuming_the_curve_and_the_closing_matches(tmp_path):
    assert not train(
        SETTINGS | {"out": tmp_path}, callback=lambda progress: progress.steps < 40, learner=Counter
    ).finished
    with pytest.raises(ValueError, match=r"another learner \(Counter\)"):
        train(stored_config(tmp_path), resume=True)
    run = train(stored_config(tmp_path), resume=True, learner=Counter)
    assert run.finished and list(run.results) == ["random-v0", "heuristic-v0"] and (tmp_path / "curve.png").exists()
    assert [row["count"] for row in RunFolder(tmp_path).metrics.rows()] == list(range(1, 11))
    assert PolicyFile.load(tmp_path).origin == {"algo": "Counter", "seed": 0, "steps": 100}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_up_the_update_in_hand_saves_the_one_before_and_plays_no_match(tmp_path, number, monkeypatch):
    class Stuck(Counter):
        def improve(self, update, done):
            result = super().improve(update, done)
            if update == 3:
                os.kill(os.getpid(), number)
                time.sleep(600)
            return result

    monkeypatch.setattr(loop, "CAPTURE_SECONDS", 0)
    run = train(SETTINGS | {"out": tmp_path}, learner=Stuck)
    assert (run.interrupted, run.finished, run.steps, run.results) == (True, False, 30, {})
    assert (
        PolicyFile.load(tmp_path).weights["policy.bias"][0]
        == RunFolder(tmp_path).checkpoints.newest().arrays["count"]
        == 3
    )


def test_the_dqn_example_is_one(tmp_path):
    dqn = runpy.run_path(ROOT / "examples" / "dqn.py")["Dqn"]
    settings = SETTINGS | {"games": 16, "rollout": 8, "minibatch": 16, "hidden": [8], "out": tmp_path}
    train(settings, learner=dqn)
    assert train(settings | {"steps": 200}, learner=dqn, resume=True).steps == 256
    assert match(tmp_path, "random", games=4).games == 4


def test_what_is_no_mlp_makes_no_file():
    for layers in ([nn.Linear(160, 8), nn.Tanh(), nn.Linear(8, 70)], [nn.Linear(160, 8)]):
        with pytest.raises(ValueError, match="an MLP"):
            mlp_file(Rules(), layers)


def test_workers_are_counted_by_gpus_too():
    assert [workers_that_fit({"CPU": 8, "GPU": 2}, None, 2, needs_gpu) for needs_gpu in (False, True)] == [4, 2]
    with pytest.raises(ValueError, match="GPUs for 0 workers"):
        workers_that_fit({"CPU": 8}, 1, 1, True)


def test_weights_that_do_not_fit_never_reach_compiled_code():
    stored = PolicyFile.load("champion")
    stored.weights["hidden.0.bias"] = np.zeros(999, np.float32)
    with pytest.raises(ValueError, match=r"hidden\.0\.bias"):
        match(stored, "random", games=2)


def test_a_module_that_cannot_be_copied_is_handed_out_frozen_too(tmp_path):
    network, seen = Mine(), Game(seed=0).observe(0)[None]
    network.lock, handed, then = threading.Lock(), [], []

    def keep(progress):
        handed.append(progress.policy)
        then.append(progress.policy.values(seen))

    run = train(SETTINGS | {"steps": 600, "games": 16, "rollout": 16, "out": tmp_path}, network, keep)
    assert all(np.array_equal(policy.values(seen), values) for policy, values in zip(handed, then, strict=True))
    assert not np.array_equal(then[0], then[-1]) and run.policy.network is network
    assert np.array_equal(load_module(tmp_path, Mine()).values(seen), then[-1])
