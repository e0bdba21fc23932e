"""The benchmark's reports: series and habits, rows, files, and comparing two methods."""

import dataclasses
import json

import numpy as np
import pytest

from bonny_agents import Report, Score, benchmark, compare_reports, load, match, read_report
from bonny_agents.arena.statistics import Estimate, rate_and_interval
from bonny_agents.suite import runner
from bonny_agents.suite.tasks import Suite, Task
from bonny_env import Rules
from tests.table import SAMPLES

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


def report_of(wins, games=1000, suite="benchmark-v1"):
    """From the wins of each run on each task."""

    def score(task, won):
        rate, (low, high) = rate_and_interval(np.array([games - won, won]), 1)
        return Score(f"rules.{task}", "rules", rate, (low, high), 0.5, (0.5, 0.5), 0.5 - rate, (0.5 - high, 0.5 - low))

    runs = tuple(tuple(score(task, won) for task, won in enumerate(run)) for run in wins)
    return Report(tuple(map(str, range(len(runs)))), runs, games, 0, suite)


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
        pytest.param((1, 1), (0, 0), "standard_normal", marks=pytest.mark.slow),
        ((3, 3), (0.05, 0.05), "standard_normal"),
        pytest.param((3, 3), (0.002, 0.002), "standard_normal", marks=pytest.mark.slow),
        pytest.param((2, 8), (0.06, 0.02), "standard_normal", marks=pytest.mark.slow),
        pytest.param((3, 3), (0.04, 0.04), "standard_exponential", marks=pytest.mark.slow),
    ],
)
def test_equal_methods_get_a_verdict_in_one_case_of_twenty_at_most(seeds, spreads, draw):
    rng, cases = np.random.default_rng(0), 400

    def method(runs, spread, lead=0):
        skill = getattr(rng, draw)((runs, 1))
        return report_of(rng.binomial(1000, np.clip([0.3, 0.4] + spread * skill + lead, 0, 1)))

    def verdicts(count, lead):
        pairs = ((method(seeds[0], spreads[0], lead), method(seeds[1], spreads[1])) for _ in range(count))
        return [compare_reports(*pair)["rules"].better for pair in pairs]

    assert cases - verdicts(cases, 0).count(None) <= 0.05 * cases + 2 * (0.05 * cases) ** 0.5
    assert verdicts(20, 0.5).count("mine") > 10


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
