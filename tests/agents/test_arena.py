import csv
import io
import time
from importlib.metadata import EntryPoint

import numpy as np
import pytest
from numba.core import event
from threadpoolctl import threadpool_info, threadpool_limits

from bonny_agents import PolicyFile, exact, load, match, tournament
from bonny_agents.arena import statistics
from bonny_agents.arena.play import deals
from bonny_agents.charts.figures import new_figure
from bonny_agents.policies import loading
from bonny_agents.policies.bots import HeuristicBot
from bonny_env import PolicyError, Rules, actions, observation
from bonny_env.replay import Replay


def lowest(seen, mask):
    return mask.argmax()


def test_a_deterministic_policy_against_itself_wins_each_deal_once_and_still_has_an_interval():
    result = match("heuristic", "heuristic", Rules(3), games=100)
    assert (result.games, result.deals, result.win_rate) == (102, 34, 1 / 3)
    assert result.interval[0] < 1 / 3 < result.interval[1]


def test_truncated_games_are_played_and_not_won():
    result = match("heuristic", "random", Rules(max_turns=2), games=50)
    assert (result.games, result.truncated, result.win_rate, result.interval[0]) == (50, 50, 0, 0)
    assert 0.1 < result.interval[1] < 0.2


def test_a_seed_repeats_a_match_across_blocks_and_rows(monkeypatch):
    monkeypatch.setattr("bonny_agents.arena.play.block.BLOCK", 70)
    monkeypatch.setattr("bonny_agents.arena.play.rotation.ROWS", 16)
    monkeypatch.setattr(deals, "ROWS", 16)
    result = match("random", "greedy", games=400, seed=1)
    assert result == match("random", "greedy", games=400, seed=1) != match("random", "greedy", games=400, seed=2)
    assert [each.seats_filled for each in result.standings] == [400, 400]
    assert match("greedy", "greedy", games=400).win_rate == 0.5


@pytest.mark.slow
@pytest.mark.parametrize(("a", "b"), [("random", "random"), ("heuristic", "greedy")])
def test_95_intervals_in_100_hold_the_true_rate(a, b):
    """One long match's deals, dealt out into 4,000 matches of 50. `scripts/check_arena.py` plays each on its own."""
    rules, rng = Rules.dice_only(target_coins=8), np.random.default_rng(0)
    tally = deals.play(deals.Block(rules, 0, 0, 200_000, np.array([[0, 1]])), [load(a, rules), load(b, rules)])
    _, wins, frequency = statistics.by_policy(tally.outcomes, 2)
    truth, matches = exact.win_rate(a, b, rules), rng.permutation(wins[:, 0].repeat(frequency)).reshape(4000, 50)
    intervals = np.array([statistics.win_interval(each, np.full(50, 2), np.ones(50)) for each in matches])
    assert 0.935 <= ((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])).mean() <= 0.97


@pytest.mark.slow
def test_the_habits_are_those_of_the_recorded_games(tmp_path):
    mine = match("heuristic", "random", Rules(3), games=30, record=tmp_path).standings[0]
    turns = busts = coins = thefts = firsts = 0
    for path in tmp_path.iterdir():
        replay = Replay.load(path)
        seat, games = replay.names.index("heuristic-v0"), [frame.game for frame in replay.frames()]
        played = [move.action for game, move in zip(games, replay.moves[1:], strict=False) if game.to_act == seat]
        turns += played.count(actions.ROLL)
        thefts += played.count(actions.steal_card(1)) + played.count(actions.steal_card(2))
        busts += sum(game.to_act == seat and game.view(None)["phase"] == "bust" for game in games)
        coins += games[-1].view(None)["coins"][seat] - 2
        firsts += games[0].to_act == games[-1].winner == seat
    assert (mine.bust_rate, mine.coins_per_turn) == (busts / turns, coins / turns)
    assert (mine.cards_per_game["steal_card"], mine.win_rate_by_order[0]) == (thefts / 30, firsts / 10)


@pytest.mark.parametrize("players", [2, 3, 5])
def test_a_tournament_orders_the_ladder(players):
    ranked = tournament(["greedy", "heuristic", "random"], Rules(players), games=6000).ranked()
    assert [each.name for each in ranked] == ["heuristic-v0", "greedy-v0", "random-v0"]
    assert (
        ranked[0].rating_interval[0]
        > ranked[1].rating_interval[1]
        > ranked[1].rating_interval[0]
        > ranked[2].rating_interval[1]
    )


