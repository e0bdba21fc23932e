"""The path that a GPU takes, on the CPU."""

import numpy as np
import pytest
import torch

from bonny_env import BatchEnv, Rules
from bonny_train import Config, ppo_loss, train
from bonny_train.algorithms.optimizer import Muon
from bonny_train.algorithms.ppo import collector
from bonny_train.algorithms.ppo.checked_loss import CheckedLoss
from bonny_train.algorithms.ppo.collector import Samples
from bonny_train.algorithms.ppo.learner import build_network
from bonny_train.algorithms.ppo.update import update
from bonny_train.algorithms.targets import Targets
from bonny_train.run.process_group import ProcessGroup
from tests.train.test_learning import QUICK, collected, minibatches_of, targets_of

CPU = torch.device("cpu")


@pytest.mark.parametrize("compiled_for", [(), ("cpu",)])
def test_sampling_follows_the_softmax_over_the_legal_actions(monkeypatch, compiled_for):
    monkeypatch.setattr(collector, "COMPILED_FOR", compiled_for)
    mask = torch.from_numpy(BatchEnv(50, Rules(5), 0).reset().action_mask).any(dim=0)
    logits, ops = torch.randn(70, generator=torch.manual_seed(0)), collector.DeviceOps(Rules(5), CPU)
    chosen, log_probability = ops.sample(logits.repeat(20_000, 1), mask.repeat(20_000, 1), np.random.default_rng(0))
    expected = logits.masked_fill(~mask, -torch.inf).softmax(dim=0)
    assert mask[chosen].all() and np.allclose(chosen.bincount(minlength=70) / 20_000, expected, atol=0.01)
    assert np.allclose(log_probability.exp(), expected[chosen], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["mlp", "symmetric"])
def test_an_update_never_waits_for_its_device(architecture):
    """A tensor on the meta device has no values, so whatever would read one raises."""
    settings = {"rules": {"num_players": 3}, "games": 16, "architecture": architecture}
    (buffer, samples), meta = collected(settings), torch.device("meta")
    *tensors, luck_share = targets_of(buffer, samples)
    targets = Targets(*(each.to(meta) for each in tensors), luck_share)
    samples = Samples(*(each.to(meta) for each in samples[:5]), memory=None)
    config = Config().updated(QUICK | settings | {"learn_share": 0.25})
    network, minibatches = build_network(config).to(meta), minibatches_of(buffer, samples, targets, 2, config)
    means = update(
        network, [Muon([network.hidden[0].weight], 0.01)], minibatches, CheckedLoss(ppo_loss), ProcessGroup()
    )
    assert "policy_loss" in means and {mean.device for mean in means.values()} == {meta}


@pytest.mark.slow
def test_it_learns_without_the_compiled_forms(monkeypatch, tmp_path):
    monkeypatch.setattr(collector, "COMPILED_FOR", ())
    run = train(
        QUICK
        | {
            "steps": 200_000,
            "learn_share": 0.25,
            "architecture": "symmetric",
            "rules": {"num_players": 3},
            "out": tmp_path,
        }
    )
    assert run.results["random-v0"].win_rate > 0.8
