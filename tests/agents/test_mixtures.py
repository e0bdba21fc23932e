"""A mixture's member is drawn for each seat of each game, and plays the whole of it."""

import copy
import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from bonny_agents import Mixture, PolicyFile, Search, TextPolicy, exact, load, match, write_dataset
from bonny_env import MemoryPolicy, PolicyError, Rules, SelfPlayEnv, TransitionEnv, history, observation
from bonny_env.adapters.gymnasium import BonnyVectorEnv

RULES = Rules(3, target_coins=10)
POPULATION = Mixture({"greedy": 1, "heuristic": 3})


class Counting:
    """It counts the games that it joins, and checks that it is told each of them from the deal, with no gap."""

    def __init__(self, dtype=int):
        self.joined, self._dtype = 0, dtype

    def initial_state(self, count):
        return np.zeros((count, 1), self._dtype)

    def act_from(self, state, observation, action_mask, events, rng):
        chosen, is_new = action_mask.argmax(axis=1), state[:, 0] == 0
        first = events[np.arange(len(events)), (events[:, :, 0] >= 0).argmax(axis=1)]
        assert np.array_equal(first[:, 0] == history.KINDS.index("deal"), is_new)
        assert (first[~is_new, 1:3] == np.column_stack([0 * chosen, state[:, 0] - 1])[~is_new]).all()  # its last move
        self.joined += int(is_new.sum())
        return chosen, (chosen[:, None] + 1).astype(self._dtype)


def play(env, steps):
    now = env.reset()
    for _ in range(steps):
        now, _ = env.step(now.action_mask.argmax(axis=1))
    return now


def test_in_a_match_members_join_by_their_weights_and_each_keeps_its_own_memory():
    rare, common = Counting(), Counting(object)
    match("greedy", Mixture([(rare, 1), (common, 3), ("greedy", 4), ("nobody", 0)]), Rules(3), 1500)
    assert [rare.joined / 3000, common.joined / 3000] == pytest.approx([1 / 8, 3 / 8], abs=0.03)


def test_in_an_env_each_seat_draws_for_itself():
    env = SelfPlayEnv(4000, RULES, 0, opponents=["random", POPULATION])
    env.reset()
    arrays = env.snapshot()
    heuristics = arrays["members"][arrays["opponent"] == 1].sum(axis=1)
    assert np.bincount(heuristics) / len(heuristics) == pytest.approx([1 / 16, 6 / 16, 9 / 16], abs=0.03)
    assert not arrays["members"][arrays["opponent"] == 0].any()


@pytest.mark.parametrize("rules", [RULES, [RULES, Rules(2, target_coins=8)]], ids=["uniform", "mixed"])
def test_an_env_with_a_mixture_goes_on_exactly_from_its_snapshot(rules):
    first, second = (
        SelfPlayEnv(32, rules, seed, opponents=Mixture([(Counting(), 1), (POPULATION, 2)])) for seed in (0, 1)
    )
    ours, arrays = play(first, 30), first.snapshot()
    with pytest.raises(ValueError, match="other members"):
        second.restore(arrays | {"members": arrays["members"] + 3})
    theirs = second.restore(arrays)
    for _ in range(80):
        assert np.array_equal(ours.observation, theirs.observation)
        ours, theirs = (env.step(now.action_mask.argmax(axis=1))[0] for env, now in ((first, ours), (second, theirs)))


def test_every_env_with_opponents_takes_one():
    members = [Counting(), Counting()]
    mixture = Mixture([(each, 1) for each in members])
    play(TransitionEnv(16, RULES, 0, opponents=mixture), 10)
    joined = [each.joined for each in members]
    BonnyVectorEnv(64, RULES, opponents=mixture).reset(seed=0)
    assert all(0 < before < each.joined for before, each in zip(joined, members, strict=True))


def test_a_mixture_wins_the_weighted_mean_of_its_members_rates():
    rules = Rules.dice_only(target_coins=5)
    mixture, rates = (
        Mixture({"random": 1, "heuristic": 3}),
        [exact.win_rate(each, "greedy", rules) for each in ("random", "heuristic")],
    )
    assert exact.win_rate(mixture, "greedy", rules) == pytest.approx(np.dot(rates, [0.25, 0.75]))
    low, high = match(mixture, "greedy", rules, 100_000).interval
    assert low < np.dot(rates, [0.25, 0.75]) < high