@pytest.mark.parametrize("anchor", ["greedy", "Greedy-v0", 1])
def test_an_anchor_has_a_rating_of_0_and_the_other_intervals_are_those_of_the_differences(anchor):
    ladder = ["random", "greedy", "heuristic"]
    plain, anchored = (tournament(ladder, games=600, anchor=each) for each in (None, anchor))
    shifted = [each.rating - plain.standings[1].rating for each in plain.standings]
    assert [each.rating for each in anchored.standings] == pytest.approx(shifted)
    assert anchored.standings[1].rating_interval == (0, 0)
    assert np.ptp(anchored.standings[2].rating_interval) > np.ptp(plain.standings[2].rating_interval)
    assert anchored.to_dict()["anchor"] == "greedy-v0" and "Elo 0 is greedy-v0" in str(anchored)
    assert anchored.to_csv().splitlines()[1].count("greedy-v0") == 1 and "anchor" not in plain.to_csv()


@pytest.mark.parametrize("anchor", ["champion", 3, True])
def test_an_anchor_that_does_not_play_is_refused(anchor):
    with pytest.raises(ValueError, match="anchor"):
        tournament(["random", "greedy", "heuristic"], games=10**9, anchor=anchor)


def test_a_pdf_embeds_truetype_fonts_also_if_the_user_saves_the_figure(tmp_path):
    match("random", "greedy", games=10).save_chart(tmp_path / "ours.pdf")
    figure, _ = new_figure((2, 2), "title")
    figure.savefig(tmp_path / "theirs.pdf")
    for name in ("ours.pdf", "theirs.pdf"):
        assert b"/FontFile2" in (pdf := (tmp_path / name).read_bytes()) and b"/Type3" not in pdf


def test_ratings_are_elo_and_stay_finite():
    result = tournament(["heuristic", "greedy"], games=20_000)
    first, second = result.standings
    assert first.rating - second.rating == pytest.approx(400 * np.log10(result.win_rate / (1 - result.win_rate)), abs=1)
    for each in tournament(["heuristic", "heuristic", "random"], Rules(target_coins=99), games=12).standings:
        assert -5000 < each.rating_interval[0] < each.rating_interval[1] < 5000


def test_csv_has_a_row_for_each_policy_and_no_formula():
    rows = list(csv.DictReader(io.StringIO(tournament({"=1+1": "greedy", "b,c": "random"}, games=20, seed=4).to_csv())))
    assert [(row["name"], row["seed"], row["rules.target_coins"]) for row in rows] == [
        ("'=1+1", "4", "20"),
        ("b,c", "4", "20"),
    ]


def test_anyones_policy_can_enter(monkeypatch):
    entry = EntryPoint("mine", f"{__name__}:lowest", loading.ENTRY_POINTS)
    monkeypatch.setattr(loading, "entry_points", lambda group, name="mine": [entry] * (name == "mine"))
    rates = {
        match(policy, "random", games=40).win_rate
        for policy in (lowest, f"{__name__}:lowest", "mine", lambda rules: lowest)
    }
    assert len(rates) == 1
    assert load("bonny_agents.policies.bots:HeuristicBot", Rules(3)).name == load("Heuristic").name == "heuristic-v0"


def test_a_policy_that_raises_is_named_with_the_position_in_which_it_did():
    def fragile(seen, mask):
        return 1 / 0 if observation.fields(seen)["seats"]["coins"][0] == np.float32(0.35) else mask.argmax()

    place = rf"test_arena.py, line {fragile.__code__.co_firstlineno + 1}"
    with pytest.raises(PolicyError, match=rf"'fragile' raised ZeroDivisionError at {place}.*'coins': \[7, ") as caught:
        match("random", fragile, games=100)
    with pytest.raises(ZeroDivisionError):
        fragile(caught.value.observation, caught.value.action_mask)


