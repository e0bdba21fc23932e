"""The array rules are the scalar rules, bit for bit: here in NumPy, and in `test_vector_batch.py` as vector code."""

import numpy as np
import pytest

from bonny_env import Rules, actions
from bonny_env.array_rules import moves, views
from bonny_env.array_rules.games import GameRules, as_game_rules, as_plain_rules, rule_arrays
from bonny_env.array_rules.legal import legal_actions
from bonny_env.array_rules.play import play_move
from bonny_env.array_rules.redeal import redeal
from bonny_env.array_rules.setup import start_game
from bonny_env.array_rules.turn import ending
from bonny_env.engine import FORMS
from bonny_env.rules import FIELD_NAMES
from tests.table import MANY_RULES, assert_same_games, quick_one_in, random_actions, random_rules, scalar_batch


def assert_same_views(games, positions, seats):
    counts = np.array(views.numerators(views.seen_by(games, seats)), np.float32).T
    constant, per_count, per_target = (part[: counts.shape[1]] for part in views.DENOMINATORS)
    floats = counts / (constant + per_count * counts + per_target * games.rules.target_coins[:, None])
    assert np.array_equal(floats, positions.observe(seats)[:, : counts.shape[1]])
    assert np.array_equal(np.array(views.compact(games, seats)).T, positions.observe(seats, form=FORMS["compact"]))


@pytest.mark.parametrize("seats", quick_one_in(3, [2, 3, 4, 5]))
def test_they_deal_play_allow_and_show_what_the_scalar_rules_do(seats):
    listed = random_rules(400, seats, seed=seats) + [rules for rules in MANY_RULES if rules.num_players <= seats]
    batch, rng, played = scalar_batch(len(listed), listed, 0, autoreset=False), np.random.default_rng(0), set()
    out, positions = batch.reset(), batch._batch.games
    games = start_game(as_game_rules(rule_arrays(listed)), positions.seeds.copy(), seats)
    for step in range(150):
        assert_same_games(games, positions)
        assert np.array_equal(np.array(legal_actions(games)).T, out.action_mask)
        assert np.array_equal(ending(games), (out.terminated, out.truncated))
        if step % 5 == 0:
            assert_same_views(games, positions, rng.integers(positions.num_players).astype(np.uint8))
        chosen, moving = random_actions(out, rng), (rng.random(len(listed)) < 0.95) & (out.to_act >= 0)
        games = play_move(games, np.where(moving, chosen, moves.NO_MOVE).astype(np.uint8))
        out = batch.step(chosen, where=moving)
        played |= {actions.MOVES[action].kind for action in chosen[moving]}
    assert played == set(actions.Kind) and out.terminated.any() and out.truncated.any()


@pytest.mark.parametrize("observer", [0, 1])
def test_they_resample_as_the_scalar_rules_do(observer):
    batch, rng = scalar_batch(300, random_rules(300, 5, seed=9), 0), np.random.default_rng(0)
    out = batch.reset()
    for _ in range(20):
        out = batch.step(random_actions(out, rng))
    positions, seeds = batch._batch.games, rng.integers(2**64, size=300, dtype=np.uint64)
    before = positions.to_arrays(5)
    worlds = redeal(before, np.full(300, observer, np.uint8), seeds)
    assert_same_games(worlds, positions.resample(observer, seeds))
    assert not np.array_equal(worlds.hands, before.hands)


def test_every_field_of_the_rules_is_data_and_comes_back():
    assert GameRules._fields == FIELD_NAMES
    for rules in [Rules(), *random_rules(30, 5, seed=1)]:
        assert (
            as_plain_rules(GameRules(**{name: array[..., 0] for name, array in rule_arrays([rules]).items()})) == rules
        )


def test_the_arithmetic_on_ids_agrees_with_the_table_of_moves():
    ids = np.arange(256).astype(np.uint8)
    for kind in actions.Kind:
        assert ids[moves.is_a(ids, kind)].tolist() == [i for i, move in enumerate(actions.MOVES) if move.kind == kind]
    for action, move in enumerate(actions.MOVES):
        assert actions.slots_in(int(moves.slots_of(ids)[action])) == move.slots
        assert moves.target_of(ids)[action] == (move.target or 0)
        assert move.give is None or tuple(each[action] for each in moves.colours_of(ids)) == (move.give, move.take)
