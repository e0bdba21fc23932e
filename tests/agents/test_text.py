import csv
import io
import re
import threading
import time
from unittest import mock

import pytest

from bonny_agents import TextPolicy, advise, compare, crossplay, load, match, rate_replays, write_dataset
from bonny_app.human_session import HumanSession
from bonny_env import Game, PolicyError, Replay, Rules
from tests.table import ask_one, position

SHORT = Rules(3, target_coins=6)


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


def scripted(*replies, **options):
    """Its policy, and the prompts that it got."""
    replies, prompts = list(replies), []

    def complete(prompt):
        prompts.append(prompt)
        if isinstance(reply := replies.pop(0), Exception):
            raise reply
        return reply

    return TextPolicy(complete, **options), prompts


def keep():
    return position(phase="keep", faces=["coin", "bomb", "card", "skull"])


def test_it_asks_again_with_the_reason_and_then_plays_the_default_and_counts_it():
    policy, prompts = scripted("Answer: 99", "2", None, "hm", "hm")
    assert [ask_one(policy, keep()) for _ in range(2)] == [keep().legal_actions()[1], keep().legal_actions()[0]]
    assert policy.invalid_rate == 0.5 and "gave the number 99" in prompts[1] and "was empty" in prompts[3]
    mute = TextPolicy(lambda _: "?", SHORT)
    result = match(mute, [mute, "random"], SHORT, 3)
    assert "no legal answer at 100.0%" in str(result)
    assert next(csv.DictReader(result.to_csv().splitlines()))["invalid_rate"] == "1.0"


def test_a_failed_call_is_made_again_after_a_growing_pause_and_is_never_a_move():
    policy, _ = scripted(*[OSError("busy")] * 5, "2", *[OSError("down")] * 7, retries=0, patience=10)
    with mock.patch("threading.Event.wait") as wait, pytest.warns(UserWarning, match="is made again"):
        assert ask_one(policy, keep()) == keep().legal_actions()[1]
        with pytest.raises(PolicyError, match="7 calls in a row failed, the last with OSError: down"):
            ask_one(policy, keep())
    assert [call.args[0] for call in wait.call_args_list] == [0.25, 0.5, 1, 2, 4, 0.25, 0.5, 1, 2, 4, 2.25]
    assert (policy.choices, policy.defaults_played) == (1, 0)


@pytest.mark.parametrize("contest", [lambda a: match(a, "random", SHORT, 60), lambda a: compare(a, "random")])
def test_an_outage_stops_any_contest_with_its_cause(contest):
    with pytest.raises(PolicyError, match="ZeroDivisionError"):
        contest(TextPolicy(lambda _: 1 / 0, SHORT, patience=0))
    with pytest.raises(PolicyError, match="must return text, not int"):
        contest(TextPolicy(len, SHORT))


def test_every_report_says_when_a_model_gave_no_answer():
    mute = TextPolicy(lambda _: "?", SHORT, name="mute")
    mute.choices = 1000  # answered in earlier games
    for report in (compare("random", mute, max_games=3), table := crossplay([mute, "random"], games=3)):
        assert "mute gave no legal answer at 100.0%" in str(report) and report.to_dict()["invalid_rates"] == {"mute": 1}
    rates = [(row["invalid_rate"], row["against_invalid_rate"]) for row in csv.DictReader(io.StringIO(table.to_csv()))]
    assert rates == [("1.0", "1.0"), ("1.0", ""), ("", "1.0"), ("", "")]


@pytest.mark.slow
def test_replays_datasets_and_charts_carry_the_rate_too(tmp_path, bonny):
    def complete(prompt):
        return "1" if "roll (" in prompt else ""

    result = match(TextPolicy(complete, SHORT, name="m"), "random", SHORT, 6, record=tmp_path)
    rate, path = result.standings[0].invalid_rate, result.replays[1].path
    assert 0 < rate < 1 and rate_replays(tmp_path).players["m"].invalid_rate == pytest.approx(rate)
    none, own, _ = Replay.load(path).invalid_rates
    assert none is None and all(
        f"no legal answer at {own:.1%}" in bonny(*command)[1]
        for command in (("replay", path), ("review", path, "--seat", "m"))
    )
    with mock.patch("bonny_agents.charts.rates.save_figure") as save:
        result.save_chart("chart.png")
    assert f"m gave no legal answer at {rate:.1%}" in save.call_args.args[0].get_suptitle()

    mute = TextPolicy(lambda _: "", SHORT, name="mute")
    metadata = write_dataset(mute, "mute", "random", games=2).storage.metadata
    assert metadata["bonny"]["invalid_rates"] == {"mute": 1} and "100.0%" in metadata["algorithm_name"]
    sitting = HumanSession(SHORT, [mute, load("random")], 0)
    while not sitting.game.is_over:
        list(sitting.play(sitting.game.legal_actions()[0] if sitting.game.to_act == 0 else None))
    assert sitting.replay().invalid_rates == (None, 1, None)


def test_advice_does_not_show_the_default_as_a_models_choice():
    with pytest.raises(PolicyError, match="no legal answer"):
        advise(Game.from_dict(keep().to_dict(), record=True), TextPolicy(lambda _: ""), 10)


@pytest.mark.parametrize("rules", [SHORT, Rules(skulls_card="coins")])
def test_under_other_rules_it_asks_for_them(rules):
    with pytest.raises(PolicyError, match="needs the game's own rules"):
        match(TextPolicy(str.upper), "random", rules, 3)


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
