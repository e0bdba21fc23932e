import copy
import io
import pickle

import numpy as np
import pytest

from bonny_env import BatchEnv, Game, IllegalActionError, Rules
from tests.table import MANY_RULES, label, position, quick_one_in, random_actions

SHORT = Rules(3, target_coins=5)


def same(a, b):
    return all(np.array_equal(x, y) for x, y in zip(a, b, strict=True))


def run(batch, out, steps):
    """Plays by a rule that depends on each game alone, so that batches of any size can be compared."""
    for step in range(steps):
        place = step * 7 % np.maximum(out.action_mask.sum(axis=1), 1)
        out = batch.step((out.action_mask.cumsum(axis=1) > place[:, None]).argmax(axis=1))
    return out


@pytest.mark.parametrize("rules", quick_one_in(3, MANY_RULES[::5]), ids=label)
@pytest.mark.parametrize("skip_forced", [False, True])
def test_a_batch_plays_the_games_that_game_plays(rules, skip_forced):
    batch, rng = BatchEnv(4, rules, skip_forced=skip_forced), np.random.default_rng(0)
    seeds = [0, 1, 2**63, 2**64 - 1]
    out, games = batch.reset(seeds=seeds), [Game(rules, seed) for seed in seeds]
    for _ in range(300):
        chosen = random_actions(out, rng)
        out = batch.step(chosen)
        last, states = batch.observe(1, final=True), batch.state()
        for row, game in enumerate(games):
            game.step(chosen[row])
            while skip_forced and len(game.legal_actions()) == 1:
                game.step(game.legal_actions()[0])
            assert out.rewards[row] == pytest.approx(game.rewards)
            assert (out.terminated[row], out.truncated[row]) == (
                game.winner is not None,
                game.is_over and game.winner is None,
            )
            assert np.array_equal(last[row], game.observe(1))
            if game.is_over:
                assert batch.game(row, final=True).to_dict() == game.to_dict()
                game = games[row] = batch.game(row)
                assert game.to_dict() == Game(rules, int(game.to_dict()["luck"]["seed"])).to_dict()
            assert out.to_act[row] == game.to_act
            assert same(
                (out.observation[row], out.action_mask[row], states[row]),
                (game.observe(game.to_act), game.action_mask(), game.state()),
            )


def test_results_depend_on_neither_threads_nor_batch_size():
    def result(games, threads):
        batch = BatchEnv(games, SHORT, seed=3, threads=threads)
        return run(batch, batch.reset(), 100)

    whole = result(5000, 1)
    assert same(whole, result(5000, 2)) and same(whole, result(5000, 3))
    assert same([array[:7] for array in whole], result(7, 2))


def test_neighbouring_seeds_and_episodes_share_no_games():
    seeds = set()
    for seed in range(3):
        batch = BatchEnv(100, seed=seed)
        for _ in range(3):
            batch.reset()
            seeds.update(batch.snapshot()["seed"].tolist())
    assert len(seeds) == 900
    assert same(batch.reset(seed=0), BatchEnv(100, seed=0).reset())


def test_without_autoreset_a_finished_game_waits_and_pays_once():
    batch, rng, paid = BatchEnv(50, SHORT, 0, autoreset=False), np.random.default_rng(0), 0
    out = batch.reset()
    for _ in range(400):
        out = batch.step(random_actions(out, rng))
        paid += out.rewards
    assert out.terminated.all() and not out.action_mask.any() and (out.to_act == -1).all()
    assert (np.sort(paid) == [-0.5, -0.5, 1]).all()


def test_where_moves_and_resets_only_those_games():
    batch, where = BatchEnv(3, seed=0), np.array([True, False, True])
    first = batch.reset()
    moved = batch.step([1, 99, 1], where=where)
    assert (moved.observation != first.observation).any(axis=1).tolist() == [True, False, True]
    again = batch.reset(where=~where, games=[position(coins=[7, 9])])
    assert batch.game(1).to_dict()["coins"] == [7, 9]
    assert np.array_equal(again.observation[where], moved.observation[where])
    assert np.array_equal(batch.observe(0, where=where), batch.observe(0)[where])


