"""A policy is rated as it would be used: in eval mode, under its own rules, and knowing each game's."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from torch import nn

from bonny_agents import Mixture, PolicyFile, RulesMismatchWarning, Search, compare, crossplay, load, match
from bonny_agents.storage.shipped import SHIPPED
from bonny_env import RuleRange, Rules, SelfPlayEnv, TransitionEnv, history, observation
from bonny_env.adapters.gymnasium import BonnyVectorEnv
from bonny_env.adapters.sb3 import BonnyVecEnv, SB3Policy
from bonny_train import TorchPolicy, mlp_file
from tests.env.test_settings import played
from tests.table import quick_one_in, random_actions

MADE_FOR = Rules(3, target_coins=6)
NAMED = Rules(3, target_coins=9, sides={"red": (3, 1, 1, 1)}, skulls_card="die", card_after_bust=True)


def outcome(result):
    return [(each.win_rate, each.coins_per_turn) for each in result.standings]


#: The ways in which a policy comes to sit in a game.
SEATINGS = {
    "match": lambda policy, rules: outcome(match(policy, "random", rules, 30)),
    "rival": lambda policy, rules: outcome(match("random", policy, rules, 30)),
    "mixture": lambda policy, rules: outcome(match(Mixture([(policy, 1), ("greedy", 1)]), "random", rules, 30)),
    "compare": lambda policy, rules: str(compare(policy, "greedy", rules, "random", 0.2, 30)),
    "crossplay": lambda policy, rules: crossplay([policy, "random"], rules, 12).win_rates.tolist(),
    "transitions": lambda policy, rules: played("transitions", TransitionEnv(4, rules, 0, opponents=policy), 40),
    "self-play": lambda policy, rules: played("self-play", SelfPlayEnv(4, rules, 0, opponents=policy), 80),
    "gymnasium": lambda policy, rules: played("vector", BonnyVectorEnv(4, rules, opponents=policy), 40),
}


class Noisy(nn.Module):
    """In training mode, it plays differently each time, and fails on a batch of one."""

    def __init__(self, inputs=observation.SIZE):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Linear(inputs, 32), nn.BatchNorm1d(32), nn.Dropout(0.5), nn.Linear(32, 75))

    def forward(self, seen):
        return self.layers(seen).split([70, 5], dim=1)


def torch_policy(rules):
    learned = RuleRange(rules, {"target_coins": "5..9"})
    return TorchPolicy(Noisy(observation.SIZE + observation.RULES_SIZE), rules, rule_range=learned)


def sb3_policy(rules):
    model = MaskablePPO("MlpPolicy", BonnyVecEnv(2, [MADE_FOR, NAMED], rule_features=True), seed=0)
    model.policy.mlp_extractor.policy_net.append(nn.Dropout(0.5))
    model.policy.train()
    return SB3Policy(model, rules=rules)


#: Each makes a policy whose moves depend on the rules.
MAKERS = {
    **{name: lambda rules, name=name: load(name, rules) for name in SHIPPED},
    "search": lambda rules: Search(rules, simulations=16),
    "torch": torch_policy,
    "sb3": sb3_policy,
}


@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@pytest.mark.parametrize("name", quick_one_in(6, sorted(set(MAKERS) - {"optimal-v0", "random-v0"})))
def test_wherever_it_sits_a_policy_plays_by_the_rules_of_that_game_and_the_same_each_time(name):
    policy = MAKERS[name](MADE_FOR)
    for way, seat in SEATINGS.items():
        assert seat(policy, NAMED) == seat(MAKERS[name](NAMED), NAMED), way
    assert policy.rules == MADE_FOR and match(policy, "random", games=3).rules == MADE_FOR


@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@pytest.mark.parametrize("name", ["heuristic-v0", "generalist-v0", "torch", "sb3"])
@pytest.mark.parametrize("way", ["transitions", "self-play", "gymnasium"])
def test_in_a_mixed_batch_it_reads_each_games_own_rules(name, way):
    listed = [MADE_FOR, NAMED]
    first, second = (SEATINGS[way](MAKERS[name](rules), listed) for rules in listed)
    assert first == second


def test_a_module_plays_in_eval_mode_and_keeps_the_modes_that_it_had():
    network = Noisy()
    network.layers[0].eval()
    modes, statistics = [each.training for each in network.modules()], network.layers[1].running_mean.clone()
    result = outcome(match(TorchPolicy(network, MADE_FOR), "random", games=30))
    assert [each.training for each in network.modules()] == modes and statistics.equal(network.layers[1].running_mean)
    assert result == outcome(match(TorchPolicy(Noisy().eval(), MADE_FOR), "random", games=30))


def test_a_model_brings_the_rules_of_its_env_and_warns_under_others():
    rules = Rules(4, target_coins=8)
    policy = SB3Policy(MaskablePPO("MlpPolicy", BonnyVecEnv(2, rules), seed=0))
    assert match(policy, "random", games=4).rules == rules
    with pytest.warns(RulesMismatchWarning, match="target_coins 8, and not 5"):
        match(policy, "random", Rules(4, target_coins=5), 4)


def test_a_loaded_model_takes_its_rules_from_the_env_that_it_is_given(tmp_path):
    env = make_vec_env("bonny_env:Bonny-v0", 2, env_kwargs={"rules": MADE_FOR})
    env.set_attr("rules", Rules(5))  # which stays on SB3's wrapper
    model = MaskablePPO("MlpPolicy", env, seed=0)
    assert SB3Policy(model).rules == MADE_FOR
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="pass env="):
        SB3Policy(MaskablePPO.load(tmp_path / "model"))
    loaded = SB3Policy(MaskablePPO.load(tmp_path / "model"), env=env)
    assert outcome(match(loaded, "random", games=30)) == outcome(match(SB3Policy(model), "random", games=30))


def test_the_events_of_a_mixed_batch_are_encoded_for_their_own_tables():
    listed, rng = [Rules(3), Rules(4)], np.random.default_rng(0)
    env = SelfPlayEnv(16, listed, 0, opponents="random", initial_state=np.zeros)
    now = env.reset()
    for _ in range(60):
        own = [listed[index] for index in now.rules_index]
        expected = [history.encode(np.array(events), rules) for events, rules in zip(now.events, own, strict=True)]
        if len(own) > 2:
            assert np.array_equal(history.encode(now.events, listed), expected)
            assert np.array_equal(history.encode(np.array(now.events), own), expected)
            with pytest.raises(ValueError, match="give the rules of each row"):
                history.encode(np.array(now.events), listed)
        now, _ = env.step(random_actions(now, rng), now.state)


def test_a_mixture_without_memory_can_wait_any_time_for_its_next_choice():
    skulls = dict.fromkeys(Rules().sides, (0, 0, 0, 6)) | {"green": (1, 0, 0, 5)}
    rules = Rules(5, sides=skulls, first_player=0, max_turns=3000, starting_cards=0, starting_coins=0)
    assert match("greedy=1+heuristic=1", "random", rules, 10).games == 10


def test_a_module_that_cannot_be_a_policy_is_told_why():
    with pytest.raises(Exception, match="If it has no value head"):
        match(TorchPolicy(nn.Linear(observation.SIZE, 70), Rules()), "random", games=2)
    with pytest.raises(ValueError, match="bias=True"):
        mlp_file(Rules(), [nn.Linear(observation.SIZE, 70, bias=False)])


def test_a_zip_is_named_as_one(tmp_path):
    MaskablePPO("MlpPolicy", BonnyVecEnv(2)).save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"zip archive.*SB3Policy"):
        PolicyFile.load(tmp_path / "model.zip")
