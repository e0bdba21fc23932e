"""A run's earlier versions play with the weights of their modules."""

import numpy as np
import pytest

from bonny_env import Rules
from bonny_train import Config, TorchPolicy
from bonny_train.algorithms.ppo.learner import build_network
from bonny_train.algorithms.ppo.past import PastVersions
from tests.agents.test_compiled_networks import positions


@pytest.mark.parametrize("settings", [{}, {"architecture": "symmetric", "vary": {"num_players": [2, 3, 4]}}])
def test_a_version_that_is_replaced_plays_as_the_new_network_and_the_others_stay(settings):
    rules = Rules(3)
    configs = [Config(rules=rules, seed=seed, standardize=False, **settings) for seed in (0, 1)]
    first, second = (build_network(config) for config in configs)
    past = PastVersions(first, 2, configs[0].rule_range)
    policies, inputs = [make(rules) for make in past.opponents], positions(rules)
    at_first = policies[1].probabilities(*inputs)
    past.replace(1, second)
    for policy, network in zip(policies, (first, second), strict=True):
        in_torch = TorchPolicy(network, rules, temperature=1, rule_range=configs[0].rule_range)
        assert np.allclose(policy.probabilities(*inputs), in_torch.probabilities(*inputs), atol=1e-6)
    assert not np.allclose(at_first, policies[1].probabilities(*inputs), atol=1e-5)
