import numpy as np
import pytest
import torch
from torch import nn

from bonny_agents import PolicyFile, load, match
from bonny_agents.policies.recurrent import Gru as NumpyGru, News
from bonny_env import BatchEnv, MemoryPolicy, Rules, history
from bonny_train import Config, exploit, train
from bonny_train.algorithms.ppo.learner import Ppo, build_network
from bonny_train.algorithms.ppo.minibatches import Splitter
from bonny_train.algorithms.ppo.on_device import Kernels
from tests.agents.test_memory import RULES, assert_told_its_own_past
from tests.table import Witness, python
from tests.train.test_learning import targets_of
from tests.train.test_runs import TINY, resume, weights

GRU = TINY | {"architecture": "gru", "steps": 2500, "rules": {"num_players": 3, "max_turns": 12}}


def splitter(network, rules):
    return Splitter(network, Kernels(rules, torch.device("cpu")), 1)


def stirred(network):
    """So that its memory shows in its moves."""
    for layer in (network.news, network.recall, network.policy):
        nn.init.normal_(layer.weight, std=0.2)
    return network


def test_a_file_computes_what_its_network_does():
    config = Config(Rules(3), hidden=(16, 8), architecture="gru")
    network, batch = stirred(build_network(config)), BatchEnv(9, config.rules, 0, history=30)
    seen, news = (
        batch.reset().observation,
        News.of(batch.history() | -(np.arange(9) == 4)[:, None, None].astype(np.int8)),
    )
    state = np.random.default_rng(0).normal(size=(9, 64)).astype(np.float32)
    logits, _, after = network.unroll(state, seen, news)
    file_logits, file_after = NumpyGru(network.to_file(config.rules), config.rules).step(state, seen, news)
    np.testing.assert_allclose(file_after, after.detach(), atol=1e-5)
    np.testing.assert_allclose(file_logits[:, : logits.shape[1]], logits.detach(), atol=1e-4)


def test_learning_through_time_sees_what_playing_saw():
    config, rng = Config().updated(GRU | {"opponents": ["random"], "rollout": 40}), np.random.default_rng(0)
    learner = Ppo(config, [load("random")])
    stirred(learner.network)
    learner.collector.collect(rng, 0.25)
    rollout = learner.collector.collect(rng, 0.25)
    targets, choices, picks = targets_of(rollout), rollout.choices, []
    for picked, _, logits, _ in splitter(learner.network, config.rules).chains(rollout, targets, 5, rng):
        rows = targets.rows[picked]
        masks = choices.action_mask[rows, : logits.shape[1]]
        again = logits.masked_fill(~masks, -1e9).log_softmax(dim=1)[np.arange(len(rows)), choices.action[rows]]
        np.testing.assert_allclose(again.detach(), choices.log_probability[rows], atol=1e-4)
        picks += picked.tolist()
    assert sorted(picks) == list(range(len(targets.rows))) and rollout.ledger.ended.any()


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
    assert match(train(TINY | settings).policy, "champion-v0", games=100).win_rate == pytest.approx(0.5, abs=0.02)


@pytest.mark.slow
def test_an_opponent_with_memory_serves_in_training_also_after_a_resume_and_in_exploit(tmp_path):
    config, witness = Config().updated(TINY | {"rules": RULES, "opponents": ["mine"], "opponent_share": 1}), Witness()
    first = Ppo(config, [Witness()])
    first.improve(0, 0)
    second = Ppo(config, [witness])
    second.restore(first.snapshot())
    second.improve(1, 0)
    assert_told_its_own_past(witness)
    found = exploit(Witness(), Rules.dice_only(target_coins=4), config.updated({"steps": 1, "out": tmp_path}), games=10)
    assert not found.is_exact and found.games == 10


@pytest.mark.slow
@pytest.mark.parametrize(("architecture", "low", "high"), [("gru", 0.8, 1), ("mlp", 0, 0.45)])
def test_it_remembers_the_first_card_of_the_deal(architecture, low, high):
    """Seat 0 is asked, from its fourth choice on. That card is in its first news, and no observation says which."""
    config = Config().updated(
        TINY | {"architecture": "gru", "opponents": [], "games": 128, "rollout": 20, "hidden": [64]}
    )
    network, rng = build_network(config.updated({"architecture": architecture})), np.random.default_rng(0)
    optimizer, splitting = torch.optim.Adam(network.parameters(), 0.01), splitter(network, config.rules)
    split = splitting.chains if architecture == "gru" else splitting.shuffled
    player = build_network(config)
    for round_ in range(100):
        collector = Ppo(config.updated({"seed": round_}), [], network=player).collector
        rollout = collector.collect(rng, 0)
        labels, is_asked = first_cards(rollout)
        targets = targets_of(rollout)
        right = []
        for picked, _, logits, _ in split(rollout, targets, 4, rng):
            asked = is_asked[targets.rows[picked]]
            answers, truth = logits[asked, :7], torch.from_numpy(labels[targets.rows[picked]][asked])
            right += (answers.argmax(dim=1) == truth).tolist()
            optimizer.zero_grad()
            nn.functional.cross_entropy(answers, truth).backward()
            optimizer.step()
    print(f"{architecture} is right {np.mean(right):.1%} of the time, on games that it has not seen")
    assert low <= np.mean(right) <= high


def first_cards(rollout):
    """For each choice of a rollout of new games in self-play: seat 0's first card, and whether it is asked for that."""
    ledger = rollout.ledger
    cards = np.zeros(ledger.to_act.shape[1], np.int64)
    for news in reversed(rollout.recollections.news):
        before, events = news.pairs[:, 0], news.pairs[:, 1]
        is_first = (before[:, 0] < 0) & (events[:, 0] == history.KINDS.index("deal")) & (events[:, 1] == 0)
        cards[news.rows[is_first] % len(cards)] = events[is_first, 2] - 4
    is_mover, is_first_game = ledger.to_act == 0, ledger.ended.cumsum(axis=0) - ledger.ended == 0
    is_asked = is_mover & (is_mover.cumsum(axis=0) > 3) & is_first_game
    return np.broadcast_to(cards, is_asked.shape).ravel(), is_asked.ravel()
