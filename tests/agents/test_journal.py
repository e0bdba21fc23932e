"""A resumed result belongs to the policies, the rules and the seed that it names, and no deal is played twice."""

import dataclasses
import json
import os
import random
import shutil
from unittest import mock

import numpy as np
import pytest

from bonny_agents import Mixture, PolicyFile, TextPolicy, load, match, tournament
from bonny_agents.arena.play import deals
from bonny_env import PolicyError, PolicyInfo, Rules, actions
from bonny_env.errors import UnsavedWarning
from tests.release import stored_215ee94 as stored
from tests.release.test_215ee94 import RELEASE
from tests.table import Witness, full_disk

SHORT = Rules(target_coins=5)


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


@pytest.fixture
def played():
    """Gives the number of deals that have been played so far."""
    with mock.patch.object(deals, "_played", wraps=deals._played) as spy:
        yield lambda: sum(call.args[0].deals for call in spy.call_args_list)


def first(observation, action_mask):
    return action_mask.argmax()


def last(observation, action_mask):
    return np.flatnonzero(action_mask)[-1]


def named(policy, name, **declared):
    policy = load(policy, SHORT)
    policy.info = PolicyInfo(name=name, **declared)
    return policy


class Tiring:
    """It plays otherwise from a late choice of each game on."""

    def __init__(self, after):
        self.after = after

    def initial_state(self, count):
        return np.zeros(count, int)

    def act_from(self, state, seen, masks, events, rng):
        return np.where(state < self.after, masks.argmax(axis=1), 69 - masks[:, ::-1].argmax(axis=1)), state + 1


class Sampling:
    def act(self, seen, masks, rng):
        return (masks * rng.random(masks.shape)).argmax(axis=1)


def champion_with(activation):
    stored = PolicyFile.load("champion-v0")
    return load(dataclasses.replace(stored, architecture=stored.architecture | {"activation": activation}), SHORT)


def at_random(chance):
    """With a generator of its own, so that its moves never repeat."""
    rng = random.Random(0)
    return lambda seen, mask: (first if rng.random() < chance else last)(seen, mask)


def model(answer, **options):
    return TextPolicy(lambda _: answer, SHORT, concurrency=1, **options)


def resumes(before, after, journal):
    expected = match(before, "greedy", SHORT, 4, journal=journal)
    return match(after, "greedy", SHORT, 4, journal=journal).win_rate == expected.win_rate


@pytest.mark.slow
def test_it_goes_on_after_ctrl_c_to_the_same_result(tmp_path, journal, played):
    def stop_late(_):
        if played() > 50 + 32:
            raise KeyboardInterrupt

    options = {"rules": SHORT, "games": 100, "adjust": True, "keep_outcomes": True, "record_deals": 2}
    expected = match(Witness(), "random", journal=tmp_path / "whole", record=tmp_path / "a", **options)
    with pytest.raises(KeyboardInterrupt):
        match(Witness(), "random", journal=journal, record=tmp_path / "b", progress=stop_late, **options)
    journal.write_bytes(b"\xef\xbb\xbf" + journal.read_bytes().replace(b"\n", b"\r\n\r\n") + b'\n{"part":[32,1],"cou')
    before, result = played(), match(Witness(), "random", journal=journal, record=tmp_path / "b", **options)
    assert result == expected and np.array_equal(result.adjusted.outcomes, expected.adjusted.outcomes)
    assert played() - before == 18
    assert [each.path.read_text() for each in result.replays] == [each.path.read_text() for each in expected.replays]


@pytest.mark.slow
def test_each_deal_is_played_once_and_saved_once_however_the_games_change(tmp_path, journal, played):
    bots, counts = ["greedy", "heuristic", "greedy"], (20, 30, 40, 14, 70, 36)
    results = [tournament(bots, SHORT, games, journal=journal, record=tmp_path, record_deals=30) for games in counts]
    assert played() == 35 and len(list(tmp_path.glob("game-*.json"))) == 60
    assert [each.path for each in results[4].replays] == sorted(tmp_path.glob("game-*.json"))
    assert results == [tournament(bots, SHORT, games) for games in counts]


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (lambda: lambda o, m: first(o, m), lambda: lambda o, m: last(o, m), "another move in"),
        (lambda: named(first, "mine"), lambda: named(last, "mine"), "another move in"),
        (lambda: named(first, "mine"), lambda: named(first, "yours"), "that was 'mine'"),
        (lambda: at_random(0.5), lambda: at_random(0.6), r"PolicyInfo\(name='<lambda>', repeatable=False\)"),
        (lambda: named(first, "a", repeatable=False), lambda: named(first, "b", repeatable=False), "that was 'a'"),
        (lambda: named(first, None, repeatable=False), lambda: named(first, None, repeatable=False), "no name"),
        (lambda: model("1"), lambda: model("1"), "give it name='lambda'"),
        (lambda: model("1", name="m"), lambda: model("1", name="n"), "that was 'm'"),
        (lambda: load("champion-v0", SHORT), lambda: named("champion", "champion-v0"), "other weights"),
        (lambda: champion_with("relu"), lambda: champion_with("tanh"), "other weights, layers"),
        (lambda: load("champion", SHORT), lambda: load("champion", SHORT, temperature=0.01), "settings"),
        (lambda: load("heuristic", SHORT), lambda: named(first, "heuristic-v0"), "or code"),
        (lambda: Mixture([(first, 1), ("random", 1)]), lambda: Mixture([(last, 1), ("random", 1)]), "another move"),
    ],
)
@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@pytest.mark.slow
def test_another_policy_is_refused(before, after, message, journal):
    match(before(), "greedy", SHORT, 4, journal=journal)
    kept = journal.read_bytes()
    with pytest.raises(ValueError, match=message):
        match(after(), "greedy", SHORT, 4, journal=journal)
    assert journal.read_bytes() == kept


