"""Every example and script runs as written. The trainers make a few updates."""

import os
import re
import subprocess
import sys

import pytest

from tests.table import ROOT

pytestmark = pytest.mark.docs


def run(*arguments, venv=None):
    python = ROOT / f".venv-{venv}" / "bin" / "python" if venv else sys.executable
    done = subprocess.run([python, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("aec_loop", "gets +1"),
        ("batch_loop", "wins by seat"),
        ("own_policy", "Careful"),
        ("openspiel_ismcts", "returns"),
    ],
)
def test_example(script, words):
    assert words in run(f"examples/{script}.py")


@pytest.mark.parametrize(
    ("script", "venv"),
    [
        ("maskable_ppo", None),
        pytest.param("torchrl_ppo", "torchrl", marks=pytest.mark.frameworks),
        pytest.param("tianshou_ppo", "tianshou", marks=pytest.mark.frameworks),
        pytest.param("rllib_ppo", "rllib", marks=pytest.mark.ray),
    ],
)
def test_trainer(script, venv):
    assert venv != "rllib" or os.environ.get("BONNY_ISOLATED"), "run this through make test-ray"
    assert re.search(r"2 updates: .*% .* against random", run(f"examples/{script}.py", "--minutes", 0, venv=venv))


@pytest.mark.ray
def test_the_gymnasium_envs_on_gymnasium_1_2():
    assert run("-c", "import gymnasium; print(gymnasium.__version__)", venv="rllib").startswith("1.2")
    assert " passed" in run("-m", "pytest", "--noconftest", "tests/env/test_gymnasium.py", venv="rllib")


@pytest.mark.parametrize("script", ["selfplay", "selfplay_sb3"])
def test_training_script(script, tmp_path):
    (tmp_path / "short.toml").write_text(f"steps = 1\ngames = 16\nfinal_games = 20\nout = '{tmp_path / 'run'}'")
    assert "against heuristic-v0" in run(f"train/{script}.py", tmp_path / "short.toml")


def test_a_short_soak():
    assert "kept every invariant" in run("scripts/soak.py", 5_000_000)