def test_positions_without_luck_take_it_from_the_batchs_seed():
    def seeds(seed):
        batch = BatchEnv(3, seed=seed)
        batch.reset(games=[{"coins": [5, 5]}, {"coins": [5, 5]}, {"luck": {"seed": 7}}])
        return batch.snapshot()["seed"].tolist()

    assert seeds(0) == seeds(0) != seeds(1) and len(set(seeds(0))) == 3 and seeds(0)[2] == 7


def test_arrays_handed_out_stay_as_they_are_unless_passed_back():
    batch = BatchEnv(8, seed=0)
    first = batch.reset()
    kept = copy.deepcopy(first)
    later = run(batch, first, 5)
    assert same(first, kept)
    for array in first:
        array.fill(1)
    assert batch.step(later.action_mask.argmax(axis=1), out=first) is first
    assert np.array_equal(first.observation, batch.observe())


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([1, 1, 2], "game 2: action 2"),
        ([1, -1, 1], "game 1"),
        ([1, 257, 1], "game 1"),
        (np.array([1, 2**63 + 1, 1], np.uint64), "game 1"),
        ([1.0, 1.0, 1.0], "integers"),
        ([True] * 3, "integers"),
        ([1, 1], "shape"),
        ([[1], [1], [1]], "shape"),
        (1, "shape"),
    ],
)
def test_one_bad_action_stops_the_whole_step(actions, message):
    batch = BatchEnv(3, seed=0)
    batch.reset()
    before = batch.snapshot()
    with pytest.raises(IllegalActionError, match=message):
        batch.step(actions)
    assert same(before.values(), batch.snapshot().values())


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("num_games", lambda _: BatchEnv(10**12)),
        ("seats", lambda batch: batch.observe(2)),
        ("seats", lambda batch: batch.state([0, -1, 0])),
        ("where", lambda batch: batch.step([1] * 3, where=[0, 1, 2])),
        ("out.observation", lambda batch: batch.step([1] * 3, out=BatchEnv(2).reset())),
        ("seeds", lambda batch: batch.reset(seeds=[1, 2])),
        ("seed", lambda batch: batch.reset(seeds=np.array([1, 2, -3]))),
        ("other rules", lambda batch: batch.reset(games=[Game(Rules(3))] * 3)),
        ("chance", lambda batch: batch.reset(games=[Game(explicit_chance=True)] * 3)),
        ("is over", lambda batch: batch.reset(games=[{"phase": "over", "winner": 0, "coins": [20, 2]}] * 3)),
        ("index", lambda batch: batch.game(3)),
        ("other rules", lambda batch: BatchEnv(3, SHORT).restore(batch.snapshot())),
        ("shape", lambda batch: BatchEnv(4).restore(batch.snapshot())),
        ("active", lambda batch: batch.restore(batch.snapshot() | {"active": np.full(3, 9, np.uint8)})),
    ],
)
def test_bad_arguments_are_named(message, call):
    batch = BatchEnv(3, seed=0)
    batch.reset()
    with pytest.raises(ValueError, match=message):
        call(batch)


def restored(batch):
    file, other = io.BytesIO(), BatchEnv(len(batch), batch.rules)
    np.savez(file, **batch.snapshot())
    other.restore(np.load(io.BytesIO(file.getvalue())))
    return other


@pytest.mark.parametrize("duplicate", [restored, copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_of_a_batch_goes_on_as_the_original_does(duplicate):
    batch = BatchEnv(3000, SHORT, seed=0)
    out = run(batch, batch.reset(), 30)
    twin = duplicate(batch)
    assert out.terminated.any() and np.array_equal(twin.state(final=True), batch.state(final=True))
    assert same(run(twin, out, 60), run(batch, out, 60))
