import dataclasses
import json

import numpy as np
import pytest

from bonny_agents import PolicyFile, exact, load, match, rate_replays
from bonny_agents.arena.luck.judge import load_judge
from bonny_agents.arena.luck.move_luck import luck_by_move, luck_of, positions_of
from bonny_agents.storage.shipped import NETWORKS
from bonny_env import Game, Replay, Rules, observation
from tests.table import MANY_RULES, finished, label, position, random_game

SHORT = Rules.dice_only(target_coins=6)


class Noise:
    """A judge that is bad on purpose."""

    name = "noise"

    def chances(self, games):
        mixed = games.states(games.to_act).astype(float) @ np.arange(observation.STATE_SIZE)
        return np.sin(mixed[:, None] + games.coins)


class Solver:
    """Exact, at the start of a turn."""

    name = "solver"

    def chances(self, games):
        active, rows = games.active, np.arange(len(games))
        own = exact.solve(SHORT).table[games.coins[rows, active], games.coins[rows, 1 - active]]
        return np.where(active[:, None] == [0, 1], own[:, None], 1 - own[:, None])


def all_ways(game, chance=1.0):
    if not game.is_chance:
        yield game, chance
    for outcome, share in game.chance_outcomes():
        twin = game.clone()
        twin.apply_chance(outcome)
        yield from all_ways(twin, chance * share)


@pytest.mark.parametrize("rules", MANY_RULES[::9], ids=label)
def test_the_branches_of_a_move_are_what_explicit_chance_gives_and_winning_moves_win(rules):
    for game in list(map(Game.clone, random_game(rules, 1)))[-26:-1]:
        start, legal = game.to_positions(), game.legal_actions()
        for action in legal:
            twin = Game.from_positions(start, explicit_chance=True)
            twin.step(action)
            assert (action in game.winning_actions()) == (twin.winner == game.to_act)
        (found,) = start.branches(np.array(legal[-1:]))
        listed = [Game.from_positions(found.games[[i]]).state(0).tobytes() for i in range(len(found.rows))]
        expected = sorted((each.state(0).tobytes(), round(share, 12)) for each, share in all_ways(twin))
        assert sorted(zip(listed, found.chances.round(12), strict=True)) == expected


@pytest.mark.parametrize("judge", [True, Noise()])
@pytest.mark.parametrize("faces", [["card", "card", "card", "coin"], ["skull", "coin", "card", "bomb"]])
def test_a_moves_luck_averages_exactly_nothing(judge, faces):
    game = position(phase="keep", faces=faces, coins=[17, 18], hands=[["skulls"], ["coin"]])
    for action in game.legal_actions()[:1] if "skull" not in faces else game.legal_actions():
        (found,) = game.to_positions().branches(np.array([action]))
        before, moves = game.to_positions()[found.rows], np.full(len(found.rows), action)
        luck = luck_of(before, moves, found.games, load_judge(judge, Rules()))
        assert found.chances @ luck == pytest.approx(0, abs=1e-6) and luck.std() > 0.001
        assert found.chances.sum() == pytest.approx(1)


@pytest.mark.parametrize("judge", [True, Noise(), Solver()], ids=["shipped", "noise", "solver"])
@pytest.mark.slow
def test_the_adjusted_rate_agrees_with_the_solver_whatever_the_judge(judge):
    truth = exact.win_rate("heuristic", "greedy", SHORT)
    plain, adjusted = (match("heuristic", "greedy", SHORT, 1500, 3, adjust=each) for each in (False, judge))
    low, high = adjusted.adjusted.interval
    assert low < truth < high
    assert dataclasses.replace(adjusted, adjusted=None) == plain


@pytest.mark.slow
@pytest.mark.parametrize(("players", "gain"), [(2, 7), (3, 2), (4, 2), (5, 2)])
def test_the_shipped_judges_take_out_most_of_the_variance(players, gain):
    result = match("champion-v0", "heuristic", Rules(players), 150 * players, adjust=True, keep_outcomes=True)
    assert result.outcomes.mean() == pytest.approx(result.win_rate) and result.outcomes.shape == (150,)
    assert result.adjusted.outcomes.mean() == pytest.approx(result.adjusted.win_rate)
    assert result.outcomes.var() > gain * result.adjusted.outcomes.var()


