import numpy as np
import pytest
import torch
from torch import nn

from bonny_agents import PolicyFile, RulesMismatchWarning, load
from bonny_agents.policies.loading import read_network
from bonny_env import BatchEnv, Rules, ValuePolicy
from bonny_train import Config, TorchPolicy, exploit, load_module, train
from bonny_train.algorithms.ppo import dice_odds
from bonny_train.algorithms.ppo.learner import Ppo, build_network
from bonny_train.algorithms.ppo.rollout import Rollout
from bonny_train.algorithms.ppo.targets import estimate
from bonny_train.run.cast import Cast
from tests.table import ROOT, python

QUICK = {
    "games": 256,
    "rollout": 32,
    "minibatch": 1024,
    "hidden": [64],
    "eval_seconds": 0,
    "final_games": 2000,
    "threads": 1,
}


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "players", "least"), [("ppo", 2, 0.85), ("ppo", 5, 0.6), ("sb3", 2, 0.8)])
def test_self_play_learns_and_its_policy_plays_without_torch(tmp_path, algo, players, least):
    run = train(QUICK | {"algo": algo, "steps": 200_000, "rules": {"num_players": players}, "out": tmp_path})
    assert run.finished and run.results["random-v0"].win_rate > least
    code = """
import sys
sys.modules["torch"] = None
from bonny_agents import match
print(match(sys.argv[1], "random", games=2000).win_rate)
"""
    assert float(python(code, run.policy_path)) == pytest.approx(run.results["random-v0"].win_rate, abs=0.01)


def test_a_file_computes_what_its_network_does_and_so_does_a_network_made_from_it(tmp_path):
    config = Config(Rules(3), hidden=(16, 8))
    network, out = build_network(config), BatchEnv(50, config.rules, 0).reset()
    network.to_file(config.rules).save(tmp_path / "policy.safetensors")
    tuned = build_network(config.updated({"seed": 5, "opponents": ["random"], "opponent_values": True}))
    tuned.take_weights(PolicyFile.load(tmp_path))
    expected = TorchPolicy(network, config.rules, temperature=0.01)
    for policy in (load(tmp_path, temperature=0.01), TorchPolicy(tuned, config.rules, temperature=0.01)):
        assert np.allclose(policy.values(out.observation), expected.values(out.observation), atol=1e-5)
        assert np.allclose(policy.probabilities(*out[:2]), expected.probabilities(*out[:2]), atol=1e-3)
    with pytest.warns(RulesMismatchWarning, match="num_players"):
        assert isinstance(load(tmp_path, Rules(5)), ValuePolicy)


def collected(settings):
    config = Config().updated(QUICK | settings)
    return Ppo(config, Cast.named_in(config).opponents).collector.collect(np.random.default_rng(0))


def rollout_of(seats, values):
    """One game of two seats, which seat 1 wins with the last move. The next game's first position follows."""
    rollout = Rollout.empty(len(seats), 1, 2, 0)
    rollout.to_act[:-1, 0], rollout.is_learner[:] = seats, True
    rollout.value[:-1, 0] = [[value, 1 - value] for value in values]
    rollout.ended[-2], rollout.outcome[-2] = True, [0, 1]
    return rollout


@pytest.mark.parametrize("own_seat", [False, True])
def test_td_lambda_credits_the_mover(own_seat):
    targets = estimate(rollout_of([0, 1, 0, 1], [0.5, 0.6, 0.6, 0.2]), 0.5, own_seat)
    returns = {False: [0.475, 0.35, 0.1, 0], True: [0.3, 0.1, 0, 0]}[own_seat]  # seat 0's, worked out by hand
    assert targets.value[:, 0] == pytest.approx([returns[0], 1 - returns[1], returns[2], 1 - returns[3]])
    assert targets.advantage == pytest.approx(targets.value[:, 0] - [0.5, 0.4, 0.6, 0.8])


def test_a_truncated_game_is_not_learned_as_a_loss():
    rollout = collected({"rules": {"max_turns": 3}})
    assert rollout.ended.any() and np.allclose(rollout.outcome[rollout.ended].sum(axis=1), 1)
    assert rollout.outcome[rollout.ended].min() > 0.1


def test_an_opponents_moves_are_not_learned_from():
    rollout = collected({"opponents": ["random"], "opponent_share": 1, "rules": {"num_players": 4}})
    assert rollout.is_learner.mean() == pytest.approx(0.25, abs=0.04)
    assert rollout.is_learner.reshape(-1)[estimate(rollout, 0.5, True).rows].all()


