import io
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

from bonny_agents import PolicyFile
from bonny_env import Rules
from bonny_env.replay import Replay
from bonny_train import stored_config
from tests.table import SAMPLES, finished, full_disk

QUICK = ["--games", 16, "--rollout", 16, "--hidden", "8,8", "--final-games", 20, "--eval-seconds", 0, "--threads", 1]


@pytest.mark.slow
def test_train_makes_a_new_folder_each_time_and_flags_win_over_the_file(bonny):
    Path("my.toml").write_text("minutes = 5\nseed = 3\n[rules]\ntarget_coins = 9\nnum_players = 4\n")
    for _ in range(2):
        status, out, _ = bonny(
            "train", "--config", "my.toml", "--steps", 300, "--players", 3, "--deck", "rotate=0", *QUICK
        )
        assert status == 0 and re.search(r"heuristic-v0 +[\d.]+% \([\d.]+% to [\d.]+%\) +21", out)
    first, _ = sorted(Path("runs").iterdir())
    config = stored_config(first)
    assert (config.seed, config.steps, config.minutes, config.hidden) == (3, 300, None, (8, 8))
    assert PolicyFile.load(first).rules == Rules(3, target_coins=9, deck={"rotate": 0})

    assert bonny("train", "--resume", "--out", first, "--steps", "9e2", "--lr", 0.001)[0] == 0
    assert PolicyFile.load(first).origin["steps"] >= 900
    assert bonny("train", "--init", first, "--out", "tuned", "--steps", 1, *QUICK)[0] == 0
    assert PolicyFile.load("tuned").rules == config.rules


@pytest.mark.filterwarnings("default")
def test_the_arena_takes_a_files_rules_unless_flags_say_otherwise(bonny):
    policy = SAMPLES / "run" / "policy.safetensors"
    _, out, errors = bonny("arena", policy, "random", "--games", 10, "--json")
    assert (json.loads(out)["games"], json.loads(out)["rules"]["num_players"], "warning" in errors) == (12, 3, False)
    _, out, errors = bonny(
        "arena", policy, policy, "--games", 10, "--json", "--players", 2, "--no-skull-counts-as-reserve"
    )
    assert json.loads(out)["rules"]["skull_counts_as_reserve"] is False
    assert errors.count("other rules") == 1


def test_the_arena_prints_a_table_draws_a_chart_and_finds_a_module_in_this_folder(bonny):
    Path("first_legal.py").write_text("def act(seen, mask):\n    return mask.argmax()\n")
    status, out, _ = bonny(
        "arena", "first_legal:act", "search", "random", "--simulations", 5, "--games", 12, "--chart", "out.png"
    )
    assert status == 0 and all(
        words in out for words in ("Elo", "turns that bust", "search-v0(simulations=5)", "first_legal:act")
    )
    assert Image.open("out.png").width > 500


@pytest.mark.slow
def test_exploit_is_exact_without_cards(bonny):
    found = json.loads(bonny("exploit", "optimal", "--dice-only", "--target-coins", 6, "--json")[1])
    assert found["is_exact"] and found["gain"] < 1e-6
    assert "lower bound" in bonny("exploit", "random", "--steps", 1, "--games", 20, "--hidden", 8)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("arena random", "two policies"),
        ("arena random heuristc", "did you mean"),
        ("arena random random --players 6", "num_players"),
        ("arena random random --games 0", "games"),
        ("arena random random --games many", "--games"),
        ("arena random random --deck forbidden", "CARD=COUNT"),
        ("arena random random --deck parrot=1", "parrot"),
        ("arena random random --chart no/where.png", "--chart"),
        ("arena random missing.safetensors", "missing.safetensors"),
        ("train --minutes 1 --steps 5", "not both"),
        ("train --config missing.toml", "missing.toml"),
        ("train --resume", "--out"),
        ("train --resume --out nowhere", "no run"),
        ("train --device abacus", "abacus"),
        ("train --opponents nobody", "nobody"),
        ("play random random --players 5", "opponent"),
        ("advise missing.json", "error: missing.json: No such file"),
        (f"advise {SAMPLES / 'replay-2p.json'}", "--move"),
        (f"advise {SAMPLES / 'replay-2p.json'} --move 0", "--move"),
        (f"arena {__file__} random", "module:attribute"),
        ("compare greedy random --margin 0.5", "a point is 0.01"),
        (f"curves {SAMPLES}", "Name a run inside it"),
        (f"arena {next((SAMPLES / 'run' / 'checkpoints').iterdir())} random", "but a checkpoint"),
        ("train --steps 2.5", "whole number"),
        ("train --steps 1e999", "whole number"),
        (f"replay {SAMPLES / 'position.json'}", "not a replay"),
        (f"replay {SAMPLES / 'replay-2p.json'} --seat 2", "seat"),
        ("sail", "sail"),
    ],
)
def test_a_mistake_is_one_line_with_status_2_and_leaves_nothing_behind(bonny, arguments, cause):
    status, out, errors = bonny(*arguments.split())
    (line,) = [line for line in errors.splitlines() if not line.startswith("Compiling")]
    assert (status, out, list(Path().iterdir())) == (2, "", []) and cause in line


