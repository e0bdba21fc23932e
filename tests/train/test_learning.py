import numpy as np
import pytest
import torch
from torch import nn

from bonny_agents import PolicyFile, RulesMismatchWarning, load
from bonny_env import BatchEnv, Decisions, Game, Rules, ValuePolicy
from bonny_train import Config, TorchPolicy, exploit, load_module, train
from bonny_train.algorithms.ppo.collector import DeviceOps, collect, joined
from bonny_train.algorithms.ppo.learner import Ppo, build_network
from bonny_train.algorithms.ppo.loss import ppo_loss
from bonny_train.algorithms.ppo.minibatches import Minibatch, Rollout
from bonny_train.algorithms.rollout import NONE, RolloutBuffer
from bonny_train.algorithms.targets import estimate
from bonny_train.run.storage.opponent_files import OpponentFiles
from tests.table import ROOT, python
from tests.train.test_runs import without

QUICK = {
    "games": 256,
    "rollout": 32,
    "minibatch": 1024,
    "hidden": [64],
    "eval_seconds": 0,
    "final_games": 2000,
    "threads": 1,
}
RESPONSE = QUICK | {"final_games": 0}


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


@pytest.mark.parametrize(("architecture", "players"), [("mlp", 3), ("symmetric", 2), ("symmetric", 4)])
def test_a_file_computes_what_its_network_does_and_so_does_a_network_made_from_it(tmp_path, architecture, players):
    config = Config(rules=Rules(players), hidden=(16, 8), architecture=architecture)
    network, out = build_network(config), BatchEnv(50, config.rules, 0).reset()
    for parameter in network.parameters():
        nn.init.normal_(parameter, std=0.05)
    network.to_file().save(tmp_path / "policy.safetensors")
    tuned = build_network(config.updated({"seed": 5, "opponents": ["random"], "opponent_values": True}))
    tuned.take_weights(PolicyFile.load(tmp_path))
    expected = TorchPolicy(network, config.rules, temperature=0.01)
    for policy in (load(tmp_path, temperature=0.01), TorchPolicy(tuned, config.rules, temperature=0.01)):
        assert np.allclose(policy.values(out.observation), expected.values(out.observation), atol=1e-5)
        assert np.allclose(policy.probabilities(*out[:2]), expected.probabilities(*out[:2]), atol=1e-3)
    with pytest.warns(RulesMismatchWarning, match="num_players"):
        assert isinstance(load(tmp_path, Rules(5)), ValuePolicy)


def learner_for(settings):
    config = Config().updated(QUICK | settings)
    return Ppo(config, OpponentFiles.named(config.opponents, (), config.rule_range, None).opponents), config


def rollout_of(learner, config, seed=0):
    """The buffer and the samples of a learner's next rollout."""
    ops, rng = DeviceOps(config.rules, torch.device("cpu")), np.random.default_rng(seed)
    buffer, learner._decisions = collect(learner.network, learner.env, learner._decisions, config, ops, rng)
    return buffer, joined(buffer.samples)


def collected(settings):
    return rollout_of(*learner_for(settings))


def targets_of(buffer, samples, haste=0.0):
    return estimate(buffer, samples.value_logits, 0.5, True, haste)


def minibatches_of(buffer, samples, targets, count, config):
    device = targets.rows.device
    heads = torch.zeros(len(samples.action), dtype=torch.int64, device=device)
    rollout = Rollout(
        buffer,
        samples,
        heads,
        targets,
        DeviceOps(config.rules, device),
        config,
        0.0,
        config.architecture in ("gru", "relational"),
    )
    return rollout.minibatches(count, config.epochs, config.learn_share, np.random.default_rng(0))


@pytest.mark.parametrize("own_seat", [False, True])
def test_td_lambda_credits_the_mover(own_seat):
    """One game of two seats, which seat 1 wins with the last move. The next game's first position follows."""
    buffer, movers = RolloutBuffer(4, 1, 2, with_luck=False), torch.tensor([0.5, 0.4, 0.6, 0.8, 0.5])
    for move in range(5):
        buffer.add_decisions(move, Decisions(None, None, *np.array([[0], [move % 2], [-1]])), None)
    buffer.winner[3] = 1
    targets = estimate(buffer, torch.stack([movers, 1 - movers], dim=1).log(), 0.5, own_seat)
    returns = {False: [0.475, 0.35, 0.1, 0], True: [0.3, 0.1, 0, 0]}[own_seat]  # seat 0's, worked out by hand
    expected = [returns[0], 1 - returns[1], returns[2], 1 - returns[3]]
    assert targets.value[:, 0].tolist() == pytest.approx(expected, abs=1e-6)
    assert targets.advantage.tolist() == pytest.approx((targets.value[:, 0] - movers[:4]).tolist(), abs=1e-6)


def test_the_loss_is_that_of_the_paper():
    """Two decisions between two legal actions. The first is clipped, since its probability has doubled."""
    logits, values = torch.zeros(2, 70), torch.tensor([[0.0, 0.0], [np.log(3), 0.0]])
    batch = Minibatch(
        observation=None,
        action_mask=(torch.arange(70) < 2).repeat(2, 1),
        action=torch.tensor([0, 1]),
        log_probability=torch.tensor([0.25, 0.5]).log(),
        advantage=torch.tensor([1.0, -2.0]),
        value_target=torch.tensor([[1.0, 0.0], [0.0, 1.0]]),
        head=torch.zeros(2, dtype=torch.int64),
        weight=torch.tensor([0.5, 0.5]),
        memory=(),
        config=Config(clip=0.2, value_weight=4, entropy=0.2, final_entropy=0),
        done=0.5,
        hands=None,
        num_players=None,
    )
    loss, metrics = ppo_loss(batch, (logits, values.float()))
    expected = {"policy_loss": (-1.2 + 2) / 2, "value_loss": np.log(8) / 2, "entropy": np.log(2)}
    expected |= {"approx_kl": (1 - np.log(2)) / 2, "clip_fraction": 0.5}
    assert {name: float(value) for name, value in metrics.items()} == pytest.approx(expected, abs=1e-5)
    assert float(loss) == pytest.approx(0.4 + 2 * np.log(8) - 0.1 * np.log(2), abs=1e-5)


