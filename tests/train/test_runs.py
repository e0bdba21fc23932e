"""Runs that survive."""

import errno
import os
import shutil
import signal
from unittest import mock

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from bonny_agents import PolicyFile, load
from bonny_agents.arena.play import deals
from bonny_env import Rules
from bonny_train import Config, stored_config, train
from bonny_train.algorithms.ppo.learner import Ppo
from bonny_train.run.storage.folder import RunFolder
from tests.table import ROOT

TINY = {"games": 32, "rollout": 16, "minibatch": 128, "hidden": [16], "threads": 1, "eval_seconds": 0, "final_games": 0}
TINY |= {"steps": 4000, "checkpoint_seconds": 0}
ALONE, TINY = TINY, TINY | {"opponents": ["past", "random"], "pool_every": 3}


def without(settings, *names):
    return {name: value for name, value in settings.items() if name not in names}


def without_timings(row):
    return {name: value for name, value in row.items() if name not in ("seconds", "steps_per_second", "collect_share")}


def weights(folder):
    return {name: array.tobytes() for name, array in PolicyFile.load(folder).weights.items()}


def checkpoints(folder):
    return sorted(folder.glob("checkpoints/*.safetensors"))


def resume(folder, **settings):
    return train(stored_config(folder).updated(settings), resume=True)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return weights(train(TINY | {"out": tmp_path_factory.mktemp("unbroken")}).folder)


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    run = train(TINY | {"out": tmp_path_factory.mktemp("stopped")}, callback=lambda progress: progress.done < 0.4)
    assert not run.finished
    return run.folder


@pytest.fixture
def halted(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path, dirs_exist_ok=True)


@pytest.mark.slow
def test_the_seed_decides_the_weights(unbroken, tmp_path):
    assert weights(train(TINY | {"out": tmp_path / "a"}).folder) == unbroken
    assert weights(train(TINY | {"out": tmp_path / "b", "seed": 1}).folder) != unbroken


def test_ctrl_c_keeps_what_was_learned(unbroken, tmp_path):
    def interrupt(progress):
        if progress.done > 0.3:
            os.kill(os.getpid(), signal.SIGINT)

    usual = signal.getsignal(signal.SIGINT)
    run = train(TINY | {"out": tmp_path, "checkpoint_seconds": 1000}, callback=interrupt)
    assert not run.finished and PolicyFile.load(tmp_path).origin["steps"] == run.steps > 1200
    assert signal.getsignal(signal.SIGINT) is usual
    assert weights(resume(tmp_path).folder) == unbroken


@pytest.mark.slow
def test_a_cut_off_checkpoint_is_named_and_the_one_before_it_serves(unbroken, halted):
    checkpoints(halted)[-1].write_bytes(checkpoints(halted)[-1].read_bytes()[:-100])
    with pytest.warns(UserWarning, match="cut off"):
        assert weights(resume(halted).folder) == unbroken
    for path in checkpoints(halted):
        path.write_bytes(b"")
    with pytest.raises(ValueError, match="cut off"):
        resume(halted)


@pytest.mark.slow
def test_a_full_disk_leaves_the_last_checkpoint(unbroken, halted, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match=r"cannot write .*checkpoints.*No space"):
        train(stored_config(halted), callback=lambda _: monkeypatch.setattr(os, "fsync", full), resume=True)
    monkeypatch.undo()
    assert weights(resume(halted).folder) == unbroken


@pytest.mark.parametrize(("head", "number"), [("value", "nan"), ("value", "inf"), ("policy", "nan"), ("policy", "inf")])
@pytest.mark.slow
def test_a_nan_leaves_the_last_checkpoint(unbroken, halted, head, number):
    improve = Ppo.improve

    def poisoned(learner, *arguments):
        getattr(learner.network, head).bias.data.fill_(float(number))
        return improve(learner, *arguments)

    with mock.patch.object(Ppo, "improve", poisoned), pytest.raises(FloatingPointError, match="NaN"):
        resume(halted, checkpoint_seconds=1000)
    assert weights(resume(halted).folder) == unbroken


def test_a_folder_is_neither_overwritten_nor_shared_nor_resumed_as_something_else(halted):
    before = weights(halted)
    with pytest.raises(FileExistsError, match="--resume"):
        train(TINY | {"out": halted})
    with pytest.raises(ValueError, match="hidden cannot change"):
        resume(halted, hidden=[8])
    with RunFolder(halted).lock(), pytest.raises(ValueError, match="another run"):
        resume(halted)
    assert weights(halted) == before


def test_a_run_can_be_seen_and_every_metric_is_explained(tmp_path):
    train(TINY | {"out": tmp_path, "steps": 2000, "eval_seconds": 1, "eval_games": 10})
    last = RunFolder(tmp_path).metrics.rows()[-1]
    assert "win_rate/heuristic-v0" in EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tags()["scalars"]
    assert (tmp_path / "curve.png").stat().st_size > 10_000
    page = (ROOT / "docs" / "training.md").read_text()
    assert [name for name in last if f"`{name.partition('/')[0]}" not in page] == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rat": 1}, "did you mean 'learning_rate'"),
        ({"steps": 1, "minutes": 1}, "not both"),
        ({"hidden": [60_000] * 2}, "at most"),
        ({"games": 10**12}, "games"),
        ({"entropy": float("nan")}, "entropy"),
        ({"opponents": "random"}, "list"),
        ({"rules": {"target": 1}}, "rule"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Config().updated(settings)


@pytest.mark.slow
def test_fine_tuning_starts_from_the_file_and_resumes_without_it(halted, tmp_path_factory):
    before, out = PolicyFile.load(halted), tmp_path_factory.mktemp("tuned")
    train(TINY | {"init": halted, "out": out, "learning_rate": 0, "steps": 1, "seed": 4})
    assert all(
        np.allclose(array, before.weights[name], atol=1e-4) for name, array in PolicyFile.load(out).weights.items()
    )
    (halted / "policy.safetensors").unlink()
    assert resume(out, steps=1000).finished


def test_the_arena_does_not_deal_the_games_that_were_trained_on():
    trained = Ppo(Config().updated(TINY | {"opponents": []}), []).env.snapshot()["seed"]
    block = deals.Block(Rules(), 0, 0, 4, np.array([[0, 0]]), recorded=4)
    judged = [int(each.game.to_dict()["luck"]["seed"]) for each in deals.play(block, [load("greedy")]).games]
    assert len(set(judged)) == 4 and not set(judged) & set(trained.tolist())
