"""Whatever is done to a run's folder, resuming ends with the same weights or refuses, and nothing is lost."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from bonny_agents import PolicyFile, crossplay, load
from bonny_env.errors import UnsavedWarning
from bonny_train import stored_config, train
from bonny_train.run.storage.folder import RunFolder
from tests.table import SAMPLES, full_disk
from tests.train.test_runs import TINY, checkpoints, resume, weights

SETTINGS = TINY | {"steps": 2000, "rules": {"num_players": 3, "target_coins": 8}, "snapshot_steps": 800}
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A stopped run against a file that is gone, the weights that it would end with, and another run."""
    root = tmp_path_factory.mktemp("made")
    settings = SETTINGS | {"opponents": ["past", shutil.copy(SAMPLES / "run" / "policy.safetensors", root)]}
    train(settings | {"out": root / "run"}, callback=lambda progress: progress.done < 0.5)
    final, other = (train(settings | {"out": root / str(seed), "seed": seed}).folder for seed in (0, 1))
    (root / "policy.safetensors").unlink()
    return root / "run", weights(final), other


@pytest.fixture
def run(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "a new name")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def prune(rng, run, other):
    path = rng.choice(sorted(run.rglob("*")))
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def cut_short(rng, run, other):
    path = rng.choice(sorted(path for path in run.rglob("*.safetensors")) or [run / "none"])
    path.write_bytes(path.read_bytes()[:-50] if path.exists() else b"")


def add(rng, run, other):
    """Returns what must not be lost."""
    name = rng.choice(
        ["best.safetensors", "9999999999.safetensors", "0000000005.safetensors", "0000000000.safetensors"]
    )
    path = run / rng.choice(["checkpoints", "checkpoints", "snapshots", "."]) / name
    path.parent.mkdir(exist_ok=True)
    if not path.exists():
        path.write_bytes(
            rng.choice([b"notes", checkpoints(other)[-1].read_bytes(), (other / "policy.safetensors").read_bytes()])
        )
        return path.read_bytes()
    return None


def mix_in(rng, run, other):
    source = rng.choice([*checkpoints(other), other / "policy.safetensors", *other.glob("snapshots/*")])
    (run / source.relative_to(other)).parent.mkdir(exist_ok=True)
    return Path(shutil.copy(source, run / source.relative_to(other))).read_bytes()


def save_in_an_editor(rng, run, other):
    path = run / rng.choice(["config.toml", "metrics.jsonl", "versions.json"])
    if path.exists():
        text = path.read_bytes().decode(json.detect_encoding(path.read_bytes())).replace("\r", "")
        note = "" if path.suffix == ".json" else "# a note of mine\n"
        path.write_bytes((note + text).replace("\n", "\r\n\r\n").rstrip().encode(rng.choice(["utf-8-sig", "utf-16"])))


@pytest.mark.parametrize("seed", range(70))
def test_a_changed_folder_resumes_to_the_same_weights_or_is_refused_untouched(made, run, seed):
    rng, (_, final, other) = random.Random(seed), made
    precious = [rng.choice([prune, cut_short, add, mix_in, save_in_an_editor])(rng, run, other) for _ in range(3)]
    before = contents(run)
    try:
        resume(run)
    except (ValueError, OSError):
        assert contents(run) == before
        needed = (
            Path("config.toml"),
            Path("versions.json"),
            *(path for path in contents(made[0]) if path.parts[0] == "cast"),
        )
        has_checkpoint = any(path.read_bytes() in before.values() for path in checkpoints(made[0]))
        cast_is_whole = all(before.get(path) == contents(made[0])[path] for path in needed[2:])
        assert not (has_checkpoint and cast_is_whole and set(needed) <= set(before)), "it had all that it needs"
        return
    assert weights(run) == final
    assert {each for each in precious if each in before.values()} <= set(contents(run).values())
    steps = [row["steps"] for row in RunFolder(run).metrics.rows()]
    assert steps == sorted(set(steps))


def test_without_its_checkpoints_a_run_points_to_init_and_changes_no_byte(run, bonny):
    shutil.rmtree(run / "checkpoints")
    before = contents(run)
    status, _, errors = bonny("train", "--resume", "--out", run)
    assert status == 2 and "--init" in errors and contents(run) == before


def test_a_run_that_was_killed_before_its_first_save_starts_over(made, run):
    for name in ("checkpoints", "snapshots"):
        shutil.rmtree(run / name)
    for name in ("policy.safetensors", "metrics.jsonl"):
        (run / name).unlink()
    assert weights(resume(run).folder) == made[1]


