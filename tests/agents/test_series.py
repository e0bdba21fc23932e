"""Several games in a row at one table: what is kept from game to game, and what a match reports."""

import json
import shutil

import gymnasium
import numpy as np
import pytest

from bonny_agents import Mixture, compare, load, match, rate_replays, tournament
from bonny_env import Game, PolicyInfo, Replay, Rules, SelfPlayEnv, history
from tests.table import ROOT

#: Without cards, a seat's events are enough to play its games again.
RULES = Rules.dice_only(num_players=3, target_coins=4, max_turns=3)
END = history.KINDS.index("end")


class Chronicler:
    """Its state is all the events that it was told. At each choice, it checks them against what it sees."""

    def __init__(self, remembers):
        self.info = PolicyInfo(name=f"chronicler {remembers}", remembers_series=remembers)
        self.earlier_games = set()
        self.endings = set()

    def initial_state(self, count):
        return np.full(count, None)

    def act_from(self, state, observation, action_mask, events, rng):
        state = state.copy()
        for row, news in enumerate(events):
            game, viewer, ended = state[row] or (Game(RULES, 0, explicit_chance=True), None, 0)
            for kind, seat, what, _ in news[news[:, 0] >= 0].tolist():
                viewer = -seat % 3 if viewer is None else viewer  # seat 0 throws first
                if kind == END:
                    assert game.is_over and game.winner == (None if seat < 0 else (viewer + seat) % 3)
                    self.endings.add(seat)
                    game, ended = Game(RULES, 0, explicit_chance=True), ended + 1
                else:
                    (game.apply_chance if game.is_chance else game.step)(what)
            assert game.to_act == viewer and np.array_equal(game.observe(viewer), observation[row])
            self.earlier_games.add(ended)
            state[row] = game, viewer, ended
        return action_mask.argmax(axis=1), state


def in_self_play(rival, steps=120):
    env = SelfPlayEnv(12, RULES, 0, opponents=rival, series=3)
    decisions = env.reset()
    for _ in range(steps):
        decisions, _ = env.step(decisions.action_mask.argmax(axis=1))


def in_gymnasium(rival):
    env = gymnasium.make_vec("Bonny-v0", 12, rules=RULES, opponents=rival, series=3)
    _, info = env.reset(seed=0)
    for _ in range(40):
        info = env.step(info["action_mask"].argmax(axis=1))[-1]


def in_a_match(rival):
    match("random", rival, RULES, games=270, series=3)


@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize("play", [in_self_play, in_gymnasium, in_a_match])
def test_each_policy_keeps_its_state_for_as_long_as_it_declares(play, is_mixed):
    remembering, forgetful = Chronicler(True), Chronicler(False)
    for rival in [Mixture([(remembering, 1), (forgetful, 1)])] if is_mixed else [remembering, forgetful]:
        play(rival)
    assert remembering.earlier_games == {0, 1, 2} and remembering.endings == {-1, 0, 1, 2}
    assert forgetful.earlier_games == {0}


def test_your_own_seats_keep_their_state_their_rules_and_their_rivals_for_a_series():
    mine, rng = Chronicler(True), np.random.default_rng(0)
    options = {"opponents": ["random", "greedy"], "opponent_share": 0.7, "initial_state": mine.initial_state}
    env = SelfPlayEnv(12, RULES, 0, series=3, **options)
    decisions, tables, games = env.reset(), {}, np.zeros(12, int)
    for _ in range(200):
        assert np.array_equal(decisions.game_number, games[decisions.game])
        assert decisions.is_first.tolist() == [state is None for state in decisions.state]
        actions, state = mine.act_from(decisions.state, *decisions[:2], decisions.events, rng)
        assert [each[2] for each in state] == decisions.game_number.tolist()
        decisions, result = env.step(actions, state)
        games += result.terminated | result.truncated
        assert np.array_equal(result.series_ended, games == 3)
        for row in range(12):
            table = result.opponent[row], result.is_yours[row].tolist()
            assert (tables.pop if games[row] == 3 else tables.setdefault)(row, table) == table
        games %= 3
    assert mine.earlier_games == {0, 1, 2}