@pytest.mark.parametrize("answer", [69, -1, 70, 1.0, None, [1, 2]], ids=str)
def test_a_policy_that_plays_illegally_is_named(answer):
    def cheat(seen, mask):
        mask[:] = True
        return answer

    with pytest.raises(PolicyError, match=r"'cheat'.*position"):
        match(cheat, "random", games=4)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("heuristc", "did you mean 'heuristic'"),
        ("no/such.safetensors", "no such"),
        ("no_module:x", "cannot import"),
        ("mine.py:act", "without the .py"),
        ("math:pi", "neither"),
        ("optimal", "without cards"),
        ("", "unknown"),
    ],
)
def test_what_is_no_policy_says_why(policy, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        load(policy)


def test_a_loaded_policy_brings_its_rules_and_follows_others_that_are_named():
    assert match(load("greedy", Rules(3)), "random", games=3).rules == Rules(3)
    loaded, named = (match(bot, "random", Rules(4, target_coins=6), 80) for bot in (load("heuristic"), "heuristic"))
    assert loaded.win_rate == named.win_rate


@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
def test_a_loaded_bot_yields_to_special_rules_as_its_name_does_and_the_result_shows_them():
    special = load("greedy", Rules(card_after_bust=True))
    named, loaded = (match(bot, special, games=20) for bot in ("heuristic", load("heuristic")))
    assert named.rules == loaded.rules == special.rules
    assert str(named).endswith("\n2 players, 20 games, seed 0, card_after_bust True")


def test_replays_are_saved_deal_by_deal_with_their_winners(tmp_path):
    result = match("greedy", "random", Rules(3), games=30, record=tmp_path, record_deals=4)
    assert [each.path for each in result.replays] == sorted(tmp_path.iterdir()) and len(result.replays) == 12
    replays = [Replay.load(each.path) for each in result.replays]
    assert [replay.names.index("greedy-v0") for replay in replays] == [0, 1, 2] * 4
    assert [replay.names[replay.game().winner] for replay in replays] == [
        result.standings[each.winner].name for each in result.replays
    ]


def test_blas_has_one_thread_during_a_match_and_its_own_number_afterwards():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    during = []
    match("champion", "random", games=2)
    with threadpool_limits(2, "blas"):
        match("champion", "random", games=2, progress=lambda _: during.extend(blas_threads()))
        assert (set(during), blas_threads()) == ({1}, {2})


class Unnamed:
    def act(self, seen, masks, rng):
        return masks.argmax(axis=1)


def test_reports_tell_entrants_apart_and_a_failed_constructor_is_named():
    result = match(f"{__name__}:Unnamed", load("champion", temperature=0.5), games=2)
    assert [each.name for each in result.standings] == [f"{__name__}:Unnamed", "champion-v1(temperature=0.5)"]
    with pytest.raises(PolicyError, match="<lambda> raised KeyError"):
        load(lambda rules: {}["oops"])


def test_a_policy_that_overwrites_its_observation_is_blamed_with_the_true_one():
    class Vandal:
        def act(self, seen, masks, rng):
            seen[:], masks[:] = 0.5, True
            return np.full(len(seen), 69)

    with pytest.raises(PolicyError, match=r"illegal action 69.*'coins': \[\d") as caught:
        match(Vandal(), "random", games=4)
    assert observation.decode(caught.value.observation, Rules()) and not caught.value.action_mask[69]


def test_policies_of_one_name_get_labels_of_their_own():
    names = [each.name for each in tournament(["greedy", "random", "greedy", "greedy"], games=40).standings]
    assert names == ["greedy-v0", "random-v0", "greedy-v0 (2)", "greedy-v0 (3)"]


def test_replay_numbers_go_on_from_the_highest(tmp_path):
    match("greedy", "random", games=4, record=tmp_path)
    for name in ("game-0002.json", "game-0003.json"):
        (tmp_path / name).unlink()
    (tmp_path / "game-best.json").touch()
    assert match("greedy", "random", games=2, record=tmp_path).replays[0].path.name == "game-0005.json"


def test_compiling_is_not_timed():
    class Compiler(Unnamed):
        def act(self, seen, masks, rng):
            with event.trigger_event("numba:compiler_lock"):
                time.sleep(0.02)
            return super().act(seen, masks, rng)

    ours, bot = match(Compiler(), "heuristic", Rules(target_coins=5), 2).standings
    assert 0 < ours.seconds_per_move < 0.01 and bot.seconds_per_move > 0


def test_a_bot_plays_the_same_within_the_kernel_and_a_changed_one_is_asked():
    class Asked(HeuristicBot):
        def act(self, seen, masks, rng):
            asked.append(len(seen))
            return super().act(seen, masks, rng)

    rules, asked = Rules(4), []
    assert match(Asked(rules), "random", rules, 400) == match("heuristic", "random", rules, 400)
    assert sum(asked) > 400 * 15


def test_shipped_weights_open_by_name(tmp_path):
    PolicyFile.load("Champion", Rules(3)).save(tmp_path / "mine.safetensors")
    assert match(tmp_path / "mine.safetensors", "champion", games=30).win_rate == 1 / 3
    assert match(load(PolicyFile.load("champion-v0")), "champion-v0", games=30).win_rate == 0.5
    with pytest.raises(ValueError, match="heuristic-v0 is no network"):
        PolicyFile.load("heuristic")
