"""What users have stored keeps opening, and what they type is read kindly. Never regenerate `samples/`: add to it."""

import base64
import contextlib
import functools
import hashlib
import json
import os
import re
import shutil
import tomllib
from collections import Counter

import minari
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, strategies as st

from bonny_agents import Mixture, PolicyFile, benchmark, compare, crossplay, load, match, rate_replays, review
from bonny_agents.kernels import rival_counts
from bonny_agents.storage import shipped, tensor_file
from bonny_agents.suite.tasks import read_suite
from bonny_agents.text import read_decisions
from bonny_env import BatchEnv, Game, Rules, SelfPlayEnv, bonny_v0, history
from bonny_env.replay import Replay
from bonny_env.support import files
from bonny_train import Config, exploit, stored_config, train
from bonny_train.run.storage.metrics import Metrics
from tests.release.stored_215ee94 import timid
from tests.table import MANY_RULES, SAMPLES, ask_one, python, random_game

POLICY = SAMPLES / "run" / "policy.safetensors"


THREE = Rules(3, target_coins=5)


def digest(values):
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def test_bonny_v0_is_frozen():
    """Which game a seed gives, and what it observes, allows and pays."""
    games = (game for seed, rules in enumerate(MANY_RULES[::3]) for game in random_game(rules, seed))
    assert (
        digest([(game.state().tobytes(), game.legal_actions(), game.rewards) for game in games]) == "288aba0a1549549a"
    )
    assert digest(BatchEnv(5, Rules(3), seed=7).reset().observation.tobytes()) == "657ca8f0db0f59b2"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "moves"),
    [
        ("random-v0", "8e17cf86919bb600"),
        ("greedy-v0", "1918be9b80a08c6c"),
        ("heuristic-v0", "e298dfbb7db6ec87"),
        ("search-v0", "da43448764bc0456"),
    ],
)
def test_the_bots_are_frozen(name, moves):
    played = []
    for rules in [Rules(3, target_coins=6)] if name == "search-v0" else MANY_RULES:
        policy = load(name, rules)
        played += [ask_one(policy, game) for game in random_game(rules, 0) if not game.is_over]
    assert digest(played) == moves


@pytest.mark.parametrize(
    ("name", "digests"),
    [
        ("champion-v1", "d630b71444bce754 c17566b29ecb6fcf f5f0c67a1bf9ab30 38a6cf91657144ec"),
        ("judge-v0", "c2763d0491036caa 0fe81fdba437aaa3 9f805563e5f84119 719f6696c45fd5cf"),
        ("adaptive-v0", "750212479c6227e3 81260de6729d6c50 343c9f1e026bf2c5"),
        ("test-network-v0", "b3c961f6092dea24 1f3d258bd4e6f592 98cf9def78b0a7d3 a6e2af20208744c7"),
        ("generalist-v0", "2481a759cfaa187e"),
        ("generalist-judge-v0", "3355ba96a774aa31"),
        ("generalist-v1", "43c0ae151deb86b3"),
        ("generalist-judge-v1", "9c8cfe3c984901d1"),
        ("adaptive-v1", "b0bbfe977578d0f1"),
    ],
)
def test_the_later_networks_are_frozen(name, digests):
    stored = [path.read_bytes() for path in sorted(shipped.NETWORKS.glob(f"{name}[-.]*"))]
    assert [hashlib.sha256(each).hexdigest()[:16] for each in stored] == digests.split()


def test_the_benchmark_and_its_strangers_are_frozen():
    listed = read_suite("benchmark-v0").tasks
    references, intervals = zip(*(task.reference or (None, None) for task in listed), strict=True)
    tasks = [
        (task.name, task.rules.to_stored(), task.rivals, own) for task, own in zip(listed, references, strict=True)
    ]
    assert digest(list(intervals)) == "ecc87e7708aa9fd5"
    assert digest([tasks, shipped.STRANGERS, shipped.POPULATIONS]) == "bd46519386e8374c"
    bots = [name for name, habit in shipped.STRANGERS.items() if habit.base == "heuristic-v0"]
    assert (
        digest([match(name, "greedy-v0", Rules(4), 40).standings[0].coins_per_turn for name in bots])
        == "70f1e8ea416abd01"
    )


