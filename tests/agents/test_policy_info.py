"""A policy says what it is, and what is not known to be the same is kept apart."""

import dataclasses
import pickle

import numpy as np
import pytest
from torch import nn

from bonny_agents import Mixture, PolicyFile, Search, TextPolicy, benchmark, load, match, rate_replays
from bonny_agents.policies.bots import HeuristicBot
from bonny_agents.storage.shipped import SHIPPED
from bonny_env import PolicyInfo, Replay, RuleRange, Rules, SelfPlayEnv
from bonny_train import TorchPolicy

SHORT = Rules(target_coins=5)
pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")


class Plain:
    def act(self, seen, masks, rng):
        return masks.argmax(axis=1)


def last(seen, mask):
    return np.flatnonzero(mask)[-1]


def with_activation(activation):
    stored = PolicyFile.load("champion-v0")
    return dataclasses.replace(stored, architecture=stored.architecture | {"activation": activation})


def test_loading_fills_one_frozen_record():
    champion = load("champion")
    assert champion.info is champion.info == pickle.loads(pickle.dumps(champion)).info
    assert (champion.info.name, champion.info.rules, champion.info.observation_form) == (
        "champion-v1",
        Rules(),
        "float",
    )
    assert champion.info.repeatable and champion.info.thread_safe and not champion.info.remembers_series
    assert load(Plain()).info == PolicyInfo(name="Plain") and load(last).info == PolicyInfo(name="last")
    assert not load(TextPolicy(str)).info.repeatable
    with pytest.raises(dataclasses.FrozenInstanceError):
        champion.info.name = "other"


def test_a_declaration_and_the_short_ways_fill_it_alike():
    class Declared(Plain):
        info = PolicyInfo(name="mine", rules=SHORT, observation_form="compact", repeatable=False)

    class Short(Plain):
        info = PolicyInfo(repeatable=False)
        name, rules, observation_form = "mine", SHORT, "compact"

    assert load(Declared()).info == load(Short()).info == Declared.info
    assert match(Declared(), "random", games=2).rules == SHORT


def test_a_function_and_a_subclass_of_ours_can_declare_too():
    def function(seen, mask):
        return mask.argmax()

    class Model(TextPolicy):
        info = PolicyInfo(name="mine")

    function.info = PolicyInfo(name="mine", repeatable=False)
    assert load(function).info == function.info
    assert not Model(str).info.repeatable and match(Model(lambda _: "", SHORT), "random", games=2).invalid_rates == {
        "mine": 1
    }


def test_a_policy_that_is_frozen_or_has_its_own_use_for_info_plays_and_is_left_alone():
    @dataclasses.dataclass(frozen=True)
    class Frozen(Plain):
        name: str = "frozen"

    busy = Plain()
    busy.info = {"calls": 0}
    assert [each.name for each in match(Frozen(), busy, SHORT, 2).standings] == ["frozen", "Plain"]
    assert busy.info == {"calls": 0}


@pytest.mark.parametrize("fields", [{"name": 3}, {"repeatable": "no"}, {"rules": 2}])
def test_a_wrong_declaration_is_refused_by_its_field(fields):
    with pytest.raises((ValueError, TypeError), match=next(iter(fields))):
        PolicyInfo(**fields)


def test_a_digest_changes_with_all_that_decides_the_moves_and_with_nothing_else(tmp_path):
    PolicyFile.load("champion-v0").save(tmp_path / "copy.safetensors")
    different = [
        *(load(name, Rules(3)) for name in SHIPPED if name != "optimal-v0"),
        *(load(name, SHORT) for name in ("heuristic", "generalist")),
        *(load(with_activation(activation)) for activation in ("relu", "tanh")),
        load("champion-v0", temperature=0.5),
        *(Search(Rules(), **options) for options in ({}, {"simulations": 9}, {"guide": "greedy"})),
        *(load(Mixture({"greedy": 1, "random": weight})) for weight in (1, 2)),
    ]
    digests = {policy.info.digest for policy in different}
    assert None not in digests and len(digests) == len(different)
    assert len({load(each).info.digest for each in ("champion-v0", tmp_path / "copy.safetensors")}) == 1
    assert load(load("generalist"), SHORT).info == load("generalist", SHORT).info


def test_the_record_follows_an_assignment():
    policy = load("champion")
    digest = policy.info.digest
    policy.name = "renamed"
    assert (policy.info.name, policy.info.digest) == ("renamed", digest)
    policy.temperature = 1.0
    assert policy.info.digest == load("champion", temperature=1).info.digest
    function = load(last)
    function.name = "renamed"
    assert match(function, "random", SHORT, 2).standings[0].name == "renamed"