@pytest.mark.slow
def test_a_folder_of_replays_is_rated_as_its_match_was(bonny, tmp_path):
    rules = Rules(3, target_coins=6)
    result = match("heuristic", "random", rules, 15, record=tmp_path, adjust=True)
    Replay.of(Game(rules, 0, record=True)).save(tmp_path / "LEFT.JSON")
    records = rate_replays(tmp_path)
    mine = records.players["heuristic-v0"]
    assert (records.games, records.unfinished, mine.win_rate) == (15, 1, result.win_rate)
    assert mine.adjusted.interval == pytest.approx(result.adjusted.interval, abs=1e-4)
    assert json.loads(bonny("rate", tmp_path, "--json")[1])["games"] == 15
    Replay.of(finished(Rules(2), 0, record=True)).save(tmp_path / "other.json")
    assert "different numbers of players" in bonny("rate", tmp_path)[2]
    Replay.of(finished(Rules(3), 0, record=True)).save(tmp_path / "other.json")
    assert "different rules (target_coins 6 and 20)" in bonny("rate", tmp_path)[2]
    chosen = json.loads(bonny("rate", tmp_path, "--players", 3, "--target-coins", 6, "--json")[1])
    assert (chosen["games"], chosen["other_rules"]) == (15, 1)


@pytest.mark.parametrize("rules", [Rules(), Rules(target_coins=10)], ids=["judge", "playouts"])
@pytest.mark.slow
def test_leaving_when_behind_flatters_nobody(rules, tmp_path):
    def left(replay):
        lags = (number for number, game in enumerate(replay.follow(), 1) if np.diff(game.view(None)["coins"]) >= 4)
        return dataclasses.replace(replay, moves=replay.moves[: next(lags, None)])

    played = match("heuristic", "heuristic", rules, 60, record=tmp_path, record_deals=30)
    replays = [dataclasses.replace(Replay.load(each.path), names=("a", "b")) for each in played.replays[::2]]
    whole, leaver = rate_replays(replays), rate_replays(map(left, replays))
    assert leaver.unfinished > 10 and leaver.players["a"].seats_filled == 30
    assert leaver.players["a"].win_rate == pytest.approx(whole.players["a"].win_rate, abs=0.15)


def test_a_forfeit_is_a_loss_and_a_game_that_was_cut_off_is_nobodys():
    game = Game(seed=0, record=True)
    forfeited, cut_off = (rate_replays([Replay.of(game, **how)]) for how in ({"forfeit": 1}, {"truncated": True}))
    assert [each.win_rate for each in forfeited.players.values()] == [1, 0]
    assert [each.win_rate for each in cut_off.players.values()] == [0, 0] and "1 truncated" in str(cut_off)


def test_the_deal_has_luck_only_where_its_mean_is_known():
    for rules, has_seed in ((Rules(), True), (Rules(first_player=0), False)):
        replay = Replay.of(Game(rules, 0, record=True))
        assert luck_by_move(replay, positions_of(replay), load_judge(True, rules))[1].any() == has_seed
        assert not luck_by_move(replay, positions_of(replay), Noise())[1].any()


def test_a_judge_does_not_play_and_a_policy_does_not_judge(tmp_path):
    judge = load_judge(True, Rules())
    assert judge.name == "judge-v0"
    PolicyFile.load(NETWORKS / "judge-v0-3p.safetensors").save(tmp_path / "policy.safetensors")
    with pytest.raises(ValueError, match="sees all hands"):
        load(tmp_path)
    with pytest.raises(ValueError, match="3 players, not 2"):
        match("random", "random", games=2, adjust=tmp_path)
    with pytest.raises(ValueError, match="no judge"):
        match("random", "random", games=2, adjust="champion")
    with pytest.raises(ValueError, match="adjust takes"):
        match("random", "random", games=2, adjust=1)


def test_a_rate_without_luck_is_a_share():
    adjusted = match("heuristic", "greedy", Rules(max_turns=4), 20, adjust=True).adjusted
    assert adjusted.win_rate == adjusted.interval[0] == 0 < adjusted.interval[1]