def test_a_policy_that_is_ahead_of_the_checkpoints_is_kept(run):
    ahead = (run / "policy.safetensors").read_bytes()
    checkpoints(run)[-1].unlink()
    resume(run, steps=1)
    assert (run / "policy-kept-1.safetensors").read_bytes() == ahead and (run / "metrics-dropped.jsonl").read_text()


def test_a_hand_edit_is_kept_and_one_that_changes_the_run_is_refused(run):
    config = run / "config.toml"
    config.write_text(edited := "# mine\n" + config.read_text())
    resume(run)
    assert config.read_text() == edited
    resume(run, steps=2500)
    assert (run / "config-kept-1.toml").read_text() == edited and stored_config(run).steps == 2500
    config.write_text(config.read_text().replace("seed = 0", "seed = 5"))
    with pytest.raises(ValueError, match=r"seed cannot change .*it was 0"):
        resume(run)


def test_the_first_command_goes_on_after_its_folders_have_moved(bonny):
    shutil.copytree(SAMPLES / "run", "study/other")
    flags = [
        "--players",
        "3",
        "--target-coins",
        "8",
        "--games",
        "16",
        "--hidden",
        "8",
        "--threads",
        "1",
        "--eval-seconds",
        "0",
        "--final-games",
        "3",
    ]
    flags += ["--opponents", "other/policy.safetensors", "--eval-against", "other", "--out", "mine"]
    os.chdir("study")
    assert bonny("train", "--steps", 1, *flags)[0] == 0
    Path.cwd().rename("../renamed")
    status, out, _ = bonny("train", "--resume", "--steps", 1500, *flags)
    assert status == 0 and "\nother " in out


def test_a_new_run_does_not_write_over_files_that_are_there(tmp_path):
    (tmp_path / "curve.png").write_text("mine")
    with pytest.raises(FileExistsError, match=r"curve\.png"):
        train(SETTINGS | {"out": tmp_path})


def test_a_read_only_policy_is_not_replaced(run, monkeypatch):
    before, access = (run / "policy.safetensors").read_bytes(), os.access
    monkeypatch.setattr(
        os, "access", lambda path, mode: "policy.safe" not in str(path) and access(path, mode)
    )  # as root
    with pytest.raises(OSError, match=r"policy\.safetensors: it is read-only"):
        resume(run)
    assert (run / "policy.safetensors").read_bytes() == before


@pytest.mark.parametrize("name", ["tensorboard", "curve.png", "snapshots"])
def test_a_side_output_does_not_take_the_run_with_it(made, run, name):
    shutil.rmtree(run / name, ignore_errors=True)
    (run / name).unlink(missing_ok=True)
    (run / name).mkdir() if name == "curve.png" else (run / name).touch()
    with pytest.warns(UnsavedWarning, match="could not be saved"):
        assert weights(resume(run).folder) == made[1]


def test_a_full_disk_changes_nothing(made, run):
    before = contents(run)
    with full_disk(), pytest.raises(OSError, match="No space"):
        resume(run)
    assert contents(run) == before


def test_snapshots_and_measurements_come_at_the_first_update_past_each_multiple(tmp_path):
    seen, options = [], {"out": tmp_path, "eval_steps": 900, "eval_games": 3, "eval_against": ["random", "random"]}
    train(SETTINGS | options, callback=seen.append)
    firsts = {every: [next(each for each in seen if each.steps >= every * n) for n in (1, 2)] for every in (800, 900)}
    kept = [PolicyFile.load(path) for path in sorted(tmp_path.glob("snapshots/*"))]
    assert [each.origin["steps"] for each in kept][:2] == [each.steps for each in firsts[800]]
    measured = {each.steps for each in seen if "win_rate/random-v0 (2)" in each.metrics}
    assert measured == {each.steps for each in [*firsts[900], seen[-1]]}
    # A policy that was handed out stays as it was.
    for stored, progress in zip(kept, firsts[800], strict=False):
        assert progress.policy.info.digest == load(stored).info.digest


def test_the_snapshots_of_work_that_is_done_again_are_set_aside(run):
    abandoned = run / "snapshots" / f"{10**6:013}.safetensors"
    shutil.copy(run / "policy.safetensors", abandoned)
    steps = resume(run).steps
    assert (run / "snapshots-dropped" / abandoned.name).exists()
    assert all(int(name.split()[0].replace(",", "")) <= steps for name in crossplay(run, games=3).names)


def test_resuming_a_copy_that_is_made_of_links_leaves_the_original_alone(run, tmp_path):
    before = contents(run)
    links = shutil.copytree(run, tmp_path / "links", copy_function=os.symlink, ignore=shutil.ignore_patterns(".lock"))
    assert resume(links).finished
    assert contents(run) == before
