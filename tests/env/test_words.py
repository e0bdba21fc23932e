"""What the table, the terminal and a language model are told agrees with what the engine does."""

import re

import pytest

from bonny_app.viewing import scenes
from bonny_env import Game, Replay, Rules, actions
from bonny_env.render import teaching
from bonny_env.render.text import percent
from tests.table import MANY_RULES, SOME_RULES_THEN_ALL, SWITCHES, finished, label, position, random_game


@pytest.mark.parametrize("rules", SOME_RULES_THEN_ALL, ids=label)
def test_the_log_accounts_for_every_coin_card_and_die(rules):
    seats = range(rules.num_players)
    coins, cards, dice = [2 for _ in seats], [0 for _ in seats], [["green", "black", "black", "red"] for _ in seats]
    for scene in scenes(Replay.of(finished(rules, 2, record=True)), 1):
        for line in scene.lines:
            if found := re.fullmatch(r"player_(\d) (gained|lost) (\d) coins?: now \d+\.", line):
                coins[int(found[1])] += int(found[3]) * (1 if found[2] == "gained" else -1)
            elif found := re.fullmatch(r"player_(\d) drew (.*)\.", line):
                count = found[2][0]
                cards[int(found[1])] += int(count) if count.isdigit() else len(re.split(", | and ", found[2]))
                assert found[1] == "1" or re.fullmatch(r"(a|\d) cards?", found[2])
            elif found := re.fullmatch(r"player_(\d) stole .* from player_(\d)\.", line):
                cards[int(found[1])] += 1
                cards[int(found[2])] -= 1
            elif found := re.match(r"player_(\d) played", line):
                cards[int(found[1])] -= 1
            elif found := re.fullmatch(r"New dice for player_(\d): (.*)\.", line):
                dice[int(found[1])] = found[2].split(", ")
            assert line.startswith("player_1") or not re.search("had no|could not", line)
        assert (coins, cards, dice) == (scene.view["coins"], scene.view["hand_sizes"], scene.view["dice"])
    assert scene.lines[-1].endswith("won.")


@pytest.mark.parametrize("rules", [*MANY_RULES[::3], MANY_RULES[47]], ids=label)
@pytest.mark.slow
def test_what_a_move_says_that_it_pays_is_what_it_pays(rules):
    for game in random_game(rules, 5):
        for action in game.legal_actions():
            seat, view = game.to_act, game.view(game.to_act)
            effect, after = teaching.effect(view, action, rules), Game.clone(game)
            after.step(action)
            assert ("win the game" in effect) <= (after.winner == seat)
            if action in (actions.STOP, actions.COIN, actions.SKULLS, actions.PASS):
                gain = int((re.search(r"gain (\d)", effect) or [0, 0])[1]) - ("lose a coin" in effect)
                assert min(view["coins"][seat] + gain, rules.target_coins) == after.view(None)["coins"][seat]
                drawn = after.view(None)["hand_sizes"][seat] - view["hand_sizes"][seat] + (action > actions.STOP)
                if view["phase"] in ("keep", "bust") and "win" not in effect:
                    assert drawn == int((re.search(r"draw (\d|a)", effect.replace("draw a", "draw 1")) or [0, 0])[1])
            if (promised := re.search(r"get the dice of \w+: ([\w, ]+)$", effect)) and "unless" not in effect:
                assert (
                    after.view(None)["phase"] == "respond" or ", ".join(after.view(None)["dice"][seat]) == promised[1]
                )


def test_the_rulebook_changes_with_every_rule():
    books = {teaching.rulebook_text(Rules(**switch)) for switch in SWITCHES}
    assert len(books) == len(SWITCHES)
    assert "Rotate" not in teaching.rulebook_text(Rules(deck={"rotate": 0}))
    assert "Skulls" not in teaching.rulebook_text(Rules.dice_only()).replace("Skulls are locked", "")


def test_a_refusal_names_its_cause():
    view = position(phase="keep", faces=["coin", "skull", "bomb", "card"], thrown=[1, 2, 3]).view(0)
    assert "skull is locked" in teaching.reroll_refusal(view, [1, 2], Rules())
    assert "kept is locked" in teaching.reroll_refusal(view, [0], Rules())
    assert "besides any skulls" in teaching.reroll_refusal(view, [2, 3], Rules(skull_counts_as_reserve=False))
    bust = position(phase="bust", faces=["skull"] * 4, hands=[["skulls"], []], card_played=True).view(0)
    assert "one card a turn" in teaching.card_refusal(bust, "skulls", Rules())


def test_a_reroll_of_too_few_dice_cannot_bust():
    game = position(phase="keep", faces=["coin", "coin", "card", "bomb"])
    effects = [teaching.effect(game.view(0), actions.reroll(*slots), game.rules) for slots in ((0, 1), (0, 1, 2))]
    assert effects == ["lock card and bomb; it cannot bust", "lock bomb; 3 more skulls would bust"]


def test_only_what_is_certain_reads_as_0_or_100_percent():
    assert [percent(each) for each in (0, 0.004, 0.006, 0.996, 1)] == ["0%", "<1%", "1%", ">99%", "100%"]


def test_the_winning_move_says_what_the_log_will():
    game = position(phase="keep", coins=[19, 0], faces=["coin", "coin", "card", "skull"])
    assert teaching.effect(game.view(0), actions.STOP, game.rules) == "gain 1 coin and win the game"
