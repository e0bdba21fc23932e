"""A review's mistakes, its curve, and what one seat's review may know."""

import dataclasses
import json

import numpy as np
import pytest

from bonny_agents import match, review
from bonny_agents.analysis import hint
from bonny_env import Game, Replay, Rules, actions, bonny_v0
from tests.table import finished, position, twin_for

SHORT = Rules(3, target_coins=6)


def one_move(action, hands, rules=None, **keys):
    game = Game.from_dict(position(rules, hands=hands, **keys).to_dict(), seed=1, record=True)
    game.step(action)
    return review(Replay.of(game), 0)


def beginning(rules, moves=25):
    whole = Replay.of(finished(rules, 0, record=True))
    return dataclasses.replace(whole, moves=whole.moves[:moves])


@pytest.mark.parametrize(
    ("rules", "judge"),
    [({}, "judge-v0"), ({"card_after_bust": True}, "generalist-judge-v1"), ({"deck": {"coin": 25}}, "playouts")],
)
def test_it_finds_a_blunder_from_the_seats_view_alone(rules, judge):
    keys = {"phase": "keep", "coins": [17, 18], "faces": ["coin", "coin", "coin", "skull"]}
    found, other = (one_move(actions.reroll(0, 1, 2), [[], [card]], rules, **keys) for card in ("coin", "rotate"))
    (mistake,) = found.mistakes
    assert mistake.choice.best == actions.STOP and found.cost == mistake.choice.cost > 0.2
    assert other.moves[1].choice == mistake.choice
    assert found.judged_by == judge and ("are rough" in str(found)) == (judge == "playouts")
    assert not one_move(actions.STOP, [[], []], rules, **keys).mistakes


@pytest.mark.parametrize("action", [actions.reroll(1), actions.reroll(2)])
def test_two_moves_that_are_alike_are_no_mistakes(action):
    faces = ["coin", "card", "card", "coin"]
    found = one_move(action, [[], []], phase="keep", faces=faces, thrown=[1, 2], coins=[14, 19])
    assert found.moves[1].choice.best == action and not found.mistakes


def test_a_value_that_playouts_refute_makes_no_mistake(tmp_path):
    replay = Replay.load(match("champion-v1", "heuristic", games=10, record=tmp_path).replays[3].path)
    move = review(replay, 1).moves[96]
    assert (move.seat, move.words, move.choice.is_mistake) == (1, "stop", False)


@pytest.mark.slow
def test_the_better_move_is_the_hint_and_who_follows_hints_makes_no_mistake():
    replay = Replay.of(finished(SHORT, 2, record=True))
    better = {move.move: move.choice.best for move in review(replay, 0).mistakes}
    hints = {number: hint(game).action for number, game in enumerate(replay.follow(), 1) if number in better}
    assert better == hints != {}
    game = Game(SHORT, 2, record=True)
    while not game.is_over:
        game.step(hint(game).action)
    assert not any(move.choice.cost for move in review(Replay.of(game), 1).moves if move.choice)


@pytest.mark.parametrize("rules", [Rules(3), SHORT], ids=["judge", "playouts"])
@pytest.mark.slow
def test_the_curve_is_one_for_all_seats_luck_sums_to_nothing_and_a_forced_move_is_no_play(rules):
    replay = beginning(rules)
    reviews = [review(replay, seat) for seat in range(3)]
    chances, luck = (np.array([[getattr(m, key) for m in r.moves] for r in reviews]) for key in ("chances", "luck"))
    assert (chances == chances[0]).all() and np.abs(luck).max() > 0.02
    np.testing.assert_allclose(luck.sum(axis=0), 0, atol=1e-6)
    is_forced = np.array([len(game.legal_actions()) == 1 for game in replay.follow()])[:-1]
    play = np.diff(chances[0], axis=0) - luck.T[1:]
    assert is_forced.sum() > 5 and np.abs(play[is_forced]).max() < 1e-9 < np.abs(play[~is_forced]).max()


