import numpy as np
import pytest
import torch
from torch import nn

from bonny_agents import PolicyFile, load, match
from bonny_agents.policies.recurrent import PackedEvents
from bonny_env import BatchEnv, MemoryPolicy, Rules, history
from bonny_train import Config, exploit, train
from bonny_train.algorithms.ppo.learner import Ppo, build_network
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


def test_a_file_computes_what_its_network_does():
    config = Config(rules=Rules(3), hidden=(16, 8), architecture="gru")
    network, batch = stirred(build_network(config)), BatchEnv(9, config.rules, 0, history=30)
    seen, news = (
        batch.reset().observation,
        PackedEvents.of(batch.history() | -(np.arange(9) == 4)[:, None, None].astype(np.int8)),
    )
    state = np.random.default_rng(0).normal(size=(9, 64)).astype(np.float32)
    logits, _, after = network(seen, state, news.flags(config.rules.num_players), news.rows)
    file_logits, file_after = network.to_file().forward()(seen, state, news.flags(config.rules.num_players), news.rows)
    np.testing.assert_allclose(file_after, after.detach(), atol=1e-5)
    np.testing.assert_allclose(file_logits[:, : logits.shape[1]], logits.detach(), atol=1e-4)


def test_learning_through_time_sees_what_playing_saw():
    config = Config().updated(GRU | {"opponents": ["random"], "rollout": 40})
    learner = Ppo(config, [load("random")])
    stirred(learner.network)
    rollout_of(learner, config)
    buffer, samples = rollout_of(learner, config)
    targets, learned = targets_of(buffer, samples), []
    for batch in minibatches_of(buffer, samples, targets, 5, config):
        logits = learner.network(batch.observation, *batch.memory)[0]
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


@pytest.mark.slow
@pytest.mark.parametrize(("architecture", "low", "high"), [("gru", 0.8, 1), ("mlp", 0, 0.45)])
def test_it_remembers_the_first_card_of_the_deal(architecture, low, high):
    """Seat 0 is asked, from its fourth choice on. That card is in its first news, and no observation says which."""
    config = Config().updated(
        TINY | {"architecture": "gru", "opponents": [], "games": 128, "rollout": 20, "hidden": [64]}
    )
    network = build_network(config.updated({"architecture": architecture}))
    optimizer, player = torch.optim.Adam(network.parameters(), 0.01), build_network(config)
    for round_ in range(100):
        buffer, samples = rollout_of(Ppo(config.updated({"seed": round_}), [], network=player), config, round_)
        targets, right = targets_of(buffer, samples), []
        labelled = samples._replace(action=first_cards(buffer, samples.memory.news))
        for batch in minibatches_of(
            buffer, labelled if architecture == "gru" else labelled._replace(memory=None), targets, 4, config
        ):
            asked = batch.action >= 0
            answers, truth = network(batch.observation, *batch.memory)[0][asked, :7], batch.action[asked]
            right += (answers.argmax(dim=1) == truth).tolist()
            optimizer.zero_grad()
            nn.functional.cross_entropy(answers, truth).backward()
            optimizer.step()
    print(f"{architecture} is right {np.mean(right):.1%} of the time, on games that it has not seen")
    assert low <= np.mean(right) <= high


def first_cards(buffer, news):
    """For each decision of a rollout of new games in self-play: seat 0's first card, or -1 where it is not asked."""
    moves, games = np.nonzero(buffer.decision >= 0)
    before, events = news.pairs[:, 0], news.pairs[:, 1]
    is_first = (before[:, 0] < 0) & (events[:, 0] == history.KINDS.index("deal")) & (events[:, 1] == 0)
    cards = np.zeros(buffer.decision.shape[1], np.int64)
    cards[games[news.rows[is_first]][::-1]] = events[is_first, 2][::-1] - 4
    is_mover = (buffer.decision >= 0) & (buffer.seat[buffer.decision] == 0)
    is_asked = is_mover & (is_mover.cumsum(axis=0) > 3) & (buffer.ended.cumsum(axis=0) - buffer.ended == 0)
    return torch.from_numpy(np.where(is_asked[moves, games], cards[games], -1))