def test_a_change_that_shows_in_few_positions_is_caught(journal):
    def keeps_forbidden(seen, mask):
        return actions.FORBIDDEN if mask[actions.FORBIDDEN] else first(seen, mask)

    with pytest.raises(ValueError, match="another move in"):
        resumes(named(first, "mine"), named(keeps_forbidden, "mine"), journal)


def test_a_change_that_shows_only_late_in_a_game_is_caught(journal):
    match(Tiring(1000), "greedy", games=32, journal=journal)
    assert match(Tiring(1000), "greedy", games=32, journal=journal).games == 32
    with pytest.raises(ValueError, match="another move in"):
        match(Tiring(14), "greedy", games=32, journal=journal)


def test_the_same_policy_is_taken(tmp_path):
    unrepeatable = [named(at_random(chance), "mine", repeatable=False) for chance in (0.8, 0.2)]
    assert resumes(first, lambda seen, mask: first(seen, mask), tmp_path / "function")
    assert resumes(Sampling(), Sampling(), tmp_path / "sampling")
    assert resumes(*(Mixture([(Sampling(), 1), ("random", 1)]) for _ in range(2)), tmp_path / "mixture")
    assert resumes(*unrepeatable, tmp_path / "random")
    assert resumes(at_random(0.5), named(at_random(0.6), "<lambda>", repeatable=False), tmp_path / "declared later")
    assert resumes(model("2"), model("Answer: 2", name="lambda"), tmp_path / "vouched for")


def test_no_rival_is_asked_to_check_a_policy_and_no_model_to_check_itself(journal):
    match(Sampling(), model("2", name="m"), SHORT, 40, journal=journal)
    rival = model("2", name="m")
    assert match(Sampling(), rival, SHORT, 40, journal=journal).games == 40 and rival.choices == 0
    with pytest.raises(ValueError, match="another move in"):
        match(first, rival, SHORT, 40, journal=journal)


def test_moves_are_kept_until_each_policy_has_sat_in_sixteen_deals(journal):
    def play(policy, games):
        return tournament(["greedy", "heuristic", "random", "random", policy], SHORT, games, journal=journal)

    for games in (20, 26, 400):
        play(Sampling(), games)
    kept = [line["moves"] for line in map(json.loads, journal.read_text().splitlines()) if "moves" in line]
    assert 40 <= sum(map(len, kept)) <= 48  # it sits in four of ten deals
    assert play(Sampling(), 400).games == 400
    with pytest.raises(ValueError, match="another move in"):
        play(first, 400)


def test_a_policy_is_still_checked_when_the_line_with_its_moves_was_deleted(journal):
    match(first, "greedy", SHORT, 8, journal=journal)
    header, _, *rest = journal.read_text().splitlines()
    journal.write_text("\n".join([header, *rest]))
    with pytest.raises(ValueError, match="come out differently"):
        match(last, "greedy", SHORT, 8, journal=journal)
    assert match(first, "greedy", SHORT, 8, journal=journal) == match(first, "greedy", SHORT, 8)


@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
def test_a_file_is_known_by_its_weights_wherever_it_lies_and_as_a_guide_too(tmp_path):
    def search():
        return load("search", SHORT, simulations=4, guide=tmp_path / "a.safetensors")

    for name in "ab":
        PolicyFile.load("champion-v0").save(tmp_path / f"{name}.safetensors")
    assert resumes(tmp_path / "a.safetensors", tmp_path / "b.safetensors", tmp_path / "moved")
    assert resumes(search(), search(), tmp_path / "search")
    PolicyFile.load("champion-v1").save(tmp_path / "a.safetensors")
    with pytest.raises(ValueError, match="other weights"):
        match(search(), "greedy", SHORT, 4, journal=tmp_path / "search")


def test_an_outage_in_mid_match_leaves_no_game_in_it(journal):
    calls = iter(range(30))
    with pytest.raises(PolicyError, match="StopIteration"):
        match(TextPolicy(lambda _: f"{2 + 0 * next(calls)}", SHORT, patience=0), "greedy", SHORT, 32, journal=journal)
    assert len(journal.read_text().splitlines()) == 1
    assert match(model("2"), "greedy", SHORT, 4, journal=journal) == match(model("2"), "greedy", SHORT, 4)