@pytest.mark.parametrize("opponents", [[], ["random"]])
def test_a_truncated_game_is_not_learned_as_a_loss(opponents):
    buffer, samples = collected({"rules": {"max_turns": 3}, "opponents": opponents})
    values = targets_of(buffer, samples).value
    assert (buffer.final != NONE).any() and np.allclose(values.sum(dim=1), 1, atol=1e-5) and values.min() > 0.1


def test_an_opponents_moves_are_not_learned_from():
    buffer, samples = collected({"opponents": ["random"], "opponent_share": 1, "rules": {"num_players": 4}})
    assert len(samples.action) / buffer.decision.size == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("architecture", ["mlp", "symmetric", "gru"])
def test_a_rollout_may_have_no_decision_of_the_learners(architecture):
    tiny = {"games": 1, "rollout": 2, "opponents": ["random"], "opponent_share": 1, "rules": {"num_players": 5}}
    learner, _ = learner_for(tiny | {"architecture": architecture, "standardize": False})
    steps = [learner.improve(update, 0)[0] for update in range(40)]
    assert min(steps) == 0 < max(steps)


def test_passing_over_a_win_costs_the_move_and_not_the_value():
    buffer, samples = collected({"rules": {"target_coins": 4}})
    plain, hasty = targets_of(buffer, samples), targets_of(buffer, samples, haste=0.25)
    assert torch.equal(plain.value, hasty.value)
    costs = (plain.advantage - hasty.advantage).round(decimals=3)
    assert set(costs[-500:].tolist()) == {0, 0.25}
    for row, cost in zip(plain.rows[-500:].tolist(), costs[-500:].tolist(), strict=True):
        wins = Game.from_observation(samples.observation[row].numpy(), Rules(target_coins=4)).winning_actions()
        assert bool(cost) == bool(wins and samples.action[row] not in wins)


def test_drawing_by_advantage_leaves_a_mean_as_it_is():
    buffer, samples = collected({})
    targets = targets_of(buffer, samples)
    (whole,), (drawn,) = (minibatches_of(buffer, samples, targets, 1, Config(learn_share=each)) for each in (1, 0.25))
    sizes, drawn_sizes = whole.advantage.abs(), drawn.advantage.abs()
    assert len(drawn_sizes) == round(len(sizes) / 4) and drawn_sizes.mean() > 1.3 * sizes.mean()
    assert float(drawn_sizes @ drawn.weight) == pytest.approx(float(sizes.mean()), rel=0.03)


@pytest.mark.slow
def test_each_opponent_can_have_a_value_head_and_the_file_keeps_that_of_self_play(tmp_path):
    champion = PolicyFile.load("champion-v0", Rules(2))
    mixed = {"opponents": ["random", "past", "random"], "opponent_share": 0.7, "opponent_values": True}
    learner, _ = learner_for(mixed | {"hidden": champion.architecture["hidden"], "init": "champion-v0"})
    for update in range(30):
        learner.improve(update, 0)
    heads = learner._heads[learner.env.snapshot()["opponent"]]
    assert np.bincount(heads) / heads.size == pytest.approx([0.3, 0.47, 0.23], abs=0.1)

    seen = BatchEnv(100, seed=0).reset().observation
    own = learner.network(torch.from_numpy(seen))[1].view(100, 3, 2).softmax(dim=2)[:, :, 0].detach().numpy()
    alone, against_random, against_past = own.mean(axis=0)
    assert against_random > 0.85 and 0.4 < alone < 0.7 and 0.4 < against_past < 0.7
    learner.policy().save(tmp_path / "policy.safetensors")
    assert np.allclose(load(tmp_path).values(seen)[:, 0], own[:, 0], atol=1e-4)


@pytest.mark.slow
def test_the_dice_odds_take_half_of_the_noise_out_of_a_champions_targets():
    champion = PolicyFile.load("champion", Rules(2))
    settings = {"hidden": champion.architecture["hidden"], "rollout": 128, "init": "champion"}
    raw, net = (targets_of(*collected(settings | {"dice_odds": on})) for on in (False, True))
    assert np.array_equal(raw.rows, net.rows) and np.allclose(net.value.sum(dim=1), 1, atol=1e-4)
    assert float(1 - net.advantage.var() / raw.advantage.var()) == pytest.approx(net.luck_share, abs=0.01)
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
    settings = without(QUICK, "hidden")
    run = train(settings | {"steps": 100_000, "out": tmp_path / "a"}, Mine())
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
    found = exploit("greedy", Rules(3), Config().updated(RESPONSE | {"steps": 150_000, "out": tmp_path}), games=3000)
    assert found.gain_interval[0] > 0.1 and "lower bound" in str(found) and "early" not in str(found)
    assert found.steps >= 150_000 and PolicyFile.load(found.response).rules == Rules(3)


def test_a_best_response_says_if_its_training_was_cut_short(tmp_path):
    found = exploit("greedy", config=Config().updated(RESPONSE | {"out": tmp_path}), games=10, callback=lambda _: False)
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