def test_a_game_in_the_terminal_forgives_typos_and_is_recorded(bonny, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("rol the dice\n99\n\nhint\n" + "1\n" * 300))
    status, out, _ = bonny("play", "greedy", "heuristic", "--seed", 1, "--record", "games")
    assert status == 0 and out.count("Type a number from 1") == 3 and "Hint: " in out
    assert set(re.findall(r"player_[12] drew (.*)", out)) == {"3 cards.", "a card."}
    replay = Replay.load("games/game-0001.json")
    assert replay.names == ("you", "greedy-v0", "heuristic-v0") and f"player_{replay.game().winner} wins" in out


def test_a_replay_shows_all_hands_or_one_and_its_names_stay_text(bonny):
    Replay.of(finished(Rules(target_coins=6), 0, record=True), ["\x1b]0;owned\x07[red]", "b"]).save("game.json")
    everything, one_seat = bonny("replay", "game.json")[1], bonny("replay", "game.json", "--seat", 0)[1]
    assert "hidden" not in everything and "\x1b" not in everything and "[red]" in everything
    assert "hidden" in one_seat and re.findall(r"player_1 drew (.*)", one_seat) == ["3 cards."]
    assert bonny("replay", "game.json", "--gif", "game.gif")[0] == 0
    assert Image.open("game.gif").n_frames == len(Replay.load("game.json").moves)


@pytest.mark.slow
def test_a_lost_game_can_be_found_and_its_moves_rated(bonny):
    errors = bonny("arena", "random", "heuristic", "--games", "1e1", "--record", "games")[2]
    path = Path("games", re.search(r"random-v0 lost \d+, among them (\S+json)", errors)[1])
    replay = Replay.load(path)
    assert replay.names[replay.game().winner] == "heuristic-v0"
    reviewed = bonny(*shlex.split(errors.partition("See why with: bonny ")[2]))[1]
    assert reviewed.startswith(f"For player_{replay.names.index('random-v0')},") and "to 0%: luck" in reviewed
    before = list(replay.frames())[4].game
    rated = json.loads(bonny("advise", path, "--move", 5, "--simulations", 50, "--json")[1])
    assert (rated["seat"], sorted(move["action"] for move in rated["moves"])) == (before.to_act, before.legal_actions())


def test_a_rule_outside_its_table_is_pointed_there(bonny):
    Path("my.toml").write_text("Players = 3\n")
    assert "as num_players in a [rules] table" in bonny("train", "--config", "my.toml")[2]


def test_advise_rates_every_legal_move(bonny):
    out = bonny("advise", SAMPLES / "position.json", "--simulations", 200)[1]
    assert len(re.findall(r"^(stop|reroll the .*?) +[\d.]+% +[\d.]+%", out, re.MULTILINE)) == 4


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("side_output", [("--record", "games"), ("--chart", "chart.png")])
def test_a_full_disk_costs_the_side_output_and_not_the_result(bonny, side_output):
    with full_disk():
        status, out, errors = bonny("arena", "greedy", "random", "--games", 4, *side_output)
    assert status == 2 and "win rate" in out and re.search(r"error: .* could not be saved: .*No space", errors)
    assert not [path for path in Path().rglob("*") if path.is_file()]