def test_the_second_suite_and_the_drawn_strangers_are_frozen():
    suite = read_suite("benchmark-v1")
    tasks = [vars(task) | {"rules": task.rules.to_stored()} for task in suite.tasks]
    for task in (each for each in tasks if each["track"] == "rules"):
        task["rivals"] = PolicyFile.load(task["rivals"]).digest()
    assert digest([tasks, suite.games, [rules.to_stored() for rules in suite.training_rules]]) == "22ff9839679ec048"

    rng, moves = np.random.default_rng(0), []
    for name in shipped.DRAWN:
        moves.append(load(name).drawn_state(rng.random((200, 5))).tolist())
        moves.append(match("greedy-v0", name, Rules(4), 24, series=2).standings[1].coins_per_turn)
    assert digest(moves) == "43d9bd8885e5441e"


RELATIONAL = {"architecture": "relational", "rule_sets": [THREE, Rules(target_coins=4)], "series": 2, "hidden": [2]}
RELATIONAL |= {"opponents": ["train-strangers-v1"], "habit_weight": 0.3, "eval_against": []}
RELATIONAL |= {"games": 4, "rollout": 8, "steps": 1, "threads": 1}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
def test_a_relational_run_on_a_list_of_rules_and_a_journal_among_drawn_strangers_go_on(tmp_path):
    folder = shutil.copytree(SAMPLES / "run-relational", tmp_path / "run")
    assert PolicyFile.load(folder).rule_sets == tuple(RELATIONAL["rule_sets"])
    assert train(stored_config(folder).updated({"steps": 100}), resume=True).finished
    journal = shutil.copy(SAMPLES / "journal-of-strangers.jsonl", tmp_path)
    kept, again = (
        match("greedy-v0", "test-strangers-v1", THREE, 12, series=2, journal=each) for each in (journal, None)
    )
    assert (kept, kept.by_habit) == (again, again.by_habit)
    assert files.read_text(journal) == files.read_text(SAMPLES / "journal-of-strangers.jsonl")


def test_the_counts_of_rivals_moves_are_frozen_and_a_stored_counting_run_goes_on(tmp_path):
    *_, game = random_game(Rules(4), 0, record=True)
    state = rival_counts.updated(
        rival_counts.initial_state(1),
        game.observe(0)[None],
        history.as_numbers(game.history(0), 0, game.rules)[None],
        4,
    )
    assert digest(np.round(1000 * rival_counts.features(state)).astype(int).tolist()) == "a63bee043d6e181e"

    folder = shutil.copytree(SAMPLES / "run-counting", tmp_path / "run")
    assert match(folder, "random", games=3).games == 3
    assert train(stored_config(folder), resume=True).finished and not list(folder.glob("*-kept-*"))


def test_the_champions_are_frozen():
    stored = [path.read_bytes() for path in sorted(shipped.NETWORKS.glob("champion-v0-*"))]
    assert [hashlib.sha256(each).hexdigest()[:16] for each in stored] == [
        "b00b95ea4ef61e6d",
        "66468e531a83ce6a",
        "1a154bbcd5ceaa8a",
        "60917497a57e0aac",
    ]


@pytest.mark.parametrize(("name", "coins"), [("2p", [7, 20]), ("5p", [8, 5, 2, 5, 5]), ("truncated", [4, 0, 6])])
def test_golden_replays(name, coins):
    replay = Replay.load(SAMPLES / f"replay-{name}.json")
    assert replay.game().is_over and replay.game().view(None)["coins"] == coins
    assert replay.to_json() == (SAMPLES / f"replay-{name}.json").read_text()


def test_a_stored_position_and_snapshot_open():
    assert Game.from_dict(files.read_json(SAMPLES / "position.json")).legal_actions() == [2, 3, 10, 11]
    batch, stored = BatchEnv(3, Rules(target_coins=4)), safetensors.numpy.load_file(SAMPLES / "snapshot.safetensors")
    batch.restore(stored)
    assert all(np.array_equal(array, stored[name]) for name, array in batch.snapshot().items())


def test_a_stored_run_plays_and_resumes(tmp_path):
    seen = Game(Rules(3, target_coins=8), 0).observe(0)[None]
    assert load(POLICY).values(seen)[0] == pytest.approx([0.35609, 0.33088, 0.31303], abs=1e-4)
    run = train(stored_config(shutil.copytree(SAMPLES / "run", tmp_path / "run")), resume=True)
    steps = [json.loads(line)["steps"] for line in (run.folder / "metrics.jsonl").read_text().splitlines()]
    assert run.finished and steps == sorted(set(steps)) and PolicyFile.load(POLICY).origin["steps"] in steps


