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
from bonny_train import stored_config, train
from tests.release import games, surface
from tests.release.checks import assert_callable_as_before, assert_kept
from tests.table import SAMPLES

RELEASE = SAMPLES / "release" / "d1a462e"


def sample(name):
    return gzip.decompress((RELEASE / f"{name}.gz").read_bytes())


SURFACE, GAMES = json.loads(sample("surface.json")), json.loads(sample("games.json"))


def test_the_names_and_arguments_that_its_docs_show():
    assert_callable_as_before(SURFACE["names"], surface.names())


def test_flags():
    assert_kept(SURFACE["flags"], surface.flags())


def test_routes():
    assert_kept(SURFACE["routes"], json.loads(json.dumps(surface.routes())))


@pytest.mark.parametrize("name", games.INTERFACES)
def test_the_games_that_a_seed_gives(name):
    make, play = games.INTERFACES[name]
    assert games.digest(play(make())) == GAMES["interfaces"][name]


@pytest.mark.parametrize("name", games.CONTESTS)
def test_the_results_that_a_seed_gives(name):
    assert_kept(GAMES["contests"][name], games.figures(games.CONTESTS[name]()))


def test_pickled_rules_and_games_open():
    assert pickle.loads(sample("rules.pickle")) == Rules(4, deck={"coin": 3})
    assert pickle.loads(sample("plain-game.pickle")).to_dict() == Game(games.SHORT, 5).to_dict()
    assert games.digest(games.play_game(pickle.loads(sample("game.pickle")))) == GAMES["pickled_game"]


def test_the_csv_report_keeps_its_columns():
    then = list(csv.DictReader(io.StringIO((RELEASE / "report.csv").read_text())))
    now = list(csv.DictReader(io.StringIO(match("greedy-v0", "random-v0", games=10).to_csv())))
    assert list(now[0])[: len(then[0])] == list(then[0])
    assert [row["win_rate"] for row in now] == [row["win_rate"] for row in then]


def test_a_stopped_run_goes_on_from_its_checkpoint(tmp_path):
    folder, steps = shutil.copytree(RELEASE / "run", tmp_path / "run"), []
    stopped, metrics = PolicyFile.load(folder), (folder / "metrics.jsonl").read_text()
    config = stored_config(folder).updated({"learning_rate": 0})
    run = train(config, callback=lambda progress: steps.append(progress.steps), resume=True)
    assert run.finished and steps[0] > stopped.origin["steps"] > 0
    assert (folder / "metrics.jsonl").read_text().startswith(metrics)
    for name, weights in PolicyFile.load(folder).weights.items():
        np.testing.assert_allclose(weights, stopped.weights[name], atol=1e-5)
