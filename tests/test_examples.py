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
        ("mctx_search 3", "The search won"),
        ("one_ply_search --games 64", "The search won"),
        ("count_cards", "card counter: "),
        ("clone_champion --games 100 --epochs 1", "clone: "),
        ("openspiel_nfsp --episodes 100 --games 10", "NFSP: "),
    ],
)
def test_example(script, words):
    assert words in run(f"examples/{script.split()[0]}.py", *script.split()[1:])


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


def test_mirror_descent_gets_less_exploitable_than_the_heuristic(tmp_path):
    printed = run("examples/magnetic_mirror_descent.py", "--steps", 1_000_000, "--out", tmp_path)
    *_, learned, heuristic = map(float, re.findall(r"([\d.]+) points", printed))
    assert learned < heuristic


def test_the_lstm_predicts_aims_better_than_a_blind_guess(tmp_path):
    printed = run("examples/predict_aims.py", "--steps", 150_000, "--out", tmp_path)
    assert float(re.search(r"is ([\d.]+) nats", printed)[1]) < 1.1 and "game by game" in printed


def test_the_belief_head_beats_the_decks_odds(tmp_path):
    printed = run("examples/belief_head.py", "--steps", 700_000, "--out", tmp_path)
    learned, odds = map(float, re.findall(r"([\d.]+) by the", printed))
    assert learned < odds - 0.03


def test_psro_prints_each_rounds_gain(tmp_path):
    printed = run("examples/psro.py", "--rounds", 2, "--steps", 1_000_000, "--games", 600, "--out", tmp_path)
    gains = list(map(float, re.findall(r"gains (\S+) points", printed)))
    assert len(gains) == 2 and gains[0] > 5


def test_the_dqn_example_learns(tmp_path):
    printed = run("examples/dqn.py", "--steps", 300_000, "--out", tmp_path)
    assert float(re.search(r"against random-v0: ([\d.]+)%", printed)[1]) > 60


@pytest.mark.frameworks
def test_torchrls_own_wrappers_take_each_env():
    code = """
import torch
from torchrl.envs import GymEnv, PettingZooWrapper, check_env_specs

from bonny_env import bonny_v0

options = {"target_coins": 5, "illegal_action": "default", "categorical_action_encoding": True}
single = GymEnv("bonny_env:Bonny-v0", **options)
check_env_specs(single)
print(single.rollout(500)["next", "done"][-1].item())
vector = GymEnv("bonny_env:Bonny-v0", num_envs=2, **options)
print(vector.rollout(40, break_when_any_done=False)["next", "done"].any().item())
for make in (bonny_v0.env, bonny_v0.parallel_env):
    zoo = PettingZooWrapper(make(target_coins=5), use_mask=True, categorical_actions=True)
    print(zoo.rollout(500)["next", "done"][-1].item())
"""
    assert run("-c", code, venv="torchrl").split().count("True") == 4


@pytest.mark.frameworks
def test_the_docs_centralised_critic_reads_all_hands_and_gets_a_gradient():
    (code,) = re.findall(r"(?s)```py\n(.*?)```", (ROOT / "docs" / "frameworks.md").read_text("utf-8"))
    checks = """
print(by_seat[0][0].weight.grad[:, 207:228].abs().sum().item() > 0, rollout["next", "done"].any().item())
print(rollout["advantage"].shape == (256, 3, 1), all(each.grad.any() for each in actor.parameters()))
"""
    assert run("-c", code + checks, venv="torchrl").split()[-4:] == ["True"] * 4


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


def test_the_recurrent_network_in_jax_learns_and_is_benchmarked():
    printed = run("examples/jax_strangers.py", "--updates", 20, "--games", 240)
    rates = list(map(float, re.findall(r"([\d.]+)%", printed.splitlines()[1])))
    assert rates[-1] > rates[0] + 3 and "game 8: " in printed


@pytest.mark.language_model
def test_grpo_takes_the_rows_and_the_reward_as_they_are(tmp_path):
    printed = run("examples/trl_grpo.py", "--steps", 2, "--test-rows", 4, "--layers", 1, "--out", tmp_path, venv="trl")
    assert printed.count("Regret: ") == 2 and "rewards/move_reward/mean" in printed


@pytest.mark.language_model
def test_rows_come_back_whole_from_hugging_faces_datasets(tmp_path):
    code = """
import sys
import datasets
from bonny_agents import text
from bonny_env import Game, Rules

mix = [Rules.dice_only(target_coins=5), Rules(3, first_player=1, target_coins=5, sides={"red": (3, 1, 1, 1)})]
rows = text.decisions(mix, 8, simulations=20)
text.write_decisions(rows, sys.argv[1] + "/rows.jsonl")
stored = datasets.Dataset.from_json(sys.argv[1] + "/rows.jsonl", cache_dir=sys.argv[1])
for each in (datasets.Dataset.from_list(rows), stored):
    positions = [Game.from_dict(row["position"]).to_dict() for row in each]
    print(positions == [row["position"] for row in rows], str(text.baselines(each)) == str(text.baselines(rows)))
"""
    assert run("-c", code, tmp_path, venv="trl").split() == ["True"] * 4


@pytest.mark.language_model
def test_a_real_language_model_plays():
    printed = run("examples/hugging_face.py", "--games", 4)
    legal, choices = map(int, re.search(r"(\d+) legal answers at (\d+) choices", printed).groups())
    assert legal > choices / 2 and f"no legal answer at {1 - legal / choices:.1%}" in printed
