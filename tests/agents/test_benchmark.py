"""The benchmark's suite, its scores and its report."""

import csv
import dataclasses
import io
import json

import numpy as np
import pytest

from bonny_agents import (
    Mixture,
    PolicyFile,
    Report,
    Score,
    Search,
    TextPolicy,
    benchmark,
    draw_gaps,
    exact,
    load,
    match,
    training_rules,
)
from bonny_agents.suite import runner
from bonny_agents.suite.scores import Estimate, interquartile_mean, mean_of_runs, mean_of_tasks
from bonny_agents.suite.tasks import Suite, Task, read_suite
from bonny_env import PolicyError, Rules
from bonny_train import Config
from tests.table import ROOT, SAMPLES

SMALL = [
    Task("standard.2p", "standard", Rules(target_coins=4), "greedy-v0"),
    Task("standard.3p", "standard", Rules(3, target_coins=4), "greedy-v0"),
    Task("strangers.a", "strangers", Rules(3, target_coins=4), ["random-v0", "greedy-v0"], Estimate(0.7, (0.69, 0.71))),
    Task("exact.2p", "exact", Rules.dice_only(target_coins=3), None),
]


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(runner, "read_suite", lambda name: Suite(name, SMALL, 4000, []))


def missing(report):
    return [task.name for task in report.tasks if task.missing]


@pytest.mark.parametrize(("suite", "count"), [("benchmark-v0", 28), ("benchmark-v1", 6)])
def test_every_trained_reference_has_a_narrow_interval(suite, count):
    references = [task.reference for task in read_suite(suite).tasks if task.reference]
    assert len(references) == count and all(0 < low < value < high < low + 0.015 for value, (low, high) in references)


def test_the_test_rules_and_the_training_rules_are_apart_in_one_range_and_each_rival_knows_its_own():
    rule_range = Config.from_file(ROOT / "train/configs/benchmark-range.toml").rule_range
    tasks = [task for task in read_suite().tasks if task.track == "rules"]
    listed = [*(task.rules for task in tasks), *training_rules()]
    assert len(tasks) == 16 and len(set(listed)) == 48 and all(rules in rule_range for rules in listed)
    assert all(PolicyFile.load(task.rivals).rules == task.rules for task in tasks)


def test_a_gap_is_the_reference_less_what_a_match_gives(small):
    shown = []
    report = benchmark("heuristic", games=60, seed=5, progress=lambda done, _: shown.append(done))
    for task, score, reference in zip(SMALL, report.tasks, (1 / 2, 1 / 3, 0.7), strict=False):
        again = match("heuristic", task.rivals, task.rules, 60, score.seed)
        assert (score.win_rate, score.interval, score.reference) == (again.win_rate, again.interval, reference)
        assert score.gap_interval[0] < score.gap == reference - again.win_rate < score.gap_interval[1]
    gaps = [score.gap for score in report.tasks]
    gain = exact.exploitability("heuristic", SMALL[3].rules)
    assert report.gaps == {"standard": pytest.approx(np.mean(gaps[:2])), "strangers": gaps[2], "exact": gain}
    assert shown == sorted(shown) and shown[-1] == 1 and report.iqm["standard"] is None
    assert benchmark("heuristic", "Strangers", 60, 5).tasks == report.tasks[2:3]
    assert len({score.seed for score in report.tasks}) == 4


@pytest.mark.slow
def test_a_task_that_a_policy_cannot_play_is_missing_and_its_track_has_no_score(small, tmp_path):
    def only_for_two(rules):
        return lambda observation, mask: mask.argmax() if rules.num_players == 2 else -1

    PolicyFile.load("champion-v0").save(file := tmp_path / "2p.safetensors")
    for policy in (file, tmp_path / "{players}p.safetensors", only_for_two):
        report = benchmark(policy, games=4)
        assert missing(report) == ["standard.3p", "strangers.a"]
        assert [gap is None for gap in report.gaps.values()] == [True, True, False]
        assert (report.tasks[1].win_rate, report.tasks[1].gap, report.to_dict()["matrices"]["standard"]) == (None,) * 3
        assert "standard: no score, with 1 of its 2 tasks missing" in str(report) and "No score for" in str(report)
        with pytest.raises(ValueError, match=r"standard\.3p is missing"):
            report.matrix()
    assert missing(benchmark(["greedy", file], games=4)) == ["standard.3p", "strangers.a"]
    assert missing(benchmark(Mixture([(file, 1), ("greedy", 1)]), games=4)) == [each.name for each in SMALL[1:]]
    assert missing(benchmark("train-grudge-bot", games=4)) == ["exact.2p"]


def test_a_loaded_policy_that_reads_the_rules_plays_each_task_as_its_name_does(small):
    loaded, named = (benchmark(bot, games=8) for bot in (load("heuristic", SMALL[0].rules), "heuristic"))
    assert not missing(loaded)
    assert [task.win_rate for task in loaded.tasks] == [task.win_rate for task in named.tasks]


