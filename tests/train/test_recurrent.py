import numpy as np
import pytest
import torch
from torch import nn

from bonny_agents import PolicyFile, load, match
from bonny_env import MemoryPolicy, Rules, history
from bonny_train import Config, exploit, train
from bonny_train.algorithms.ppo.learner import Ppo, build_network
from bonny_train.networks.recurrent import unrolled
from tests.agents.test_memory import RULES, assert_told_its_own_past
from tests.table import Witness, python
from tests.train.test_learning import minibatches_of, rollout_of, targets_of
from tests.train.test_runs import ALONE, TINY, resume, weights, without

GRU = TINY | {"architecture": "gru", "steps": 2500, "rules": {"num_players": 3, "max_turns": 12}}


def stirred(network):
    """So that its memory shows in its moves."""
    for layer in (network.news, network.recall, network.policy):
        nn.init.normal_(layer.weight, std=0.2)
    return network


def test_both_forms_of_events_give_the_same_outputs_and_gradients():
    network, rng = stirred(build_network(Config(hidden=(16,), architecture="gru"))), np.random.default_rng(0)
    indices = rng.integers(1, len(history.flag_table()), (9, 6)) * (np.arange(6) >= np.arange(9)[:, None])
    found = []
    for events in (indices, history.flag_table()[indices]):
        (logits, _), _ = network(torch.zeros(9, 160), torch.from_numpy(events), network.initial_state(9))
        found.append([logits, *torch.autograd.grad(logits.square().sum(), list(network.events.parameters()))])
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-4)
    with pytest.raises(ValueError, match="an event's index"):
        network(torch.zeros(9, 160), torch.from_numpy(indices - 1), network.initial_state(9))


@pytest.mark.parametrize("series", [1, 2])
def test_learning_through_time_sees_what_playing_saw(series):
    config = Config().updated(GRU | {"opponents": ["random"], "rollout": 40, "series": series})
    learner = Ppo(config, [load("random")])
    stirred(learner.network)
    rollout_of(learner, config)
    buffer, samples = rollout_of(learner, config)
    targets, learned = targets_of(buffer, samples), []
    for batch in minibatches_of(buffer, samples, targets, 5, config):
        logits = unrolled(learner.network, batch.observation, batch.memory)[0]
        again = logits.masked_fill(~batch.action_mask[:, : logits.shape[1]], -1e9).log_softmax(dim=1)
        np.testing.assert_allclose(
            again.gather(1, batch.action[:, None])[:, 0].detach(), batch.log_probability, atol=1e-4
        )
        learned += batch.log_probability.tolist()
    assert sorted(learned) == sorted(samples.log_probability[targets.rows].tolist()) and buffer.ended.any()


@pytest.mark.slow
def test_it_resumes_exactly_and_its_file_plays_without_torch(tmp_path):
    whole = train(GRU | {"out": tmp_path / "whole"})
    train(GRU | {"out": tmp_path / "halves"}, callback=lambda progress: progress.done < 0.5)
    assert weights(resume(tmp_path / "halves").folder) == weights(whole.folder)
    assert isinstance(whole.policy, MemoryPolicy) and PolicyFile.load(whole.folder).architecture["kind"] == "gru"
    code = """
import sys
sys.modules["torch"] = None
from bonny_agents import match
print(match(sys.argv[1], "random", games=30))
"""
    assert python(code, whole.folder) == str(match(whole.folder, "random", games=30))


def test_it_can_begin_from_an_mlp(tmp_path):
    settings = {"architecture": "gru", "init": "champion-v0", "learning_rate": 0, "steps": 1, "out": tmp_path}
    assert match(train(without(TINY, "hidden") | settings).policy, "champion-v0", games=100).win_rate == pytest.approx(
        0.5, abs=0.02
    )


@pytest.mark.slow
def test_an_opponent_with_memory_serves_in_training_also_after_a_resume_and_in_exploit(tmp_path):
    config, witness = Config().updated(TINY | {"rules": RULES, "opponents": ["mine"], "opponent_share": 1}), Witness()
    first = Ppo(config, [Witness()])
    first.improve(0, 0)
    second = Ppo(config, [witness])
    second.restore(first.snapshot())
    second.improve(1, 0)
    assert_told_its_own_past(witness)
    config = Config().updated(ALONE | {"steps": 1, "out": tmp_path})
    found = exploit(Witness(), Rules.dice_only(target_coins=4), config, games=10)
    assert not found.is_exact and found.games == 10