def test_a_stored_mixed_batch_and_a_run_across_rules_go_on(tmp_path):
    rules = Rules(3, sides={"red": (2, 1, 1, 2)})
    batch = BatchEnv(3, [Rules(target_coins=4), rules.replace(starting_cards=1)])
    batch.restore(safetensors.numpy.load_file(SAMPLES / "snapshot-format-2.safetensors"))
    assert batch.game(1).view(None)["coins"] == [4, 4, 3]

    folder = shutil.copytree(SAMPLES / "run-across-rules", tmp_path / "run")
    values = load(folder, rules).values(Game(rules, 0).observe(0)[None])
    assert values[0] == pytest.approx([0.46848, 0.28333, 0.24819], abs=1e-4)
    assert train(stored_config(folder), resume=True).finished and not list(folder.glob("*-kept-*"))


def test_a_stored_history_a_run_with_memory_and_a_dataset_open(tmp_path, monkeypatch):
    batch = BatchEnv(2, Rules(3), history=8)
    batch.restore(safetensors.numpy.load_file(SAMPLES / "snapshot-with-history.safetensors"))
    last = [event[:3] for event in history.decode(batch.history(0)[0], 0, batch.rules)][-4:]
    assert last == [("throw", 1, 2), ("action", 1, 2), ("action", 1, 17), ("action", 2, 0)]

    folder = shutil.copytree(SAMPLES / "run-with-memory", tmp_path / "run")
    assert match(folder, "random", games=2).games == 2
    assert train(stored_config(folder), resume=True).finished and not list(folder.glob("*-kept-*"))

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(SAMPLES / "minari"))
    dataset = minari.load_dataset("sample-v0")
    assert dataset[0].actions.tolist() == [23, 1, 1, 2, 0, 23, 1, 2, 0]
    assert dataset.recover_environment().reset()[0].dtype == np.uint8


def test_a_stored_symmetric_run_and_a_journal_go_on(tmp_path):
    folder = shutil.copytree(SAMPLES / "run-symmetric", tmp_path / "run")
    assert (stored_config(folder).learn_share, match(folder, "random", games=3).games) == (0.25, 3)
    assert train(stored_config(folder), resume=True).finished and not list(folder.glob("*-kept-*"))

    journal, match_ = (
        shutil.copy(SAMPLES / "journal.jsonl", tmp_path),
        ("greedy-v0", "heuristic-v0", Rules(target_coins=4), 36),
    )
    assert match(*match_, journal=journal) == match(*match_)
    assert files.read_text(journal) == files.read_text(SAMPLES / "journal.jsonl")


@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
def test_a_stored_snapshot_of_series_among_opponents_goes_on():
    opponents = ["greedy-v0", "train-strangers-v1"]
    env = SelfPlayEnv(4, Rules(3, target_coins=4), opponents=opponents, series=2, observation="compact")
    decisions = env.restore(safetensors.numpy.load_file(SAMPLES / "snapshot-of-series.safetensors"))
    assert (decisions.game.tolist(), decisions.game_number.tolist()) == ([1, 3], [1, 0])
    seen = []
    for _ in range(30):
        decisions, _ = env.step(decisions.action_mask.argmax(axis=1))
        seen.append(decisions.observation.tolist())
    assert digest(seen) == "f77d5652acd70ef0"


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("replay-2p.json", Replay.load),
        ("run/config.toml", Config.from_file),
        ("run/metrics.jsonl", lambda path: Metrics(path).rows()),
        ("decisions.jsonl", read_decisions),
        ("journal.jsonl", lambda path: match("greedy-v0", "heuristic-v0", Rules(target_coins=4), 36, journal=path)),
    ],
)
def test_a_file_of_a_later_release_is_refused_by_its_version(name, read, tmp_path):
    later = re.sub(r'(format"? ?[:=] ?)\d', r"\g<1>99", (SAMPLES / name).read_text(), count=1)
    (path := tmp_path / "later").write_text(later)
    with pytest.raises(ValueError, match="format 99"):
        read(path)


