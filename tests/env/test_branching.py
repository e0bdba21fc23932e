"""`take` copies games, and `resample` deals anew what a seat cannot see."""

import pickle

import numpy as np
import pytest

from bonny_env import BatchEnv, Game, Rules, actions, history
from bonny_env.components import FIRST_CARD_OUTCOME
from bonny_env.engine import code_of
from tests.table import random_actions

#: It is reshuffled every few turns, and half of it steals.
SMALL_DECK = Rules(4, deck=dict.fromkeys(Rules().deck, 1) | {"steal_card": 6}, starting_cards=2)
MIXED = [Rules(2), Rules(4, target_coins=8), SMALL_DECK]


def played(rules, steps=150, games=48, **options):
    batch, rng = BatchEnv(games, rules, seed=0, **options), np.random.default_rng(0)
    out = batch.reset()
    for _ in range(steps):
        out = batch.step(random_actions(out, rng))
    return batch, out


def same(a, b):
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


def replayed(batch, row, rules):
    """The game that all seats' histories tell together."""
    seen = [history.decode(batch.history(seat)[row], seat, rules) for seat in range(rules.num_players)]
    game = Game(rules, 0, explicit_chance=True, record=True)
    for views in zip(*seen, strict=True):
        (game.apply_chance if game.is_chance else game.step)(views[views[0].seat].id)
    return game


def position(game):
    return {key: value for key, value in game.to_dict().items() if key != "luck"}


@pytest.mark.parametrize(
    "options", [{}, pytest.param({"history": 16, "observation": "compact"}, marks=pytest.mark.slow)], ids=str
)
@pytest.mark.parametrize("rules", [Rules(4), MIXED], ids=["uniform", "mixed"])
def test_copies_play_on_as_their_originals_and_leave_them_alone(rules, options):
    (batch, out), rows, rng = played(rules, autoreset=False, **options), [5, 5, -1, 0, 7], np.random.default_rng(1)
    before, copies = batch.snapshot(), batch.take(rows)
    assert np.array_equal(copies.current().observation, out.observation[rows])
    batch.take(rows).resample()
    assert same(before, batch.snapshot())
    for _ in range(300):
        chosen = random_actions(out, rng)
        out, stepped = batch.step(chosen), copies.step(chosen[rows])
        assert all(np.array_equal(whole[rows], part) for whole, part in zip(out, stepped, strict=True))
    assert not options or np.array_equal(copies.history(), batch.history()[rows])


def test_a_copy_of_all_rows_goes_on_to_the_same_next_games():
    batch, _ = played(Rules(4, target_coins=3), 60)
    assert batch.snapshot()["restarted"].any() and same(batch.take(np.ones(48, bool)).snapshot(), batch.snapshot())


def test_copies_from_a_mixed_batch_keep_their_rules_and_the_width_of_the_rewards():
    copies = played(MIXED)[0].take([3, 0, 3])
    for each in (copies, pickle.loads(pickle.dumps(copies))):
        assert each.rules[:3] == (Rules(2),) * 3 and each.current().rewards.shape == (3, 4)
    assert [played(MIXED)[0].take([2, 1]).game(row).rules for row in (0, 1)] == [SMALL_DECK, MIXED[1]]


@pytest.mark.parametrize("rows", [[], [48], [-49], [0.5], [[0]], 3, [True], np.array([2**64 - 1], np.uint64)], ids=str)
def test_rows_that_the_batch_lacks_are_refused(rows):
    with pytest.raises(ValueError, match="rows"):
        played(Rules(4), 0)[0].take(rows)


def test_a_copy_can_wait_at_its_end_and_one_that_waits_cannot_restart():
    batch, rng = played(Rules(4, target_coins=3), 0)[0].take([0, 1], autoreset=False), np.random.default_rng(0)
    while not (out := batch.current()).terminated.all():
        batch.step(random_actions(out, rng))
    assert (batch.resample(out.to_act, seed=0).to_act == -1).all()
    with pytest.raises(ValueError, match="game 1 is over"):
        batch.take([1], autoreset=True)


@pytest.mark.parametrize("length", [0, pytest.param(32, marks=pytest.mark.slow)])
def test_a_seat_cannot_tell_its_world_from_the_real_game(length):
    (batch, _), seats = played(MIXED, history=length), np.arange(48) % 2
    worlds = batch.take(np.arange(48))
    out = worlds.resample(seats, seed=0)
    assert np.array_equal(worlds.observe(seats), batch.observe(seats))
    assert (worlds.state(seats) != batch.state(seats)).any(axis=1).mean() > 0.5
    for row in range(48):
        game = Game.from_dict(worlds.game(row).to_dict())  # which checks it
        assert np.array_equal(game.action_mask(), out.action_mask[row])
    with pytest.raises(ValueError, match="a seat that every table has"):
        worlds.resample(3)
    with pytest.raises(ValueError, match="each of the 48 games, not 3"):
        worlds.resample([0, 1, 0])


