"""Mixtures in a config, and best responses to mixtures and by coalitions."""

import shutil

import numpy as np
import pytest
import torch

from bonny_agents import Mixture, PolicyFile, load, match
from bonny_env import BatchEnv, Rules, SelfPlayEnv
from bonny_train import Config, exploit, stored_config, train
from bonny_train.algorithms.ppo.learner import build_network, value_heads
from bonny_train.run.storage.folder import RunFolder
from tests.train.test_learning import RESPONSE
from tests.train.test_own_loss import SMALL, scaled, weights_of


def test_a_config_takes_a_mixture_as_a_table_in_words_or_as_itself(tmp_path):
    (tmp_path / "list.toml").write_text('opponents = [{greedy = 0.25, "runs/a" = 0.75, random = 0}]')
    (tmp_path / "table.toml").write_text('[opponents]\ngreedy = 0.25\n"runs/a" = 0.75')
    configs = [Config.from_file(tmp_path / f"{name}.toml") for name in ("list", "table")]
    configs += [
        Config(opponents=each) for each in (["greedy=.25+runs/a=.75"], Mixture({"greedy": 0.25, "runs/a": 0.75}))
    ]
    assert {each.opponents == ({"greedy": 0.25, "runs/a": 0.75},) for each in configs} == {True}
    for wrong in ({"greedy": -1}, {"greedy": 0}, {"past": 1}, {"greedy": "1"}, Mixture([(load("greedy"), 1)])):
        with pytest.raises(ValueError, match=r"opponents|weight"):
            Config(opponents=[wrong])


@pytest.mark.parametrize("vary", [{}, pytest.param({"target_coins": [5, 20]}, marks=pytest.mark.slow)], ids=str)
@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@pytest.mark.slow
def test_a_run_against_a_mixture_resumes_exactly_after_a_members_file_has_gone(tmp_path, monkeypatch, vary):
    monkeypatch.chdir(tmp_path)
    PolicyFile.load("champion-v0").save("a.safetensors")
    mixture = {"heuristic": 1, "a.safetensors": 3}
    settings = SMALL | {"opponents": [mixture, "past"], "opponent_share": 1, "vary": vary}
    settings |= {"eval_against": [mixture], "eval_seconds": 0, "final_games": 10}
    whole = train(settings | {"out": "whole"})
    train(settings | {"out": "parts", "final_games": 0}, callback=lambda _: False)
    (tmp_path / "a.safetensors").unlink()
    shutil.move("parts", "moved")
    with pytest.raises(ValueError, match="opponents"):
        train(stored_config("moved").updated({"opponents": [{"heuristic": 1, "greedy": 3}, "past"]}), resume=True)
    config = stored_config("moved")
    reordered = config.updated({"opponents": [dict(reversed(config.opponents[0].items())), "past"]})
    assert weights_of(train(reordered, resume=True)) == weights_of(whole)
    assert list(whole.results) == ["heuristic-v0=0.25+a.safetensors=0.75"]


def test_a_coalition_sits_in_a_row_and_each_seat_knows_its_place():
    options = {"opponents": "greedy", "opponent_share": 0.8, "coalition": 2}
    env, twin = (SelfPlayEnv(64, [Rules(3, max_turns=9), Rules(5)], seed, **options) for seed in (0, 1))
    now, places = env.reset(), set()
    for _ in range(40):
        assert np.array_equal(twin.restore(env.snapshot()).place, now.place)
        before, (now, result) = now, env.step(now.action_mask.argmax(axis=1))
        for row, seat, place, opponent in zip(before.game, before.seat, before.place, before.opponent, strict=True):
            seats = 5 if row % 2 else 3
            yours = range(seats) if opponent < 0 else (seat - place + np.arange(2)) % seats
            assert set(np.flatnonzero(result.is_yours[row])) == set(yours)
            places.add((seat, place))
    assert len(places) == 10
    with pytest.raises(ValueError, match="coalition must be a whole number from 1 to 2"):
        SelfPlayEnv(4, [Rules(3), Rules(5)], coalition=3)


