"""A policy with memory is told its own seat's past, all of it and nothing else, wherever it plays."""

import io
import pickle

import gymnasium
import numpy as np
import pytest

from bonny_agents import Search, advise, exact, load, match, tournament
from bonny_app.human_session import HumanSession
from bonny_env import Game, MemoryPolicy, PolicyError, Replay, Rules, TransitionEnv, history
from bonny_env.adapters.sb3 import BonnyVecEnv
from bonny_env.seating import memory
from tests.table import SAMPLES, Witness, position

RULES = Rules(3, target_coins=6)


def assert_told_its_own_past(witness, rules=RULES):
    """What it was told, with the unseen cards filled in, is a whole game that leads to what it observes."""
    from bonny_env.knowledge import complete_history

    assert len(witness.told) > 10
    for events, seen in witness.told[:: max(1, len(witness.told) // 25)]:
        seat = -events[0][1] % rules.num_players  # seat 0 is dealt the first card
        game = Game(rules, explicit_chance=True, record=True)
        for each in complete_history(history.decode(events, seat, rules), rules, np.random.default_rng(0)):
            (game.apply_chance if game.is_chance else game.step)(each)
        assert game.to_act == seat and game.observe(seat).tobytes() == seen
        assert np.array_equal(history.as_numbers(game.history(seat), seat, rules), events)


def in_a_match(policy):
    match(policy, policy, RULES, 12)


def in_a_tournament(policy):
    tournament([policy, "heuristic", "random"], RULES, 24)


def in_the_single_env(policy):
    env = gymnasium.make("Bonny-v0", rules=RULES, opponents=policy).unwrapped
    for seed in range(4):
        env.reset(seed=seed)
        while not any(env.step(env.action_masks().argmax())[2:4]):
            pass


def in_the_vector_env(policy):
    env = gymnasium.make_vec("Bonny-v0", 4, rules=RULES, opponents=[policy, "greedy"], history=3)
    env.reset(seed=0)
    for _ in range(30):
        env.step(env.action_masks().argmax(axis=1))


def in_sb3(policy):
    env = BonnyVecEnv(4, RULES, policy, 0)
    env.reset()
    for _ in range(20):
        env.step(env.action_masks().argmax(axis=1))


def in_transitions(policy):
    env = TransitionEnv(4, RULES, 0, opponents=policy)
    choices = env.reset()
    for _ in range(20):
        choices, _ = env.step(choices.action_mask.argmax(axis=1))


def at_the_table(policy):
    for seed in range(3):
        sitting = HumanSession(RULES, [policy, policy], seed)
        list(sitting.play(None))
        while not sitting.game.is_over:
            list(sitting.play(sitting.game.legal_actions()[0]))


@pytest.mark.parametrize(
    "play", [in_a_match, in_a_tournament, in_the_single_env, in_the_vector_env, in_sb3, in_transitions, at_the_table]
)
def test_it_is_told_its_own_past(play):
    witness = Witness()
    assert isinstance(witness, MemoryPolicy)
    play(witness)
    assert_told_its_own_past(witness)


def test_each_row_of_the_arena_starts_afresh_with_each_deal(monkeypatch):
    for module in ("deals", "rotation"):
        monkeypatch.setattr(f"bonny_agents.arena.play.{module}.ROWS", 2)
    match(witness := Witness(), "random", RULES, 24)
    assert_told_its_own_past(witness)


def test_advice_on_a_replay_has_the_past_and_on_a_bare_position_says_that_it_has_none(bonny):
    replay, witness = Replay.load(SAMPLES / "replay-2p.json"), Witness()
    move = [number for number, frame in enumerate(replay.frames(), 1) if len(frame.game.legal_actions()) > 1][30]
    game = Replay(replay.rules, replay.names, None, replay.moves[:move]).game()
    assert sorted(each.preference for each in advise(game, witness, 20))[-2:] == [0, 1]
    assert_told_its_own_past(witness, replay.rules)
    assert witness.told[-1][1] == game.observe(game.to_act).tobytes()

    options = ("--policy", "tests.table:Witness", "--simulations", 20)
    assert bonny("advise", SAMPLES / "replay-2p.json", "--move", move, *options)[0] == 0
    status, _, errors = bonny("advise", SAMPLES / "position.json", *options)
    assert status == 2 and "has memory, which cannot serve a bare position" in errors


def test_where_memory_cannot_serve_that_is_said():
    for use in (
        lambda: exact.exploitability(Witness(), Rules.dice_only(target_coins=4)),
        lambda: Search(Rules(), guide=Witness()),
        lambda: advise(position(), Witness()),
    ):
        with pytest.raises(ValueError, match="witness has memory"):
            use()


def test_it_plays_in_the_terminal(bonny, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 200))
    status, out, _ = bonny("play", "tests.table:Witness", "--seed", 0, "--target-coins", 6)
    assert status == 0 and "player_1 is witness" in out and " wins" in out


def test_a_copy_of_an_env_has_its_opponents_memory():
    env = gymnasium.make("Bonny-v0", opponents=Witness()).unwrapped
    env.reset(seed=0)
    for _ in range(5):
        env.step(env.action_masks().argmax())
    twin = pickle.loads(pickle.dumps(env))
    for _ in range(8):
        assert np.array_equal(twin.step(twin.action_masks().argmax())[0], env.step(env.action_masks().argmax())[0])


def test_a_newcomer_in_mid_game_is_told_what_the_env_still_knows():
    env, witness = gymnasium.make("Bonny-v0", history=4, observation="compact").unwrapped, Witness()
    env.reset(seed=0)
    for _ in range(6):
        seen = env.step(env.action_masks().argmax())[0]
    env.set_opponents(witness)
    while not witness.told:
        env.step(env.action_masks().argmax())
    assert [event[0] for event in witness.told[0][0][:4]] == seen["history"][:, 0].tolist()


def test_events_are_never_dropped_in_silence(monkeypatch):
    monkeypatch.setattr(memory, "MAX_NEW_EVENTS", 4)
    with pytest.raises(OverflowError, match="since a seat's last choice"):
        match(Witness(), "random", games=4)


class Faulty:
    def __init__(self, first=np.zeros, then=lambda chosen, state: (chosen, state)):
        self.initial_state, self.then = first, then

    def act_from(self, state, seen, masks, events, rng):
        return self.then(masks.argmax(axis=1), state)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"first": lambda count: [0] * count}, "leading axis"),
        ({"first": lambda count: 1 / 0}, "ZeroDivisionError.* in initial_state"),
        ({"then": lambda chosen, state: chosen}, r"\(actions, state\)"),
        ({"then": lambda chosen, state: (chosen, state[:, None])}, "a state like"),
        (
            {"first": lambda count: np.zeros(count, int), "then": lambda chosen, state: (chosen, state + 0.5)},
            "state like",
        ),
        ({"then": lambda chosen, state: (chosen + 60, state)}, "illegal action"),
    ],
)
def test_a_faulty_one_is_named(fault, message):
    with pytest.raises(PolicyError, match=f"'Faulty' .*{message}"):
        match(load(Faulty(**fault)), "random", games=6)
