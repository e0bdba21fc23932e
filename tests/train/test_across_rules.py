import numpy as np
import pytest
import torch
from torch import nn

from bonny_agents import PolicyFile, RulesMismatchWarning, load, match, training_rules
from bonny_env import BatchEnv, RuleRange, Rules, SelfPlayEnv, observation
from bonny_train import Config, Expand, exploit, load_module, stored_config, train
from bonny_train.algorithms.ppo.collector import DeviceOps, collect, joined
from bonny_train.algorithms.ppo.learner import build_network
from bonny_train.algorithms.targets import estimate
from tests.table import MIXED, random_actions
from tests.train.test_runs import ALONE, TINY, weights, without

VARY = {"num_players": [3, 5], "target_coins": "4..6", "max_turns": [9, 1000], "sides": {"red": "0..2"}}
ACROSS = TINY | {"vary": VARY, "games": 16, "rollout": 24, "steps": 700}


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param(
            {"opponents": ["past", "greedy"], "opponent_values": True, "pool_every": 1}, marks=pytest.mark.slow
        ),
        {"architecture": "symmetric"},
        pytest.param({"architecture": "gru", "opponents": ["past"], "pool_size": 1}, marks=pytest.mark.slow),
        pytest.param(
            {"algo": "judge", "opponents": ["greedy", "random"], "eval_against": [], "pool_every": 100},
            marks=pytest.mark.slow,
        ),
    ],
    ids=["mlp", "symmetric", "gru", "judge"],
)
@pytest.mark.slow
def test_a_run_across_rules_resumes_exactly_and_states_its_range(tmp_path, settings):
    whole = train(ACROSS | settings | {"out": tmp_path / "whole"})
    assert not train(ACROSS | settings | {"out": tmp_path / "parts"}, callback=lambda _: False).finished
    with pytest.raises(ValueError, match="vary cannot change"):
        train(stored_config(tmp_path / "parts").updated({"vary": VARY | {"target_coins": "4..7"}}), resume=True)
    assert weights(train(ACROSS | settings | {"out": tmp_path / "parts"}, resume=True).folder) == weights(whole.folder)

    stored, inside = PolicyFile.load(whole.folder), Rules(3, target_coins=5, sides={"red": (2, 1, 1, 2)})
    assert stored.rules in stored.rule_range == Config().updated(ACROSS).rule_range
    if "algo" in settings:
        assert match("greedy", "random", inside, 6, adjust=whole.folder).adjusted.judge == str(whole.folder)
        with pytest.raises(ValueError, match="judges games of 3 or 5 players, not 4"):
            match("greedy", "random", Rules(4), 4, adjust=whole.folder)
    else:
        assert match(whole.folder, "random", inside, 6).games == 6
        with pytest.warns(RulesMismatchWarning, match="lacks num_players 4"):
            load(whole.folder, inside.replace(num_players=4))


@pytest.mark.parametrize("architecture", ["mlp", "symmetric"])
def test_a_file_computes_under_each_rules_what_the_module_does_in_a_mixed_batch(architecture):
    network = build_network(Config(vary={"num_players": "2..5"}, hidden=(16, 8), architecture=architecture))
    for parameter in network.parameters():
        nn.init.normal_(parameter, std=0.2)
    out, features = BatchEnv(len(MIXED), MIXED, seed=0).reset(), list(map(observation.rule_features, MIXED))
    logits, values = (each.detach().numpy() for each in network(torch.tensor(np.hstack([out.observation, features]))))
    for row, (rules, mask) in enumerate(zip(MIXED, out.action_mask, strict=True)):
        (own_logits,), (own_values,) = network.to_file().forward(rules)(out.observation[[row]])
        assert own_logits[mask] == pytest.approx(logits[row, mask], abs=1e-3)
        assert own_values == pytest.approx(values[row, : rules.num_players], abs=1e-3)


