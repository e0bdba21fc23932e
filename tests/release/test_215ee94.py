"""What release 215ee94 offered and stored still works. That commit made the samples."""

import gzip
import json
import pickle
from pathlib import Path

import minari
import numpy as np
import pytest
import safetensors.numpy

from bonny_agents import crossplay
from bonny_env import BatchEnv, Game, Replay, Rules
from bonny_train import draw_curves, stored_config, train
from tests.release import games, stored_215ee94 as stored, surface
from tests.release.checks import assert_callable_as_before, assert_kept, pins_in
from tests.table import SAMPLES

RELEASE = SAMPLES / "release" / "215ee94"
PINS = pins_in(RELEASE)


def test_the_names_and_flags_that_its_docs_show():
    assert_callable_as_before(PINS["names"], surface.names())
    assert_kept(PINS["flags"], surface.flags())


@pytest.mark.parametrize("name", games.SINCE_215EE94)
def test_the_games_that_a_seed_gives(name):
    assert games.digest(games.SINCE_215EE94[name]()) == PINS["games"][name]


def test_pickles_a_position_a_replay_and_a_snapshot_open(samples):
    rules, game = (pickle.loads(gzip.decompress(Path(f"{name}.pickle.gz").read_bytes())) for name in ("rules", "game"))
    expected = stored.game_under_way()
    assert rules == Rules(4, deck={"coin": 3}, card_after_bust=True)
    assert Replay.load("replay.json").game().events() == expected.events()
    assert Game.from_dict(json.loads(Path("position.json").read_text())).to_dict() == expected.to_dict()
    assert games.digest(games.play_game(game)) == games.digest(games.play_game(expected))

    batch, expected = BatchEnv(3, games.SHORT, history=8), stored.batch_under_way()
    batch.restore(safetensors.numpy.load_file("snapshot.safetensors"))
    assert np.array_equal(batch.history(0), expected.history(0))
    assert games.digest(games.play_batch(batch)) == games.digest(games.play_batch(expected))


@pytest.mark.parametrize("name", PINS["networks"])
def test_a_run_plays_as_it_did_and_resumes(name, samples):
    assert stored.outputs_of(name) == pytest.approx(PINS["networks"][name], abs=1e-4)
    before = Path(name, "metrics.jsonl").read_text()
    assert train(stored_config(name), resume=True).finished and not list(Path(name).glob("**/*-kept-*"))
    assert Path(name, "metrics.jsonl").read_text().startswith(before)


def test_a_runs_snapshots_and_curves_open(samples):
    assert len(crossplay("mlp", games=3).names) == len(list(Path("mlp/snapshots").iterdir())) > 1
    assert len(draw_curves(["mlp", "gru"]).axes[0].lines) == 2


@pytest.mark.parametrize("name", stored.JOURNALS)
def test_a_journal_gives_its_result_and_gains_no_line(name, samples):
    assert_kept(PINS["journals"][name], games.figures(stored.JOURNALS[name](f"{name}.jsonl")))
    assert Path(f"{name}.jsonl").read_bytes() == (RELEASE / f"{name}.jsonl").read_bytes()


@pytest.mark.parametrize("form", ["float", "compact"])
def test_a_datasets_episodes_repeat_in_its_env(form, samples, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "minari")
    dataset = minari.load_dataset(f"bonny/{form}-v0")
    env, (metadata,) = dataset.recover_environment(), dataset.storage.get_episode_metadata([1])
    seen = [env.reset(seed=metadata["seed"])[0], *(env.step(action)[0] for action in dataset[1].actions)]
    assert np.array_equal(seen, dataset[1].observations) and dataset.storage.metadata["bonny"]["policy"] == "greedy-v0"


@pytest.mark.slow
def test_the_reports_keep_their_keys_and_columns():
    now = stored.reports()
    for name, then in PINS["reports"].items():
        assert then.keys() <= now[name].to_dict().keys()
    for name, then in PINS["columns"].items():
        assert stored.columns(now[name])[: len(then)] == then
