"""Threads, forks, start-up and the compile cache."""

import errno
import multiprocessing
import re
import runpy
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import grimp
import numba
import numpy as np
import pytest

from bonny_agents import load
from bonny_env import BatchEnv, Rules
from bonny_env.compiler import cache
from bonny_env.engine.record.state import STATE
from tests.table import MANY_RULES, ROOT, finished, python, random_actions


def checksum(games=4096, rules=None):
    batch, rng, total = (
        BatchEnv(games, rules or Rules(3, target_coins=5), seed=1, threads=2),
        np.random.default_rng(0),
        0,
    )
    out = batch.reset()
    for _ in range(60):
        out = batch.step(random_actions(out, rng))
        total = zlib.crc32(b"".join(array.tobytes() for array in out), total)
    return total


def many_games():
    games = [finished(rules, 2**63 + 5) for rules in MANY_RULES[::3]]
    rng = np.random.default_rng(0)
    chosen = load("random").act(None, rng.random((200, 70)) < 0.3, rng).tolist()
    return (
        [(game.to_dict(), game.state().tolist(), game.resample(1, 3).to_dict()) for game in games],
        checksum(4),
        chosen,
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_can_be_started_after_a_batch_has_stepped(method):
    expected = checksum()
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(checksum).get(timeout=120) == expected


@pytest.mark.slow
def test_two_python_threads_can_each_step_a_batch():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(checksum, [4096, 5000])) == [checksum(4096), checksum(5000)]


@pytest.mark.slow
def test_plain_python_plays_the_same_games_without_a_warning():
    code = (
        "from tests.env.test_processes import *; import warnings; warnings.simplefilter('error'); print(many_games())"
    )
    assert python(code, NUMBA_DISABLE_JIT="1") == str(many_games())


def test_a_record_is_small():
    assert STATE.itemsize <= 160


def test_help_loads_neither_numba_nor_torch():
    code = """
import sys
from bonny_app.cli import app
for arguments in (["--help"], ["train", "--help"]):
    app(arguments, standalone_mode=False)
print("loaded:", {"numba", "torch", "ray"} & set(sys.modules))
"""
    assert python(code).endswith("loaded: set()")


@pytest.mark.slow
def test_an_edit_to_any_rule_reaches_a_cached_kernel_and_no_cache_is_needed(tmp_path):
    package = shutil.copytree(ROOT / "bonny_env", tmp_path / "bonny_env", ignore=shutil.ignore_patterns("__pycache__"))
    code = """
from bonny_env import Rules
from bonny_env.engine import position_kernels as kernels
from bonny_env.engine.record import rule_fields
games = rule_fields.blank([Rules()])
kernels.complete(games)
print(games["deck_size"][0], kernels.complete.stats.cache_path is not None)
"""
    assert python(code, cwd=tmp_path) == "55 True"
    cards = package / "engine" / "scalar_rules" / "cards.py"
    cards.write_text(cards.read_text().replace("    game.deck_size = 0\n", "    game.deck_size = 1\n"))
    assert python(code, cwd=tmp_path) == "56 True"

    # Root can write anywhere, so files stand where the cache folders would go.
    shutil.rmtree(package / "engine" / "__pycache__")
    (package / "engine" / "__pycache__").touch()
    assert python(code, cwd=tmp_path, HOME=str(cards), XDG_CACHE_HOME=str(cards), NUMBA_CACHE_DIR="") == "56 False"