@pytest.mark.parametrize("target", [8, 20])
def test_a_seat_that_a_rivals_open_card_beats_has_no_chance(target):
    keys = {"phase": "bust", "active": 1, "faces": ["skull"] * 4, "coins": [target - 1, target - 3]}
    found = one_move(actions.SKULLS, [[], ["skulls"]], {"target_coins": target}, **keys)
    assert (found.start, found.luck, found.play) == (0, 0, 0)


def test_a_game_that_nobody_can_win_has_no_luck():
    found = review(Replay.of(finished(Rules(max_turns=4), 0, record=True)), 1)
    assert (found.start, found.luck, found.result, found.mistakes) == (0, 0, 0, [])
    assert found.totals().startswith("Out of turns")


def test_a_forfeit_and_a_limit_on_steps_end_it_as_they_did(tmp_path):
    for options in ({"illegal_action": "forfeit"}, {"illegal_action": "default", "max_cycles": 2}):
        env = bonny_v0.env(first_player=0, record=tmp_path, **options)
        env.reset(seed=0)
        while not env.terminations["player_0"] and not env.truncations["player_0"]:
            env.step(69)
    forfeited, cut_off = sorted(tmp_path.iterdir())
    assert [review(forfeited, seat).result for seat in (0, 1)] == [0, 1]
    assert review(forfeited).totals().startswith("player_0 forfeited")
    assert review(cut_off).result == 0 and "cut the game off" in review(cut_off).totals()


@pytest.mark.parametrize("rules", [Rules(3), SHORT], ids=["judge", "playouts"])
@pytest.mark.slow
def test_with_hidden_hands_it_is_the_same_whatever_the_seat_could_not_see(rules):
    replay = beginning(rules)
    twin = twin_for(replay, 1)
    assert review(replay, 1, open_hands=False) == review(twin, 1, open_hands=False)
    assert review(replay, 1) != review(twin, 1)


@pytest.mark.slow
def test_it_adds_up_and_tells_good_play_from_bad(tmp_path, bonny):
    path = match("champion", "random", games=2, record=tmp_path).replays[0].path
    good, bad = review(path, 0), review(path, 1)
    assert good.cost < 0.05 < 0.2 < bad.cost and good.luck == pytest.approx(-bad.luck, abs=1e-4)
    assert (good.start, good.result + bad.result) == (pytest.approx(0.5), 1) and good.play > 0.1
    assert json.loads(bonny("review", path, "--seat", 1, "--json")[1]) == json.loads(json.dumps(bad.to_dict()))
    with pytest.raises(ValueError, match="no one seat of this game: player_0 is "):
        review(path, "nobody")
    assert bonny("review", path)[1].strip().endswith(good.totals())


@pytest.mark.slow
@pytest.mark.parametrize("open_hands", [True, False])
@pytest.mark.parametrize("truncated", [False, True])
def test_the_parts_add_up_to_the_result_and_a_seats_play_is_its_own(open_hands, truncated):
    replay = dataclasses.replace(beginning(SHORT), names=("you", "b", "c"), truncated=truncated)
    found = review(replay, 0, open_hands=open_hands)
    changes = np.diff([found.start, *(move.chances[0] for move in found.moves)]) - [move.luck for move in found.moves]
    changes[-1] -= found.ending_effect
    is_own = np.array([move.seat == 0 for move in found.moves])
    assert (found.own_play, found.rivals_play) == pytest.approx((changes[is_own].sum(), changes[~is_own].sum()))
    assert (found.ending_effect < 0) == truncated and "Of your " in found.totals()


@pytest.mark.slow
def test_before_the_turns_run_out_no_mistake_costs_more_than_the_curve_shows():
    found = [
        review(Replay.of(finished(Rules(target_coins=5, max_turns=2), seed, record=True)), seat, open_hands=False)
        for seed in range(12)
        for seat in (0, 1)
    ]
    costs = [
        (move.choice.cost, each.moves[move.move - 1].chances[each.seat]) for each in found for move in each.mistakes
    ]
    assert len(costs) > 5 and all(cost <= chance + 0.03 for cost, chance in costs)