def test_words_a_name_and_a_function_can_stand_for_one():
    given = [
        POPULATION,
        "greedy=1+heuristic=3",
        " Greedy = 0.5 + HEURISTIC = 15e-1",
        "tests.agents.test_mixtures:POPULATION",
        lambda rules: POPULATION,
        copy.deepcopy(load(POPULATION, RULES)),
    ]
    assert {load(each, RULES).name for each in given} == {"greedy-v0=0.25+heuristic-v0=0.75"}
    assert isinstance(load(POPULATION), MemoryPolicy) and load(Mixture({"greedy": 1}, "mine")).name == "mine"


def test_a_file_among_its_members_gives_the_rules_and_a_path_comes_before_a_mixture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = dataclasses.replace(PolicyFile.load("champion-v0"), rules=Rules(target_coins=5))
    for name in ("lr=0.1.safetensors", "a=1+b=2"):
        stored.save(name)
    assert match("greedy=1+lr=0.1.safetensors=2", "random", games=10).rules == stored.rules
    assert load("a=1+b=2").info.digest == load(stored).info.digest


def test_each_member_gets_its_own_form_of_observation():
    class Compact:
        observation_form = "compact"

        def act(self, seen, action_mask, rng):
            assert seen.shape[1] == observation.COMPACT_SIZE
            return action_mask.argmax(axis=1)

    def floats(seen, mask):
        assert seen.shape == (observation.SIZE,)
        return mask.argmax()

    mixed = match(Mixture([(Compact(), 1), (floats, 1)]), "greedy", RULES, 60)
    assert mixed.win_rate == match(floats, "greedy", RULES, 60).win_rate


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: Mixture({}), "weight above 0"),
        (lambda: Mixture({"greedy": 0}), "weight above 0"),
        (lambda: Mixture({"greedy": -1}), "weight of 'greedy'"),
        (lambda: Mixture({"greedy": float("nan")}), "weight of 'greedy'"),
        (lambda: Mixture(["greedy", "random"]), "takes {name: weight}"),
        (lambda: Mixture([("greedy", 1)] * 1001), "1 to 1,000"),
        (lambda: Mixture([(TextPolicy(str), 1)]), "invalid rate"),
        (lambda: load("greedy=1+gredy=2"), "did you mean 'greedy'"),
        (lambda: load("greedy=1"), "joined by +"),
        (lambda: load("greedy+random"), "have weights"),
        (lambda: load("greedy=-1+random=1+greedy=2"), "weight of 'greedy'"),
        (lambda: load(POPULATION, temperature=1), "takes no temperature"),
        (lambda: Search(RULES, guide=POPULATION), "is a mixture"),
        (lambda: exact.exploitability(POPULATION), "is a mixture"),
    ],
)
def test_what_cannot_work_is_refused(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()


@pytest.mark.parametrize(("answer", "words"), [(69, "illegal action 69"), (-1, "illegal action -1"), (0.0, "integers")])
def test_a_member_at_fault_is_named(answer, words):
    def careless(seen, mask):
        return answer

    with pytest.raises(PolicyError, match=f"'careless', in the mixture .*{words}"):
        match(Mixture([(careless, 1), ("greedy", 1)]), "greedy", RULES, 30)


def test_a_journal_goes_on_with_the_same_weights_alone(tmp_path):
    options = {"rules": RULES, "journal": tmp_path / "journal.jsonl"}
    match(POPULATION, "greedy", games=30, **options)
    assert match("greedy=2+heuristic=6", "greedy", games=60, **options).games == 60
    with pytest.raises(ValueError, match="other weights, layers, settings"):
        match("greedy=1+heuristic=3.001", "greedy", games=90, **options)


@pytest.mark.slow
def test_the_commands_and_a_dataset_take_one(bonny):
    status, printed, _ = bonny("arena", "greedy=1+random=1", "heuristic", "--games", 20, "--json")
    assert status == 0 and json.loads(printed)["standings"][0]["name"] == "greedy-v0=0.5+random-v0=0.5"
    PolicyFile.load("champion-v0", Rules(3)).save("a.safetensors")
    dataset = write_dataset("greedy", "mixed", Mixture([(POPULATION, 1), ("a.safetensors", 1)]), Rules(3), games=3)
    Path("a.safetensors").unlink()
    env, episode = dataset.recover_environment(), dataset[1]
    env.reset(seed=int(next(iter(dataset.storage.get_episode_metadata([1])))["seed"]))
    assert np.array_equal([env.step(action)[0] for action in episode.actions], episode.observations[1:])