@pytest.mark.parametrize("architecture", ["mlp", "symmetric"])
def test_a_places_file_plays_as_the_shared_network_does_in_that_place(architecture):
    network = build_network(Config(rules=Rules(4), architecture=architecture, standardize=False), coalition=2)
    network.by_place.data.normal_()
    seen = BatchEnv(8, Rules(4), 0).reset().observation
    for place in range(2):
        inputs = torch.cat([torch.tensor(seen), torch.eye(2)[[place] * 8]], dim=1)
        assert np.allclose(network.to_file(place).forward()(seen)[1], network(inputs)[1].detach(), atol=1e-5)


@pytest.mark.slow
def test_a_coalition_holds_a_policy_far_below_its_fair_share(tmp_path):
    rules = Rules(3, target_coins=10)
    found = exploit("heuristic", Config(rules=rules, steps=400_000, out=tmp_path, **RESPONSE), games=6000, coalition=2)
    assert found.fair_share == pytest.approx(2 / 3) and found.interval[0] > 0.85
    again = match("heuristic", found.responses, rules, 6000)
    assert found.policy_win_rate == pytest.approx(again.win_rate) == pytest.approx(1 - found.win_rate)
    assert match("heuristic", found.responses[::-1], rules, 6000).win_rate > again.interval[1]
    assert "coalition of 2 seats" in str(found) and found.to_dict()["responses"][1].endswith("policy-2.safetensors")
    with pytest.raises(ValueError, match="cannot be resumed"):
        train(stored_config(tmp_path), resume=True)


@pytest.mark.parametrize(
    "mixture", [Mixture({"greedy": 1, "random": 1}), Mixture([(load("greedy", Rules.dice_only()), 1), ("random", 1)])]
)
@pytest.mark.slow
def test_a_response_to_a_mixture_is_trained_even_where_others_are_exact(tmp_path, mixture):
    found = exploit(mixture, Rules.dice_only(), Config(out=tmp_path, **SMALL), games=100, loss=scaled)
    assert RunFolder(tmp_path).recorded_method()["loss"].startswith("scaled")
    assert not found.is_exact and found.policy == "greedy-v0=0.5+random-v0=0.5" and found.steps >= 600


@pytest.mark.parametrize("coalition", [0, 3, 1.5])
def test_a_coalition_leaves_the_policy_a_seat(coalition):
    with pytest.raises(ValueError, match="with 3 players: coalition must be a whole number from 1 to 2"):
        exploit("greedy", Rules(3), coalition=coalition)


@pytest.mark.slow
def test_a_response_to_a_table_learns_with_counts_and_starts_as_its_symmetric_init(tmp_path):
    rules, table = Rules(3), ["train-grudge-bot", "greedy"]
    settings = SMALL | {"architecture": "counting", "hidden": (192, 128), "init": "champion-v1", "out": tmp_path}
    found = exploit(table, None, Config().updated(settings | {"learning_rate": 1e-9}), games=30)
    assert (found.rules, found.policy) == (rules, "train-grudge-bot-v0, greedy-v0")
    assert found.win_rate == pytest.approx(match("champion-v1", table, rules, 30).win_rate)
    assert PolicyFile.load(found.response).architecture["kind"] == "counting"
    with pytest.raises(ValueError, match="3 chairs"):
        exploit(table, Rules(4))


@pytest.mark.parametrize(("share", "first_head"), [(0.5, 1), (1.0, 0)])
@pytest.mark.slow
def test_the_value_head_that_the_file_keeps_has_learned(share, first_head, tmp_path):
    settings = {"opponents": ["greedy", "random"], "opponent_values": True, "opponent_share": share, "out": tmp_path}
    config = Config().updated(SMALL | settings)
    assert value_heads(config) == {"greedy": first_head, "random": 2}
    before, after = build_network(config).to_file(), PolicyFile.load(train(config).folder)
    assert not np.array_equal(before.weights["value.bias"], after.weights["value.bias"])
