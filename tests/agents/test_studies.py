"""`compare`, `crossplay`, `review`, chairs and journals."""

import csv
import io
import json
import shutil

import numpy as np
import pytest

from bonny_agents import compare, crossplay, load, match, review, tournament
from bonny_agents.arena.comparison import Evidence
from bonny_env import Game, Replay, Rules, actions
from bonny_env.errors import UnsavedWarning
from tests.table import SAMPLES, Witness, finished, full_disk, position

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
    assert (printed["better"], printed["judge"]) == ("a", "judge-v0")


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
    for name in ("policy", "snapshots/0000000000900", "snapshots/0000000001000"):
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


class Fragile(Witness):
    def __init__(self, lasts=None):
        super().__init__()
        self.lasts = lasts

    def act_from(self, *arguments):
        if self.lasts is not None and len(self.told) > self.lasts:
            raise KeyboardInterrupt
        return super().act_from(*arguments)


@pytest.mark.slow
def test_a_match_goes_on_from_its_journal_to_the_same_result(tmp_path):
    options = {"rules": SHORT, "games": 100, "adjust": True, "keep_outcomes": True, "record_deals": 2}
    whole, rest, journal = Fragile(), Fragile(), tmp_path / "journal"
    expected = match(whole, "random", journal=tmp_path / "whole", record=tmp_path / "a", **options)
    with pytest.raises(KeyboardInterrupt):
        match(Fragile(len(whole.told) * 0.8), "random", journal=journal, record=tmp_path / "b", **options)
    journal.write_bytes(b"\xef\xbb\xbf" + journal.read_bytes().replace(b"\n", b"\r\n\r\n") + b'\n{"part":[32,16],"cou')
    result = match(rest, "random", journal=journal, record=tmp_path / "b", **options)
    assert result == expected and np.array_equal(result.adjusted.outcomes, expected.adjusted.outcomes)
    assert 0 < len(rest.told) < len(whole.told) / 2
    assert [each.path.read_text() for each in result.replays] == [each.path.read_text() for each in expected.replays]
    assert match(Fragile(-1), "random", SHORT, 64, adjust=True, journal=journal).deals == 32


def test_a_journal_has_the_deals_of_a_plain_match_and_serves_no_other(tmp_path):
    journal, bots = tmp_path / "journal", ["greedy", "heuristic", "greedy"]
    assert tournament(bots, SHORT, 90, journal=journal) == tournament(bots, SHORT, 90)
    assert tournament(bots, SHORT, 150, journal=journal) == tournament(bots, SHORT, 150)
    kept = journal.read_bytes()
    with pytest.raises(ValueError, match="differs in: seed"):
        tournament(bots, SHORT, 90, 1, journal=journal)
    with full_disk(), pytest.warns(UnsavedWarning):
        assert tournament(bots, SHORT, 200, journal=journal).games == 200
    journal.write_bytes(kept.replace(b'"coins":[', b'"coins":[1,'))
    with pytest.raises(ValueError, match="line 2 is damaged"):
        tournament(bots, SHORT, 90, journal=journal)
    journal.write_text("my notes")
    with pytest.raises(ValueError, match="no match's journal"):
        tournament(bots, SHORT, 90, journal=journal)
    assert journal.read_text() == "my notes"


def test_a_journal_knows_a_file_by_its_weights(tmp_path):
    policy = load("champion-v0")
    match(policy, "greedy", games=2, journal=tmp_path / "journal")
    policy = load("champion")
    policy.name = "champion-v0"
    with pytest.raises(ValueError, match="differs in: weights"):
        match(policy, "greedy", games=2, journal=tmp_path / "journal")


def one_move(action, hands, rules=None, **keys):
    game = Game.from_dict(position(rules, hands=hands, **keys).to_dict(), seed=1, record=True)
    game.step(action)
    return review(Replay.of(game), 0)


@pytest.mark.parametrize("rules", [{}, {"card_after_bust": True}])
def test_a_review_finds_a_blunder_from_the_seats_view_alone(rules):
    keys = {"phase": "keep", "coins": [17, 18], "faces": ["coin", "coin", "coin", "skull"]}
    found, other = (one_move(actions.reroll(0, 1, 2), [[], [card]], rules, **keys) for card in ("coin", "rotate"))
    (mistake,) = found.mistakes
    assert mistake.choice.best == actions.STOP and found.cost == mistake.choice.cost > 0.2
    assert other.moves[1].choice == mistake.choice
    assert found.judged_by == ("playouts" if rules else "judge-v0")
    assert not one_move(actions.STOP, [[], []], rules, **keys).mistakes


@pytest.mark.parametrize("action", [actions.reroll(1), actions.reroll(2)])
def test_two_moves_that_are_alike_are_no_mistakes(action):
    faces = ["coin", "card", "card", "coin"]
    found = one_move(action, [[], []], phase="keep", faces=faces, thrown=[1, 2], coins=[14, 19])
    assert found.moves[1].choice.best == action and not found.mistakes


def test_without_a_judge_a_rivals_card_is_not_dealt_away_before_it_is_played():
    keys = {"phase": "bust", "active": 1, "faces": ["skull"] * 3 + ["card"], "coins": [6, 6]}
    assert abs(one_move(actions.SKULLS, [[], ["skulls"]], {"target_coins": 15}, **keys).luck) < 0.05


@pytest.mark.slow
def test_a_review_adds_up_and_tells_good_play_from_bad(tmp_path, bonny):
    path = match("champion", "random", games=2, record=tmp_path).replays[0].path
    good, bad = review(path, 0), review(path, 1)
    assert good.cost < 0.05 < 0.2 < bad.cost and good.luck == pytest.approx(-bad.luck, abs=1e-4)
    assert (good.start, good.result + bad.result) == (pytest.approx(0.5), 1) and good.play > 0.1
    assert json.loads(bonny("review", path, "--seat", 1, "--json")[1]) == json.loads(json.dumps(bad.to_dict()))
    with pytest.raises(ValueError, match="no one seat of this game: player_0 is "):
        review(path, "nobody")
    assert bonny("review", path)[1].strip().endswith(good.totals())
    cut_off = review(Replay.of(finished(Rules(max_turns=3), 0, record=True)), 1)
    assert cut_off.moves[-1].chances == (0, 0) and not cut_off.mistakes
