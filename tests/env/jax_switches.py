"""Plays the JAX env as users do, for `test_jax_switches.py` to run in a process with some switches on."""

import re

import jax
import jax.numpy as jnp
import numpy as np

import bonny_agents.jax
from bonny_env import Rules
from bonny_env.adapters import jax as bonny_jax
from bonny_env.adapters.jax import forced_moves
from tests.release.games import digest

RULES = [Rules(target_coins=5, starting_coins=4), Rules(target_coins=6, starting_coins=5, starting_cards=1)]
ENV, GAMES = bonny_jax.make(RULES, skip_forced=True), 8
forced_moves.SMALLEST_BATCH = forced_moves.ONE_IN = 4  # so that even these few games are gathered
COLLECTIVES = re.compile(r"all-reduce|all-gather|all-to-all|collective-permute|reduce-scatter")


def keys(step):
    """The same words under every generator of JAX's."""
    words = np.arange(2 * GAMES, dtype=np.uint32).reshape(GAMES, 2) + np.uint32(100 * step)
    return jax.random.wrap_key_data(jnp.asarray(words), impl="threefry2x32")


def play(place=lambda array: array):
    """Every function of the env, and a network that chooses the moves."""
    policy, seen = bonny_agents.jax.load("generalist", RULES), []
    states = jax.vmap(ENV.init)(place(keys(0)), place(jnp.arange(GAMES) % 2))
    for step in range(1, 9):
        inputs = jnp.concatenate([states.observation, jax.vmap(ENV.rule_features)(states)], axis=1)
        actions = policy(inputs, states.legal_action_mask)
        states = jax.vmap(bonny_jax.auto_reset(ENV))(states, actions, place(keys(step)))
        seen.append([actions, states.rewards, states.observation])
    worlds = jax.vmap(ENV.resample, (0, None, 0))(states, 0, place(keys(9)))
    seen.append(jax.vmap(ENV.observe, (0, None))(worlds, 1))
    assert (states.observation.dtype, states.rewards.dtype, states._step_count.dtype) == ("float32", "float32", "int32")
    assert sum(np.abs(rewards).sum() for _, rewards, _ in seen[:-1]) > 0, "no game has ended"
    return digest(seen)


def everything():
    single, key = bonny_jax.make(RULES[0]), jax.random.key(0)
    one = single.to_game(single.restart(single.step(single.from_seed(7), 1), keys(0)[0]))
    assert single.to_game(single.from_seed(jnp.uint32(7))).to_dict() == single.to_game(single.from_seed(7)).to_dict()
    sampling = bonny_agents.jax.load("generalist", RULES[0], temperature=1)
    rate = bonny_agents.jax.win_rate(single, sampling, sampling, key, games=GAMES)
    assert 0 <= rate <= 1
    strangers, state = bonny_agents.jax.load("test-strangers", RULES[0]), single.from_game(one)
    table = strangers.tell(strangers.draw(keys(0)[0]), state, 1)
    assert state.legal_action_mask[strangers.act(table, state)] and strangers.habit_features(table).max() == 1
    return play(), digest(single.observe(single.from_game(one)))


def on_mesh(kind):
    """The games, and the collectives in a compiled step and in one for several seeds."""
    mesh = jax.make_mesh((2,), ("games",), axis_types=(kind,))

    def place(array):
        return jax.device_put(array, jax.NamedSharding(mesh, jax.P("games")))

    def collectives(function, *arguments):
        return COLLECTIVES.findall(jax.jit(function).lower(*arguments).compile().as_text())

    step, init = jax.vmap(bonny_jax.auto_reset(ENV)), jax.vmap(ENV.init)
    flat, nested = place(keys(0)), place(keys(0).reshape(2, -1))
    found = collectives(step, init(flat), place(jnp.ones(GAMES, jnp.int32)), flat)
    found += collectives(jax.vmap(lambda own: step(init(own), jnp.ones(len(own), jnp.int32), own)), nested)
    with jax.set_mesh(mesh):
        return play(place), found


PARTS = {
    "everything": everything,
    "explicit": lambda: on_mesh(jax.sharding.AxisType.Explicit),
    "auto": lambda: on_mesh(jax.sharding.AxisType.Auto),
}
