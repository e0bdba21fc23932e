"""Positions with every move's value, the reward for a reply, and regret."""

import functools
import json

import numpy as np
import pytest

from bonny_agents import TextPolicy, exact, load, text
from bonny_agents.text.move_values import Solved, simulated
from bonny_env import Game, Rules
from tests.table import SAMPLES, ask_one, position

DICE = Rules.dice_only(target_coins=6, sides={"red": (3, 1, 1, 1), "green": (1, 0, 3, 2)})
CARDS = Rules(3, target_coins=5)
pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")


@functools.cache
def solved():
    return text.decisions(DICE, 200)


def answering(rows, pick):
    by_prompt = {row["prompt"][0]["content"]: row for row in rows}
    return lambda prompt: f"Answer: {pick(by_prompt[prompt]) + 1}"


def test_a_row_is_plain_json_and_has_the_prompt_and_the_moves_of_its_position():
    rows = text.decisions([DICE, CARDS], 6, 1, policy="heuristic", simulations=30)
    assert (
        rows == json.loads(json.dumps(rows)) == text.decisions([DICE, CARDS], 6, 1, policy="heuristic", simulations=30)
    )
    assert {(row["policy"], row["simulations"], any(row["errors"])) for row in rows} == {
        ("optimal-v0", 0, False),
        ("heuristic-v0", 30, True),
    }
    for row in rows:
        game, prompts = Game.from_dict(row["position"]), []
        ask_one(TextPolicy(prompts.append, game.rules, retries=0), game)
        assert row["prompt"] == [{"role": "user", "content": prompts[0]}]
        assert row["moves"] == list(map(game.describe, game.legal_actions())) and len(row["values"]) == len(
            row["moves"]
        )


def test_exact_values_are_the_solvers_and_agree_with_playouts_of_perfect_play():
    game = position(DICE.to_dict(), phase="keep", coins=[2, 3], faces=["coin", "bomb", "skull", "card"])
    values = Solved(DICE)(game).means
    assert values[0] == pytest.approx(1 - exact.solve(DICE).win_probability(2, 4))
    played = simulated(game, load("optimal", DICE), 4000, np.random.default_rng(0))
    assert (np.abs(played.means - values) < 3.5 * played.errors).all() and np.ptp(values) > 0.1
    optimal = load("optimal", DICE)
    for row in solved()[:40]:
        game = Game.from_dict(row["position"])
        assert row["values"][game.legal_actions().index(ask_one(optimal, game))] == pytest.approx(max(row["values"]))


def test_estimates_do_not_depend_on_hidden_cards_or_on_the_seed():
    hands = [[["coin"], ["skulls"], []], [["coin"], ["forbidden"], []]]
    games = [Game.from_dict(position(CARDS.to_dict(), hands=each).to_dict(), seed) for seed, each in enumerate(hands)]
    first, second = (simulated(game, load("heuristic", CARDS), 50, np.random.default_rng(0)) for game in games)
    assert np.array_equal(first.outcomes, second.outcomes)


def test_noise_does_not_pass_for_regret():
    """With four playouts, the best value of a row is mostly luck. The regret of a move must not include that."""
    rules = Rules.dice_only(target_coins=6, max_turns=40)  # too few turns for the solver, though no game needs more
    rows = text.decisions(rules, 150, policy="heuristic", simulations=4, min_gap=0, balanced=False)
    heuristic = load("heuristic", rules)

    def its_move(row):
        game = Game.from_dict(row["position"])
        return game.legal_actions().index(ask_one(heuristic, game))

    found = text.regret(answering(rows, its_move), rows)
    assert rows[0]["simulations"] and found.interval[0] < 0
    assert np.mean([max(row["values"]) - row["values"][its_move(row)] for row in rows]) > found.interval[1]


def test_close_choices_are_left_out_and_no_constant_answer_does_well():
    assert min(np.ptp(row["values"]) for row in solved()) >= 0.02
    plain = text.decisions(DICE, 200, min_gap=0, balanced=False)
    assert min(np.ptp(row["values"]) for row in plain) < 0.02
    balanced, unbalanced = text.baselines(solved()), text.baselines(plain)
    assert balanced.constant > 0.85 * balanced.random and unbalanced.constant < 0.7 * unbalanced.random


