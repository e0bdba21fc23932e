"""Whatever a user sets for a run is obeyed, or refused by name."""

from unittest import mock

import numpy as np
import pytest
import torch

from bonny_agents import PolicyFile
from bonny_env import Rules
from bonny_train import Config, exploit, ppo_loss, stored_config, train
from bonny_train.algorithms.ppo.learner import Ppo
from bonny_train.run.settings.config import KEYS
from bonny_train.run.storage.folder import RunFolder
from tests.table import ROOT, SAMPLES
from tests.train.test_runs import ALONE, TINY, weights, without, without_timings

SMALL = {"games": 16, "rollout": 32, "minibatch": 128, "steps": 1500, "threads": 1, "eval_against": ["random"]}
SMALL |= {"eval_steps": 10**6, "eval_games": 8, "final_games": 8, "rules": {"target_coins": 5}}
NEW = SMALL | {"hidden": [8]}
#: Kinds of run, which differ in the settings that mean something to them.
KINDS = {
    "plain": NEW,
    "population": NEW
    | {"opponents": ["past", "random"], "pool_every": 1, "rules": {"num_players": 3, "target_coins": 5}},
    "gru": NEW | {"architecture": "gru"},
    "series": NEW | {"architecture": "gru", "series": 2},
    "range": NEW | {"vary": {"target_coins": "4..6"}},
    "fine-tuned": SMALL | {"init": SAMPLES / "run"},
    "judge": without(NEW, "eval_steps", "eval_games", "final_games")
    | {"algo": "judge", "opponents": ["random"], "eval_against": []},
    "sb3": NEW | {"algo": "sb3"},
}
OTHER_VALUES = {
    **{"rules": {"starting_cards": 1}, "vary": {"starting_cards": [0, 3]}, "hold_out": [{"target_coins": 4}]},
    **{"algo": "sb3", "seed": 1, "minutes": 0.001, "steps": 3000, "out": "elsewhere", "init": "champion-v0"},
    **{"architecture": "symmetric", "hidden": [12], "standardize": False, "rivals_alike": 0.5, "games": 12},
    **{"rollout": 24, "td_lambda": 0.9, "bootstrap": "next_seat", "dice_odds": False, "haste": 0.9, "minibatch": 64},
    **{"epochs": 2, "learn_share": 0.5, "optimizer": "adam", "learning_rate": 0.02, "clip": 0.001, "value_weight": 1},
    **{"entropy": 0.5, "final_entropy": 0.5, "keep_hands": True, "extra": {"beta": 1}, "opponents": ["greedy"]},
    **{"opponent_share": 0.9, "final_opponent_share": 1, "opponent_values": True, "pool_size": 1, "pool_every": 2},
    **{"eval_against": ["greedy"], "eval_seconds": 1e-9, "eval_steps": 1, "eval_games": 30, "final_games": 30},
    **{"checkpoint_seconds": 0, "snapshot_steps": 500, "threads": 2, "device": "cuda:99", "workers": 1},
    **{"ray_address": "127.0.0.1:1", "label": "mine", "series": 3, "series_discount": 0.5},
    **{"habit_weight": 0.5, "rule_sets": [{"target_coins": 4}, {"target_coins": 5}]},
}


class WentToRay(Exception):
    pass


def outcome(settings, folder):
    """All that a user can see of a run, apart from its timings and its stored config."""
    during = []

    def watch(_):
        saved = [PolicyFile.load(path).origin["steps"] for path in folder.rglob("run/policy.safetensors")]
        during.append((torch.get_num_threads(), saved))

    run = train(Config(out=str(folder / "run")).updated(settings), callback=watch)
    files = sorted(str(path.relative_to(folder)) for path in folder.glob("*/snapshots/*"))
    rows = [without_timings(row) for row in RunFolder(run.folder).metrics.rows()]
    return (
        (run.folder.name, stored_config(run.folder).label),
        weights(run.folder),
        during,
        files,
        rows,
        {k: v.games for k, v in run.results.items()},
    )


def test_every_setting_has_another_value_to_try():
    assert set(OTHER_VALUES) == set(KEYS)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_every_setting_changes_the_run_or_is_refused_by_name(kind, tmp_path, monkeypatch):
    def go_to_ray(*_):
        raise WentToRay

    monkeypatch.setattr("bonny_train.training._run_on_ray", go_to_ray)
    monkeypatch.setattr("bonny_train.algorithms.choice.import_extra", lambda *name: _unless_ray(*name))
    monkeypatch.setattr("bonny_train.training.save_figure", lambda *_: None)
    usual, ignored = Config().updated(KINDS[kind]), []
    before = outcome(KINDS[kind], tmp_path / "before")
    assert outcome(KINDS[kind], tmp_path / "again") == before
    for key, value in OTHER_VALUES.items():
        try:
            changed = usual.updated({key: str(tmp_path / key / value) if key == "out" else value})
            if changed != usual and outcome(_given(changed, [*KINDS[kind], key]), tmp_path / key) == before:
                ignored.append(key)
        except WentToRay:
            assert changed.is_on_ray
        except ValueError as error:
            assert key in str(error)
    assert not ignored


def _unless_ray(module, extra):
    return None if extra == "ray" else __import__(module, fromlist=["_"])