def test_a_late_error_costs_no_finished_task(small):
    class Unsure:
        def act(self, observation, action_mask, rng):
            return action_mask.argmax(axis=1)

        def probabilities(self, observation, action_mask):
            raise KeyError("late")

    report = benchmark([Unsure(), lambda observation, mask: 1 / 0], games=4)
    assert [bool(score.missing) for score in report.runs[0]] == [False, False, False, True]
    assert "in probabilities: 'late'" in report.runs[0][3].missing and all(each.missing for each in report.runs[1])


def test_a_template_takes_the_file_for_each_size_of_table(small, tmp_path):
    for players in (2, 3):
        PolicyFile.load("champion-v0", Rules(players)).save(tmp_path / f"{players}p.safetensors")
    template = str(tmp_path / "{players}p.safetensors")
    report = benchmark(template, games=30)
    assert report.tasks == benchmark("champion-v0", games=30).tasks and report.policies == (template,)
    (tmp_path / "3p.safetensors").write_bytes(b"damaged")
    with pytest.raises(ValueError, match=r"3p\.safetensors"):
        benchmark(template, progress=pytest.fail)


@pytest.mark.slow
def test_a_language_models_invalid_answers_are_reported(small):
    report = benchmark(lambda rules: TextPolicy(lambda prompt: "no idea", rules, name="mute"), games=2)
    assert missing(report) == ["exact.2p"] and report.tasks[0].invalid_rate == 1 and "mute gave" in str(report)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"policy": ["greedy", "gredy"]}, ValueError, "gredy"),
        ({"policy": "runs/none-{players}p"}, FileNotFoundError, "none-2p"),
        ({"policy": ["greedy", "greedy"]}, ValueError, "given twice"),
        ({"policy": []}, ValueError, "1 to 100"),
        ({"policy": Search, "tracks": ["exact"]}, ValueError, "too slow"),
        ({"tracks": ["strange"]}, ValueError, "track"),
        ({"tracks": Rules()}, ValueError, "unknown track"),
        ({"tracks": []}, ValueError, "tracks is empty"),
        ({"games": 0}, ValueError, "games"),
        ({"suite": "benchmark-v9"}, ValueError, "unknown suite"),
        ({"journal": __file__}, ValueError, "is a folder"),
    ],
)
def test_bad_input_is_refused_before_any_game(arguments, error, message):
    with pytest.raises(error, match=message):
        benchmark(**{"policy": "greedy"} | arguments, progress=pytest.fail)


def test_a_policy_that_fails_everywhere_raises(small):
    with pytest.raises(PolicyError, match="ZeroDivisionError"):
        benchmark(lambda observation, mask: 1 / 0, games=2)


def test_a_journal_goes_on_and_refuses_another_policy(small, tmp_path):
    def stop(done, _):
        if done > 0.4:
            raise KeyboardInterrupt

    options = {"policy": ["greedy", "heuristic"], "tracks": "standard", "games": 96}
    with pytest.raises(KeyboardInterrupt):
        benchmark(**options, journal=tmp_path, progress=stop)
    kept = (file := tmp_path / "benchmark-v1" / "policy-1" / "standard.2p.jsonl").read_text()
    assert benchmark(**options, journal=tmp_path) == benchmark(**options)
    assert file.read_text() == kept
    with pytest.raises(ValueError, match="not the policy"):
        benchmark("random", "standard", 96, journal=tmp_path)


def test_several_runs_give_a_matrix_and_an_interquartile_mean(small):
    names = ["heuristic", "greedy", "random", "train-timid"]
    report = benchmark(names, "standard", 40)
    matrix = report.matrix("standard")
    assert matrix.tolist() == [[task.gap for task in benchmark(name, "standard", 40).tasks] for name in names]
    value, (low, high) = report.iqm["standard"]
    assert low < value == pytest.approx(np.sort(matrix, axis=None)[2:6].mean()) and value < high
    assert report.gaps["standard"] == pytest.approx(matrix.mean())
    assert json.loads(json.dumps(report.to_dict()))["matrices"] == {"standard": matrix.tolist()}
    rows = list(csv.DictReader(io.StringIO(report.to_csv())))
    assert [float(row["gap"]) for row in rows] == matrix.ravel().tolist() and rows[0]["benchmark.format"] == "1"


def test_no_interval_passes_what_a_gap_can_be(small):
    report = benchmark(["heuristic", "random"], games=20)
    assert report.tasks[1].gap_interval == pytest.approx((-2 / 3, 1 / 3))
    assert report.gap_intervals["standard"][1] == pytest.approx(5 / 12) and report.gap_intervals["exact"][0] == 0


def test_the_bootstrap_is_stratified_by_task():
    assert interquartile_mean(np.tile([0.0, 0.1, 0.5, 0.9], (3, 1)), 0) == (0.3, (0.3, 0.3))


