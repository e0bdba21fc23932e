"""A stop at any moment changes nothing but the time."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

from bonny_agents import PolicyFile
from bonny_env.support import files
from bonny_train import Config, RunRecorder, train
from bonny_train.run import monitor
from bonny_train.run.storage.folder import RunFolder
from tests.table import SAMPLES
from tests.train.test_runs import TINY, checkpoints, resume, weights, without, without_timings

#: It measures and saves after every update, and so spends most of its time on those.
MEASURED = TINY | {"eval_steps": 1, "eval_games": 20, "eval_against": ["random"], "snapshot_steps": 2000}
KINDS = {
    "population": MEASURED | {"steps": 60_000},
    "fine-tuned": without(MEASURED, "hidden") | {"steps": 50_000, "init": SAMPLES / "run", "checkpoint_seconds": 0.02},
    "range": MEASURED | {"steps": 40_000, "vary": {"num_players": [2, 3]}, "architecture": "gru"},
}


def left_by(folder):
    run = RunFolder(folder)
    snapshots = {path.name: weights(path) for path in run.snapshots.glob("*.safetensors")}
    return weights(folder), list(map(without_timings, run.metrics.rows())), snapshots


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return left_by(train(MEASURED | {"out": tmp_path_factory.mktemp("unbroken")}).folder)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_after_signals_and_kills_at_random_moments_a_run_ends_as_one_that_never_stopped(kind, tmp_path):
    calm = left_by(train(KINDS[kind] | {"out": tmp_path / "calm"}).folder)
    rough, rng = train(KINDS[kind] | {"out": tmp_path / "rough"}, callback=lambda _: False).folder, random.Random(kind)
    stops = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGKILL)
    for stop in stops if kind == "population" else stops[:2]:
        before = checkpoints(rough)[-1]
        with subprocess.Popen([sys.executable, "-m", "bonny_app", "train", "--resume", "--out", rough]) as process:
            while checkpoints(rough)[-1] == before and process.poll() is None:
                time.sleep(0.002)
            time.sleep(rng.random() * 0.05)
            process.send_signal(stop)
        assert process.returncode == (-stop if stop == signal.SIGKILL else 130)
    (rough / "checkpoints" / "9999999999.safetensors.partial").write_bytes(b"half of one")
    assert resume(rough).finished and left_by(rough) == calm


@pytest.mark.parametrize("measurement", [1, 4, 9])
def test_a_signal_during_a_measurement_loses_no_row(measurement, unbroken, tmp_path):
    match, calls = monitor.match, []

    def interrupted(*arguments, **options):
        calls.append(arguments)
        if len(calls) == measurement:
            os.kill(os.getpid(), signal.SIGTERM)
        return match(*arguments, **options)

    assert len(unbroken[1]) >= measurement
    with mock.patch.object(monitor, "match", interrupted):
        run = train(MEASURED | {"out": tmp_path})
    assert run.interrupted and not run.finished
    assert resume(tmp_path).finished and left_by(tmp_path) == unbroken


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*is not the policy of the checkpoint")
def test_a_run_that_dies_before_any_one_of_its_first_writes_starts_again_or_resumes(unbroken, tmp_path):
    class Killed(BaseException):
        pass

    for survived in range(8):
        folder = tmp_path / str(survived)
        with mock.patch("os.fsync", side_effect=[None] * survived + [Killed] * 99), pytest.raises(Killed):
            train(MEASURED | {"out": folder})
        try:
            train(MEASURED | {"out": folder})
        except FileExistsError:
            resume(folder)
        assert left_by(folder) == unbroken


def test_a_recorder_that_died_before_its_first_save_leaves_its_folder_free(tmp_path):
    config = Config(out=str(tmp_path))
    with RunRecorder(config, "mine", "numpy"):
        pass
    with RunRecorder(config, "mine", "numpy") as run:
        run.save(PolicyFile.load(SAMPLES / "run-across-rules"))
    with pytest.raises(FileExistsError):
        RunRecorder(config, "mine", "numpy")


def test_a_run_goes_on_while_a_reader_holds_its_policy_and_saves_at_its_next_chance(unbroken, tmp_path, monkeypatch):
    """On Windows, a file that another process has open cannot be replaced."""
    replace, is_held, refused = Path.replace, False, []

    def as_on_windows(partial, target):
        if is_held and target.name == "policy.safetensors":
            refused.append(target)
            raise PermissionError(13, "Access is denied")
        return replace(partial, target)

    def read(progress):
        nonlocal is_held
        is_held = 0.2 < progress.done < 0.7

    monkeypatch.setattr(Path, "replace", as_on_windows)
    assert train(MEASURED | {"out": tmp_path}, callback=read).finished
    assert refused and left_by(tmp_path) == unbroken and not list(tmp_path.glob(f".*{files.PARTIAL}"))


def test_a_fine_tuned_run_at_a_larger_table_resumes_to_the_same_weights(tmp_path):
    settings = without(TINY, "hidden") | {"rules": {"num_players": 3}, "steps": 1200}
    first = train(settings | {"hidden": [8], "steps": 1, "out": tmp_path / "first"}).folder
    calm = train(settings | {"init": first, "out": tmp_path / "calm"}).folder
    rough = train(settings | {"init": first, "out": tmp_path / "rough"}, callback=lambda _: False).folder
    assert weights(resume(rough).folder) == weights(calm)