def _given(config, keys):
    return {key: getattr(config, key) for key in keys if getattr(config, key) is not None}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vary": {"num_players": [3, 4], "target_coins": "5..10"}, "hold_out": [{"target_coins": 8}]}, "nothing out"),
        ({"hold_out": [{"target_coins": 8}]}, "hold_out.*needs vary"),
        ({"vary": {"num_players": [2, 3, 4]}, "rules": {"num_players": 4, "first_player": 3}}, "num_players 2.*never"),
        ({"vary": {"target_coins": [5, 6]}, "rules": {"target_coins": 9}}, "target_coins 9 would have no effect"),
        ({"init": "champion", "hidden": [128, 128]}, "hidden cannot change"),
        ({"init": "champion", "hidden": [32]}, "hidden cannot change"),
        ({"extra": {"beta": 1}}, "nothing reads 'beta'"),
    ],
)
def test_a_run_that_could_not_obey_is_refused_before_it_has_a_folder(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(settings | {"steps": 1, "out": tmp_path / "run"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", sorted(ROOT.glob("train/configs/*.toml")), ids=lambda path: path.stem)
@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
def test_every_setting_of_a_shipped_config_has_an_effect(path, monkeypatch):
    class Accepted(Exception):
        pass

    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(RunFolder, "fresh", mock.Mock(side_effect=Accepted))
    config = Config.from_file(path).updated({"device": "cpu"})
    with pytest.raises(Accepted):
        exploit("heuristic", config) if path.stem.startswith(("response", "specialist")) else train(config)


def test_init_brings_its_rules_in_python_as_on_the_command_line(bonny, tmp_path):
    quick = without(TINY, "hidden") | {"steps": 1}
    first = train(TINY | {"steps": 1, "rules": {"num_players": 4, "target_coins": 6}, "out": "first"}).folder
    train(Config(init=str(first), out="python").updated(quick))
    assert bonny("train", "--init", first, "--steps", 1, "--final-games", 0, "--out", "command")[0] == 0
    assert stored_config("python").rules == stored_config("command").rules == Rules(4, target_coins=6)
    assert Config(init=str(first), rules=Rules()).starting_rules() == Rules()


def test_flags_add_to_what_is_varied_and_held_out(bonny, tmp_path):
    (tmp_path / "mine.toml").write_text('hold_out = [{target_coins = 8}]\n[vary]\ntarget_coins = "5..20"\n')
    flags = ["--config", "mine.toml", "--steps", 1, "--games", 8, "--final-games", 0, "--eval-seconds", 0]
    flags += ["--vary", "players=2,3", "--vary", "num_players=4,5", "--hold-out", "target_coins=9", "--out", "run"]
    assert bonny("train", *flags)[0] == 0
    stored = stored_config("run")
    assert stored.hold_out == (Rules(target_coins=8), Rules(target_coins=9))
    assert stored.rule_range.table_sizes == [2, 3, 4, 5] and "target_coins" in stored.vary


def test_a_rule_flag_that_vary_never_gives_is_refused_even_at_its_default(bonny):
    assert (
        "target_coins 20 would have no effect" in bonny("train", "--target-coins", 20, "--vary", "target_coins=5..8")[2]
    )


def test_exploit_takes_an_earlier_responses_config_and_refuses_what_it_would_not_use(bonny):
    flags = ["--steps", 1, "--games", 10, "--target-coins", 4]
    assert bonny("exploit", "greedy", *flags, "--out", "first")[0] == 0
    assert bonny("exploit", "random", "--config", "first/config.toml", "--games", 10, "--out", "second")[0] == 0
    assert stored_config("second").opponents == ("random",)
    assert "steps would have no effect" in bonny("exploit", "greedy", *flags, "--dice-only")[2]
    with pytest.raises(ValueError, match="opponents would have no effect"):
        exploit("greedy", Config(opponents=["random"]))


def test_a_setting_below_a_table_is_told_where_it_belongs(tmp_path):
    (tmp_path / "mine.toml").write_text('[vary]\ntarget_coins = "5..9"\nhold_out = [{target_coins = 8}]\n')
    with pytest.raises(ValueError, match=r"hold_out is a setting.*move it to the top"):
        Config.from_file(tmp_path / "mine.toml")
    assert Config(opponents=["Past"]).opponents == ("past",)


def test_an_extra_that_a_loss_never_reads_ends_the_run_with_an_error(tmp_path):
    def loss(batch, outputs):
        value, metrics = ppo_loss(batch, outputs)
        return value * batch.config.extra.get("beta", 1), metrics

    assert train(TINY | {"steps": 1, "extra": {"beta": 2}, "out": tmp_path / "a"}, loss=loss).finished
    with pytest.warns(UserWarning, match="'betta'"), pytest.raises(ValueError, match="nothing has read 'betta'"):
        train(TINY | {"steps": 1, "extra": {"betta": 2}, "out": tmp_path / "b"}, loss=loss)


def test_a_learner_that_never_reads_vary_is_not_recorded_as_having_learned_it(tmp_path):
    def blind(config, opponents):
        print(config, config.to_dict())
        return Ppo(Config().updated(ALONE), opponents)

    settings = ALONE | {"vary": {"target_coins": "5..20"}, "out": tmp_path}
    with pytest.raises(ValueError, match=r"ignores vary.*draw_rules"):
        train(settings, learner=blind)
    assert PolicyFile.load(tmp_path).origin["steps"] == 0


@pytest.mark.parametrize("answer", [False, np.False_, 0, torch.tensor(False)], ids=repr)
def test_any_false_answer_of_a_callback_stops_the_run_at_once(answer, tmp_path):
    calls = []
    run = train(TINY | {"final_games": 10, "out": tmp_path}, callback=lambda progress: calls.append(progress) or answer)
    assert (len(calls), run.finished, run.results) == (1, False, {})
