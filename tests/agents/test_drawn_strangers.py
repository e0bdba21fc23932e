"""Drawn strangers do what their sentences say, keep their habits for a series, and are reported by kind."""

import numpy as np
import pytest

from bonny_agents import load, match
from bonny_agents.policies.drawn import habits
from bonny_agents.policies.drawn.descriptions import KINDS, as_features, in_words, kinds_of
from bonny_agents.policies.drawn.habits import Habits
from bonny_agents.policies.drawn.kinds import KNOWN_AIMS, KNOWN_ANSWERS, NEW_KINDS, Aim, Answer, pair_chances
from bonny_agents.policies.drawn.policy import DrawnStranger, habits_in
from bonny_env import Game, Rules, SelfPlayEnv, actions
from bonny_env.seating import Follower
from tests.table import quick_one_in

SEATS = 4
RULES, SHORT = Rules(SEATS), Rules(3, target_coins=6)
TEST = "test-strangers-v1"
pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")


class Fixed(DrawnStranger):
    def __init__(self, rules, own):
        super().__init__(rules, TEST)
        self.own = own

    def drawn_state(self, uniforms):
        state = super().drawn_state(uniforms)
        for column, value in zip(habits_in(state), self.own, strict=True):
            column[:] = value
        return state


def wishes(aim, answer, own, seat, view, earlier):
    """How much the stranger in `own` wants to bomb this seat, from the earlier (bomber, target) pairs."""
    bombers = [bomber for bomber, target in earlier if target == own]
    most = max(map(bombers.count, bombers), default=None)
    by_answer = {
        Answer.NONE: 0,
        Answer.REVENGE: bombers[-1:] == [seat],
        Answer.GRUDGE: bombers[:1] == [seat],
        Answer.FEAR: bombers[-1:] != [seat],
        Answer.SUBMISSION: bombers[:1] != [seat],
        Answer.SURRENDER: bombers.count(seat) != most,
        Answer.PATIENCE: bombers.count(seat) >= 2,
        Answer.DEFENCE: [bomber for bomber, target in earlier if own not in (bomber, target)][-1:] == [seat],
    }
    by_aim = {
        Aim.OWN: 0,
        Aim.RICHEST: view["coins"][seat],
        Aim.POOREST: -view["coins"][seat],
        Aim.NEXT: seat == (own + 1) % SEATS,
        Aim.PREVIOUS: seat == (own - 1) % SEATS,
        Aim.FOLLOW: [target for _, target in earlier if target != own][-1:] == [seat],
        Aim.CARDS: view["hand_sizes"][seat],
        Aim.SAME: [target for bomber, target in earlier if bomber == own][-1:] == [seat],
        Aim.GANG: sum(target == seat and bomber != own for bomber, target in earlier),
        Aim.SPREAD: -earlier.count((own, seat)),
    }
    return view["coins"][seat] > 0, by_answer[answer], by_aim[aim]


def plain(aim, answer, boldness=0):
    return Habits(aim, answer, 0, aim, answer, boldness)


CHANGING = Habits(Aim.NEXT, Answer.FEAR, 3, Aim.POOREST, Answer.GRUDGE, 0)
EVERY_KIND = [CHANGING, *(plain(aim, 0) for aim in list(Aim)[1:]), *(plain(0, answer) for answer in list(Answer)[1:])]


@pytest.mark.parametrize("own", quick_one_in(6, EVERY_KIND), ids=lambda own: "-".join(map(str, map(int, own))))
def test_a_stranger_bombs_as_its_habits_say(own):
    rng, telling = np.random.default_rng(0), 0
    for seed in range(6):
        game, stranger, earlier = Game(RULES, seed, record=True), Follower(Fixed(RULES, own), RULES), []
        while not game.is_over:
            seat, view = game.to_act, game.view(None)
            action = stranger.choose(game, rng) if seat % 2 else int(rng.choice(game.legal_actions()))
            if 0 < (distance := action - actions.FIRST_BOMB + 1) < SEATS:
                target = (seat + distance) % SEATS
                if seat % 2:
                    has_changed = sum(bomber == seat for bomber, _ in earlier) >= own.change_after
                    pair = (own.later_aim, own.later_answer) if has_changed else (own.aim, own.answer)
                    wished = {each: wishes(*pair, seat, each, view, earlier) for each in range(SEATS) if each != seat}
                    assert wished[target] == max(wished.values())
                    telling += len({wish[1:] for wish in wished.values()}) > 1
                earlier.append((seat, target))
            game.step(action)
    assert telling > 10