def test_with_lambda_one_a_target_is_who_won_in_the_movers_order_at_its_own_table():
    config = Config(vary={"num_players": "2..5"}, games=20, rollout=300, hidden=(8,), dice_odds=False)
    rules, rng = [Rules(seats, target_coins=3) for seats in (2, 3, 5)], np.random.default_rng(0)
    env, ops = SelfPlayEnv(20, rules, 0, observation="compact", draw_rules=True), DeviceOps(rules, torch.device("cpu"))
    buffer, _ = collect(build_network(config), env, env.reset(), config, ops, rng)
    sizes = ops.seats(buffer.rules_index)
    targets = estimate(buffer, joined(buffer.samples).value_logits, 1.0, True, num_players=torch.tensor(sizes))
    found, checked = dict(zip(targets.rows.tolist(), targets.value.numpy(), strict=True)), set()
    for move, game in zip(*np.nonzero(buffer.decision[:100] >= 0), strict=True):
        winners, number = buffer.winner[move:, game], buffer.decision[move, game]
        place = (winners[winners >= 0][0] - buffer.seat[number]) % sizes[number]
        assert found[number] == pytest.approx(np.eye(5)[place], abs=1e-4)
        checked.add(sizes[number])
    assert checked == {2, 3, 5}


@pytest.mark.slow
def test_it_learns_opposite_moves_in_positions_that_only_the_rules_tell_apart(tmp_path):
    dice = [{"red": (5, 1, 0, 0)}, {"red": (0, 1, 0, 5)}]
    settings = {"rules": Rules.dice_only(target_coins=6), "vary": {"sides": dice}, "steps": 600_000, "threads": 1}
    run, rerolls = train(settings | {"out": tmp_path, "final_games": 0, "eval_seconds": 0}), []
    for rules in (settings["rules"].replace(sides=sides) for sides in dice):
        batch = BatchEnv(1, rules)
        out = batch.reset(games=[{"phase": "keep", "faces": ["coin", "skull", "skull", "card"]}])
        rerolls.append(int(load(run.folder, rules).act(out.observation, out.action_mask, np.random.default_rng(0))[0]))
    assert rerolls == [2 + 2**3, 2]


@pytest.mark.parametrize(("init", "vary"), [("champion", {"card_after_bust": [False, True]}), ("generalist", {})])
@pytest.mark.slow
def test_init_plays_as_its_file_does_with_or_without_a_range(tmp_path, init, vary):
    settings = {"init": init, "rules": Rules(), "vary": vary, "steps": 1, "learning_rate": 0, "out": tmp_path}
    run = train(without(TINY, "hidden") | settings)
    out = BatchEnv(32, seed=0).reset()
    found = [load(each).preferences(out.observation, out.action_mask) for each in (run.folder, init)]
    assert found[0] == pytest.approx(found[1], abs=1e-3)
    assert bool(PolicyFile.load(run.folder).vary) == bool(vary)


class Mine(nn.Module):
    def __init__(self, inputs=observation.SIZE + observation.RULES_SIZE):
        super().__init__()
        self.policy, self.value = nn.Linear(inputs, 70), nn.Linear(inputs, 5)

    def forward(self, seen):
        return self.policy(seen), self.value(seen)


def test_a_module_of_ones_own_reads_the_features_too(tmp_path):
    settings = without(ACROSS, "hidden") | {"out": tmp_path}
    with pytest.raises(ValueError, match=r"must take \(B, 204\) floats"):
        train(settings, Mine(observation.SIZE))
    network, rules = Mine(), Rules(5, target_coins=4)
    train(settings, network)
    seen = BatchEnv(4, rules, seed=0).reset().observation
    expected = network(torch.tensor(observation.with_rule_features(seen, rules)))[1].softmax(dim=1).detach().numpy()
    assert load_module(tmp_path, Mine(), rules=rules).values(seen) == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_expand_takes_a_mixed_batch():
    batch, rng = BatchEnv(20, MIXED, seed=0, observation="compact"), np.random.default_rng(0)
    out, expand = batch.reset(), Expand(MIXED)
    for _ in range(40):
        out = batch.step(random_actions(out, rng))
        assert np.array_equal(expand(torch.tensor(out.observation)).numpy(), observation.expand(out.observation, MIXED))


