"""The benchmark's reports: series and habits, rows, files, and comparing two methods."""

import dataclasses
import json
import runpy

import numpy as np
import pytest

from bonny_agents import benchmark, compare_reports, load, match, read_report
from bonny_agents.arena.statistics import Estimate
from bonny_agents.suite import runner
from bonny_agents.suite.tasks import Suite, Task
from bonny_env import Rules
from tests.table import ROOT, SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
SHORT, HALF = Rules(3, target_coins=4), Estimate(0.5, (0.49, 0.51))
TASKS = [
    Task("standard.2p", "standard", Rules(target_coins=4), "greedy-v0"),
    Task("strangers.known", "strangers", SHORT, "test-strangers-v1", HALF, 2, "known", {"aim: own": HALF}),
    Task("strangers.new", "strangers", SHORT, "test-strangers-v1", HALF, 2, "new", {"aim: gang": HALF}),
]


@pytest.fixture
def report(monkeypatch):
    monkeypatch.setattr(runner, "read_suite", lambda name: Suite(name, TASKS, 60, []))
    return benchmark(["greedy", "heuristic"])


def test_a_report_has_the_games_of_a_series_and_the_new_kinds_apart(report):
    played = [
        [
            match(name, load(task.rivals, SHORT, kinds=task.kinds), SHORT, 60, score.seed, series=2)
            for name in report.policies
        ]
        for task, score in zip(TASKS[1:], report.tasks[1:], strict=True)
    ]
    assert (report.suite, report.games, list(report.by_game)) == ("benchmark-v1", 60, ["strangers"])
    rates, (low, high) = report.by_game["strangers"], report.by_game_intervals["strangers"].T
    assert rates == pytest.approx(np.mean([[each.by_game for each in task] for task in played], axis=(0, 1)))
    assert (low < rates).all() and (rates < high).all()
    assert list(report.by_habit) == ["all known kinds", "aim: own", "all new kinds", "aim: gang"]
    for task, kind in zip(played, ("aim: own", "aim: gang"), strict=True):
        assert report.by_habit[kind].value == pytest.approx(0.5 - np.mean([each.by_habit[kind].value for each in task]))
    assert report.by_habit["all new kinds"].value == report.tasks[2].gap

    rows = {by: report.to_rows(by) for by in ("task", "game", "habit")}
    assert [len(each) for each in rows.values()] == [6, 8, 8]
    assert all(row.keys() == each[0].keys() and "suite" in row for each in rows.values() for row in each)
    assert [row["gap"] for row in rows["task"]] == report.matrix().ravel().tolist()
    assert [row["win_rate"] for row in rows["game"][:2]] == played[0][0].by_game.tolist()


def test_its_file_opens_whole_and_the_command_compares(report, bonny, tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps(report.to_dict()))
    (tmp_path / "theirs.json").write_text(json.dumps(benchmark("random", "standard").to_dict()))
    assert read_report(tmp_path / "mine.json") == report
    status, out, _ = bonny("gaps", "mine.json", "theirs.json")
    assert status == 0 and compare_reports("mine.json", "theirs.json")["standard"].in_words() in out
    assert "one run of the other" in out and "strangers" not in out


def test_a_journal_keeps_the_suite_that_it_began_with(report, tmp_path):
    for began, other in (("benchmark-v0", "benchmark-v1"), ("benchmark-v1", "benchmark-v0")):
        benchmark("greedy", "standard", 2, suite=began, journal=tmp_path / began)
        assert benchmark("greedy", "standard", 4, journal=tmp_path / began).suite == began
        with pytest.raises(ValueError, match=f"began with {began}"):
            benchmark("greedy", "standard", 4, suite=other, journal=tmp_path / began)


SIMULATION = runpy.run_path(ROOT / "scripts" / "check_reports.py")
report_of, verdicts = SIMULATION["report_of"], SIMULATION["verdicts"]


def test_a_comparison_has_a_lead_and_a_probability_of_improvement():
    mine, theirs = report_of([[480, 400], [490, 410], [470, 390]]), report_of([[300, 400], [310, 390], [290, 410]])
    found, back = compare_reports(mine, theirs)["rules"], compare_reports(theirs, mine)["rules"]
    assert (found.difference, found.probability_of_improvement) == pytest.approx((0.09, 0.75))
    assert (found.better, back.better) == ("mine", "theirs") and back.interval[0] == pytest.approx(-found.interval[1])
    assert "seeds of both" in str(found)
    assert "luck of the games alone" in str(compare_reports(report_of([[4]]), report_of([[5]]))["rules"])
    with pytest.raises(ValueError, match="different suites"):
        compare_reports(mine, dataclasses.replace(theirs, suite="benchmark-v0"))
    with pytest.raises(ValueError, match="different tasks"):
        compare_reports(mine, report_of([[400]]))


@pytest.mark.parametrize(
    ("seeds", "spreads", "draw"),
    [
        ((3, 3), (0.05, 0.05), "normal"),
        pytest.param((3, 10), (0.15, 0.15), "some fail", marks=pytest.mark.slow),
    ],
)
def test_equal_methods_rarely_get_a_verdict_and_a_better_one_does(seeds, spreads, draw):
    assert verdicts(seeds, spreads, draw, 200).count(None) >= 190
    assert verdicts(seeds, spreads, draw, 20, lead=0.4).count("mine") > 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gap": "much"}, "gap must be"),
        ({"track": "other"}, "unknown track"),
        ({"gap_interval": [0]}, "two numbers"),
        ({"by_game": [0.5]}, "by_game must be a list"),
        ({"by_habit": []}, "by_habit must be a table"),
        ({"name": "another"}, "same tasks"),
    ],
)
def test_a_damaged_score_is_refused(change, message, tmp_path):
    stored = json.loads((SAMPLES / "reports.json").read_text())["benchmark"]
    first = stored["runs"][0]
    stored |= {"policies": ["a", "b"], "runs": [first, [first[0] | change, *first[1:]]]}
    (tmp_path / "bad").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match=message):
        read_report(tmp_path / "bad")