@pytest.mark.slow
def test_boldness_moves_its_bust_rate_and_without_habits_it_is_the_champion():
    results = [match(Fixed(Rules(), plain(0, 0, boldness)), "greedy", games=1000) for boldness in (-100, 0, 100)]
    timid, neutral, bold = (result.standings[0].bust_rate for result in results)
    assert timid + 0.01 < neutral < bold - 0.01
    assert results[1].win_rate == match("champion-v1", "greedy", games=1000).win_rate


@pytest.mark.parametrize("population", NEW_KINDS)
def test_a_population_has_the_known_kinds_and_its_own_new_ones(population):
    uniforms = np.random.default_rng(0).random((4000, habits.DRAWS))

    def kinds(part):
        drawn = habits.drawn(pair_chances(population, part), uniforms)
        return kinds_of(as_features(drawn))[:, : len(Aim) + len(Answer)]

    known = [*KNOWN_AIMS, *(len(Aim) + answer for answer in KNOWN_ANSWERS)]
    new = [*NEW_KINDS[population].aims, *(len(Aim) + answer for answer in NEW_KINDS[population].answers)]
    assert np.flatnonzero(kinds("known").any(axis=0)).tolist() == known
    assert np.flatnonzero(kinds("all").any(axis=0)).tolist() == sorted(known + new)
    assert not new or kinds("new")[:, new].any(axis=1).all()
    others = [each for name, each in NEW_KINDS.items() if name != population]
    assert not any(set(a) & set(b) for each in others for a, b in zip(each, NEW_KINDS[population], strict=True))


def test_its_sentence_and_its_kinds():
    assert in_words(plain(Aim.RICHEST, Answer.REVENGE, 80)) == (
        "It rerolls boldly, and it bombs the seat that bombed it last, and otherwise aims at the richest seat."
    )
    assert "after 3 of its own bombs in a game" in in_words(CHANGING) and "rerolls" not in in_words(CHANGING)
    found = kinds_of(as_features(Habits(*np.array([CHANGING._replace(boldness=-33)]).T)))[0]
    assert [kind for kind, has in zip(KINDS, found, strict=True) if has] == [
        *("aim: poorest", "aim: next", "answer: grudge", "answer: fear", "rerolls: timid", "changes habit")
    ]


def test_habits_last_for_a_series_and_through_a_snapshot():
    env, twin = (SelfPlayEnv(12, SHORT, seed, opponents=TEST, series=2) for seed in (0, 1))
    decisions, number, seen = env.reset(), np.zeros(12, int), {}
    while number.min() < 2:
        for game, own in zip(decisions.game, env.habits(), strict=True):
            assert np.array_equal(seen.setdefault((game, number[game]), own), own)
            assert own[:2].any(axis=1).all() and not own[2:].any()
        decisions, result = env.step(decisions.action_mask.argmax(axis=1))
        number += result.series_ended
    assert len({own.tobytes() for own in seen.values()}) == len(seen) >= 24
    twin.restore(env.snapshot())
    for _ in range(40):
        assert np.array_equal(twin.habits(), env.habits())
        chosen = decisions.action_mask.argmax(axis=1)
        decisions = env.step(chosen)[0]
        assert np.array_equal(twin.step(chosen)[0].observation, decisions.observation)


def test_a_match_reports_by_kind_of_habit_and_a_journal_keeps_that(tmp_path):
    rivals = [Fixed(SHORT, plain(Aim.NEXT, Answer.FEAR)), Fixed(SHORT, plain(Aim.NEXT, Answer.NONE, 90))]
    found = match(Fixed(SHORT, plain(Aim.GANG, Answer.GRUDGE)), rivals, SHORT, 60, series=2)
    assert list(found.by_habit) == ["aim: next", "answer: none", "answer: fear", "rerolls: bold"]
    assert set(found.by_habit.values()) == {(found.win_rate, found.interval)}

    match("greedy", TEST, SHORT, 30, series=2, journal=tmp_path / "journal")
    kept, plainly = (match("greedy", TEST, SHORT, 90, series=2, journal=path) for path in (tmp_path / "journal", None))
    assert kept.by_habit == plainly.by_habit and len(set(kept.by_habit.values())) > 10
    assert not match("greedy", "random", SHORT, 3).by_habit


@pytest.mark.slow
def test_it_forgets_each_game_so_a_policy_without_memory_does_as_well_in_all():
    found = match("champion", "train-strangers-v1", Rules(3), 9000, series=3)
    assert all(low < found.win_rate < high for low, high in found.by_game_intervals)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("train-strangers-v1", {"kinds": "new"}, "no new kinds"),
        (TEST, {"kinds": "old"}, "kinds"),
        (TEST, {"x": 1}, "x"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        load(name, RULES, **options)
