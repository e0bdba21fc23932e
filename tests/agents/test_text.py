import re
import threading
import time

import pytest

from bonny_agents import TextPolicy, compare, crossplay, match
from bonny_agents.policies.answers import read_answer
from bonny_env import PolicyError, Rules
from bonny_env.errors import RulesMismatchWarning
from tests.table import ask_one, position

MOVES = ["stop", "reroll the red die", "reroll the green and red dice", "bomb player_1", "play coin", "roll"]
SHORT = Rules(3, target_coins=6)


@pytest.mark.parametrize(
    ("answer", "number"),
    [
        *((each, 2) for each in ("2", " 2.\n", "**2**", "(2)", "Option 2", "ANSWER: 2", "answer = 2", "\\boxed{2}")),
        *((each, 2) for each in ("2. Reroll the red die", "Reroll red die!", '{"move": 2}', "<answer>2</answer>")),
        ("STOP", 1),
        ("I choose 3", 3),
        ("Bomb Player 1", 4),
        ("I will bomb player_1.", 4),
        ("I have 3 coins, so 2", 2),
        ("I could stop, or take move 1. There is a 17% risk with 2 skulls.\n\n**Final answer:** 3", 3),
        ("Stop is safe, but slow. So I reroll the green and red dice.", 3),
        ("<think>Answer: 1. No, wait.</think>\nPlay coin", 5),
        ("The best move is:\n\n6", 6),
        ("Answer: 1\nWait, that is wrong.\nAnswer: 5 (play coin)", 5),
        ("2\n\nThe red die is my worst.", 2),
        ("Answer: 2. I will not stop yet.", 2),
        ("I will not stop, and reroll the red die", 2),
        *((each, None) for each in ("", "7", "0", "1 or 2", "Answer: pass", "<think>1", "1. roll", "Do not stop")),
        ("I could stop or roll", None),
        ("Answer: 3. This choice is better than stop.", 3),
        ("The best move is to reroll, since to stop gains little.\n2", 2),
        ("Answer: 2\n\nThis move is safest because only 1 die is thrown.", 2),
        ("Answer: 2 - stop is too timid", 2),
        ("1. stop gives one coin.\n2. reroll is risky.\nI pick the third one.", None),
        ("1. stop gives one coin.\n2. Reroll the red die is risky", None),
        pytest.param("9" * 100_000, None, id="long"),
    ],
)
def test_answers_are_read_as_models_write_them(answer, number):
    assert read_answer(answer, MOVES) == (number and number - 1)


def test_the_prompt_has_the_rules_in_force_the_past_and_no_secret():
    prompts = []
    policy = TextPolicy(lambda prompt: prompts.append(prompt) or "2", SHORT)
    assert match(policy, "random", SHORT, 6).standings[0].invalid_rate == policy.invalid_rate == 0
    assert all("first to hold 6 coins" in each and "\n2. " in each for each in prompts)
    assert any("player_0 draws" in each for each in prompts) and any("player_2: roll" in each for each in prompts)
    assert not any(re.search(r"player_[12] draws (?!a card)", each) for each in prompts)
    assert all(each.count("hidden") == 2 for each in prompts)
    own = TextPolicy(str.upper, prompt=lambda situation: situation.moves[-1])
    game = position(phase="keep", faces=["coin", "bomb", "card", "skull"])
    assert ask_one(own, game) == game.legal_actions()[-1]


def test_a_failure_is_tried_again_and_then_the_default_is_played_and_counted(bonny):
    answers = [OSError("busy"), "hm", "2", None, "hm", "hm"]

    def complete(prompt):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    policy, game = TextPolicy(complete), position(phase="keep", faces=["coin", "bomb", "card", "skull"])
    with pytest.warns(UserWarning, match="a call of complete failed"):
        assert [ask_one(policy, game) for _ in range(2)] == [game.legal_actions()[1], game.legal_actions()[0]]
    assert policy.invalid_rate == 0.5 and not answers
    mute = TextPolicy(lambda _: "?", SHORT)
    result = match(mute, [mute, "random"], SHORT, 3)
    assert "no legal answer at 100.0%" in str(result) and result.to_csv().splitlines()[1].endswith(",1.0")


def test_every_report_says_when_a_model_gave_no_answer():
    mute = TextPolicy(lambda _: "?", SHORT, name="mute")
    mute.choices = 1000  # answered in earlier games
    for report in (compare("random", mute, max_games=3), table := crossplay([mute, "random"], games=3)):
        assert "mute gave no legal answer at 100.0%" in str(report) and report.to_dict()["invalid_rates"] == {"mute": 1}
    assert [line.rpartition(",")[2] for line in table.to_csv().splitlines()] == ["invalid_rate", "1.0", "1.0", "", ""]


def test_under_other_rules_it_asks_for_them():
    with pytest.warns(RulesMismatchWarning), pytest.raises(PolicyError, match="needs the game's own rules"):
        match(TextPolicy(str.upper), "random", SHORT, 3)


def test_calls_for_different_games_run_side_by_side():
    lock, running, most = threading.Lock(), 0, 0

    def complete(prompt):
        nonlocal running, most
        with lock:
            running += 1
            most = max(most, running)
        time.sleep(0.02)
        with lock:
            running -= 1
        return "1"

    rules = Rules.dice_only(target_coins=3)
    match(TextPolicy(complete, rules, concurrency=3), "random", rules, 24)
    assert most == 3