@pytest.mark.slow
def test_each_opponent_can_have_a_value_head_and_the_file_keeps_that_of_self_play(tmp_path):
    champion = read_network("champion", Rules(2))
    mixed = {"opponents": ["random", "past", "random"], "opponent_share": 0.7, "opponent_values": True}
    config = Config().updated(QUICK | mixed | {"hidden": champion.architecture["hidden"], "init": "champion"})
    learner = Ppo(config, Cast.named_in(config).opponents)
    for update in range(30):
        learner.improve(update, 0)
    rollout = learner.collector.collect(np.random.default_rng(0))
    assert np.bincount(rollout.head.ravel()) / rollout.head.size == pytest.approx([0.3, 0.47, 0.23], abs=0.1)

    seen = BatchEnv(100, seed=0).reset().observation
    own = learner.network(torch.from_numpy(seen))[1].view(100, 3, 2).softmax(dim=2)[:, :, 0].detach().numpy()
    alone, against_random, against_past = own.mean(axis=0)
    assert against_random > 0.85 and 0.4 < alone < 0.7 and 0.4 < against_past < 0.7
    learner.policy().to_file().save(tmp_path / "policy.safetensors")
    assert np.allclose(load(tmp_path).values(seen)[:, 0], own[:, 0], atol=1e-4)


@pytest.mark.parametrize("rules", [Rules(2, target_coins=5), Rules(4, target_coins=6, skulls_card_is_free=True)])
@pytest.mark.parametrize("bot", ["random", "heuristic"])
def test_luck_averages_nothing_whatever_the_policy(rules, bot):
    batch, rng, policy = BatchEnv(4000, rules, 0, skip_forced=True), np.random.default_rng(0), load(bot, rules)
    out, chances = batch.reset(), np.full((4000, rules.num_players), 1 / rules.num_players, np.float32)
    luck = np.zeros((100, 4000, dice_odds.MEASURES, rules.num_players), np.float32)
    for move in luck:
        chosen = policy.act(*out[:2], rng)
        dice_odds.luck_of(batch._rows, chosen, chances, move)
        move[:, :, 0] = move[np.arange(4000), :, out.to_act]  # the mover's, for by seat any bias would cancel
        out = batch.step(chosen)
    own = luck[..., 0].reshape(-1, dice_odds.MEASURES).astype(float)
    assert (own.std(axis=0) > 0.01).all()
    assert (abs(own.mean(axis=0)) < 3.5 * own.std(axis=0) / len(own) ** 0.5).all()


@pytest.mark.slow
def test_the_dice_odds_take_half_of_the_noise_out_of_a_champions_targets():
    champion = read_network("champion", Rules(2))
    settings = {"hidden": champion.architecture["hidden"], "rollout": 128, "init": "champion"}
    raw, net = (estimate(collected(settings | {"dice_odds": on}), 0.5, True) for on in (False, True))
    assert np.array_equal(raw.rows, net.rows) and np.allclose(net.value.sum(axis=1), 1, atol=1e-4)
    assert 1 - net.advantage.var() / raw.advantage.var() == pytest.approx(net.luck_share, abs=0.01)
    assert raw.luck_share == 0 and net.luck_share > 0.5


class Mine(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(160, 32), nn.GELU(), nn.Dropout(0.01), nn.Linear(32, 72))

    def forward(self, seen):
        return self.layers(seen).split(70, dim=1)


@pytest.mark.slow
def test_a_module_of_ones_own_trains_and_loads(tmp_path):
    torch.manual_seed(0)
    run = train(QUICK | {"steps": 100_000, "out": tmp_path / "a"}, Mine())
    assert run.results["random-v0"].win_rate > 0.7
    seen = BatchEnv(9, seed=0).reset().observation
    assert np.array_equal(load_module(run.policy_path, Mine()).values(seen), run.policy.values(seen))
    with pytest.raises(ValueError, match="load_module"):
        load(run.policy_path)
    with pytest.raises(ValueError, match="must return"):
        train(QUICK | {"out": tmp_path / "b"}, nn.Linear(160, 70))
    with pytest.raises(ValueError, match=r"must return .* \(B, 4\)"):
        train(QUICK | {"out": tmp_path / "b", "opponents": ["random"], "opponent_values": True}, Mine())


@pytest.mark.slow
def test_a_best_response_gains_against_greedy_and_says_that_it_is_a_bound(tmp_path):
    found = exploit("greedy", Rules(3), Config().updated(QUICK | {"steps": 150_000, "out": tmp_path}), games=3000)
    assert found.gain_interval[0] > 0.1 and "lower bound" in str(found) and "early" not in str(found)
    assert found.steps >= 150_000 and PolicyFile.load(found.response).rules == Rules(3)


def test_a_best_response_says_if_its_training_was_cut_short(tmp_path):
    found = exploit("greedy", config=Config().updated(QUICK | {"out": tmp_path}), games=10, callback=lambda _: False)
    assert "stopped early" in str(found) and not found.to_dict()["finished"] and 0 < found.steps <= 256 * 32


def test_the_shipped_configs_are_valid_and_the_baseline_is_the_plain_recipe():
    configs = {path.stem: Config.from_file(path) for path in (ROOT / "train" / "configs").glob("*.toml")}
    assert [configs[f"champion-{players}p"].rules for players in (2, 3, 4, 5)] == [
        Rules(players) for players in (2, 3, 4, 5)
    ]
    base = configs["baseline"]
    assert not base.dice_odds and not base.opponents
    assert (base.optimizer, base.standardize, base.bootstrap, base.td_lambda, base.threads) == (
        "adam",
        False,
        "next_seat",
        0.8,
        1,
    )
