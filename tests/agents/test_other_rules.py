import numpy as np
import pytest

from bonny_agents import PolicyFile, RulesMismatchWarning, advise, exact, load, match, review
from bonny_agents.advice import bust_risks
from bonny_agents.analysis import default_adviser
from bonny_agents.storage.shipped import NETWORKS
from bonny_agents.suite.tasks import read_suite
from bonny_env import BatchEnv, Replay, Rules, actions, observation
from bonny_train import Config
from tests.table import ROOT, ask_one, finished, position

SWAPPED = {"green": (1, 1, 1, 3), "red": (3, 1, 1, 1)}
OTHER = Rules(target_coins=6, sides={"red": (2, 1, 1, 2)}, starting_coins=0, starting_cards=5)


def test_the_heuristic_trades_for_the_die_that_is_better_under_these_rules():
    for sides, trade in (({}, ("red", "green")), (SWAPPED, ("green", "red"))):
        game = position({"sides": sides}, hands=[["swap_die"], []])
        assert ask_one(load("heuristic", game.rules), game) == actions.swap_die(1, *trade)


def test_the_heuristic_and_the_risk_of_a_bust_follow_the_sides():
    keep = {"phase": "keep", "faces": ["coin", "skull", "skull", "card"]}
    printed, safe = position(**keep), position({"sides": {"red": (5, 0, 1, 0)}}, **keep)
    assert [bust_risks(game)[actions.reroll(3)] for game in (printed, safe)] == pytest.approx([0.5, 0])
    assert [ask_one(load("heuristic", game.rules), game) for game in (printed, safe)] == [
        actions.STOP,
        actions.reroll(3),
    ]


def test_exact_figures_agree_with_games_under_other_dice_and_coins():
    rules = Rules.dice_only(target_coins=6, sides={"black": (1, 0, 3, 2), "red": (4, 0, 0, 2)}, starting_coins=4)
    result = match("optimal", "greedy", rules, 200_000)
    assert result.win_rate == pytest.approx(exact.win_rate("optimal", "greedy", rules), abs=0.003)
    assert exact.exploitability("optimal", rules) < 1e-9 < exact.exploitability("heuristic", rules)


@pytest.mark.slow
def test_the_solver_refuses_games_that_run_out_of_turns():
    skulls = {"green": (1, 0, 0, 5), "black": (1, 0, 0, 5)}
    with pytest.raises(ValueError, match="dice that bring fewer coins"):
        exact.solve(Rules.dice_only(sides=skulls))

    def spoiler(seen, mask):
        coins = np.flatnonzero(observation.fields(seen)["faces"][:, 0])
        rerolls = [each for each in np.flatnonzero(mask) if actions.MOVES[each].slots]
        return max(rerolls, key=lambda each: len({*actions.MOVES[each].slots} & {*coins}), default=mask.argmax())

    with pytest.raises(ValueError, match="reach max_turns"):
        exact.win_rate(spoiler, spoiler, Rules.dice_only(target_coins=4, max_turns=40))


def test_coins_a_turn_count_from_the_starting_coins():
    rules = Rules.dice_only(
        target_coins=9, starting_coins=5, first_player=0, sides=dict.fromkeys(Rules().sides, (6, 0, 0, 0))
    )
    assert match("greedy", "greedy", rules, 4).standings[0].coins_per_turn == 4


def test_the_generalist_is_small_and_warns_only_outside_its_range():
    assert (NETWORKS / "generalist-v1.safetensors").stat().st_size < 2_000_000
    largest = {card: -(-3 * copies // 2) for card, copies in Rules().deck.items()}
    for rules in (OTHER, Rules.dice_only(target_coins=40), Rules(5, target_coins=5, deck=largest, first_player=1)):
        assert load("generalist", rules).rules == rules
    with pytest.warns(RulesMismatchWarning, match="its range lacks target_coins 41"):
        load("generalist", Rules(target_coins=41))


def test_folding_the_rules_into_the_bias_changes_no_output(tmp_path):
    stored, seen = PolicyFile.load("generalist"), BatchEnv(16, OTHER, seed=0).reset().observation
    stored.for_rules(OTHER).save(tmp_path / "folded")
    folded = PolicyFile.load(tmp_path / "folded")
    assert folded.rules == OTHER and not folded.vary and "hidden_rules.weight" not in folded.weights
    with_features = stored.forward(Rules())(observation.with_rule_features(seen, OTHER))
    for outputs in (stored.forward(OTHER)(seen), with_features):
        assert all(np.allclose(a, b, atol=1e-3) for a, b in zip(outputs, folded.forward()(seen), strict=True))
    assert not np.allclose(stored.forward(Rules())(seen)[0], with_features[0], atol=0.01)


@pytest.mark.slow
def test_the_generalist_beats_the_bot_where_the_champion_does_not():
    assert exact.exploitability("generalist", Rules.dice_only(target_coins=10)) < 0.01
    assert match("generalist", "heuristic", Rules(target_coins=5), 4000).interval[0] > 0.5


def test_under_other_rules_the_generalist_advises_and_its_judge_reviews():
    assert [default_adviser(rules).name for rules in (Rules(4, max_turns=99), OTHER)] == [
        "champion-v1",
        "generalist-v1",
    ]
    game = position(OTHER.to_dict(), phase="keep", faces=["coin", "card", "skull", "card"])
    assert advise(game, simulations=200) == advise(game, "generalist", simulations=200)
    assert review(Replay.of(finished(OTHER, 0, record=True))).judged_by == "generalist-judge-v1"


@pytest.mark.slow
def test_its_judge_takes_most_of_the_luck_out():
    result = match("generalist", "heuristic", OTHER, 300, adjust=True, keep_outcomes=True)
    assert result.adjusted.judge == "generalist-judge-v1" and result.outcomes.var() > 3 * result.adjusted.outcomes.var()


@pytest.mark.parametrize("judge", ["judge-v0", "generalist-judge-v0"])
def test_a_journal_goes_on_with_the_judge_that_it_began_with(judge, tmp_path):
    match("heuristic", "greedy", OTHER, 4, adjust=judge, journal=tmp_path / "journal")
    assert match("heuristic", "greedy", OTHER, 8, adjust=True, journal=tmp_path / "journal").adjusted.judge == judge


@pytest.mark.parametrize("name", ["generalist", "generalist-judge"])
@pytest.mark.parametrize(("version", "suffix"), [("v0", ""), ("v1", "-v1")])
def test_the_shipped_files_have_the_range_of_their_configs_without_the_test_rules(name, version, suffix):
    config = Config.from_file(ROOT / "train/configs" / f"{name}{suffix}.toml")
    learned = PolicyFile.load(f"{name}-{version}").rule_range
    assert learned == config.rule_range == PolicyFile.load(f"generalist-{version}").rule_range
    assert not any(each.startswith(("heuristic", "search")) for each in config.opponents)
    inside, beyond = (
        tuple(task.rules for task in read_suite("benchmark-v0").tasks if task.name.startswith(f"rules.{key}"))
        for key in ("inside", "beyond")
    )
    assert inside == config.hold_out and all(rules in learned for rules in inside)
    assert version == "v1" or not any(rules in learned for rules in beyond)