def test_held_out_rules_are_never_drawn():
    config = Config(vary={"target_coins": [5, 6]}, hold_out=[{"target_coins": 5}], games=4)
    assert set(config.draw_rules()) == {Rules(target_coins=6)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hold_out": [{"target_coins": 5}]}, "needs vary"),
        ({"vary": {"target_coins": 5}, "hold_out": [{"target_coins": 5}]}, "they are in hold_out"),
        ({"vary": VARY, "algo": "sb3"}, "vary: only for the native trainer"),
    ],
)
def test_what_cannot_work_is_refused_before_a_folder_is_made(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        train(settings | {"out": tmp_path / "run"})
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_rules_without_any_choice_end_the_run(tmp_path):
    rules = Rules.dice_only(sides=dict.fromkeys(Rules().sides, (0, 0, 0, 6)), first_player=0, max_turns=2)
    with pytest.raises(ValueError, match="no seat ever has a choice"):
        train(ALONE | {"rules": rules, "games": 1, "rollout": 600, "standardize": False, "out": tmp_path})


def test_a_best_response_takes_no_range():
    with pytest.raises(ValueError, match="vary"):
        exploit("greedy", config=Config(vary=VARY))


LISTED = [Rules(target_coins=4), Rules(3, target_coins=5, sides={"red": (2, 1, 1, 2)})]


def test_a_run_learns_a_list_of_rules_and_its_file_states_that_list(tmp_path):
    config = Config().updated(without(TINY, "rules") | {"rule_sets": LISTED, "steps": 1, "out": tmp_path})
    assert config.draw_rules() == LISTED
    run = train(config)
    stored = PolicyFile.load(run.folder)
    assert stored.rule_range == RuleRange.of_list(LISTED) == stored_config(tmp_path).rule_range
    assert stored.to_dict()["format"] == 3 and load(run.folder, LISTED[1]).rules == LISTED[1]
    with pytest.warns(RulesMismatchWarning, match="lacks target_coins 6"):
        load(run.folder, Rules(target_coins=6))
    with pytest.raises(ValueError, match="rule_sets cannot change"):
        train(config.updated({"rule_sets": LISTED * 2, "steps": 900}), resume=True)
    assert train(config.updated({"steps": 900}), resume=True).steps > run.steps


def test_a_suites_name_stands_for_its_training_rules():
    listed = tuple(training_rules("benchmark-v1"))
    assert Config(rule_sets="benchmark-v1").rule_sets == Config(rule_sets=["Benchmark-V1"]).rule_sets == listed
    assert Config(rule_sets=listed, rules=listed[3]).rule_range.rules == listed[3]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule_sets": ["benchmark-v0"]}, "no list of training rules"),
        ({"rule_sets": "benchmark"}, "unknown suite"),
        ({"rule_sets": [3]}, "list of rules"),
        ({"rule_sets": LISTED * 501}, "at most 1,000"),
        ({"rule_sets": LISTED, "vary": {"target_coins": "4..5"}}, "neither vary nor hold_out"),
        ({"rule_sets": LISTED, "rules": Rules(4)}, "does not list them"),
        ({"rule_sets": LISTED[::-1], "rules": Rules(3)}, "does not list them"),
        ({"rule_sets": LISTED, "algo": "sb3"}, "only for the native trainer"),
    ],
)
def test_a_list_of_rules_that_cannot_be_obeyed_is_refused(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(settings | {"out": tmp_path})


@pytest.mark.parametrize("given", ["Playable", ["playable"]], ids=["alone", "as the flag gives it"])
def test_playable_dice_have_one_to_three_skulls_and_a_coin(given):
    dice = RuleRange(Rules(), {"sides": {"red": given}}).vary["sides"][0]["red"]
    assert len(set(dice)) == 31 and all(coins and 1 <= skulls <= 3 for coins, _, _, skulls in dice)