def test_the_splits_share_no_rules_whatever_the_seed_and_the_order():
    mix = [Rules.dice_only(target_coins=target, max_turns=turns) for target in range(4, 10) for turns in (900, 1000)]
    train, test = (
        {row["position"]["rules"]["target_coins"] for row in text.decisions(listed, 12, seed, split=split)}
        for listed, seed, split in ((mix, 0, "train"), (mix[::-1], 5, "Test"))
    )
    assert len(test) == 2 and train | test == set(range(4, 10)) and not train & test
    assert text.decisions(mix, 2, split="Test") == text.decisions(mix, 2, split="test")


def test_the_reward_is_the_moves_chance_and_no_answer_pays_less_than_any_move():
    replies = [
        "Answer: 2",
        [{"role": "assistant", "content": "I stop.\nAnswer: stop"}],
        "",
        "Answer: 3",
        "1 or 2",
        None,
    ]
    columns = {"values": [[0.0, 0.6]] * 6, "moves": [["stop", "reroll the red die"]] * 6}
    rewards = text.move_reward(prompts=[], completions=replies, trainer_state=None, **columns)
    assert rewards == [0.6, 0, -0.1, -0.1, -0.1, -0.1]
    assert text.move_reward(completions=["2", ""], values=[[0.5, 0.7]] * 2) == [0.7, 0.4]
    with pytest.raises(ValueError, match="as many entries in values"):
        text.move_reward(completions=["1"], values=[0.5, 0.7])


def test_regret_is_zero_for_the_best_moves_and_its_baselines_are_what_such_models_get():
    rows, rng = solved(), np.random.default_rng(0)
    best = text.regret(answering(rows, lambda row: row["best"]), rows)
    assert (best.mean, best.interval, best.invalid_rate) == (0, (0, 0), 0)
    constants = [text.regret(lambda _, number=number: str(number), rows, concurrency=1).mean for number in range(1, 5)]
    last = text.regret(answering(rows, lambda row: len(row["moves"]) - 1), rows).mean
    assert min(*constants, last) == pytest.approx(best.baselines.constant)
    low, high = text.regret(answering(rows, lambda row: rng.integers(len(row["moves"]))), rows, concurrency=1).interval
    assert low < best.baselines.random < high
    silent = text.regret(lambda _: None, rows)
    assert silent.invalid_rate == 1 and np.allclose(silent.by_row, [np.ptp(row["values"]) for row in rows])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"count": 0}, "count"),
        ({"split": "test"}, "two different rules"),
        ({"split": "dev"}, "split"),
        ({"policy": "train-strangers", "rules": Rules()}, "memory"),
        ({"min_gap": 1}, "too few choices"),
        ({"prompt": lambda situation: [situation.view]}, "text of one message"),
    ],
)
def test_what_cannot_be_drawn_is_refused(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        text.decisions(**{"rules": DICE, "count": 2} | options)


def test_a_stored_file_opens_as_people_save_it_and_damage_is_named(tmp_path):
    rows = text.read_decisions(SAMPLES / "decisions.jsonl")
    assert text.regret(lambda _: "1", rows).by_row.tolist() == [
        row["values"][row["best"]] - row["values"][0] for row in rows
    ]
    lines, path = (SAMPLES / "decisions.jsonl").read_text("utf-8").splitlines(), tmp_path / "rows.jsonl"
    path.write_text("\r\n\r\n".join(lines), "utf-8-sig")
    assert text.read_decisions(path) == rows
    for change, words in (
        ({"format": 2}, "format"),
        ({"best": 70}, "best"),
        ({"values": [2]}, "values"),
        ({"prompt": ""}, "prompt"),
    ):
        path.write_text(f"{lines[0]}\n{json.dumps(rows[1] | change)}")
        with pytest.raises(ValueError, match=f"line 2.*{words}"):
            text.read_decisions(path)


def test_the_command_writes_the_rows_and_never_over_a_file(bonny):
    flags = "dataset", "--dice-only", "--target-coins", 5, "--rows", 4, "--out", "rows.jsonl"
    status, printed, _ = bonny(*flags)
    assert status == 0 and "constant answer" in printed
    assert text.read_decisions("rows.jsonl") == text.decisions(Rules.dice_only(target_coins=5), 4)
    assert "exists already" in bonny(*flags)[2] and "--games needs --id" in bonny(*flags, "--games", 3)[2]
    assert "--rows needs --out" in bonny("dataset", "greedy", "--id", "a", "--rows", 3)[2]
