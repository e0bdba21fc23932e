"""What release d1a462e offered and stored still works. `record.py` made the samples with that commit."""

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
from tests.table import SAMPLES

RELEASE = SAMPLES / "release" / "d1a462e"


def sample(name):
    return gzip.decompress((RELEASE / f"{name}.gz").read_bytes())


SURFACE, GAMES = json.loads(sample("surface.json")), json.loads(sample("games.json"))


def assert_kept(then, now, place=()):
    """A mapping may have gained keys. All else is as it was."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), place
        for key in then:
            assert_kept(then[key], now[key], (*place, key))
    elif isinstance(then, list):
        assert len(then) == len(now), place
        for index, pair in enumerate(zip(then, now, strict=True)):
            assert_kept(*pair, (*place, index))
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


def assert_callable_as_before(then, now, place=()):
    """Parameters keep their names, places and defaults, and new ones are optional."""
    if isinstance(then, dict):
        for name in then:
            assert name in now, (*place, name)
            assert_callable_as_before(then[name], now[name], (*place, name))
    elif isinstance(then, list):
        positional = [each for each in then if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert [each[:2] for each in now[: len(positional)]] == [each[:2] for each in positional], place
        old, new = ({name: default for name, _, default in listed} for listed in (then, now))
        assert all(name in new and default in (None, new[name]) for name, default in old.items()), place
        assert all(name in old or default or kind.startswith("VAR") for name, kind, default in now), place
    else:
        assert now == then, place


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