def test_worlds_differ_by_row_and_by_seed_and_never_have_the_real_luck():
    batch, _ = played(Rules(4), 0)
    seeds = [batch.snapshot()["seed"]]
    for seed in (0, 1):
        batch.resample(seed=seed)
        seeds.append(batch.snapshot()["seed"])
    assert len(np.unique(seeds)) == 3 * 48


@pytest.mark.parametrize("length", [0, pytest.param(64, marks=pytest.mark.slow)])
def test_hidden_cards_come_as_often_as_they_are_unseen(length):
    batch, _ = played(Rules(4), 0, history=length)
    worlds, own = batch.take(np.zeros(20_000, int)), batch.snapshot()["hands"][0, 0]
    worlds.resample(0, seed=0)
    unseen = np.array(list(Rules().deck.values())) - own
    assert np.allclose(worlds.snapshot()["hands"][:, 1:4].mean(axis=0) / 3, unseen / unseen.sum(), atol=0.006)


def test_worlds_do_not_depend_on_the_real_hidden_cards():
    batch, _ = played(Rules(4))
    twins = batch.take(np.arange(48))
    twins.resample(2, seed=1)
    assert not np.array_equal(twins.state(2), batch.state(2))
    for each in (batch, twins):
        each.resample(2, seed=0)
    assert same(batch.snapshot(), twins.snapshot())


@pytest.mark.slow
@pytest.mark.parametrize("length", [8, 100, 1024])
@pytest.mark.parametrize("rules", [Rules(4), SMALL_DECK], ids=["default", "small deck"])
def test_with_a_history_neither_hands_nor_events_depend_on_the_real_hidden_cards(rules, length):
    batch, _ = played(rules, history=length)
    twins, seen = batch.take(np.arange(48)), batch.history(2)
    twins.resample(2, seed=1)
    assert np.array_equal(twins.history(2), seen) and not np.array_equal(twins.state(2), batch.state(2))
    for each in (batch, twins):
        each.resample(2, seed=0)
    assert same(batch.snapshot(), twins.snapshot())


@pytest.mark.slow
@pytest.mark.parametrize("rules", [Rules(4), SMALL_DECK], ids=["default", "small deck"])
def test_a_worlds_history_is_that_of_a_legal_game_which_leads_to_it(rules):
    batch, _ = played(rules, games=16, history=1024)
    batch.resample(1, seed=0)
    assert all(position(replayed(batch, row, rules)) == position(batch.game(row)) for row in range(16))


@pytest.mark.slow
@pytest.mark.parametrize("length", [4, 30, 200])
def test_in_a_history_that_begins_in_mid_game_no_seat_gives_a_card_that_it_lacks(length):
    batch, thefts = played(SMALL_DECK, 200, games=200, history=length)[0], 0
    batch.resample(0, seed=0)
    for seat in range(4):
        for hand, events in zip(batch.snapshot()["hands"][:, seat].astype(int), batch.history(seat), strict=True):
            for event in reversed(history.decode(events, seat, SMALL_DECK)):
                if event.kind in ("deal", "draw", "theft") and event.id is not None:
                    hand[event.id - FIRST_CARD_OUTCOME] += 1 if event.victim == seat else -1
                    thefts += event.victim == 0
                elif (event.kind, event.seat) == ("action", seat) and actions.MOVES[event.id].card is not None:
                    hand[actions.MOVES[event.id].card] += 1
                assert (hand >= 0).all()
    assert thefts > 0


@pytest.mark.slow
def test_a_history_that_contradicts_its_game_is_refused_and_nothing_changes():
    batch, _ = played(Rules(4), history=256)
    arrays = batch.snapshot()
    batch.restore(arrays | {"logs": np.roll(arrays["logs"], 1, axis=0)})
    before = batch.snapshot()
    with pytest.raises(ValueError, match="its history does not lead to its position"):
        batch.resample(0, seed=0)
    assert same(before, batch.snapshot())


@pytest.mark.slow
def test_a_theft_from_oneself_in_a_damaged_history_moves_no_card():
    batch, _ = played(Rules(4), 0, history=2)
    arrays, seen = batch.snapshot(), batch.observe(0)
    arrays["logs"][:, -2:] = code_of(history.KINDS.index("theft"), 0, FIRST_CARD_OUTCOME + 1, 0)
    batch.restore(arrays)
    batch.resample(0, seed=0)
    assert np.array_equal(batch.observe(0), seen)