def test_another_match_another_file_and_a_full_disk(journal):
    match("greedy", "random", SHORT, 4, journal=journal)
    for changes, field in (({"seed": 1}, "seed"), ({"rules": Rules()}, "target_coins"), ({"adjust": True}, "judge")):
        with pytest.raises(ValueError, match=f"differs in: {field}"):
            match("greedy", "random", games=4, journal=journal, **{"rules": SHORT} | changes)
    with full_disk(), pytest.warns(UnsavedWarning):
        assert match("greedy", "random", SHORT, 40, journal=journal).games == 40
    journal.write_text("my notes")
    with pytest.raises(ValueError, match="no match's journal"):
        match("greedy", "random", SHORT, 4, journal=journal)
    assert journal.read_text() == "my notes"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig"])
def test_it_reads_like_any_text_file_and_its_rules_are_parsed(encoding, journal, played):
    match("greedy", "heuristic", SHORT, 4, journal=journal)
    header, *lines = map(json.loads, journal.read_text().splitlines())
    header["rules"] = {"Target_Coins": 5}  # as if the other fields were new
    journal.write_bytes("\r\n".join(json.dumps(each, sort_keys=True) for each in [header, *lines]).encode(encoding))
    results = [match("greedy", "heuristic", SHORT, 8, journal=journal) for _ in range(2)]
    assert played() == 4 and results == [match("greedy", "heuristic", SHORT, 8)] * 2


@pytest.mark.parametrize("key", ["wins", "seats", "truncated", "outcomes", "shares", "adjusted", "defaults"])
@pytest.mark.parametrize("version", [1, 3])
@pytest.mark.slow
def test_an_edited_count_is_refused(key, version, journal):
    def raised(value):
        return [*value[:-1], raised(value[-1])] if isinstance(value, list) else value + 9

    if version == 1:
        shutil.copy(RELEASE / "bots.jsonl", journal)
    else:
        stored.JOURNALS["bots"](journal)
    header, line, *rest = map(json.loads, journal.read_text().splitlines())
    line[key] = [[5, 0], [0, 0]] if key == "defaults" else raised(line[key])
    journal.write_text("\n".join(map(json.dumps, [header, line, *rest])))
    with pytest.raises(ValueError, match="line 2 is damaged"):
        stored.JOURNALS["bots"](journal)


def test_a_line_from_another_match_is_refused(tmp_path):
    for seed in (0, 1):
        match("greedy", "random", SHORT, 2 + 2 * seed, seed, journal=tmp_path / f"{seed}")
    with (tmp_path / "0").open("a") as file:
        file.write("\n" + (tmp_path / "1").read_text().splitlines()[-1])
    with pytest.raises(ValueError, match="from another match"):
        match("greedy", "random", SHORT, 4, journal=tmp_path / "0")


def test_a_journal_of_format_1_is_checked_by_its_first_deals_and_goes_on(journal):
    def timid(seen, mask):
        return last(seen, mask)

    shutil.copy(RELEASE / "function.jsonl", journal)
    with pytest.raises(ValueError, match="come out differently"):
        match(timid, "greedy-v0", stored.SHORT, 12, journal=journal)
    longer = stored.timid, "greedy-v0", stored.SHORT, 60
    assert [match(*longer, journal=journal) for _ in range(2)] == [match(*longer)] * 2


def test_a_journal_of_format_2_is_checked_by_its_first_deals_and_a_model_by_its_name(tmp_path):
    def going_on(name, *policies, games=60):
        copy = shutil.copy(RELEASE.with_name("6f17888") / f"{name}.jsonl", tmp_path)
        return match(*policies, stored.SHORT, games, journal=copy)

    assert going_on("function", stored.timid, "greedy") == match(stored.timid, "greedy", stored.SHORT, 60)
    with pytest.raises(ValueError, match="come out differently"):
        going_on("function", last, "greedy")
    with pytest.raises(ValueError, match="or code"):
        going_on("function", stored.timid, "heuristic")
    assert going_on("model", stored.model(), "greedy", games=9).games == 9
    with pytest.raises(ValueError, match="that was 'my-model'"):
        going_on("model", TextPolicy(str, stored.SHORT, name="other"), "greedy")


def test_an_older_journal_notices_another_activation_though_its_digest_has_only_the_weights(tmp_path):
    copy = shutil.copy(RELEASE / "tournament.jsonl", tmp_path)
    relu = PolicyFile.load(RELEASE / "mlp")
    tanh = dataclasses.replace(relu, architecture=relu.architecture | {"activation": "tanh"})
    assert tournament(["greedy", "heuristic", relu], stored.SHORT, 48, journal=copy).games == 48
    with pytest.raises(ValueError, match="come out differently"):
        tournament(["greedy", "heuristic", tanh], stored.SHORT, 48, journal=copy)


def test_a_link_stays_a_link_and_a_pipe_is_refused(tmp_path, journal):
    journal.symlink_to(tmp_path / "elsewhere")
    match("greedy", "random", SHORT, 4, journal=journal)
    assert journal.is_symlink() and len((tmp_path / "elsewhere").read_text().splitlines()) == 3
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="no regular file"):
        match("greedy", "random", SHORT, 4, journal=tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()
