"""`train/selfplay_jax.py`, and the recorder through which it leaves an ordinary run."""

import functools
import json
import runpy
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from bonny_agents import PolicyFile, match
from bonny_agents.networks.mlp import Mlp
from bonny_env import Rules
from bonny_train import Config, RunRecorder, stored_config
from tests.table import ROOT, SAMPLES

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
    moves = script()["Move"](movers, movers != 2, chances, rewards, truncated)
    target, advantage, is_learned = script()["estimate"](config, moves)
    assert is_learned.tolist() == [1, 1, 1, 0, 0, 0, 0]  # seat 2 is an opponent's
    assert np.allclose(target[:4], [[0.35, 0.6, 0.05], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    assert np.allclose(advantage[:4], [-0.15, 0.4, -0.7, -0.4])


def test_it_samples_each_legal_move_with_its_probability_and_no_other():
    probabilities = np.zeros(70, np.float32)
    probabilities[[2, 30, 68]] = 0.2, 0.5, 0.3
    log_policy = np.tile(np.where(probabilities, np.log(probabilities + 1e-30), -1e4), (20_000, 1)).astype(np.float32)
    shares = np.bincount(jax.jit(script()["sample"])(jax.random.key(0), log_policy), minlength=70) / 20_000
    assert shares == pytest.approx(probabilities, abs=0.01) and not shares[probabilities == 0].any()


def test_the_minibatches_share_out_a_rollout_and_each_has_all_of_its_moves_alike():
    rows = np.asarray(script()["minibatches"](Config(games=24, rollout=4, minibatch=16), jax.random.key(0)))
    assert sorted(rows.flat) == list(range(96)) and all(np.bincount(each // 24).tolist() == [4] * 4 for each in rows)


def test_each_opponent_has_all_seats_but_one_in_its_share_of_the_games():
    config = Config(rules=Rules(3), games=8, opponents=["a", "b"], opponent_share=0.75)
    games = SimpleNamespace(observation=np.zeros(8), legal_action_mask=np.zeros(8), current_player=np.ones(8, int))
    opponents = [lambda seen, mask, move=move: jax.numpy.full(len(seen), move) for move in (5, 6)]
    action, is_own = script()["with_opponents"](config, opponents, games, jax.numpy.zeros(8, "int32"))
    assert action.tolist() == [5, 0, 5, 6, 0, 6, 0, 0] and np.array_equal(is_own, action == 0)


@pytest.mark.slow
def test_the_whole_loop_for_several_seeds_lowers_for_cuda_with_no_callback():
    config = Config(games=64, rollout=4, minibatch=64)
    learners = jax.eval_shape(jax.vmap(functools.partial(script()["new_learner"], config)), np.arange(3))
    update = jax.jit(jax.vmap(functools.partial(script()["update"], config, [])))
    lowered = update.trace(learners, np.zeros(3, np.float32)).lower(lowering_platforms=("cuda",))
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
    assert "holds a run already" in trainer(*flags).communicate(timeout=60)[0]
    for again in ({"out": runs[0].parent}, {"out": runs[0]}, {"seeds": 2, "out": runs[0]}):
        with pytest.raises(FileExistsError, match="holds a run already"):
            script()["new_configs"](again)
    assert [PolicyFile.load(run).digest() for run in runs] == [each.digest() for each in files]


def test_a_seed_that_has_diverged_does_not_keep_the_others_from_being_saved(tmp_path):
    config = Config(hidden=[4])
    weights = {name: np.ones((3, *shape), np.float32) for name, shape in Mlp.shapes({"hidden": [4]}, True).items()}
    weights["policy.bias"][1] = np.nan
    runs = [RunRecorder(config.updated({"out": tmp_path / name}), "mine", "jax") for name in "abc"]
    training = script()["Training"](script()["Learner"](weights, (), (), ()), *np.ones((4, 3), int))
    with runs[0], runs[1], runs[2], pytest.raises(ValueError, match="not finite"):
        script()["save"](config, runs, training)
    for name in ("policy.safetensors", "checkpoints"):
        assert [(run.path / name).exists() for run in runs] == [True, False, True]


@pytest.mark.slow
def test_a_stored_run_that_was_stopped_ends_with_the_weights_of_one_that_never_was(tmp_path):
    whole, parts = (shutil.copytree(SAMPLES / "run-in-jax", tmp_path / name) for name in ("whole", "parts"))
    flags = ["--steps", 60_000, "--eval-seconds", 0.2]
    with trainer("--resume", whole, *flags) as uninterrupted, trainer("--resume", parts, *flags) as killed:
        measurements = (line for line in killed.stdout if "against heuristic-v0" in line)
        assert next(measurements) and next(measurements)
        killed.kill()
        assert "100%" in uninterrupted.communicate(timeout=200)[0]
    assert PolicyFile.load(SAMPLES / "run-in-jax").origin["steps"] < PolicyFile.load(parts).origin["steps"] < 60_000
    assert "100%" in trainer("--resume", parts).communicate(timeout=200)[0]
    assert PolicyFile.load(parts).digest() == PolicyFile.load(whole).digest()
    steps = [json.loads(line)["steps"] for line in (parts / "metrics.jsonl").read_text().splitlines()]
    assert steps == sorted(set(steps)) and steps[-1] == PolicyFile.load(whole).origin["steps"]


def test_a_recorder_resumes_from_its_checkpoint_with_the_opponent_that_it_began_with(tmp_path):
    policy, rival = PolicyFile.load("champion-v0"), tmp_path / "rival.safetensors"
    policy.save(rival)
    config = Config(out=tmp_path / "run", opponents=[str(rival)])
    with RunRecorder(config, "mine", "jax") as run:
        run.log(10, 0.5, {})
        run.save_checkpoint(10, 1, 0.5, {"mine": np.arange(3)})
        run.save(PolicyFile(policy.rules, policy.architecture, policy.weights, {"steps": 20}))
        run.log(20, 1, {})
    PolicyFile.load("champion-v1").save(rival)
    with pytest.raises(FileExistsError, match="--resume"):
        RunRecorder(config, "mine", "jax")
    with pytest.raises(ValueError, match="games cannot change"):
        RunRecorder(config.updated({"games": 3}), "mine", "jax", resume=True)
    with pytest.raises(ValueError, match="another learner"):
        RunRecorder(config, "other", "jax", resume=True)
    with pytest.warns(UserWarning, match="not the policy"), RunRecorder(config, "mine", "jax", resume=True) as run:
        assert run.checkpoint.counters == (10, 1, 0.5) and run.checkpoint.arrays["mine"].tolist() == [0, 1, 2]
        assert run.opponent(str(rival)).digest() == policy.digest()
    assert len((run.path / "metrics.jsonl").read_text().splitlines()) == 1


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