@pytest.mark.filterwarnings("default")
def test_a_game_in_the_terminal_ends_well_on_a_full_disk(bonny, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 300))
    with full_disk():
        status, out, errors = bonny("play", "greedy", "--target-coins", 4, "--record", "games")
    assert status == 2 and " wins" in out and "could not be saved" in errors and not list(Path("games").iterdir())


def test_any_text_is_printed_in_any_encoding(bonny, monkeypatch):
    Replay.of(finished(Rules(target_coins=3), 0, record=True), ["Änne", "b"]).save("game.json")
    monkeypatch.setattr("sys.stdout", ascii_only := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert bonny("arena", "heuristic", "random", "--games", 4)[0] == bonny("replay", "game.json")[0] == 0
    assert b"time a move" in ascii_only.buffer.getvalue() and rb"\xc4nne" in ascii_only.buffer.getvalue()


@pytest.mark.slow
def test_the_flags_of_a_range_reach_the_run_and_its_file(bonny):
    Path("my.toml").write_text("[vary]\nstarting_cards = [0, 5]\ntarget_coins = [30]\n")
    vary = [
        "players=2,3",
        "Target-Coins=4..6, 9",
        "deck.skulls=0,10",
        "sides.red=2/1/1/2,0",
        "card_after_bust=true,False",
    ]
    flags = [part for each in vary for part in ("--vary", each)]
    flags += [
        "--hold-out",
        "players=3,target_coins=9,starting_cards=5,deck.skulls=0,sides.red=2/1/1/2,sides.green=1/1/1/3",
    ]
    assert (
        bonny("train", "--config", "my.toml", *flags, "--sides", "green=1,1,1,3", "--steps", 1, "--out", "run", *QUICK)[
            0
        ]
        == 0
    )
    assert bonny("train", "--resume", "--out", "run", "--steps", 600)[0] == 0
    drawn = PolicyFile.load("run").rule_range.draw(200, seed=0)
    for name, values in (("num_players", {2, 3}), ("target_coins", {4, 5, 6, 9}), ("starting_cards", {0, 5})):
        assert {getattr(rules, name) for rules in drawn} == values
    assert {(*rules.sides.values(),)[::2] for rules in drawn} == {
        ((1, 1, 1, 3), red) for red in ((2, 1, 1, 2), (1, 1, 1, 3))
    }
    assert {(rules.deck["skulls"], rules.card_after_bust) for rules in drawn} == {
        (a, b) for a in (0, 10) for b in (False, True)
    }
    sides = {"red": (2, 1, 1, 2), "green": (1, 1, 1, 3)}
    assert stored_config("run").hold_out == (Rules(3, 9, starting_cards=5, deck={"skulls": 0}, sides=sides),)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["arena", "greedy", "random", "--sides", "red=1,1,1"], "sides['red'] must be four counts"),
        (["arena", "greedy", "random", "--sides", "2,1,1,2"], "--sides takes COLOUR="),
        (["arena", "greedy", "random", "--starting-coins", 20], "starting_coins must be below"),
        (["train", "--vary", "target_coins"], "--vary takes RULE=VALUES"),
        (["train", "--vary", "target_coins=5-40"], "write a span with two dots, as '5..40'"),
    ],
)
def test_a_bad_rule_flag_names_its_fault(bonny, arguments, message):
    status, _, errors = bonny(*arguments)
    assert status == 2 and message in errors


@pytest.mark.parametrize("command", ["replay", "exploit", "benchmark", "dataset greedy"])
def test_a_missing_argument_is_named(command, bonny):
    status, _, errors = bonny(*command.split())
    assert status == 2 and "Missing" in errors


@pytest.mark.filterwarnings("default")
def test_a_run_with_a_shipped_name_and_a_folder_of_runs_are_pointed_out(bonny):
    for folder in ("generalist", "seeds/seed-0"):
        shutil.copytree(SAMPLES / "run", folder)
    assert "write ./generalist" in bonny("arena", "generalist", "random", "--games", 2)[2]
    assert "shipped" not in bonny("arena", "./generalist", "random", "--games", 2)[2]
    assert "such as seeds/seed-0" in bonny("arena", "seeds", "random", "--games", 2)[2]
