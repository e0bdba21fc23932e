"""`train/selfplay_jax.py`, and the recorder through which it leaves an ordinary run."""

import functools
import json
import runpy
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest

from bonny_agents import PolicyFile, match
from bonny_agents.networks.mlp import Mlp
from bonny_env import Rules
from bonny_train import Config, RunRecorder, stored_config
from tests.table import ROOT

SCRIPT = ROOT / "train" / "selfplay_jax.py"
#: Makes importing these fail, as it does where only the [jax] extra is installed.
WITHOUT_TORCH = "import runpy, sys; sys.modules.update(torch=None, tensorboard=None); del sys.argv[0]; "


@functools.cache
def script():
    return runpy.run_path(str(SCRIPT))


def without_torch(code, *arguments):
    command = [sys.executable, "-c", WITHOUT_TORCH + code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def trainer(*flags):
    return without_torch("runpy.run_path(sys.argv[0], run_name='__main__')", SCRIPT, *flags)


def test_a_move_bootstraps_from_the_same_seat_a_win_pays_all_and_a_truncation_is_no_loss():
    movers = np.array([0, 1, 0, 2, 1, 0, 1])
    chances = np.array([[5, 3, 2], [6, 3, 1], [7, 2, 1], [4, 4, 2], [2, 4, 4], [3, 3, 4], [8, 1, 1]], np.float32) / 10
    rewards, truncated = np.zeros((7, 3), np.float32), np.arange(7) == 4
    rewards[3] = -0.5, 1, -0.5
    config = Config(rules=Rules(3), td_lambda=0.5)
    target, advantage, weight = script()["estimate"](config, (movers, chances, rewards, truncated))
    assert weight.tolist() == [1, 1, 1, 1, 0, 0, 0]
    assert np.allclose(target[:4], [[0.35, 0.6, 0.05], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    assert np.allclose(advantage[:4], [-0.15, 0.4, -0.7, -0.4])


@pytest.mark.slow
def test_the_whole_loop_for_several_seeds_lowers_for_cuda_with_no_callback():
    config = Config(games=64, rollout=4, minibatch=64)
    learners = jax.eval_shape(jax.vmap(functools.partial(script()["new_learner"], config)), np.arange(3))
    lowered = script()["training_loop"](config).trace(learners, 0, 1, 1).lower(lowering_platforms=("cuda",))
    assert "stablehlo.dot_general" in lowered.as_text() and "callback" not in lowered.as_text()


@pytest.mark.docs
def test_two_seeds_learn_without_torch_and_ctrl_c_leaves_runs_that_are_read_and_never_overwritten(tmp_path, bonny):
    flags = ["--seeds", 2, "--seed", 5, "--games", 256, "--eval-seconds", 2, "--out", tmp_path / "run"]
    with trainer(*flags) as running:
        for line in running.stdout:
            if "steps" in line and int(line.split()[1].replace(",", "")) > 400_000:
                running.send_signal(signal.SIGINT)
                break
        assert "Traceback" not in running.communicate(timeout=60)[0] and running.returncode == 130
    runs = sorted((tmp_path / "run").iterdir())
    files = [PolicyFile.load(run) for run in runs]
    assert [stored_config(run).seed for run in runs] == [5, 6] and files[0].digest() != files[1].digest()
    assert all(match(run, "random", games=2000, seed=0).win_rate > 0.7 for run in runs)
    assert "win_rate/heuristic-v0" in (runs[0] / "metrics.jsonl").read_text()  # as `bonny train` names it
    assert bonny("arena", runs[0], "heuristic", "--games", 10)[0] == 0
    drawing = without_torch("from bonny_app.cli import main; main(sys.argv)", "curves", *runs, "--out", "c.png")
    assert "Saved c.png" in drawing.communicate(timeout=120)[0]
    for again in (flags, ["--out", runs[0].parent], ["--out", runs[0]], ["--seeds", 2, "--out", runs[0]]):
        assert "holds a run already" in trainer(*again).communicate(timeout=60)[0]
    assert [PolicyFile.load(run).digest() for run in runs] == [each.digest() for each in files]


def test_a_seed_that_has_diverged_does_not_keep_the_others_from_being_saved(tmp_path):
    config = Config(hidden=[4])
    weights = {name: np.ones((3, *shape), np.float32) for name, shape in Mlp.shapes({"hidden": [4]}, True).items()}
    weights["policy.bias"][1] = np.nan
    runs = [RunRecorder(config.updated({"out": tmp_path / name}), "mine", "jax") for name in "abc"]
    with runs[0], runs[1], runs[2], pytest.raises(ValueError, match="not finite"):
        script()["save"](config, runs, weights, 0)
    assert [(run.path / "policy.safetensors").exists() for run in runs] == [True, False, True]


def test_a_recorder_writes_a_run_claims_its_folder_and_keeps_the_last_sound_policy(tmp_path):
    config, policy = Config(out=tmp_path / "run", seed=3), PolicyFile.load("champion-v0")
    late = RunRecorder(config, "mine", "jax")
    with RunRecorder(config, "mine", "jax") as run:
        run.log(10, 0.5, {"entropy": jax.numpy.float32(2)})
        run.save(policy)
        with pytest.raises(ValueError, match="not finite"):
            run.save(PolicyFile(policy.rules, policy.architecture, {k: w * np.nan for k, w in policy.weights.items()}))
        with pytest.raises(ValueError, match="another run"), late:
            pass
    with pytest.raises(FileExistsError), late:
        pass
    assert stored_config(run.path) == config and PolicyFile.load(run.path).digest() == policy.digest()
    assert json.loads((run.path / "metrics.jsonl").read_text()) == {
        "format": 1,
        "steps": 10,
        "seconds": 0.5,
        "entropy": 2,
    }
    versions = json.loads((run.path / "versions.json").read_text())
    assert (
        versions["jax"] == jax.__version__
        and versions["method"] == {"learner": "mine", "label": "mine"}
        and "torch" not in versions
    )