def test_a_tracks_interval_covers_the_true_mean():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        shared = rng.normal(0, 0.01, 6)  # the luck of the deals
        runs = [rng.normal(0.1, 0.01) + shared for _ in range(3)]
        tracks = [mean_of_tasks([Estimate(gap, (gap - 0.0196, gap + 0.0196)) for gap in run]) for run in runs]
        covered += sum(low < 0.1 < high for _, (low, high) in [mean_of_runs(tracks)])
    assert 0.94 < covered / 400 < 1


def test_a_policys_name_stays_text_in_the_csv_and_the_chart(tmp_path):
    played = Score("rules.a", "rules", 0.4, (0.3, 0.5), 0.5, (0.5, 0.5), 0.1, (0.0, 0.2), 10, 3)
    report = Report(("=$a_$",), ((played, dataclasses.replace(played, name="rules.b", missing="No.")),), 10, 0)
    assert report.to_csv().splitlines()[1].startswith("'=") and "6 of the games" in str(report)
    report.save_chart(tmp_path / "gaps.png")
    assert (tmp_path / "gaps.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_prints_a_table_or_data(small, bonny):
    status, out, _ = bonny("benchmark", "train-grudge-bot", "--games", 6)
    assert status == 0 and "strangers.a" in out and "70.0%" in out and "missing" in out
    status, out, notes = bonny("benchmark", "train-grudge-bot", "--games", 6, "--json")
    assert json.loads(out)["gaps"] == benchmark("train-grudge-bot", games=6).gaps and "has memory" in notes


@pytest.mark.slow
def test_the_generalist_plays_both_suites_and_adaptive_beats_the_champion_among_strangers():
    assert not missing(benchmark("generalist", games=5))
    assert not missing(benchmark("generalist", ["strangers", "rules"], 5, suite="benchmark-v0"))
    adaptive, champion = (benchmark(name, "strangers", 600) for name in ("adaptive", "champion"))
    assert adaptive.gap_intervals["strangers"][1] < champion.gap_intervals["strangers"][0]


def test_methods_are_drawn_side_by_side_from_reports_and_from_their_files(small, bonny, tmp_path):
    report, partial = benchmark("heuristic", games=20), benchmark("random", "standard", 20)
    (tmp_path / "$a$.json").write_text(json.dumps(report.to_dict()), "utf-16")  # as PowerShell redirects
    panels = draw_gaps([tmp_path / "$a$.json", partial]).axes
    assert [axes.get_title() for axes in panels] == ["standard", "strangers", "exact"]
    assert [label.get_text() for label in panels[0].get_yticklabels()] == ["$a$", "random-v0"]
    assert [line.get_xdata()[0] for line in panels[0].lines[1:4:2]] == [
        each.gaps["standard"] for each in (report, partial)
    ]
    assert tuple(panels[1].lines[0].get_xdata()) == report.gap_intervals["strangers"]
    assert panels[1].texts[-1].get_text() == "no score"
    assert bonny("gaps", "$a$.json")[0] == 0 and (tmp_path / "gaps.png").stat().st_size > 5000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"suite": "benchmark-v9"}, "different suites"),
        ({"runs": None}, "not what bonny benchmark"),
        ({"policies": []}, "a run for each policy"),
    ],
)
def test_a_stored_report_is_drawn_and_a_damaged_one_refused(change, message, tmp_path):
    stored = json.loads((SAMPLES / "reports.json").read_text())["benchmark"]
    for name, data in (("good", stored), ("bad", stored | change)):
        (tmp_path / name).write_text(json.dumps(data))
    assert draw_gaps({"then": tmp_path / "good"}).axes[0].lines[1].get_xdata()[0] == stored["gaps"]["standard"]
    with pytest.raises(ValueError, match=message):
        draw_gaps([tmp_path / "good", tmp_path / "bad"])


def test_a_chart_says_what_changes_the_meaning_of_its_gaps(tmp_path):
    stored = json.loads((SAMPLES / "reports.json").read_text())["benchmark"]
    tasks = [task | {"invalid_rate": 0.25} for task in stored["tasks"]]
    paths = [tmp_path / folder / "report.json" for folder in "abc"]
    for path, change in zip(paths, ({"games": 100}, {"games": 900, "runs": [tasks]}, {"suite": "other"}), strict=True):
        path.parent.mkdir()
        path.write_text(json.dumps(stored | change))
    figure = draw_gaps(paths[:2])
    assert [label.get_text()[-13:] for label in figure.axes[0].get_yticklabels()] == ["a/report.json", "b/report.json"]
    notes = " ".join(figure.get_supxlabel().split())
    assert "100 games a task" in notes and "900 games a task" in notes and "25.0%" in notes
    with pytest.raises(ValueError, match="different suites"):
        draw_gaps(paths)
