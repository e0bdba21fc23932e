import random

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import chisquare

from bonny_env import BatchEnv, Game, Rules, actions
from tests.model import Model
from tests.table import MANY_RULES, any_rules, finished, label, position, random_actions


@pytest.mark.parametrize("rules", MANY_RULES, ids=label)
@pytest.mark.parametrize("seeds", [range(1), pytest.param(range(1, 15), marks=pytest.mark.slow)], ids=len)
def test_the_engine_and_the_model_agree_at_every_step(rules, seeds):
    for seed in seeds:
        compare_with_the_model(rules, seed)


@settings(max_examples=80)
@given(any_rules(), st.integers(0, 99))
def test_they_agree_under_any_rules(rules, seed):
    compare_with_the_model(rules, seed)
    follow_with_the_model(rules, seed)


def compare_with_the_model(rules, seed):
    game, model, rng = Game(rules, explicit_chance=True), Model(rules), random.Random(seed)
    steps = model.play()
    offer = next(steps)
    while True:
        if isinstance(offer, dict):
            assert dict(game.chance_outcomes()) == offer
            choice = rng.choices(list(offer), offer.values())[0]
            game.apply_chance(choice)
        else:
            assert game.legal_actions() == offer
            expected, actual = model.position(), game.to_dict()
            assert {key: actual[key] for key in expected} == expected
            if not offer:
                break
            choice = rng.choice(offer)
            game.step(choice)
        offer = steps.send(choice)
    assert game.is_over


@pytest.mark.parametrize("rules", MANY_RULES[::3], ids=label)
def test_a_game_on_its_own_luck_takes_only_steps_that_the_model_allows(rules):
    follow_with_the_model(rules, 1)


def follow_with_the_model(rules, seed):
    game, model = finished(rules, seed, record=True), Model(rules)
    steps = model.play()
    offer = next(steps)
    for event in game.events():
        assert event.id in offer
        offer = steps.send(event.id)
    assert model.position().items() <= game.to_dict().items()
    assert game.to_dict() == finished(rules, seed).to_dict()


@pytest.mark.slow
@pytest.mark.parametrize(("players", "mean"), [(2, 130.8), (3, 180.7), (4, 229.9), (5, 278.6)])
def test_random_games_have_the_known_length(players, mean):
    batch, rng, steps = BatchEnv(100_000, Rules(players), seed=0, autoreset=False), np.random.default_rng(0), 0
    out = batch.reset()
    while (live := out.to_act >= 0).any():
        steps += live.sum()
        batch.step(random_actions(out, rng), out=out)
    assert steps / 100_000 == pytest.approx(mean, rel=0.005)


def after(action, start, games=60_000):
    batch = BatchEnv(games, start.rules, autoreset=False)
    batch.reset(games=[start] * games, seeds=np.arange(games))
    batch.step(np.full(games, action))
    return batch.snapshot()


def fits(counts, weights):
    weights = np.ravel(weights)
    return chisquare(np.ravel(counts), weights / weights.sum() * np.sum(counts)).pvalue > 0.001


def test_the_four_dice_of_a_throw_are_fair_and_independent():
    faces = after(actions.ROLL, position())["faces"]
    odds = np.einsum("a,b,c,d", [3, 1, 1, 1], [2, 1, 1, 2], [2, 1, 1, 2], [1, 1, 1, 3])
    assert fits(np.bincount(faces @ [64, 16, 4, 1]), odds)


def test_other_dice_fall_by_their_own_sides():
    faces = after(actions.ROLL, position({"sides": {"green": [1, 2, 2, 1], "red": [2, 2, 1, 1]}}))["faces"]
    assert fits(
        np.bincount(faces @ [64, 16, 4, 1]), np.einsum("a,b,c,d", [1, 2, 2, 1], *[[2, 1, 1, 2]] * 2, [2, 2, 1, 1])
    )


def test_a_reroll_is_independent_of_the_throw_before_it():
    batch = BatchEnv(60_000, Rules.dice_only(), seed=0)
    batch.reset()
    legal = batch.step(np.full(60_000, actions.ROLL)).action_mask[:, actions.reroll(0)]
    first = batch.snapshot()["faces"][legal, 0]
    batch.step(np.full(60_000, actions.reroll(0)), where=legal)
    pairs = np.bincount(first * 4 + batch.snapshot()["faces"][legal, 0])
    assert fits(pairs, np.outer(np.bincount(first), [3, 1, 1, 1]))


def test_two_draws_are_fair_and_without_replacement():
    start = position(phase="keep", faces=["card", "card", "skull", "skull"], discard=["coin"] * 8)
    hands = after(actions.STOP, start)["hands"][:, 0]
    deck = np.array([2, 10, 10, 10, 5, 5, 5])
    low, high = hands.astype(bool).argmax(axis=1), 6 - hands[:, ::-1].astype(bool).argmax(axis=1)
    pairs = np.triu_indices(7)
    ways = 2 * np.outer(deck, deck) - np.diag(deck * (deck + 1))
    assert fits(np.bincount(low * 7 + high, minlength=49).reshape(7, 7)[pairs], ways[pairs])


def test_a_theft_takes_each_card_with_the_same_chance():
    start = position(
        phase="respond",
        to_act=1,
        pending=24,
        card_played=True,
        hands=[[], ["coin", "coin", "coin", "rotate", "skulls"]],
    )
    assert fits(after(actions.PASS, start)["hands"][:, 0].sum(axis=0)[[0, 2, 4]], [3, 1, 1])


@pytest.mark.parametrize("players", [2, 3, 5])
def test_the_deal_and_the_roll_off_favour_no_seat(players):
    batch = BatchEnv(60_000, Rules(players), seed=1)
    assert fits(np.bincount(batch.reset().to_act), np.ones(players))
    assert fits(batch.snapshot()["hands"][:, players - 1].sum(axis=0), [10, 10, 10, 10, 5, 5, 5])
