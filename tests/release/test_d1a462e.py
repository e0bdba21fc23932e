"""What release d1a462e offered and stored still works. That commit made the samples."""

import csv
import gzip
import io
import json
import pickle
import shutil

import numpy as np
import pytest

from bonny_agents import PolicyFile, match
from bonny_env import Game, Rules
from bonny_train import Config, stored_config, train
from tests.release import games, surface
from tests.release.checks import assert_callable_as_before, assert_kept
from tests.table import SAMPLES

RELEASE = SAMPLES / "release" / "d1a462e"


def sample(name):
    return gzip.decompress((RELEASE / f"{name}.gz").read_bytes())


SURFACE, GAMES = json.loads(sample("surface.json")), json.loads(sample("games.json"))


def test_names_and_arguments():
    assert_callable_as_before(SURFACE["names"], surface.names())


def test_flags():
    assert_kept(SURFACE["flags"], surface.flags())


def test_routes():
    assert_kept(SURFACE["routes"], json.loads(json.dumps(surface.routes())))


@pytest.mark.parametrize("name", games.DOORS)
def test_the_games_that_a_seed_gives(name):
    make, play = games.DOORS[name]
    assert games.digest(play(make())) == GAMES["doors"][name]


@pytest.mark.parametrize("name", games.CONTESTS)
def test_the_results_that_a_seed_gives(name):
    assert_kept(GAMES["contests"][name], games.figures(games.CONTESTS[name]()))


@pytest.mark.parametrize("name", games.DOORS)
def test_a_pickled_env_plays_on(name):
    _, play = games.DOORS[name]
    assert games.digest(play(pickle.loads(sample(f"{name}.pickle")))) == GAMES["pickles"][name]


def test_pickled_values_open():
    assert pickle.loads(sample("rules.pickle")) == Rules(4, deck={"coin": 3})
    assert pickle.loads(sample("plain-game.pickle")).to_dict() == Game(games.SHORT, 5).to_dict()
    assert pickle.loads(sample("config.pickle")).updated({"games": 8}) == Config(seed=3, games=8)
    assert pickle.loads(sample("result.pickle")) == match("greedy-v0", "random-v0", games=10)


def test_the_csv_report_keeps_its_columns():
    then = list(csv.DictReader(io.StringIO((RELEASE / "report.csv").read_text())))
    now = list(csv.DictReader(io.StringIO(match("greedy-v0", "random-v0", games=10).to_csv())))
    assert list(now[0])[: len(then[0])] == list(then[0])
    assert [row["win_rate"] for row in now] == [row["win_rate"] for row in then]


def test_a_stopped_run_ends_as_it_did(tmp_path):
    run = train(stored_config(shutil.copytree(RELEASE / "run", tmp_path / "run")), resume=True)
    then, now = PolicyFile.load(RELEASE / "resumed.safetensors"), PolicyFile.load(run.policy_path)
    assert now.origin == then.origin
    for name, weights in then.weights.items():  # the last bits depend on the processor
        np.testing.assert_allclose(now.weights[name], weights, atol=2e-3)
