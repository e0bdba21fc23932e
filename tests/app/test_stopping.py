"""A signal ends every command. `benchmarks/stopping.py` times that; here each has an endless job to leave."""

import signal
import subprocess
import sys

import pytest

from bonny_agents import PolicyFile
from tests.table import SAMPLES

pytestmark = pytest.mark.slow
#: Says when the command is at work, by the first call of a function that it needs there.
ANNOUNCING = """
import sys
from bonny_app import cli
from bonny_env.seating import Seating

move, moves = Seating.move, 0

def announcing(*arguments, **keywords):
    global moves
    moves += 1
    if moves == 200:
        print("at work", flush=True)
    return move(*arguments, **keywords)

Seating.move = announcing
cli.main(sys.argv[1:])
"""
ENDLESS = ["--minutes", 1000, "--threads", 1, "--hidden", 8, "--out", "run"]


@pytest.mark.parametrize(
    ("number", "command", "status"),
    [
        (signal.SIGINT, ["arena", "heuristic", "greedy", "--games", "1e10"], 130),
        (signal.SIGTERM, ["arena", "champion", "search", "--games", "1e10"], 130),
        (signal.SIGTERM, ["train", *ENDLESS, "--final-games", "1e8", "--rollout", 4096], 130),
        (signal.SIGINT, ["exploit", "greedy", *ENDLESS, "--games", "1e10"], 130),
        (signal.SIGTERM, ["dataset", "greedy", "--id", "mine", "--games", "1e7"], 130),
        (signal.SIGINT, ["advise", SAMPLES / "position.json", "--simulations", "1e6", "--policy", "random"], 130),
    ],
    ids=lambda each: each[0] if isinstance(each, list) else "",
)
def test_a_signal_ends_it_and_what_was_learned_is_kept(number, command, status, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", ANNOUNCING, *map(str, command)], cwd=tmp_path, **pipes) as process:
        try:
            assert process.stdout.readline() == "at work\n"
            process.send_signal(number)
            _, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == status and "Traceback" not in errors
    assert [path.name for path in tmp_path.iterdir()] == ["run"] * ("--out" in command)
    assert "--out" not in command or PolicyFile.load(tmp_path / "run").origin["algo"] == "ppo"
