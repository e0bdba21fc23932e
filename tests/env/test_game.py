import copy
import dataclasses
import json
import pickle
import random

import numpy as np
import pytest

from bonny_env import Game, IllegalActionError, Rules, actions, observation
from tests.table import MANY_RULES, finished, label, play, position, quick_one_in, random_game


def played_on(game):
    rng = random.Random(0)
    while not game.is_over:
        game.step(rng.choice(game.legal_actions()))
    return game.to_dict()


def midgame(rules=None, steps=40):
    return next(game for step, game in enumerate(random_game(rules or Rules(3), 3)) if step == steps)


def through_json(game):
    return Game.from_dict(json.loads(json.dumps(game.to_dict())))


@pytest.mark.parametrize(
    "duplicate", [Game.clone, copy.copy, copy.deepcopy, through_json, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_goes_on_as_the_original_does(duplicate):
    for steps in range(30, 40):
        game = midgame(steps=steps)
        before = game.to_dict()
        ending = played_on(duplicate(game))
        assert game.to_dict() == before
        assert played_on(game) == ending


@pytest.mark.parametrize("rules", quick_one_in(13, MANY_RULES), ids=label)
def test_every_position_survives_as_data_and_as_any_seats_observation(rules):
    for step, game in enumerate(random_game(rules, 5)):
        data, seat, n = game.to_dict(), step % rules.num_players, rules.num_players
        again = Game.from_dict(data)
        assert (again.to_dict(), again.legal_actions()) == (data, game.legal_actions())

        seen, view = game.observe(seat), game.view(seat)
        assert seen.dtype == np.float32 and seen.min() >= 0 and seen.max() <= 1
        assert not seen[observation.used_size(n) :].any()
        del view["turn"]
        view |= {key: view[key][seat:] + view[key][:seat] for key in ("coins", "dice", "hand_sizes")}
        view |= {key: (view[key] - seat) % n for key in ("active", "to_act", "winner") if view[key] is not None}
        view["shielded"] = sorted((each - seat) % n for each in view["shielded"])
        assert observation.decode(seen, rules) == view


def test_the_largest_hand_and_target_decode():
    rules = Rules(target_coins=99, deck=dict.fromkeys(Rules().deck, 25))
    game = position(rules.to_dict(), coins=[98, 0], hands=[[], list(rules.deck) * 25])
    assert observation.decode(game.observe(0), rules)["hand_sizes"] == [0, 175]
    assert observation.decode(game.observe(1), rules)["coins"] == [0, 98]


@pytest.mark.parametrize("rules", MANY_RULES[:4] + MANY_RULES[33:36], ids=label)
def test_cards_that_a_seat_cannot_see_change_nothing_that_it_gets(rules):
    changed = 0
    for step, game in enumerate(random_game(rules, 2)):
        seat = step % rules.num_players
        other = game.resample(seat, step)
        changed += other.to_dict()["hands"] != game.to_dict()["hands"]
        assert np.array_equal(other.observe(seat), game.observe(seat))
        assert (other.view(seat), other.to_text(seat), repr(other)) == (game.view(seat), game.to_text(seat), repr(game))
        assert other.to_act == game.to_act
        if game.to_act == seat:
            assert other.legal_actions() == game.legal_actions()
        # Nor does a resampled game betray the one that it came from.
        assert other.resample(seat, 0).to_dict() == game.resample(seat, 0).to_dict()
    assert changed > 30


def test_resampling_deals_the_unseen_cards_evenly():
    game = position(hands=[["coin"] * 10, ["rotate"]], discard=["skulls"] * 10 + ["swap_die"] * 10)
    dealt = [game.resample(0, seed).to_dict()["hands"][1][0] for seed in range(2000)]
    assert set(dealt) == {"steal_card", "rotate", "swap_all", "forbidden"}
    assert dealt.count("steal_card") / 2000 == pytest.approx(0.4, abs=0.04)


def test_a_world_from_an_observation_looks_the_same_and_plays_to_its_end():
    game = midgame()
    seen = game.observe(game.to_act)
    world = Game.from_observation(seen, game.rules, 1)
    assert np.array_equal(world.observe(0), seen)
    assert world.legal_actions() == game.legal_actions()
    assert played_on(world)["winner"] is not None


@pytest.mark.parametrize("seen", [np.zeros(160), np.ones(160), np.full(160, np.nan), np.zeros(3)])
def test_what_is_no_observation_under_these_rules_is_refused(seen):
    with pytest.raises(ValueError, match="observation"):
        Game.from_observation(seen, Rules(), 0)


def test_an_observation_of_a_larger_table_is_refused():
    seen = Game(Rules(3), 0).observe(0)
    with pytest.raises(ValueError, match="observation"):
        Game.from_observation(seen, Rules(), 0)


def test_luck_is_keyed_to_the_turn_and_not_to_what_came_before():
    def second_turns_throw(*first_turn):
        game = Game(Rules.dice_only(first_player=0), 4)
        play(game, *first_turn)
        while game.to_act == 0:
            game.step(game.legal_actions()[0])
        return play(game, actions.ROLL)["faces"]

    opening = Game(Rules.dice_only(first_player=0), 4)
    opening.step(actions.ROLL)
    assert len(opening.legal_actions()) > 1
    assert second_turns_throw(actions.ROLL) == second_turns_throw(actions.ROLL, opening.legal_actions()[-1])


@pytest.mark.parametrize(
    "action", [2, -1, 70, 2**70, 1.0, 1.5, True, "1", None, [1], np.array([1]), np.float32(1)], ids=repr
)
def test_a_bad_action_names_the_legal_ones_and_changes_nothing(action):
    game = position()
    before = game.to_dict()
    with pytest.raises(IllegalActionError, match=r"legal actions are 1 \(roll\)"):
        game.step(action)
    assert game.to_dict() == before


def test_numpy_integers_are_actions():
    assert all(play(position(), action)["faces"] for action in (np.int8(1), np.uint64(1), np.array(1)))


def test_nothing_moves_after_the_end():
    with pytest.raises(IllegalActionError, match="over"):
        finished(Rules(), 0).step(0)


def test_explicit_chance_refuses_what_does_not_fit():
    game = Game(explicit_chance=True)
    assert (game.is_chance, game.to_act, game.legal_actions()) == (True, None, [])
    for wrong in (game.to_dict, lambda: game.step(1), lambda: game.apply_chance(0), lambda: position().apply_chance(0)):
        with pytest.raises(ValueError, match=r"chance|cannot happen"):
            wrong()


def test_actions_have_words_that_lead_back_to_them():
    game = position({"num_players": 3}, phase="keep", active=1, faces=["coin", "bomb", "bomb", "card"])
    assert game.describe(actions.reroll(3)) == "reroll the red die"
    assert game.describe(actions.reroll(0, 2)) == "reroll the green and second black dice"
    assert game.describe(actions.bomb(1)) == "bomb player_2"
    for game in random_game(Rules(5), 0):
        assert [game.find_action(game.describe(each).upper()) for each in game.legal_actions()] == game.legal_actions()


def test_action_ids_are_as_published():
    assert [
        actions.reroll(0),
        actions.reroll(1, 2, 3),
        actions.bomb(4),
        actions.steal_card(1),
        actions.swap_all(4),
    ] == [3, 16, 20, 24, 33]
    assert actions.swap_die(2, "red", "black") == 34 + 9 + 6 + 1
    assert [eval(actions.name(action), vars(actions)) for action in range(70)] == list(range(70))


def test_a_history_has_only_what_its_seat_saw():
    game = finished(Rules(3), 0, record=True)
    hidden = [real for real, seen in zip(game.events(), game.history(0), strict=True) if seen != real]
    private = [event for event in game.events() if event.kind in ("deal", "draw", "theft")]
    assert hidden == [event for event in private if 0 not in (event.seat, event.victim)]
    assert {event.kind for event in hidden} == {"deal", "draw", "theft"}


def test_a_subclass_of_rules_may_add_a_field():
    @dataclasses.dataclass(frozen=True)
    class Labelled(Rules):
        label: str = ""

    assert Game(Labelled(3, label="mine"), 0).rules.label == "mine"
    with pytest.raises(ValueError, match="num_players"):
        Labelled(9)
