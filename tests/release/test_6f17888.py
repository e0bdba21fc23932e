"""What release 6f17888 offered and stored still works. `record.py` made the samples with that commit."""

import gzip
import json
import pickle
from pathlib import Path

import minari
import numpy as np
import pytest
import safetensors.numpy

from bonny_agents import PolicyFile, draw_gaps
from bonny_env import Game, Replay
from bonny_train import draw_curves, stored_config, train
from tests.release import games, stored_6f17888 as stored, stored_215ee94, surface
from tests.release.checks import assert_callable_as_before, assert_kept, pins_in
from tests.table import SAMPLES, finished, quick_one_in

RELEASE = SAMPLES / "release" / "6f17888"
PINS = pins_in(RELEASE)


def test_the_names_and_flags_that_its_docs_show():
    assert_callable_as_before(PINS["names"], surface.names())
    assert_kept(PINS["flags"], surface.flags())


@pytest.mark.slow
@pytest.mark.parametrize("name", stored.GAMES)
def test_the_games_that_a_seed_gives(name):
    assert games.digest(stored.GAMES[name]()) == PINS["games"][name]


@pytest.mark.parametrize("name", quick_one_in(6, PINS["moves"]))
def test_a_named_policy_makes_its_moves(name):
    assert stored.moves_of(name) == PINS["moves"][name]


def test_pickles_a_position_and_replays_open(samples):
    rules, game = (pickle.loads(gzip.decompress(Path(f"{name}.pickle.gz").read_bytes())) for name in ("rules", "game"))
    position, replay = PINS["stored"]["position"], Replay.load("replay.json")
    assert rules == game.rules == stored.OTHER
    assert game.to_dict() == Game.from_dict(json.loads(Path("position.json").read_text())).to_dict() == position
    assert replay.game().events() == game.events() and replay.truncated and replay.invalid_rates[1] == 0.25
    assert Replay.load("finished.json").game().events() == finished(stored.OTHER, 5, record=True).events()


@pytest.mark.slow
def test_mixed_snapshots_go_on(samples):
    batch, expected = stored.mixed_batch(0), stored.mixed_batch()
    batch.restore(safetensors.numpy.load_file("mixed.safetensors"))
    assert np.array_equal(batch.history(0), expected.history(0))
    assert games.digest(games.play_batch(batch)) == games.digest(games.play_batch(expected))

    env = stored.self_play_env()
    decisions = env.restore(safetensors.numpy.load_file("self-play.safetensors"))
    assert games.digest(stored.play_self_play(env, decisions)) == PINS["stored"]["self-play"]


@pytest.mark.parametrize("name", quick_one_in(5, PINS["networks"]))
def test_a_run_plays_as_it_did_and_resumes_with_its_config(name, samples):
    assert stored.outputs_of(name) == pytest.approx(PINS["networks"][name], abs=1e-4)
    metrics, config = Path(name, "metrics.jsonl").read_text(), stored_config(name)
    assert train(config, resume=True, **stored.own_code(name)).finished and not list(Path(name).glob("**/*-kept-*"))
    assert Path(name, "metrics.jsonl").read_text().startswith(metrics) and stored_config(name) == config


def test_a_recorded_run_and_the_curves_open(samples):
    assert PolicyFile.load("recorded").digest() == PolicyFile.load("mixture").digest()
    assert len(draw_curves([*stored.RUNS, "recorded"]).axes[0].lines) == len(stored.RUNS) + 1


@pytest.mark.parametrize("name", quick_one_in(7, stored.JOURNALS))
def test_a_journal_gives_its_result_and_gains_no_line(name, samples):
    assert_kept(PINS["journals"][name], games.figures(stored.JOURNALS[name](f"{name}.jsonl")))
    assert Path(f"{name}.jsonl").read_bytes() == (RELEASE / f"{name}.jsonl").read_bytes()


@pytest.mark.slow
def test_a_benchmarks_journal_gives_its_report_and_that_can_be_drawn(samples):
    then, now = json.loads(Path("report.json").read_text()), stored.benchmark_report(journal="benchmark")
    assert_kept(then | {"versions": {}}, json.loads(json.dumps(now.to_dict())))
    assert stored_215ee94.columns(now)[: len(PINS["columns"])] == PINS["columns"]
    for journal in Path("benchmark").glob("*/*.jsonl"):
        assert journal.read_bytes() == (RELEASE / journal).read_bytes()
    assert [text.get_text() for text in draw_gaps(["report.json"]).axes[0].get_yticklabels()] == ["report"]
    for name, report in stored.reports().items():
        assert PINS["reports"][name].keys() <= report.to_dict().keys()


def test_a_dataset_with_a_mixture_opens_with_its_env(samples, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "minari")
    dataset = minari.load_dataset("bonny/mixture-v0")
    env = dataset.recover_environment()
    assert dataset.total_episodes == 2 and env.reset(seed=0)[0].shape == dataset[0].observations[0].shape
