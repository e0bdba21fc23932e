"""`compare`, `crossplay` and chairs."""

import csv
import io
import json
import shutil

import numpy as np
import pytest

from bonny_agents import compare, crossplay, match
from bonny_agents.arena.comparison import Evidence
from bonny_env import Replay, Rules
from tests.table import SAMPLES

SHORT = Rules(target_coins=5)


def test_compare_stops_as_soon_as_it_knows(bonny):
    verdict = compare("champion", "heuristic")
    assert verdict.better == "a" and verdict.games < 2000 and verdict.interval[0] > 0
    assert verdict.interval[0] < 0.22 < verdict.interval[1]
    third = compare("greedy", "heuristic", Rules(3), against="random")
    assert third.better == "b" and third.difference < 0 and "each against random-v0" in str(third)
    assert compare("greedy", "greedy", SHORT).better == "neither"
    cut_off = compare("heuristic", "heuristic", Rules(max_turns=20), margin=0.05)
    assert (cut_off.better, cut_off.difference) == ("neither", 0) and "truncated" in str(cut_off)
    tired = compare("random", "random", SHORT, max_games=101)
    assert (tired.better, tired.games) == (None, 100)
    printed = json.loads(bonny("compare", "heuristic", "greedy", "--adjust", "--target-coins", 8, "--json")[1])
    assert (printed["better"], printed["judge"]) == ("a", "generalist-judge-v1")


@pytest.mark.parametrize("shares", [[0.2, 0.6, 0.2], [0.004, 0.992, 0.004]])
def test_between_equals_it_errs_in_under_one_run_of_twenty_however_long_it_looks(shares):
    rng, errors = np.random.default_rng(0), 0
    for _ in range(300):
        evidence = Evidence(margin=0)
        while evidence.deals < 20_000 and not (evidence.deals and evidence.better):
            evidence.add(rng.choice([-0.5, 0, 0.5], evidence.next_deals, p=shares))
        errors += evidence.better is not None
    assert errors / 300 < 0.05


def test_crossplay_is_a_match_for_each_cell(bonny, tmp_path):
    table = crossplay({"=bot": "heuristic", "$luck": "random"}, Rules(3, target_coins=5), 300, 4)
    cell = match("random", "heuristic", table.rules, 300, 4)
    assert (table.win_rates[1, 0], tuple(table.intervals[1, 0])) == (cell.win_rate, cell.interval)
    assert table.win_rates[0, 0] == pytest.approx(1 / 3) and table.names == ("=bot", "$luck")
    rows = list(csv.DictReader(io.StringIO(table.to_csv())))
    assert (rows[2]["against"], float(rows[2]["interval.low"])) == ("'=bot", cell.interval[0])
    assert bonny("crossplay", "greedy", "random", "--games", 10, "--chart", "map.png")[0] == 0
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_crossplay_takes_a_runs_snapshots(tmp_path):
    (tmp_path / "snapshots").mkdir()
    for name in ("policy", "snapshots/0000000000900", "snapshots/0000000001000", "snapshots/0000000001000-kept-1"):
        shutil.copy(SAMPLES / "run" / "policy.safetensors", tmp_path / f"{name}.safetensors")
    assert crossplay(tmp_path, games=3).names == ("900 steps", "1,000 steps")
    assert crossplay([tmp_path / "snapshots", "random"], games=3).names == ("900 steps", "1,000 steps", "random-v0")
    with pytest.raises(ValueError, match="snapshot_steps"):
        crossplay(SAMPLES / "run")


def test_each_chair_can_have_its_own_opponent(tmp_path, bonny):
    result = match("greedy", ["heuristic", "random"], games=300, record=tmp_path, record_deals=1, keep_outcomes=True)
    first, second, third = result.standings
    assert second.win_rate > first.win_rate > third.win_rate and result.outcomes.mean() == pytest.approx(first.win_rate)
    assert Replay.load(result.replays[1].path).names == ("random-v0", "greedy-v0", "heuristic-v0")
    printed = bonny("arena", "greedy", "heuristic", "random", "--chairs", "--games", 300, "--json", "--keep-outcomes")
    assert json.loads(printed[1])["outcomes"] == result.outcomes.tolist()
    with pytest.raises(ValueError, match="chairs, and the rules have 4 players"):
        match("greedy", ["random"], Rules(4))


def test_compare_takes_a_policy_for_each_chair(bonny):
    verdict = compare("heuristic", "random", against=["greedy", "random"])
    assert (verdict.better, verdict.rules, verdict.names[2]) == ("a", Rules(3), "greedy-v0 + random-v0 (2)")
    printed = bonny("compare", "heuristic", "random", "--against", "greedy", "--against", "random")[1]
    assert printed.strip() == str(verdict) and compare("random", ["greedy", "heuristic"]).better == "b"
    with pytest.raises(ValueError, match="b is one policy"):
        compare("random", ["greedy"], against="greedy")


@pytest.mark.parametrize("adjust", [False, True])
@pytest.mark.slow
def test_no_verdict_comes_from_games_that_were_all_cut_off(adjust):
    verdict = compare("heuristic", "random", Rules(max_turns=4), margin=0.2, adjust=adjust)
    assert verdict.better is None and verdict.truncated == verdict.games < 1000
    assert "every game ran out of turns" in str(verdict)


def test_a_few_finished_games_do_not_make_two_policies_equal():
    assert compare("heuristic", "random", Rules(max_turns=12), margin=0.05).better == "a"


def test_crossplay_says_how_many_games_were_cut_off():
    table = crossplay(["heuristic", "random"], Rules(max_turns=4), 10)
    assert "40 of 40 games ran out of turns" in str(table) and table.to_dict()["truncated"] == [[10, 10]] * 2
    assert {row["truncated"] for row in csv.DictReader(io.StringIO(table.to_csv()))} == {"10"}


def test_names_stay_text_in_every_report():
    table = crossplay({"\x1b]0;title\x07": "greedy", "\t=1+1": "random", " @A1\r\nb": "greedy"}, SHORT, 2)
    names = [row["name"] for row in csv.DictReader(io.StringIO(table.to_csv()))]
    assert all(name.isprintable() and name.lstrip()[0] not in "=@" for name in names) and len(names) == 9
    assert str(table).replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["notes", "chart.pgf"])
def test_a_chart_goes_to_the_path_named_or_nowhere(name, tmp_path, bonny):
    with pytest.raises(ValueError, match=r"must end in \.png"):
        match("greedy", "random", SHORT, 2).save_chart(tmp_path / name)
    status, _, errors = bonny("curves", SAMPLES / "run", "--out", name)
    assert status == 2 and "must end in .png" in errors and not list(tmp_path.iterdir())