@pytest.mark.parametrize("read", [PolicyFile.load, read_decisions])
def test_a_file_above_4_gb_is_refused_unread(read, tmp_path):
    with (path := tmp_path / "large.safetensors").open("wb") as file:
        file.truncate(2**32 + 1)
    with pytest.raises(ValueError, match="limit of 4 GB"):
        read(path)


@pytest.mark.slow
def test_the_reports_keep_their_keys():
    pair, rules = ("greedy-v0", "random-v0"), Rules(target_coins=4)
    now = {
        "match": match(*pair, rules, 2, adjust=True, keep_outcomes=True),
        "compare": compare(*pair, rules, max_games=2),
        "benchmark": benchmark(pair[0], "standard", 1),
        "crossplay": crossplay(pair, rules, 2),
        "exploit": exploit(pair[0], Rules.dice_only(target_coins=4)),
        "rate": rate_replays([Replay.load(SAMPLES / "replay-truncated.json")]),
        "review": review(SAMPLES / "replay-truncated.json"),
    }
    for name, then in files.read_json(SAMPLES / "reports.json").items():
        assert then.keys() <= now[name].to_dict().keys() and now[name].to_dict()["format"] == then["format"]


READERS = {
    "position.json": lambda path: Game.from_dict(files.read_json(path), 0).to_dict(),
    "replay-2p.json": lambda path: Replay.load(path).game().to_dict(),
    "run/config.toml": Config.from_file,
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("coin", "Coin").replace("rules", "RULES").replace("keep", "Keep").encode(),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16-without-bom", "letter-case"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, save, tmp_path):
    (path := tmp_path / "Änne's file.txt").write_bytes(save((SAMPLES / name).read_text()))
    assert READERS[name](path) == READERS[name](SAMPLES / name)


def test_letter_case_does_not_matter_where_a_position_is_handed_on():
    rules, clean = Rules(3), {"rules": {"num_players": 3}, "coins": [5, 6, 7], "luck": {"seed": 9}}
    loud = {"Rules": {"Num_Players": 3}, "Coins": [5, 6, 7], "LUCK": {"Seed": 9}}
    env, batch = bonny_v0.env(rules), BatchEnv(1, rules)
    env.reset(options={"position": loud})
    batch.reset(games=[loud])
    assert env.game.to_dict() == batch.game(0).to_dict() == Game.from_dict(clean).to_dict()
    replay = Replay.from_dict({"rules": clean["rules"], "start": loud, "moves": [[None, []]]})
    assert replay.game().view(0)["coins"] == [5, 6, 7]
    with pytest.raises(ValueError, match="format 2"):
        Game.from_dict({"Format": 2, "a_later_key": 0})


def test_a_tilde_is_the_home_folder_in_every_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(shutil.copytree(SAMPLES / "run", tmp_path / "run"))
    PolicyFile.load("~/run").save("~/copy.safetensors")
    match("~/copy.safetensors", "random", games=3, record="~/games").save_chart("~/chart.png")
    Replay.load("~/games/game-0001.json").save("~/again.json")
    assert Config.from_file("~/run/config.toml").rules.num_players == 3
    assert {"again.json", "chart.png", "games"} <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_absurd_files_are_refused(read, tmp_path):
    path = tmp_path / "absurd"
    for content in (
        b"",
        b"[" * 200_000,
        b"a = " + b"[" * 200_000,
        b'{"turn": 1, "turn": 2}',
        b"\xe9\xe9",
        b"9" * 10_000,
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="absurd"):
            read(path)
    with path.open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(ValueError, match="limit"):
        read(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation_version": 1}, "observation version 1"),
        ({"format": 4}, "format 4"),
        ({"vary": {"target_coins": []}}, "vary: target_coins"),
        ({"kind": "checkpoint"}, "not a Bonny policy"),
    ],
)
def test_a_policy_file_from_elsewhere_is_named(change, message, tmp_path):
    description, weights = tensor_file.read(POLICY, "policy", 1)
    tensor_file.write(tmp_path / "other.safetensors", "policy", 1, description | change, weights)
    with pytest.raises(ValueError, match=f"other.safetensors.*{message}"):
        load(tmp_path / "other.safetensors")


