"""Bonny's networks as Torch modules, and what a callback can do."""

import dataclasses
import pickle

import numpy as np
import pytest
import torch

from bonny_agents import PolicyFile, load, match
from bonny_env import Rules, SelfPlayEnv, history, observation
from bonny_train import Config, TorchPolicy, exploit, load_module, stored_config, train
from bonny_train.networks.gru import Gru
from bonny_train.run.method import has_own_code
from bonny_train.run.storage.folder import RunFolder
from tests.agents.test_compiled_networks import positions
from tests.train.test_runs import ALONE, weights, without


@pytest.mark.parametrize(
    ("name", "rules"), [("champion", Rules()), ("champion", Rules(4)), ("generalist", Rules(3, target_coins=9))]
)
def test_a_shipped_network_computes_the_same_as_a_module(name, rules):
    module, policy, (seen, mask) = load_module(name, rules=rules), load(name, rules), positions(rules)
    logits, value_logits = module(torch.from_numpy(seen))
    assert np.array_equal(logits.masked_fill(~torch.from_numpy(mask), -1e9).argmax(dim=1), policy.act(seen, mask, None))
    np.testing.assert_allclose(value_logits.softmax(dim=1).detach(), policy.values(seen), atol=1e-4)


def test_a_network_for_a_range_of_rules_reads_their_features_and_a_judge_its_own_inputs():
    rules = Rules(3, target_coins=9)
    inputs = observation.with_rule_features(positions(rules)[0], rules)
    found = load_module("generalist")(torch.from_numpy(inputs))[1][:, :3].detach()
    np.testing.assert_allclose(found, PolicyFile.load("generalist").forward(rules)(inputs)[1], atol=1e-3)
    inputs = np.random.default_rng(0).random((5, 179), np.float32)
    found = load_module("judge-v0", rules=Rules(3))(torch.from_numpy(inputs)).detach()
    np.testing.assert_allclose(found, PolicyFile.load("judge-v0", Rules(3)).forward()(inputs), atol=1e-3)


@pytest.mark.parametrize("architecture", ["gru", "counting", pytest.param("relational", marks=pytest.mark.slow)])
def test_a_network_with_memory_is_called_as_a_module_of_ones_own_is(tmp_path, architecture):
    rules = Rules(3, target_coins=4)
    run = train(ALONE | {"architecture": architecture, "rules": rules, "series": 2, "steps": 1500, "out": tmp_path})
    module, env = load_module(run.folder), SelfPlayEnv(16, rules, 0, series=2, initial_state=run.policy.initial_state)
    now = env.reset()
    for _ in range(60):
        actions, state = run.policy.act_from(now.state, *now[:2], now.events, None)
        inputs = now.observation, history.encode(now.events, rules), now.state
        (logits, *_), own_state = module(*map(torch.from_numpy, inputs))
        np.testing.assert_allclose(own_state.detach(), state, atol=1e-4)
        assert (logits.detach().numpy()[np.arange(len(actions)), actions, None] > logits.detach().numpy() - 1e-4)[
            now.action_mask
        ].all()
        now, _ = env.step(actions, state)
    assert run.policy.info.remembers_series
    as_module = TorchPolicy(module, rules)
    assert as_module.info.remembers_series
    assert (
        match(as_module, "greedy", games=60, series=2).win_rate
        == match(run.policy, "greedy", games=60, series=2).win_rate
    )


