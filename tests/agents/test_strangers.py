"""The strangers do what their descriptions say, and the counts of rivals' moves are right."""

import numpy as np
import pytest

from bonny_agents import Mixture, load, match
from bonny_agents.kernels import rival_counts
from bonny_agents.kernels.aims import Aim
from bonny_agents.storage.shipped import AIM_WORDS, POPULATIONS, STRANGERS
from bonny_agents.suite.tasks import read_suite
from bonny_env import BatchEnv, Game, Replay, Rules, SelfPlayEnv, actions
from bonny_env.batch_rules import BatchRules
from bonny_env.seating.opponents import OpponentPool

SEATS = 4
RULES = Rules(SEATS)


def bombs_in(replay):
    """Each bomb, as its bomber, its target, and the coins of all seats before it."""
    for game, (action, *_) in zip(replay.follow(), replay.moves[1:], strict=False):
        if action is not None and actions.FIRST_BOMB <= action < actions.FIRST_BOMB + SEATS - 1:
            yield game.to_act, (game.to_act + 1 + action - actions.FIRST_BOMB) % SEATS, game.view(None)["coins"]


def wish(aim, own, seat, coins, earlier):
    """How much the stranger in `own` wants to bomb this seat, from the earlier (bomber, target) pairs."""
    if aim.startswith("truce"):
        partner = (own + (1 if aim == "truce_next" else -1)) % SEATS
        return (seat == partner) == ((partner, own) in earlier)
    return {
        "leader": coins[seat],
        "next": seat == (own + 1) % SEATS,
        "second": seat == (own + 2) % SEATS,
        "previous": seat == (own - 1) % SEATS,
        "same": [target for bomber, target in earlier if bomber == own][-1:] == [seat],
        "grudge": [bomber for bomber, target in earlier if target == own][-1:] == [seat],
        "long_grudge": earlier.count((seat, own)),
        "follow": [target for _, target in earlier][-1:] == [seat],
        "gang": sum(target == seat and bomber != own for bomber, target in earlier),
    }[aim]


@pytest.mark.parametrize("name", [name for name, habit in STRANGERS.items() if habit.bust is None])
@pytest.mark.slow
def test_a_stranger_aims_as_its_habit_says(name, tmp_path):
    told = 0
    for recording in match(name, "random", RULES, games=8, record=tmp_path).replays:
        replay, earlier = Replay.load(recording.path), []
        for bomber, target, coins in bombs_in(replay):
            if replay.names[bomber] == name:
                rivals = [seat for seat in range(SEATS) if seat != bomber and coins[seat]]
                wishes = {seat: wish(STRANGERS[name].aim, bomber, seat, coins, earlier) for seat in rivals}
                assert not wishes or wishes[target] == max(wishes.values())
                told += len(set(wishes.values())) > 1
            earlier.append((bomber, target))
    assert told > 10


def test_the_reckless_bust_more_often_than_the_heuristic_and_the_timid_less():
    names = ["train-timid", "test-timid", "heuristic", "train-reckless", "test-reckless"]
    rates = [match(name, "greedy", games=2000).standings[0].bust_rate for name in names]
    assert rates == sorted(set(rates))


@pytest.mark.slow
@pytest.mark.parametrize("name", POPULATIONS["train-strangers-v0"] | POPULATIONS["test-strangers-v0"])
def test_a_stranger_wins_more_than_its_share_against_greedy(name):
    assert match(name, "greedy", Rules(3), games=900).interval[0] > 1 / 3


def test_the_benchmark_seats_every_test_stranger_and_no_training_one():
    training, test = POPULATIONS["train-strangers-v0"], POPULATIONS["test-strangers-v0"]
    tasks = read_suite("benchmark-v0").tasks
    assert {rival for task in tasks if task.track == "strangers" for rival in task.rivals} == test.keys()
    assert not {STRANGERS.get(name, name) for name in training} & {STRANGERS.get(name, name) for name in test}
    assert [member.name for member, _ in load("test-strangers-v0", RULES).members] == list(test)


def test_the_counts_do_not_depend_on_how_the_events_are_split():
    batch, rng = BatchEnv(6, RULES, seed=3, history=256), np.random.default_rng(0)
    out, bombs = batch.reset(), np.zeros((6, 5, 5))
    for _ in range(70):
        chosen = np.array([rng.choice(np.flatnonzero(mask)) for mask in out.action_mask])
        for row in np.flatnonzero((chosen >= actions.FIRST_BOMB) & (chosen < actions.FIRST_BOMB + SEATS - 1)):
            bomber = batch.game(row).to_act
            bombs[row, bomber, (bomber + 1 + chosen[row] - actions.FIRST_BOMB) % SEATS] += 1
        out = batch.step(chosen)
    events, start = batch.history(0), rival_counts.initial_state(6)
    whole = rival_counts.updated(start, out.observation, events, SEATS)
    first = rival_counts.updated(start, out.observation, events[:, :200], SEATS)
    assert np.array_equal(rival_counts.updated(first, out.observation, events[:, 200:], SEATS), whole)
    assert bombs.any() and np.array_equal(rival_counts.named(whole)["bombs"], bombs) and not start.any()
    assert np.abs(rival_counts.features(whole)).max() <= 1


def test_counting_refuses_a_state_of_another_shape():
    seen = Game(RULES, 0).observe(0)[None]
    with pytest.raises(ValueError, match="need a state of shape"):
        rival_counts.updated(rival_counts.initial_state(2), seen, np.zeros((1, 0, 4), np.int8), SEATS)


def test_every_aim_has_words_and_a_rule():
    assert AIM_WORDS.keys() == {aim.name.lower() for aim in Aim}


@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@pytest.mark.parametrize(
    "given", ["train-strangers-v0", "train-strangers-v0=1+greedy=1", Mixture({"train-strangers-v0": 1})]
)
@pytest.mark.slow
def test_strangers_are_not_loaded_anew_for_each_of_many_rules(given):
    few, many = ([Rules(3, starting_cards=0, max_turns=turns + 100) for turns in range(count)] for count in (2, 40))
    pools = [OpponentPool(given, BatchRules(listed, 40)) for listed in (few, many)]
    assert len(pools[0].policies) == len(pools[1].policies) >= len(POPULATIONS["train-strangers-v0"])
    assert pools[1].has_mixtures


@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@pytest.mark.parametrize("name", ["train-leader", "train-next", "train-timid"])
def test_a_stranger_that_serves_several_rules_plays_each_as_if_loaded_for_it(name):
    listed = [Rules(3, target_coins=target, starting_cards=cards) for target in (8, 12) for cards in (1, 5)]
    env, rng = SelfPlayEnv(40, listed, seed=0), np.random.default_rng(0)
    now, own = env.reset(), [load(name, rules) for rules in listed]
    for _ in range(30):
        chosen = env.ask(name, rng)
        for index, policy in enumerate(own):
            rows = now.rules_index == index
            assert np.array_equal(chosen[rows], policy.act(now.observation[rows], now.action_mask[rows], rng))
        now, _ = env.step(chosen)
