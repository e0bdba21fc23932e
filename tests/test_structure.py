"""What `docs/architecture.md` says of the engine's boundary, where import-linter cannot hold it."""

import ast
from collections import Counter

from bonny_env import engine
from tests.table import ROOT

#: What only the modules of `bonny_env` may take from the engine, and the attribute that has the records.
RECORD_LEVEL = {"records", "State", "States", "STORED_FIELDS", "play_move", "write_view", "write_mask"}


def names_in(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) != "bonny_jax":  # it has a State too
            yield node.attr
        elif isinstance(node, ast.ImportFrom) and node.module == "bonny_env.engine":
            yield from (each.name for each in node.names)


def touching_records(*folders):
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    return [path.name for path in paths if RECORD_LEVEL.intersection(names_in(path))]


def test_the_engine_exports_few_names_and_no_tool_for_compiling():
    homes = {getattr(getattr(engine, name), "__module__", "") for name in engine.__all__}
    assert len(engine.__all__) <= 40 and "bonny_env.engine.positions" in homes
    assert not any(home.startswith("bonny_env.compiler") for home in homes)


def test_no_code_outside_bonny_env_touches_a_record():
    assert "snapshot.py" in touching_records("bonny_env")
    assert touching_records("agents", "train", "bonny_app", "examples") == []


def test_no_folder_has_more_than_fifteen_modules():
    sources = [path for root in ("bonny_env", "agents", "train", "bonny_app") for path in (ROOT / root).rglob("*.py")]
    assert max(Counter(path.parent for path in sources).values()) <= 15