WORDS = [
    "keep",
    "respond",
    "over",
    "bomb",
    "bust",
    "after_roll",
    "skull",
    "coin",
    "red",
    "forbidden",
    "mlp",
    "torch",
    "",
]
ATOMS = st.integers(-1, 70) | st.sampled_from([None, True, False, 1.5, 255, 2**64, float("nan"), *WORDS])
JUNK = ATOMS | st.lists(ATOMS, max_size=5) | st.dictionaries(st.sampled_from(WORDS), ATOMS, max_size=2)


def damaged(data, value):
    """The value with one part, at any depth, removed or replaced."""
    if not (value and isinstance(value, dict | list)):
        return data.draw(JUNK)
    value, key = value.copy(), data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    how = data.draw(st.integers(0, 5))
    if how == 0:
        del value[key]
    else:
        value[key] = data.draw(JUNK) if how == 1 else damaged(data, value[key])
    return value


def plays_to_its_end(game):
    while not game.is_over:
        game.state()
        game = Game.from_dict(game.to_dict()) if game.legal_actions()[0] == 1 else game
        game.step(game.legal_actions()[0])
    return game.is_over


@functools.cache
def positions():
    return [game.to_dict() for rules in MANY_RULES[32:36] for game in random_game(rules.replace(target_coins=5), 0)]


def refuses_or_reads(read):
    """Runs a property with a reader that gives None where this one refuses. Any other error fails the test.

    So does a reader that refuses everything, or nothing: some damage is harmless, and most is not.
    """

    def decorate(check):
        def test(tmp_path):
            verdicts = Counter()

            def counted(*arguments):
                verdicts["all"] += 1
                with contextlib.suppress(ValueError):
                    result = read(*arguments)
                    verdicts["read"] += 1
                    return result

            @given(st.data())
            def holds(data):
                check(counted, data, tmp_path)

            holds()
            assert 5 <= verdicts["read"] <= verdicts["all"] - 5

        return test

    return decorate


@refuses_or_reads(Game.from_dict)
def test_a_damaged_position_is_refused_or_plays(read, data, _):
    game = read(damaged(data, data.draw(st.sampled_from(positions()))), 0)
    assert game is None or plays_to_its_end(game)


@refuses_or_reads(Replay.from_dict)
def test_a_damaged_replay_is_refused_or_plays(read, data, _):
    replay = read(damaged(data, files.read_json(SAMPLES / "replay-truncated.json")))
    assert replay is None or plays_to_its_end(Game.from_dict(replay.game().to_dict()))


@refuses_or_reads(Config().updated)
def test_a_damaged_config_is_refused_or_survives_saving(read, data, _):
    settings = tomllib.loads((SAMPLES / "run" / "config.toml").read_text())
    del settings["format"]
    config = read(damaged(data, settings))
    assert config is None or Config().updated(config.to_dict()) == config


@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@refuses_or_reads(load)
def test_a_damaged_policy_file_is_refused_or_plays(read, data, folder):
    path, (description, weights) = folder / "damaged.safetensors", tensor_file.read(POLICY, "policy", 1)
    if data.draw(st.booleans()):
        raw = bytearray(POLICY.read_bytes())
        raw[data.draw(st.integers(0, len(raw) - 1))] = data.draw(st.integers(0, 255))
        path.write_bytes(raw)
    else:
        safetensors.numpy.save_file(weights, path, {"bonny": json.dumps(damaged(data, description))})
    policy = read(path)
    assert policy is None or match(policy, "random", PolicyFile.load(path).rules.replace(max_turns=3), 1).deals == 1


@pytest.mark.slow
def test_damaged_input_stays_within_bounds(tmp_path):
    code = "import pytest; raise SystemExit(pytest.main(['-q', 'tests/test_formats.py', '-k', 'is_refused_or_plays']))"
    assert "3 passed" in python(code, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path))


