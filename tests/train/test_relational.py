"""The network with a learned memory of bombs, and the loss by which it predicts habits."""

import numpy as np
import pytest
import torch
from torch import nn

from bonny_agents import load, match
from bonny_env import Rules
from bonny_train import Config, TorchPolicy, train
from bonny_train.algorithms.ppo.learner import Ppo, build_network
from bonny_train.algorithms.ppo.loss import habit_loss
from bonny_train.networks.recurrent import unrolled
from tests.train.test_learning import minibatches_of, rollout_of, targets_of
from tests.train.test_runs import ALONE, resume, weights

pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
RULES = Rules(3, target_coins=6)
RELATIONAL = ALONE | {"architecture": "relational", "series": 2, "habit_weight": 0.3, "rules": RULES}
RELATIONAL |= {"opponents": ["train-strangers-v1"], "opponent_share": 1}


def stirred(network):
    """So that its memory shows in its moves."""
    for layer in (network.policy, network.aim, network.habit, network.belief):
        nn.init.normal_(layer.weight, std=0.5)
    return network


def test_whole_sequences_give_what_single_choices_gave():
    config = Config().updated(RELATIONAL | {"rollout": 60})
    learner = Ppo(config, config.opponents)
    stirred(learner.network)
    rollout_of(learner, config)
    buffer, samples = rollout_of(learner, config)
    for batch in minibatches_of(buffer, samples, targets_of(buffer, samples), 3, config):
        outputs = unrolled(learner.network, batch.observation, batch.memory)
        stepwise = unrolled(learner.network, batch.observation, batch.memory, stepwise=True)
        torch.testing.assert_close(outputs, stepwise, atol=1e-4, rtol=1e-4)
        again = outputs[0].masked_fill(~batch.action_mask[:, : outputs[0].shape[1]], -1e9).log_softmax(dim=1)
        torch.testing.assert_close(
            again.gather(1, batch.action[:, None])[:, 0], batch.log_probability, atol=1e-3, rtol=0
        )
        assert batch.habits[:, :2].any(dim=2).all() and not batch.habits[:, 2:].any()
    assert buffer.series_ended.any()


def test_its_file_plays_as_the_module_does_and_its_memory_matters():
    module = stirred(build_network(Config().updated(RELATIONAL)))
    live, forgetful = (TorchPolicy(module, RULES, remembers_series=remembers) for remembers in (True, False))
    played = [match(each, "greedy", RULES, 120, series=4) for each in (live, load(live.to_file()), forgetful)]
    coins = [each.standings[0].coins_per_turn for each in played]
    assert coins[0] == coins[1] != coins[2]


def test_the_habit_loss_leaves_out_rivals_that_are_not_drawn():
    habits, logits = torch.zeros(2, 4, 38), torch.zeros(2, 4, 38)
    habits[0, 1, 0], logits[:, 2] = 1, 9
    assert habit_loss(habits, [logits]).tolist() == pytest.approx([38 * np.log(2), 0])
    with pytest.raises(ValueError, match="third output"):
        habit_loss(habits, [])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"opponents": ["greedy"]}, "drawn strangers"), ({"architecture": "gru"}, "predicts habits")],
)
def test_a_habit_weight_without_effect_is_refused(change, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(RELATIONAL | change | {"out": tmp_path})


@pytest.mark.slow
def test_it_resumes_exactly(tmp_path):
    whole = train(RELATIONAL | {"steps": 1500, "out": tmp_path / "whole"})
    train(RELATIONAL | {"steps": 1500, "out": tmp_path / "halves"}, callback=lambda progress: progress.done < 0.5)
    assert weights(resume(tmp_path / "halves").folder) == weights(whole.folder)
    assert whole.policy.info.remembers_series
