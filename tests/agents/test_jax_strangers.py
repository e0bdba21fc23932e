"""The drawn strangers in JAX make the moves that they make on the CPU."""

import jax
import numpy as np
import pytest

import bonny_agents
import bonny_agents.jax
from bonny_agents.policies.drawn import habits
from bonny_env import Game, Rules
from bonny_env.adapters import jax as bonny_jax
from bonny_env.seating import Follower
from tests.agents.test_drawn_strangers import Fixed

TEST = "test-strangers-v1"
pytestmark = pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")


@pytest.mark.slow
def test_equal_habits_give_equal_moves_in_every_game_of_a_series():
    rules, count, moves = Rules(4, target_coins=12), 40, 300
    env, strangers = bonny_jax.make(rules, skip_forced=True), bonny_agents.jax.load(TEST, rules)

    def play(key):
        def move(carried, _):
            state, table, seed = carried
            action = strangers.act(table, state)
            table, state = strangers.tell(table, state, action), env.step(state, action)
            seed += state.terminated
            state = jax.tree.map(lambda *both: jax.numpy.where(state.terminated, *both), env.from_seed(seed), state)
            return (state, table, seed), action

        table = strangers.draw(key)
        return table, jax.lax.scan(move, (env.from_seed(0), table, 0), length=moves)[1]

    tables, played = jax.device_get(jax.jit(jax.vmap(play))(jax.random.split(jax.random.key(0), count)))
    assert len(set(tables.habits.aim.flat)) == 9 and len(set(tables.habits.answer.flat)) == 7
    rng = np.random.default_rng(0)
    for own_habits, own_moves in zip(np.stack(tables.habits, axis=2), played.tolist(), strict=True):
        policies, expected, seed = [Fixed(rules, each) for each in own_habits], [], 0
        while len(expected) < moves:
            game, followers = Game(rules, seed, record=True), [Follower(each, rules) for each in policies]
            is_first = True
            while not game.is_over:
                is_asked = is_first or len(game.legal_actions()) > 1
                game.step(action := followers[game.to_act].choose(game, rng))
                expected += [action] if is_asked else []
                is_first = False
            seed += 1
        assert seed > 1 and own_moves == expected[:moves]


def test_a_key_draws_the_habits_that_its_numbers_give_on_the_cpu():
    key, rules = jax.random.key(3), Rules(5)
    ours, theirs = (load(TEST, rules, kinds="new") for load in (bonny_agents.jax.load, bonny_agents.load))
    table, state = jax.jit(ours.draw)(key), theirs.drawn_state(jax.random.uniform(key, (5, habits.DRAWS)))
    assert ours.describe(table) == theirs.describe(state)
    assert np.allclose(jax.jit(ours.habit_features)(table), theirs.habit_features(state))


def test_misuse_is_named():
    strangers, key = bonny_agents.jax.load("train-strangers", Rules(3)), jax.random.key(0)
    table, env = jax.eval_shape(strangers.draw, key), bonny_jax.make()
    with pytest.raises(ValueError, match="loaded for 3 players, not for 2"):
        strangers.act(table, jax.eval_shape(env.init, key))
    with pytest.raises(ValueError, match=r"use jax\.vmap"):
        strangers.describe(jax.eval_shape(jax.vmap(strangers.draw), jax.random.split(key)))
    with pytest.raises(ValueError, match="keep a state"):
        bonny_agents.jax.win_rate(env, strangers, strangers, key)
    with pytest.raises(ValueError, match="no temperature"):
        bonny_agents.jax.load(TEST, temperature=1)
    with pytest.raises(ValueError, match="option of drawn strangers"):
        bonny_agents.jax.load("champion", kinds="new")
