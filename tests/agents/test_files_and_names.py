"""A name means one thing, a file is what was saved, and a journal has one writer."""

import subprocess
import sys

import pytest

import bonny_agents.jax
from bonny_agents import PolicyFile, benchmark, load, match
from bonny_agents.storage.shipped import default_policy
from bonny_env import Rules
from bonny_train import train
from tests.table import SAMPLES

READERS = {
    "load": load,
    "file": PolicyFile.load,
    "jax": bonny_agents.jax.load,
    "match": lambda name: match(name, "random", games=2),
    "mixture": lambda name: load(f"{name}=1+random=1"),
    "init": lambda name: train({"init": name, "steps": 1}),
    "opponents": lambda name: train({"opponents": [name], "steps": 1}),
}


@pytest.fixture
def own_generalist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "generalist").mkdir()
    stored = PolicyFile.load("champion-v0")
    stored.save(tmp_path / "generalist" / "policy.safetensors")
    return stored


@pytest.mark.parametrize("reader", READERS)
def test_a_name_that_is_both_shipped_and_a_run_is_refused_by_every_reader(reader, own_generalist):
    with pytest.raises(ValueError, match=r"write \./generalist for yours, or generalist-v1"):
        READERS[reader]("generalist")


def test_each_of_the_two_can_be_written_and_defaults_mean_the_shipped_one(own_generalist):
    assert PolicyFile.load("./generalist").digest() == own_generalist.digest()
    assert PolicyFile.load("bonny:generalist").digest() == PolicyFile.load("generalist-v1").digest()
    assert match("random", "bonny:generalist", games=2).standings[1].name == "generalist-v1"
    assert load(default_policy(Rules(target_coins=8))).name == "generalist-v1"


@pytest.mark.parametrize("damage", [lambda size: (size // 2, size), lambda size: (size // 2, size // 2 + 4)])
def test_a_policy_file_with_changed_numbers_is_refused(damage, tmp_path):
    PolicyFile.load(SAMPLES / "run").save(path := tmp_path / "policy.safetensors")
    data = bytearray(path.read_bytes())
    first, last = damage(len(data))
    data[first:last] = bytes(last - first)
    assert data != path.read_bytes()
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"damaged.*sha256"):
        load(path)


SECOND_WRITER = """
import sys, bonny_agents
bonny_agents.match("greedy", "random", games=4, journal=sys.argv[1])
"""


@pytest.mark.slow
def test_while_a_match_has_its_journal_another_process_is_refused(tmp_path):
    (tmp_path / "link").symlink_to(journal := tmp_path / "journal")
    others = []

    def start_another(*_):
        if not others:
            command = [sys.executable, "-c", SECOND_WRITER, tmp_path / "link"]
            others.append(subprocess.run(command, capture_output=True, text=True, check=False))

    first = match("greedy", "random", games=40, journal=journal, progress=start_another)
    assert others[0].returncode == 1 and "another match is using the journal" in others[0].stderr
    assert match("greedy", "random", games=40, journal=journal).win_rate == first.win_rate


def test_while_a_benchmark_has_its_journal_another_is_refused(tmp_path):
    def start_another(*_):
        benchmark("greedy", "standard", 2, journal=tmp_path)

    with pytest.raises(ValueError, match="another benchmark is using the journal"):
        benchmark("greedy", "standard", 2, journal=tmp_path, progress=start_another)
