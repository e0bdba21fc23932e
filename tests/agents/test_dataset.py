import shutil

import minari
import numpy as np
import pytest

from bonny_agents import dataset as datasets, load, write_dataset
from bonny_env import Rules, observation
from tests.agents.test_memory import RULES, assert_told_its_own_past
from tests.table import SAMPLES, Witness


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    return tmp_path / "minari"


def test_each_episode_is_the_policys_game_in_the_recovered_env(bonny, monkeypatch):
    monkeypatch.setattr(datasets, "_AT_ONCE", 4)
    flags = ("--opponents", "greedy,heuristic", "--games", 10, "--seed", 3, "--players", 3, "--max-turns", 20)
    status, out, _ = bonny("dataset", "heuristic", "--id", "bonny/mine", *flags)
    stored = minari.load_dataset("bonny/mine-v0")
    assert status == 0 and "bonny/mine-v0: 10 episodes" in out and list(minari.list_local_datasets()) == [stored.id]
    made_by, rules = stored.storage.metadata["bonny"], Rules(3, max_turns=20)
    assert (made_by["format"], made_by["policy"], made_by["seed"]) == (1, "heuristic-v0", 3)
    assert made_by["opponents"] == ["greedy-v0", "heuristic-v0"] and Rules.from_dict(made_by["rules"]) == rules

    env, policy = stored.recover_environment(), load("heuristic", rules)
    for episode, metadata in zip(stored, stored.storage.get_episode_metadata(range(10)), strict=True):
        masks = episode.infos["action_mask"]
        assert np.array_equal(policy.act(episode.observations[:-1], masks[:-1], None), episode.actions)
        assert np.array_equal(env.reset(seed=metadata["seed"])[0], episode.observations[0])
        for step, action in enumerate(episode.actions):
            seen, *result, info = env.step(action)
            assert result == [episode.rewards[step], episode.terminations[step], episode.truncations[step]]
            assert np.array_equal(seen, episode.observations[step + 1])
            assert np.array_equal(info["action_mask"], masks[step + 1])
        assert any(result[1:])


@pytest.mark.slow
def test_a_policy_with_memory_and_compact_observations():
    stored = write_dataset(witness := Witness(), "mine-v2", rules=RULES, games=6, observation="compact")
    assert_told_its_own_past(witness)
    assert observation.expand(stored[0].observations, RULES).shape[1] == 160


def test_a_dataset_with_an_opponents_file_works_wherever_it_lies(root, tmp_path, monkeypatch):
    run = shutil.copytree(SAMPLES / "run", tmp_path / "run")
    combined = minari.combine_datasets([write_dataset("random", name, run, games=2) for name in ("a", "b")], "both-v0")
    assert combined.total_episodes == 4
    shutil.rmtree(run)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(root.rename(tmp_path / "moved")))
    assert minari.load_dataset("both-v0").recover_environment().unwrapped.rules.num_players == 3
    stored = minari.MinariDataset((tmp_path / "moved" / "a-v0").rename(tmp_path / "alone") / "data")
    env, (metadata,) = stored.recover_environment(), stored.storage.get_episode_metadata([0])
    seen = [env.reset(seed=metadata["seed"])[0], *(env.step(action)[0] for action in stored[0].actions)]
    assert np.array_equal(seen, stored[0].observations) and stored.storage.metadata["minari_version"] == "0.5.4"


def test_nothing_is_overwritten_and_nothing_is_left_half_done(bonny, root):
    write_dataset("random", "mine", games=2)
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    hiding = (("data/a", 'named "data"'), ("ours/data/a", 'named "data"'), ("mine-v0/a", "is a dataset"))
    for name, cause in (("mine-v0", "exists already"), ("../out", "NAMESPACE"), *hiding):
        status, _, errors = bonny("dataset", "greedy", "--id", name)
        assert status == 2 and cause in errors
    with pytest.raises(ZeroDivisionError):
        write_dataset("random", "other", games=5, progress=lambda _: 1 / 0)
    assert {path: path.read_bytes() for path in root.rglob("*") if path.is_file()} == before
    assert [path.name for path in root.iterdir()] == ["mine-v0"]
