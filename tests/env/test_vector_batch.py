"""`BatchEnv`'s vector code gives what the scalar rules give, at any size and on any processor."""

import os
import platform
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

from bonny_env import BatchEnv, IllegalActionError, Rules
from bonny_env.compiler.lanes import WIDTH
from bonny_env.engine import ScalarBatch, VectorBatch
from tests.table import MANY_RULES, ROOT, finished, python, random_actions, random_rules, scalar_batch

SHORT = Rules(target_coins=5, max_turns=8)


def assert_same(vector, scalar, ours, theirs):
    for name, own, other in zip(ours._fields, ours, theirs, strict=True):
        assert own.tobytes() == other.tobytes(), name
    if vector is not None:
        assert vector._batch.games.records.tobytes() == scalar._batch.games.records.tobytes()
        assert np.array_equal(vector.state(final=True), scalar.state(final=True))


def play_both(games, rules, steps, **options):
    with mock.patch.object(VectorBatch, "pays", return_value=True):
        vector, scalar = BatchEnv(games, rules, 3, **options), scalar_batch(games, rules, 3, **options)
    ours, theirs, rng, ended = vector.reset(), scalar.reset(), np.random.default_rng(0), 0
    for step in range(steps):
        assert_same(None if step % 7 else vector, scalar, ours, theirs)
        chosen, where = random_actions(ours, rng), None if step % 3 else rng.random(games) < 0.7
        ours, theirs = vector.step(chosen, where=where, out=ours), scalar.step(chosen, where=where)
        ended += (ours.terminated | ours.truncated).sum()
        if step % 40 == 39:
            where = rng.random(games) < 0.3
            ours, theirs = vector.reset(where=where), scalar.reset(where=where)
    assert ended
    return vector


def test_it_is_the_default_and_a_history_takes_the_scalar_rules():
    assert type(BatchEnv(1)._batch) is VectorBatch and type(BatchEnv(1, history=1)._batch) is ScalarBatch
    assert (type(BatchEnv(1, Rules(5), skip_forced=True)._batch) is VectorBatch) == (WIDTH >= 32)


@pytest.mark.parametrize("options", [{}, {"skip_forced": True}, {"autoreset": False}], ids=str)
@pytest.mark.parametrize("form", ["float", pytest.param("compact", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "seats", [2, pytest.param(3, marks=pytest.mark.slow), pytest.param(4, marks=pytest.mark.slow), 5]
)
@pytest.mark.slow
def test_mixed_batches_under_random_rules(seats, form, options):
    listed = random_rules(200, seats, seed=seats) + [rules for rules in MANY_RULES if rules.num_players <= seats]
    play_both(700, listed, 200, observation=form, **options)


@pytest.mark.parametrize("games", [1, 2, WIDTH - 1, WIDTH, WIDTH + 1, 9001])
@pytest.mark.parametrize("form", ["float", "compact"])
def test_any_size_on_any_threads_writes_its_own_rows_and_nothing_beyond(games, form):
    batch = play_both(games, SHORT, 70, observation=form, threads=3)
    out = batch.reset()
    rooms = [np.full((games + 2 * WIDTH, *array.shape[1:]), 1, array.dtype) for array in out]
    batch.step(out.action_mask.argmax(axis=1), out=type(out)(*(room[WIDTH:-WIDTH] for room in rooms)))
    assert all((room[:WIDTH] == 1).all() and (room[-WIDTH:] == 1).all() for room in rooms)


@pytest.mark.parametrize("action", [-1, 0, 63, 64, 70, 97, 254, 255, 257, 2**32 + 1, -(2**63), 2**63 - 1])
def test_an_illegal_action_names_the_first_such_game_and_moves_none(action):
    batch, chosen = BatchEnv(9001, SHORT, 0, threads=2), np.ones(9001, np.int64)
    out = batch.reset()
    before, chosen[[8999, 9000]] = [array.copy() for array in out], action
    with pytest.raises(IllegalActionError, match="game 8999"):
        batch.step(chosen, out=out)
    assert all(map(np.array_equal, out, before)) and np.array_equal(batch.observe(), before[0])
    assert not np.array_equal(batch.step(chosen, where=chosen == 1).observation, before[0])


def test_a_finished_game_that_waits_keeps_every_byte():
    data = finished(SHORT, 0).to_dict()
    data["luck"] |= {"throws": 5, "draws": 2}
    batch = BatchEnv(1, SHORT, 0, autoreset=False)
    batch.reset(games=[data])
    batch.step([0])
    assert batch.game(0).to_dict() == data


@pytest.mark.parametrize("history", [0, 1])
def test_after_ctrl_c_in_a_reset_or_a_restore_the_games_that_are_shown_are_those_that_move(history):
    batch = BatchEnv(3, SHORT, 0, history=history)
    batch.reset()
    snapshot = batch.snapshot()
    batch.step([1] * 3)
    for change in (batch.reset, lambda: batch.restore(snapshot)):
        with mock.patch.object(batch._batch, "report", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
            change()
        game = batch.game(0)
        game.step(1)
        batch.step([1] * 3)
        assert batch.game(0).to_dict() == game.to_dict()


@pytest.mark.slow
@pytest.mark.parametrize(("cpu", "features", "width"), [("haswell", "+avx2,+bmi2,+fma", 32), ("generic", "", 16)])
def test_the_same_holds_on_other_processors(cpu, features, width):
    if width > WIDTH or (features and platform.machine() != "x86_64"):
        pytest.skip("this processor could not run that code")
    settings = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    assert python("from bonny_env.compiler.lanes import WIDTH; print(WIDTH)", **settings) == str(width)
    networks = "tests/agents/test_compiled_networks.py::test_compiled_code_computes_what_numpy_does"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, networks]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | settings, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_table_sizes_that_separate_processes_cached_keep_their_own_code(tmp_path):
    code = """
import sys
from bonny_env import BatchEnv, Rules
from bonny_env.engine.batches.vector_batch import _step
batches = [BatchEnv(99, Rules(int(seats)), 0, observation="compact") for seats in sys.argv[1:]]
for batch, out in [(batch, batch.reset()) for batch in batches]:
    print(batch.step(out.action_mask.argmax(axis=1)).observation.sum(), batch.observe(0).sum())
print(sum(_step.stats.cache_misses.values()))
"""
    _, three, four, both = (
        python(code, *seats, NUMBA_CACHE_DIR=str(tmp_path)).split() for seats in ("2", "3", "4", "34")
    )
    assert both == [*three[:2], *four[:2], "0"] and four[2] == "1"