def test_a_fine_tuned_module_leaves_a_file_that_plays_without_torch(tmp_path):
    rules, settings = Rules(4), without(ALONE, "hidden") | {"steps": 1, "learning_rate": 1e-5}
    run = train(settings | {"rules": rules, "out": tmp_path / "tuned"}, load_module("champion", rules=rules))
    assert PolicyFile.load(run.folder).architecture["kind"] == "symmetric"
    assert match(run.folder, "champion", games=400).win_rate == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"rules": Rules(4)}, "loaded for other rules"),
        ({"rules": Rules(3, sides={"red": (3, 1, 1, 1)})}, "loaded for other rules"),
        ({"vary": {"target_coins": [10, 20]}}, "must read the rules"),
        ({"opponents": ["greedy"], "opponent_values": True}, "more value heads"),
    ],
)
def test_a_module_is_trained_only_as_it_was_loaded(tmp_path, settings, words):
    with pytest.raises(ValueError, match=words):
        train({"rules": Rules(3), "out": tmp_path} | settings, load_module("generalist", rules=Rules(3)))


def test_a_callback_saves_the_policy_that_it_is_shown(tmp_path):
    shown = []

    def keep(progress):
        if not shown:
            progress.policy.save(tmp_path / "best.safetensors")
        shown.append(progress.policy.info.digest)

    train(ALONE | {"steps": 3000, "out": tmp_path / "run"}, callback=keep)
    assert load(tmp_path / "best.safetensors").info.digest == shown[0] != shown[-1]


def test_a_callback_can_copy_its_progress(tmp_path):
    def copy(progress):
        assert dataclasses.asdict(progress).keys() == {"steps", "seconds", "done", "metrics", "policy"}
        pickle.loads(pickle.dumps(progress)).set_opponents("random")

    with pytest.raises(ValueError, match="not a copy"):
        train(ALONE | {"out": tmp_path}, callback=copy)


def test_a_module_shares_neither_its_events_nor_the_flag_table():
    torch.manual_seed(0)
    module, gradients = Gru(Rules(3), (8,), 1), []
    for later in (5, 300):
        events = torch.tensor([[5, 6, 7]], dtype=torch.int32)
        state = module(torch.ones(1, 160), events, module.initial_state(1))[1]
        events[0, 0] = later
        gradients += torch.autograd.grad(state.sum(), module.events.weight)
    assert torch.equal(*gradients) and not np.shares_memory(history.flag_table(), history.flag_table())


def test_a_callback_changes_the_opponents_and_the_run_resumes_with_them(tmp_path):
    settings, best = (
        ALONE | {"opponents": ["random", "past"], "opponent_share": 1, "steps": 3000},
        tmp_path / "best.safetensors",
    )

    def curriculum(progress):
        if 0.2 < progress.done < 0.5:
            progress.policy.save(best)
            progress.set_opponents([best, "greedy=1+train-grudge-bot=2", "past"], [2, 1, 1])
        return progress.done < stop

    stop, plain = 2, train(settings | {"out": tmp_path / "plain"})
    whole = train(settings | {"out": tmp_path / "whole"}, callback=curriculum)
    stop = 0.6
    train(settings | {"out": tmp_path / "halves"}, callback=curriculum)
    best.unlink()
    resumed = train(stored_config(tmp_path / "halves"), resume=True)
    assert weights(resumed.folder) == weights(whole.folder) != weights(plain.folder)
    assert len(list(RunFolder(whole.folder).opponents.iterdir())) > 1
    assert [has_own_code(RunFolder(run.folder).recorded_method()) for run in (whole, plain)] == [True, False]


def test_opponents_that_a_run_cannot_take_are_refused(tmp_path):
    for index, (opponents, arguments, words) in enumerate(
        [
            ([], ["greedy"], "a config that has opponents"),
            (["random"], ["past"], "only if the config does"),
            (["random"], [["greedy"], [1, 2]], "a weight for each"),
        ]
    ):
        with pytest.raises(ValueError, match=words):
            train(
                ALONE | {"opponents": opponents, "out": tmp_path / str(index)},
                callback=lambda now, given=arguments: now.set_opponents(*given),
            )
    with pytest.raises(ValueError, match="no set_opponents"):
        exploit(
            "greedy",
            Config(steps=1, games=16, out=tmp_path / "response"),
            callback=lambda now: now.set_opponents("random"),
        )