def test_drawn_rules_last_for_a_series():
    env = SelfPlayEnv(64, [Rules(target_coins=coins) for coins in (3, 4, 5)], 0, draw_rules=True, series=2)
    decisions, changed = env.reset(), 0
    for _ in range(60):
        before = {row: env.game(row).rules for row in range(64)}
        decisions, result = env.step(decisions.action_mask.argmax(axis=1))
        has_changed = np.array([env.game(row).rules != rules for row, rules in before.items()])
        assert not (has_changed & ~result.series_ended).any()
        changed += has_changed.sum()
    assert changed


def test_a_policy_that_is_seated_in_mid_series_begins_with_the_present_game():
    newcomer = Chronicler(False)
    env = SelfPlayEnv(12, RULES, 0, opponents=Chronicler(True), series=50)
    decisions = env.reset()
    for step in range(100):
        if step == 70:
            env.set_opponents(newcomer)
        decisions, _ = env.step(decisions.action_mask.argmax(axis=1))
    assert newcomer.earlier_games == {0}


def test_an_end_has_flags_that_no_other_event_has():
    ends = np.array([[END, seat, -1, -1] for seat in range(-1, 3)], np.int8)
    flags = history.encode(ends, RULES)
    assert flags.shape == (4, 50) and len(np.unique(flags, axis=0)) == 4 and flags[:, :6].all()
    assert (history.flag_table()[:, :6].sum(axis=1) > 1).sum() == sum(seats + 1 for seats in (2, 3, 4, 5))
    assert [str(event) for event in history.decode(ends[:2], 1, RULES)] == [
        "the game ends, and nobody has won",
        "the game ends, and player_1 has won",
    ]


def series_env(seed):
    opponents = ["train-grudge-bot-v0", "greedy=1+heuristic=1"]
    return SelfPlayEnv(4, Rules(3, target_coins=4), seed, opponents=opponents, series=5)


def test_a_snapshot_goes_on_in_mid_series_and_needs_the_same_length():
    env, twin = series_env(0), series_env(1)
    decisions = env.reset()
    for step in range(300):
        if step == 60:
            twin.restore(env.snapshot())
        actions = decisions.action_mask.argmax(axis=1)
        decisions, result = env.step(actions)
        if step >= 60:
            theirs, their_result = twin.step(actions)
            assert np.array_equal(theirs.observation, decisions.observation)
            assert np.array_equal(their_result.series_ended, result.series_ended)
    plain = SelfPlayEnv(4, seed=0)
    plain.reset()
    with pytest.raises(ValueError, match="series=1, and this env has series=2"):
        SelfPlayEnv(4, series=2).restore(plain.snapshot())


class Grudge:
    """It plays well until it has seen so many games end, and then at random."""

    def __init__(self, games):
        self.name, self.remembers_series = "grudge", True
        self.games, self.good, self.bad = games, load("heuristic"), load("random")

    def initial_state(self, count):
        return np.zeros(count, int)

    def act_from(self, state, observation, action_mask, events, rng):
        state = state + (events[:, :, 0] == END).sum(axis=1)
        moves = (each.act(observation, action_mask, rng) for each in (self.good, self.bad))
        return np.where(state < self.games, *moves), state


def test_a_match_shows_in_which_game_a_rival_changes(tmp_path):
    found = match("heuristic", Grudge(2), games=2001, series=4, keep_outcomes=True)
    assert found.games == 2008 and found.outcomes.shape == (251,) and found.by_game_intervals.shape == (4, 2)
    assert found.deals == 251
    assert found.by_game[:2].tolist() == [0.5, 0.5] and (found.by_game_intervals[2:, 0] > 0.8).all()
    assert found.win_rate == pytest.approx(found.by_game.mean()) == pytest.approx(found.outcomes.mean())
    assert json.loads(json.dumps(found.to_dict()))["by_game"] == found.by_game.tolist()
    assert "in series of 4" in str(found) and "by_game.3" in found.to_csv()
    found.save_chart(tmp_path / "games.svg")
    assert "Game of the series" in (tmp_path / "games.svg").read_text()