def test_nothing_with_code_of_the_users_in_it_has_a_digest():
    class Subclass(HeuristicBot):
        pass

    class Wrapper:
        def __init__(self):
            self.inner = load("champion")
            self.act = self.inner.act

        def __getattr__(self, name):
            return getattr(self.inner, name)

    class Forger(Plain):
        info = PolicyInfo(digest="0" * 16)

    patched = load("greedy")
    patched.act = Plain().act
    users = [Subclass(Rules()), Wrapper(), Forger(), patched, TorchPolicy(nn.Linear(160, 70), Rules())]
    for policy in (*users, Search(Rules(), guide=Plain()), Mixture([("greedy", 1), (last, 1)])):
        assert load(policy).info.digest is None and not load(policy).info.thread_safe


def test_a_benchmark_rates_one_version_of_a_file_that_changes(tmp_path):
    def replace_the_file(*_):
        with_activation("tanh").save(path)

    for given in ("{}", "{}=1+greedy=1"):
        with_activation("relu").save(path := tmp_path / "policy.safetensors")
        expected = benchmark(given.format(path), "standard", 40)
        assert benchmark(given.format(path), "standard", 40, progress=replace_the_file) == expected


def test_a_benchmark_counts_no_policy_twice(tmp_path):
    PolicyFile.load("generalist").save(tmp_path / "policy.safetensors")
    pairs = [(str(tmp_path), f"{tmp_path}/"), (tmp_path, "generalist"), ("greedy", "greedy-v0"), (Plain(),) * 2]
    for pair in pairs:
        with pytest.raises(ValueError, match="given twice"):
            benchmark(list(pair), "standard", 4)
    assert len(benchmark([Plain(), Plain()], "standard", 4).runs) == 2


def test_rating_keeps_different_policies_of_one_name_apart(tmp_path):
    declared = Plain()
    declared.name = "mine"
    file = tmp_path / "policy.safetensors"
    for seed, (activation, function) in enumerate(
        [("relu", last), ("tanh", lambda _, mask: mask.argmax()), ("relu", last)]
    ):
        with_activation(activation).save(file)
        for policy in (file, declared, lambda seen, mask, play=function: play(seen, mask)):
            match(policy, "greedy", SHORT, 2, seed, record=tmp_path / "games")
    seats = {name: each.seats_filled for name, each in rate_replays(tmp_path / "games").players.items()}
    lambdas = {"<lambda>": 2, "<lambda> (2)": 2, "<lambda> (3)": 2}
    assert seats == {str(file): 4, f"{file} (2)": 2, "mine": 6, "greedy-v0": 18, **lambdas}
    assert Replay.load(tmp_path / "games" / "game-0001.json").digests == (load(file, SHORT).info.digest, None)


@pytest.mark.parametrize(
    "other",
    [
        {"opponents": ["random", Mixture({"greedy": 1, "random": 1})]},
        {"opponents": ["random", Mixture({"greedy": 1, "heuristic": 9})]},
        {"opponents": ["greedy", Mixture({"greedy": 1, "heuristic": 1})]},
        {"opponent_weights": [1, 9]},
    ],
)
def test_a_snapshot_goes_on_only_against_its_own_opponents(other):
    options = {"opponents": ["random", Mixture({"greedy": 1, "heuristic": 1})]}
    env, another = SelfPlayEnv(8, SHORT, 0, **options), SelfPlayEnv(8, SHORT, 0, **options | other)
    decisions, snapshot = env.reset(), env.snapshot()
    with pytest.raises(ValueError, match=r"other opponents.*set_opponents"):
        another.restore(snapshot)
    another.set_opponents(["random-v0", "greedy=2+heuristic=2"], [3, 3])
    assert np.array_equal(another.restore(snapshot).observation, decisions.observation)


def test_a_range_can_be_a_plain_list():
    listed = [Rules(2), Rules(4, target_coins=9), Rules(4, target_coins=9)]
    rule_range = RuleRange.of_list(listed)
    drawn = rule_range.draw(300, seed=0)
    assert set(drawn) == set(listed) and 70 < drawn.count(Rules(2)) < 130
    assert rule_range.table_sizes == [2, 4] and rule_range.is_varied and rule_range != RuleRange(Rules(2))
    assert listed[1] in rule_range and len(rule_range.outside(Rules(4))) == 1
    assert set(rule_range.draw(20, 0, hold_out=[Rules(2)])) == {listed[1]}
    assert RuleRange.of_list([SHORT]) == RuleRange(SHORT)


