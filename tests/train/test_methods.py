"""A run records what it was, so that curves keep methods apart and resuming changes none."""

import functools
import json

import numpy as np
import pytest
from torch import nn

from bonny_train import draw_curves, stored_config, train
from bonny_train.curves import bands
from tests.train.test_own_learner import SETTINGS, Counter

SMALL = SETTINGS | {"games": 8, "rollout": 16, "final_games": 0, "eval_against": []}


class Net(nn.Module):
    def __init__(self, activation=nn.ReLU):
        super().__init__()
        self.hidden, self.head = nn.Sequential(nn.Linear(160, 4), activation()), nn.Linear(4, 72)

    def forward(self, seen):
        return self.head(self.hidden(seen)).split([70, 2], dim=1)


class Tuned(Counter):
    def __init__(self, config, opponents, rate):
        super().__init__(config, opponents)


def labels(folders):
    return [text.get_text() for text in draw_curves(folders, metrics="seconds").axes[0].get_legend().get_texts()]


@pytest.mark.slow
def test_other_learners_and_networks_are_not_averaged_as_seeds(tmp_path):
    methods = [
        dict,
        lambda: {"network": Net()},
        lambda: {"network": Net(nn.Tanh)},
        lambda: {"learner": Counter},
        lambda: {"learner": functools.partial(Tuned, rate=1)},
        lambda: {"learner": functools.partial(Tuned, rate=2)},
        lambda: {"learner": lambda *given: Tuned(*given, 1)},
        lambda: {"learner": lambda *given: Tuned(*given, 2)},
    ]
    made = [(method, seed) for method in methods for seed in (0, 1)]
    folders = [
        train(SMALL | {"seed": seed, "out": tmp_path / f"{number}"}, **method()).folder
        for number, (method, seed) in enumerate(made)
    ]
    assert len(found := labels(folders)) == 8 and all(label.endswith("(2 runs)") for label in found)

    for folder in folders[:8]:  # as an earlier release left them
        versions = json.loads((folder / "versions.json").read_text())
        (folder / "versions.json").write_text(json.dumps({key: versions[key] for key in versions.keys() - {"method"}}))
    assert [label[:15] for label in labels(folders[:4] + folders[6:8])] == [
        "learner ppo (2 ",
        "learner ppo, ne",
        "learner Counter",
    ]


@pytest.mark.slow
def test_a_run_is_not_resumed_with_another_network_or_learner(tmp_path):
    for name, first, other in (
        ("network", Net(), Net(nn.Tanh)),
        ("learner", functools.partial(Tuned, rate=1), functools.partial(Tuned, rate=2)),
    ):
        config = stored_config(train(SMALL | {"out": tmp_path / name}, **{name: first}).folder)
        with pytest.raises(ValueError, match=f"began with another {name}"):
            train(config, resume=True, **{name: other})
        assert train(config, resume=True, **{name: first}).finished


def test_no_point_of_a_curve_lies_outside_a_runs_measurements():
    def run(*steps):
        return [{"steps": each, "rate": each} for each in steps]

    (both,) = bands([run(10, 20, 30), run(15, 35)], "rate")
    assert both.steps.tolist() == [15, 20, 30] and np.array_equal(both.values, [both.steps] * 2)
    assert [each.steps.tolist() for each in bands([run(10, 20), run(30)], "rate")] == [[10, 20], [30]]


@pytest.mark.slow
def test_flags_that_a_run_from_init_cannot_obey_are_refused_by_name(bonny):
    short = ("--steps", 1, "--games", 8, "--final-games", 0, "--eval-seconds", 0, "--threads", 1)
    assert "hidden cannot change" in bonny("train", "--init", "champion", "--hidden", 16, *short)[2]
    assert bonny("train", "--init", "champion", "--out", "run", *short)[0] == 0
    for flag, value in (("hidden", 16), ("hidden", "128,128"), ("architecture", "gru"), ("init", "champion-v0")):
        status, _, errors = bonny("train", "--resume", "--out", "run", f"--{flag}", value)
        assert status == 2 and f"{flag} cannot change" in errors
    with pytest.raises(ValueError, match="hidden cannot change"):
        train(stored_config("run").updated({"hidden": [16]}), resume=True)
    assert bonny("train", "--resume", "--out", "run", "--init", "champion", *short)[0] == 0
    assert "no such policy" in bonny("train", "--resume", "--out", "run", "--init", "none.safetensors")[2]
    assert bonny("train", "--init", "run", "--out", "next", *short)[0] == 0
    assert "init cannot change" in bonny("train", "--resume", "--out", "next", "--init", "champion")[2]


@pytest.mark.slow
def test_a_run_is_not_resumed_against_another_opponent_of_the_same_name(tmp_path, monkeypatch):
    settings = SMALL | {"out": tmp_path, "opponents": ["tests.release.stored_215ee94:timid"]}
    train(settings)
    assert train(settings, resume=True).finished
    monkeypatch.setattr("tests.release.stored_215ee94.timid", lambda _, mask: np.flatnonzero(mask)[-1])
    with pytest.raises(ValueError, match=r"opponents: .*another move in .*--init"):
        train(settings, resume=True)
