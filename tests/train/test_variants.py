"""The symmetric network, the judge, curves over seeds, and configs of the first format."""

import shutil

import numpy as np
import pytest

from bonny_agents import load, match
from bonny_env import Rules, actions
from bonny_train import Config, draw_curves, stored_config, train
from bonny_train.algorithms.ppo.learner import build_network
from tests.table import SAMPLES, position
from tests.train.test_runs import ALONE, TINY, resume, weights, without

JUDGE = {"algo": "judge", "opponents": ["greedy"], "eval_against": [], "games": 32, "rollout": 16, "minibatch": 128}
JUDGE |= {"hidden": [16], "steps": 3000, "threads": 1, "rules": {"num_players": 3, "max_turns": 12, "target_coins": 6}}


def treats_rivals_alike(policy):
    found = []
    for coins in ([5, 1, 9, 17], [5, 17, 1, 9]):
        game = position({"num_players": 4}, phase="bomb", faces=["bomb"] * 4, coins=coins)
        seen, order = game.observe(0)[None], np.argsort(coins[1:])
        bombs = policy.preferences(seen, game.action_mask()[None])[0, actions.bomb(1) : actions.bomb(4)]
        found.append([*bombs[order], *policy.values(seen)[0, 1:][order]])
    return found[0] == pytest.approx(found[1], abs=1e-6) and len(set(found[0])) == 6


def test_a_new_symmetric_network_treats_rivals_alike():
    config = Config(rules=Rules(4), hidden=(16,), architecture="symmetric")
    assert treats_rivals_alike(load(build_network(config).to_file()))


def test_an_mlp_treats_rivals_alike_once_it_is_symmetrized_all_the_way():
    network = build_network(Config(rules=Rules(4), hidden=(32, 16), standardize=False))
    assert not treats_rivals_alike(load(network.to_file()))
    network.symmetrizer()(1.0)
    assert treats_rivals_alike(load(network.to_file()))


@pytest.mark.slow
def test_training_symmetrizes_a_new_network_and_leaves_one_that_it_takes_over(tmp_path):
    settings = TINY | {"rules": {"num_players": 4}, "steps": 1, "standardize": False, "hidden": [32], "rivals_alike": 1}
    free = train(settings | {"out": tmp_path / "free", "rivals_alike": 0})
    taken = train(without(settings, "rivals_alike") | {"out": tmp_path / "taken", "init": free.folder})
    assert treats_rivals_alike(train(settings | {"out": tmp_path / "new"}).policy)
    assert not treats_rivals_alike(free.policy) and not treats_rivals_alike(taken.policy)


@pytest.mark.parametrize(
    "settings",
    [
        JUDGE,
        TINY | {"rules": {"num_players": 5}},
        TINY
        | {"architecture": "symmetric", "final_opponent_share": 0, "learn_share": 0.25, "rules": {"num_players": 3}},
    ],
)
@pytest.mark.slow
def test_it_resumes_to_the_same_weights(settings, tmp_path):
    whole = train(settings | {"out": tmp_path / "whole"})
    train(settings | {"out": tmp_path / "halves"}, callback=lambda progress: progress.done < 0.6)
    assert weights(resume(tmp_path / "halves").folder) == weights(whole.folder)
    if settings is JUDGE:
        assert match("greedy", "random", Rules(3, target_coins=4), 6, adjust=whole.folder).adjusted.judge.endswith(
            "whole"
        )
        with pytest.raises(ValueError, match="entropy: only for the native trainer"):
            train(JUDGE | {"entropy": 1, "out": tmp_path / "other"})


def test_the_opponents_share_falls_in_the_third_quarter():
    config = Config(opponent_share=0.6, final_opponent_share=0.2)
    assert [config.opponent_share_at(done) for done in (0.5, 0.625, 0.75, 1)] == pytest.approx([0.6, 0.4, 0.2, 0.2])


@pytest.mark.slow
def test_a_config_of_format_1_trains_as_it_did(tmp_path):
    (tmp_path / "old.toml").write_text('format = 1\ninit = "champion"\nopponents = ["Champion"]')
    old, usual = Config.from_file(tmp_path / "old.toml"), Config()
    assert (old.init, old.opponents) == ("champion-v0", ("champion-v0",))
    assert old.haste == old.rivals_alike == 0 < min(usual.haste, usual.rivals_alike)
    folder = shutil.copytree(SAMPLES / "release" / "d1a462e" / "run", tmp_path / "run")
    with pytest.raises(ValueError, match="haste cannot change"):
        train(stored_config(folder).updated({"haste": usual.haste}), resume=True)
    for steps in (1000, 1200):
        assert train(stored_config(folder).updated({"steps": steps}), resume=True).finished
    assert stored_config(folder).haste == 0


def test_an_sb3_config_of_format_1_names_no_setting_that_sb3_refuses(tmp_path):
    (tmp_path / "old.toml").write_text('format = 1\nalgo = "SB3"')
    assert Config.from_file(tmp_path / "old.toml") == Config(algo="sb3")


@pytest.mark.slow
def test_a_run_keeps_the_champion_that_it_began_with(tmp_path):
    settings = ALONE | {"opponents": ["champion-v0", "champion"], "steps": 1, "out": tmp_path}
    train(settings)
    assert stored_config(tmp_path).opponents == ("champion-v0", "champion-v1")
    assert train(settings | {"steps": 900}, resume=True).finished


@pytest.mark.slow
def test_runs_that_differ_only_in_their_seed_share_a_band(tmp_path, bonny):
    quick = ALONE | {"steps": 1500, "eval_steps": 500, "eval_games": 40, "eval_against": ["random"]}
    variants = [{"seed": 0}, {"seed": 1}, {"entropy": 0.5}]
    runs = [train(quick | each | {"out": tmp_path / str(i)}).folder for i, each in enumerate(variants)]
    (axes,) = draw_curves(runs).axes
    assert [line.get_label() for line in axes.lines] == ["entropy 0.1 (2 runs)", "entropy 0.5 (1 run)"]
    assert (axes.lines[0].get_xdata() // 500).tolist() == [1, 2, 3] and len(axes.collections) == 2
    assert (
        bonny("curves", *runs, "--metric", "entropy,value_loss", "--out", "c.svg")[0] == 0
        and (tmp_path / "c.svg").exists()
    )
    assert "value_loss" in bonny("curves", *runs, "--metric", "loss")[2]
    legend = draw_curves({"_mine": runs[:2], "other": runs[2:]}).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["_mine (2 runs)", "other (1 run)"]
