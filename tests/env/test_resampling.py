"""Imagined worlds agree with all that the seat has seen, and with nothing else."""

from collections import Counter

import numpy as np
import pytest

from bonny_env import Game, Replay, Rules
from bonny_env.components import FIRST_CARD_OUTCOME, Card
from tests.table import MANY_RULES, finished, label, random_game, twin_for


def test_a_thief_holds_what_it_has_just_stolen():
    thefts = 0
    for game in (game for seed in range(6) for game in random_game(Rules(3), seed, record=True)):
        if (event := game.events()[-1]).kind == "theft":
            card, thefts = Card(event.id - FIRST_CARD_OUTCOME).word, thefts + 1
            assert all(card in game.resample(event.victim, seed).view(event.seat)["hand"] for seed in range(10))
    assert thefts > 10


def test_after_a_reshuffle_a_rival_cannot_hold_a_card_that_it_never_drew():
    rules = {"deck": dict.fromkeys(Rules().deck, 0) | {"coin": 2, "rotate": 1}}
    keys = {"phase": "keep", "faces": ["card", "coin", "coin", "skull"], "discard": ["coin", "coin"]}
    game = Game.from_dict({"rules": rules, "hands": [[], ["rotate"]], **keys}, 0, record=True)
    game.step(2)
    hands = [
        Counter(each.resample(0, seed).view(1)["hand"][0] for seed in range(40))
        for each in (game, Game.from_dict(game.to_dict()))
    ]
    assert hands[0] == {"rotate": 40} and hands[1].keys() == {"rotate", "coin"}


@pytest.mark.parametrize("rules", [MANY_RULES[1], *MANY_RULES[44:48]], ids=label)
def test_a_world_looks_the_same_to_the_seat_and_has_what_it_knows(rules):
    for game in list(map(Game.clone, random_game(rules, 1, record=True)))[:200:9]:
        worlds, known = game.knowledge(1).worlds(np.arange(40)), game.knowledge(1).past.known_cards()
        for games in (worlds, game.to_positions()):
            assert (games.records["hands"][:, : rules.num_players] >= known).all()
        world = Game.from_dict(Game.from_positions(worlds[-1:]).to_dict())  # which checks it
        assert world.view(1) == game.view(1)


def test_worlds_do_not_depend_on_the_real_hidden_cards():
    replay = Replay.of(finished(Rules(3), 0, record=True))
    pairs = zip(replay.follow(), twin_for(replay, 1).follow(), strict=True)
    assert all(game.resample(1, 5).to_dict() == twin.resample(1, 5).to_dict() for game, twin in pairs)
    assert replay.game().knowledge(1).past.adds_to_the_view()