def test_the_first_game_of_a_series_is_the_deal_that_a_match_without_series_plays():
    single, series = (match("heuristic", "greedy", Rules(3), games=300 * length, series=length) for length in (1, 5))
    assert series.by_game[0] == single.by_game[0] == single.win_rate and len(set(series.by_game)) > 1
    assert series.by_game_intervals[0].tolist() == pytest.approx(single.interval)


def test_tournaments_and_comparisons_play_series():
    for series, is_worse in ((1, False), (4, True)):
        rated = tournament([Grudge(1), "heuristic", "greedy"], games=1200, series=series)
        assert (rated.standings[0].rating < rated.standings[2].rating) == is_worse and rated.games == 1200
        assert compare(Grudge(1), "greedy", series=series).better == ("b" if is_worse else "a")


def test_a_journal_goes_on_series_by_series_and_replays_have_every_game(tmp_path):
    def played(games, name, series=3, **options):
        return match(Grudge(1), "greedy", games=games, series=series, journal=tmp_path / name, **options)

    played(96, "parts")
    resumed, whole = played(192, "parts"), played(192, "whole", record=tmp_path / "replays", record_deals=2)
    assert resumed == whole and np.array_equal(resumed.by_game, whole.by_game)
    games = [Replay.load(each.path).game() for each in whole.replays]
    assert len(games) == 12 and all(game.is_over for game in games)
    with pytest.raises(ValueError, match="differs in: series"):
        played(192, "parts", series=2)


def test_the_replays_of_a_series_are_rated_as_one_sample(tmp_path):
    found = match("heuristic", "greedy", Rules(target_coins=4), games=24, series=4, record=tmp_path, record_deals=3)
    assert rate_replays(tmp_path).players["heuristic-v0"].interval == pytest.approx(found.interval)


def test_a_stored_journal_of_series_opens(tmp_path):
    journal = shutil.copy(ROOT / "tests" / "samples" / "journal-of-series.jsonl", tmp_path)
    stored = match("heuristic-v0", "greedy-v0", games=12, series=3, journal=journal)
    assert np.array_equal(stored.by_game, match("heuristic-v0", "greedy-v0", games=12, series=3).by_game)
    assert (tmp_path / "journal-of-series.jsonl").read_text().count("\n") == 2


def test_luck_is_taken_out_of_every_game_of_a_series():
    found = match("heuristic", "greedy", games=400, series=4, adjust=True)
    assert np.diff(found.adjusted.interval) < np.diff(found.interval)
    assert found.adjusted.interval[0] < match("heuristic", "greedy", games=50_000).win_rate < found.adjusted.interval[1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
def test_intervals_cover_although_the_games_of_a_series_are_alike():
    """The rival's strength is drawn once for a series, so an interval over games would be far too narrow."""
    rules, rival = Rules(target_coins=8), load(Mixture({"champion-v0": 1, "random": 1}), Rules(target_coins=8))
    truth = match("greedy", rival, rules, games=400_000, seed=1000).win_rate
    results = [match("greedy", rival, rules, games=100 * 2 * 8, seed=seed, series=8) for seed in range(250)]
    overall = np.mean([each.interval[0] <= truth <= each.interval[1] for each in results])
    by_game = np.mean(
        [(each.by_game_intervals[:, 0] <= truth) & (truth <= each.by_game_intervals[:, 1]) for each in results]
    )
    naive = np.mean(
        [abs(each.win_rate - truth) <= 1.96 * (truth * (1 - truth) / each.games) ** 0.5 for each in results]
    )
    print(f"coverage: {overall:.1%} overall, {by_game:.1%} by game, and {naive:.1%} if games counted as independent")
    assert 0.92 <= overall <= 0.99 and 0.93 <= by_game <= 0.99 and naive < 0.88


@pytest.mark.parametrize("series", [0, 1001, 2.5, "3"])
def test_a_series_has_a_whole_number_of_games_within_its_limit(series):
    for make in (SelfPlayEnv, lambda _, **options: match("random", "random", **options)):
        with pytest.raises((ValueError, TypeError), match="series"):
            make(4, series=series)