def test_an_edit_to_any_compiled_source_renews_the_cache_of_all_that_can_use_it(monkeypatch):
    roots = {"bonny_env": ROOT, "bonny_agents": ROOT / "agents", "bonny_train": ROOT / "train"}
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
        for package, root in roots.items()
        for path in (root / package).rglob("*.py")
    }
    contents = {path: path.read_bytes() for path in paths.values()}
    graph = grimp.build_graph(*roots, cache_dir=None)

    def marked(*decorators):
        pattern = re.compile(rf"^\s*@({'|'.join(decorators)})\b".encode(), re.MULTILINE)
        return {name for name, path in paths.items() if pattern.search(contents[path])}

    engine = {name for name in paths if name.startswith(("bonny_env.engine.", "bonny_env.array_rules."))}
    entry_points = marked("kernel", "chooser")
    parts = marked("rule", "intrinsic", "overload", "lowered_as")
    assert "bonny_env.engine.scalar_rules.turn" in parts and "bonny_agents.kernels.bot_moves" in entry_points

    monkeypatch.setattr(Path, "read_bytes", lambda path: contents[path])
    digest = cache._digest.__wrapped__
    used_in = {paths[name].parent: set(engine) for name in entry_points}
    for name in entry_points:
        used_in[paths[name].parent] |= {name} | (graph.find_upstream_modules(name) & parts)
    for folder, used in used_in.items():
        before = digest(folder)
        for name in used:
            with mock.patch.dict(contents, {paths[name]: contents[paths[name]] + b"#"}):
                assert digest(folder) != before, f"the kernels in {folder.name} would miss an edit to {name}"


def test_a_damaged_cache_is_made_anew_a_full_disk_does_without_and_old_entries_go(tmp_path, monkeypatch):
    def compiled():
        """As a new process would have it."""
        module = runpy.run_path(str(tmp_path / "mine.py"), run_name="tests.table")
        assert module["double"](4) == 8
        return sum(module["double"].stats.cache_hits.values())

    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "mine.py").write_text(
        "from bonny_env.compiler.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    )
    (tmp_path / "__pycache__").mkdir()
    (stale := tmp_path / "__pycache__" / "mine.gone_0123456789ab-2.py311.1.nbc").touch()
    assert [compiled(), compiled()] == [0, 1] and not stale.exists()
    for suffix in ("nbc", "nbi"):
        (path,) = tmp_path.glob(f"__pycache__/*.{suffix}")
        for damage in (path.read_bytes()[:40], b"", b"\0" * 500):
            path.write_bytes(damage)
            assert [compiled(), compiled()] == [0, 1]
    path.write_bytes(b"")
    with mock.patch("os.replace", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        assert [compiled(), compiled()] == [0, 0]


def test_the_cache_serves_neither_other_constants_nor_another_entrys_code(tmp_path, monkeypatch):
    def fresh(**changes):
        """As a new process would have it, after changes in memory."""
        times = runpy.run_path(str(tmp_path / "mine.py"), run_name="tests.table")["times"]
        times.py_func.__globals__.update(changes)
        return times

    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "mine.py").write_text(
        "from bonny_env.compiler.jit import kernel\nBY = (2,)\n@kernel\ndef times(x):\n    return BY[0] * x\n"
    )
    assert [fresh(BY=(3,))(4), fresh()(4), fresh()(0.5)] == [12, 8, 1]
    first, *others = sorted(tmp_path.glob("__pycache__/*.nbc"))
    for path in others:  # as when the index was written, and the data was not
        shutil.copy(first, path)
    assert [fresh()(4), fresh()(0.5)] == [8, 1]


@pytest.mark.slow
def test_dice_that_were_changed_in_memory_do_not_reach_later_processes(tmp_path):
    code = """
import sys
from bonny_env import components
if sys.argv[1] == "green":
    components.STARTING_DICE = (4, 0, 0)
from bonny_env import Game, Rules
game = Game(Rules(first_player=0), 0)
print(game.view(0)["dice"][0].count("green"))
"""
    assert [python(code, dice, NUMBA_CACHE_DIR=str(tmp_path)) == "4" for dice in ("green", "printed")] == [True, False]


@pytest.mark.slow
def test_a_constant_that_was_changed_and_put_back_reaches_no_later_process(tmp_path):
    kernels = "".join(f"@kernel\ndef {name}():\n    return shared()\n" for name in "ab")
    (tmp_path / "mine.py").write_text(
        f"from bonny_env.compiler.jit import kernel, rule\nK = 1\n@rule\ndef shared():\n    return K\n{kernels}"
    )
    python("import mine; mine.K = 100; mine.a(); mine.K = 1; mine.b()", cwd=tmp_path)
    assert python("import mine; print(mine.a(), mine.b())", cwd=tmp_path) == "1 1"