def test_a_file_is_written_through_a_link_or_a_pipe_and_keeps_its_permissions(tmp_path):
    (private := tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to(private)
    files.write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink() and (private.read_bytes(), private.stat().st_mode & 0o777) == (
        b"new",
        0o600,
    )
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        files.write_atomically(pipe, b"through")
        assert reader.read() == b"through" and pipe.is_fifo()


def test_a_replay_and_a_journal_of_format_2_open(tmp_path):
    replay = Replay.load(SAMPLES / "replay-format-2.json")
    assert (replay.truncated, replay.invalid_rates) == (True, (0.25, None))
    assert replay.to_json() == (SAMPLES / "replay-format-2.json").read_text()
    journal, match_ = shutil.copy(SAMPLES / "journal-format-2.jsonl", tmp_path), (timid, "greedy-v0", Rules(3), 6)
    assert match(*match_, journal=journal) == match(*match_)
    assert files.read_text(journal) == files.read_text(SAMPLES / "journal-format-2.jsonl")


def test_a_stored_run_and_a_dataset_with_a_mixture_go_on(tmp_path, monkeypatch):
    folder = shutil.copytree(SAMPLES / "run-with-mixture", tmp_path / "run")
    config = stored_config(folder)
    assert (config.opponents, config.extra) == (
        ({"greedy": 1, "train-grudge-bot-v0": 3},),
        {"weight": 0.5, "tags": ("a",)},
    )
    assert train(config, resume=True).finished and not list(folder.glob("*-kept-*"))

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(SAMPLES / "minari"))
    dataset = minari.load_dataset("mixture-v0")
    env, (metadata,) = dataset.recover_environment(), dataset.storage.get_episode_metadata([1])
    seen = [env.reset(seed=metadata["seed"])[0], *(env.step(action)[0] for action in dataset[1].actions)]
    assert np.array_equal(seen, dataset[1].observations)


@pytest.mark.parametrize(
    ("change", "message"),
    [(None, "versions.json is damaged"), ({"format": 3}, "format 3"), ({"opponents": [1]}, "versions.json is damaged")],
)
@pytest.mark.slow
def test_a_run_whose_record_is_damaged_is_not_resumed_unchecked(change, message, tmp_path):
    path = shutil.copytree(SAMPLES / "run-with-mixture", tmp_path / "run") / "versions.json"
    path.write_text(json.dumps(files.read_json(path) | change) if change else path.read_text()[:40])
    with pytest.raises(ValueError, match=message):
        train(stored_config(path.parent), resume=True)
    path.unlink()
    assert train(stored_config(path.parent), resume=True).finished


@pytest.mark.parametrize("dtype", ["BF16", "F8_E4M3"])
def test_weights_of_a_type_that_numpy_lacks_are_refused(dtype, tmp_path):
    header = json.dumps({"x": {"dtype": dtype, "shape": [2 if dtype == "BF16" else 4], "data_offsets": [0, 4]}})
    (path := tmp_path / "other.safetensors").write_bytes(len(header).to_bytes(8, "little") + header.encode() + bytes(4))
    with pytest.raises(ValueError, match=r"other\.safetensors"):
        load(path)
    with pytest.raises(ValueError, match=r"damaged|observation version"):
        PolicyFile.from_dict({"kind": "policy", "format": 1, "weights": base64.b64encode(path.read_bytes())})


class Sampler:
    """The journal of format 3 has its moves, and so pins the generator and the batches that a policy gets."""

    def act(self, observation, action_mask, rng):
        return (action_mask * rng.random(action_mask.shape)).argmax(axis=1)


def match_of_format_3(journal, **options):
    rivals = [load("search-v0", THREE, simulations=4), Mixture({"generalist-v0": 1, "train-next-v0": 1})]
    return match(Sampler(), rivals, THREE, 6, adjust=True, journal=journal, **options)


LABELLED = {"label": "mine", "rules": THREE, "opponents": ["generalist-v0"], "eval_against": [], "hidden": [2]}
LABELLED |= {"games": 4, "rollout": 8, "steps": 1, "threads": 1}


def test_the_formats_with_digests_open(tmp_path):
    replay = Replay.load(SAMPLES / "replay-format-3.json")
    assert replay.to_json() == (SAMPLES / "replay-format-3.json").read_text()
    assert replay.digests[1] == load("search-v0", THREE, simulations=4).info.digest
    journal = shutil.copy(SAMPLES / "journal-format-3.jsonl", tmp_path)
    assert match_of_format_3(journal).games == 6
    assert files.read_text(journal) == files.read_text(SAMPLES / "journal-format-3.jsonl")
    config = stored_config(shutil.copytree(SAMPLES / "run-with-label", tmp_path / "run"))
    assert config.label == "mine" and train(config.updated({"steps": 100}), resume=True).finished
