"""A run records what it was, so that curves keep methods apart and resuming changes none."""

import functools
import json
import shutil

import numpy as np
import pytest
from torch import nn

from bonny_agents import PolicyFile, load
from bonny_agents.charts.learning import bands
from bonny_env import Rules
from bonny_train import draw_curves, load_module, ppo_loss, stored_config, train
from tests.train.test_own_learner import SETTINGS, Counter
from tests.train.test_runs import without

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


def runs_in(folder, *methods):
    """Each is further settings, and what `train` gets besides. They get the seeds 0, 1 and so on."""
    return [
        train(SMALL | {"seed": seed, "out": folder / f"{seed}"} | settings, **code).folder
        for seed, (settings, code) in enumerate(methods)
    ]


def loss_with(options):
    def loss(batch, outputs):
        value, metrics = ppo_loss(batch, outputs)
        return options["beta"] * value, metrics

    return loss


@pytest.mark.slow
def test_runs_with_code_of_the_users_share_a_line_only_under_one_label(tmp_path):
    folders = runs_in(
        tmp_path,
        *[({}, {})] * 2,
        ({}, {"loss": loss_with({"beta": 0.1})}),
        ({}, {"loss": loss_with({"beta": 10})}),
        *[({"label": "tanh"}, {"network": Net(nn.Tanh)}) for _ in range(2)],
        ({"label": "relu"}, {"network": Net()}),
        ({"label": "tanh"}, {"learner": functools.partial(Tuned, rate=1)}),
        *[({"opponents": ["tests.release.stored_215ee94:timid"]}, {})] * 2,
    )
    assert [label[-8:] for label in labels(folders)].count("(2 runs)") == 2 and len(labels(folders)) == 8
    assert labels(folders[4:7]) == ["tanh (2 runs)", "relu (1 run)"]
    assert all(
        f"{folder.name} (1 run)" in label for folder, label in zip(folders[2:4], labels(folders[2:4]), strict=True)
    )
    assert labels({"mine": folders[2:4]}) == ["mine (2 runs)"]

    for folder in folders:  # as release 0.2 left them
        versions = json.loads((folder / "versions.json").read_text())
        (folder / "versions.json").write_text(json.dumps({key: versions[key] for key in versions.keys() - {"method"}}))
    assert len(labels([*folders[:2], *folders[6:8]])) == 3


@pytest.mark.slow
@pytest.mark.parametrize("key", ["init", "opponents", "eval_against"])
def test_files_count_by_their_content_and_not_by_their_paths(key, tmp_path):
    def run(seed, source, name):
        PolicyFile.load(source).save(path := tmp_path / f"{name}.safetensors")
        settings = {key: path if key == "init" else [path], "seed": seed, "out": tmp_path / f"{seed}"}
        return train(without(SMALL, "hidden") | {"rules": Rules()} | settings).folder

    first, moved, changed = run(0, "champion-v0", "a"), run(1, "champion-v0", "b"), run(2, "champion-v1", "a")
    assert labels([first, moved]) == ["all seeds (2 runs)"]
    assert len(found := labels([first, changed])) == 2 and all(key in label for label in found)


def test_two_spellings_of_a_name_are_one_method_and_one_run_is_never_two(tmp_path):
    folders = runs_in(tmp_path, ({"opponents": ["heuristic"]}, {}), ({"opponents": ["heuristic-v0"]}, {}))
    assert labels(folders) == ["all seeds (2 runs)"]
    for again in (f"{folders[0]}/", shutil.copytree(folders[0], tmp_path / "copy")):
        for runs in ([*folders, again], {"mine": [*folders, again]}):
            with pytest.raises(ValueError, match="given twice"):
                labels(runs)


def sequential(activation):
    return nn.Sequential(nn.Linear(160, 160), activation(), Net())


class Twin(Net):
    pass


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "first", "corrected", "other"),
    [
        ("network", Net(), Net(nn.Tanh), Twin()),
        ("network", sequential(nn.ReLU), sequential(nn.ReLU), sequential(nn.Tanh)),
        ("loss", loss_with({"beta": 1}), loss_with({"beta": 2}), lambda *given: ppo_loss(*given)),
        ("learner", functools.partial(Tuned, rate=1), functools.partial(Tuned, rate=2), Counter),
    ],
)
def test_a_run_resumes_and_a_module_is_filled_if_the_code_has_the_recorded_names(
    part, first, corrected, other, tmp_path
):
    config = stored_config(train(SMALL | {"out": tmp_path}, **{part: first}).folder)
    for code in ({part: other}, {}):
        with pytest.raises(ValueError, match=f"began with another {part}"):
            train(config, resume=True, **code)
    assert train(config.updated({"label": "later"}), resume=True, **{part: corrected}).finished
    if part == "network":
        assert load_module(tmp_path, corrected).info.digest is None
        with pytest.raises(ValueError, match=r"holds the weights of (Net|Sequential\().*PolicyFile.load"):
            load_module(tmp_path, other)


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
    monkeypatch.setattr("tests.release.stored_215ee94.timid", lambda rules: load("greedy", rules))
    settings = SMALL | {"out": tmp_path, "opponents": ["tests.release.stored_215ee94:timid"]}
    train(settings)
    assert train(settings, resume=True).finished
    monkeypatch.setattr("tests.release.stored_215ee94.timid", lambda rules: load("heuristic", rules))
    with pytest.raises(ValueError, match=r"opponents: .*is not the policy .*--init"):
        train(settings, resume=True)