def test_a_range_never_draws_what_it_holds_out():
    rule_range = RuleRange(SHORT, {"target_coins": "5..7"}, hold_out=[Rules(target_coins=6)])
    assert {rules.target_coins for rules in rule_range.for_env(50, 0)} == {5, 7}
    assert RuleRange(SHORT).for_env(50, 0) == SHORT


class Forwarding:
    def __init__(self, inner, name=None):
        self._inner = inner
        if name:
            self.info = PolicyInfo(name=name, repeatable=False)

    def __getattr__(self, name):
        return getattr(self._inner, name)

    def act(self, seen, masks, rng):
        return masks.argmax(axis=1)


class Unrepeatable(Plain):
    info = PolicyInfo(name="moody", repeatable=False)


class Bolder(HeuristicBot):
    pass


def test_a_wrappers_own_name_wins_over_one_that_it_forwards():
    inner = Plain()
    inner.name = "inner"
    for wrapped in (load("heuristic"), inner):
        assert load(Forwarding(wrapped, "outer")).info.name == "outer"


@pytest.mark.parametrize("shipped", ["heuristic", "random", "train-next-v0"])
def test_rate_does_not_pool_a_wrapper_with_the_shipped_policy_in_it(tmp_path, shipped):
    for policy in (shipped, Forwarding(load(shipped, SHORT))):
        match(policy, "greedy", SHORT, games=2, record=tmp_path)
    assert len(rate_replays(tmp_path).players) == 3


def test_a_subclass_of_a_bot_has_no_chosen_name():
    assert Bolder(SHORT).info.chosen_name is None


def test_rate_pools_the_recordings_of_one_journal(tmp_path):
    for games in (2, 6):
        match(last, "greedy", SHORT, games=games, journal=tmp_path / "journal", record=tmp_path / "games")
    assert len(rate_replays(tmp_path / "games").players) == 2


@pytest.mark.parametrize("options", [{"frozen": True}, {"slots": True}, {"frozen": True, "slots": True}])
def test_a_policy_that_takes_no_new_attribute_plays(options):
    @dataclasses.dataclass(**options)
    class Closed:
        def act(self, seen, masks, rng):
            return masks.argmax(axis=1)

    assert match(Closed(), "random", SHORT, games=2).games == 2


def test_a_subclass_fills_fields_by_its_attributes():
    class Mine(Search):
        name = "mine-v1"
        observation_form = "compact"

    policy = Mine(SHORT, simulations=8)
    assert (policy.info.chosen_name, policy.info.observation_form) == ("mine-v1", "compact")
    policy.name = "mine-v2"
    assert policy.info.name == "mine-v2"


@pytest.mark.parametrize("around", [lambda part: load(Mixture([(part, 1)])), lambda part: Search(Rules(), guide=part)])
def test_a_digest_follows_a_change_in_a_part(around):
    part = load("champion")
    whole = around(part)
    before = whole.info.digest
    part.temperature = 1.0
    assert whole.info.digest not in (before, None)


def test_a_journal_sees_the_other_members_beside_one_that_is_not_repeatable(tmp_path):
    def play(rival, games):
        mixture = Mixture([(Unrepeatable(), 1), (rival, 1)], name="crowd")
        return match(mixture, "random", SHORT, games=games, journal=tmp_path / "journal")

    play("greedy", 2)
    assert play("greedy", 4).games == 4
    with pytest.raises(ValueError, match="not the policy that this began with"):
        play("heuristic", 6)


def test_an_import_path_names_a_language_model(tmp_path, monkeypatch):
    source = "import bonny_agents, bonny_env\nmodel = bonny_agents.TextPolicy(lambda prompt: '', bonny_env.Rules())"
    (tmp_path / "my_model.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert load("my_model:model").info.chosen_name == "my_model:model"


def test_a_snapshot_tells_a_list_of_opponents_from_a_mixture_of_them():
    listed = SelfPlayEnv(4, Rules(3), opponents=[["greedy", "random"]])
    listed.reset()
    mixed = SelfPlayEnv(4, Rules(3), opponents=[Mixture({"greedy": 1, "random": 1})])
    with pytest.raises(ValueError, match="other opponents"):
        mixed.restore(listed.snapshot())
