"""A search with mctx that sees neither a hand nor the future. It needs the [jax] extra, and `pip install mctx`.

python examples/mctx_search.py [GAMES]

A node of the tree holds many worlds that the searcher cannot tell from the real game, and its value is the searcher's
mean chance in them. Below the root, the network moves for every seat from that seat's own view. So no choice rests
on what one world happens to hide, and no value changes its sign, whoever moves and however many play.
"""

import functools
import sys

import jax
import jax.numpy as jnp
import mctx

import bonny_agents.jax
from bonny_env import Rules
from bonny_env.adapters import jax as bonny_jax

WORLDS, SIMULATIONS = 16, 12
rules = Rules(num_players=3, target_coins=10)
env, network = bonny_jax.make(rules), bonny_agents.jax.load("generalist", rules)


def chance_of(seat: jax.Array, world: bonny_jax.State) -> jax.Array:
    """The network gives the seats' chances in the order of whoever is to act."""
    estimate = network.values(world.observation)[(seat - world.current_player) % rules.num_players]
    return jnp.where(world.terminated | world.truncated, world.rewards[seat] > 0, estimate)


def expand(action: jax.Array, node: tuple) -> tuple[mctx.RecurrentFnOutput, tuple]:
    """One move further in each world, on that world's own seed, so that all actions meet the same dice."""
    worlds, seat, is_root = node
    actions = jnp.where(is_root, action, network(worlds.observation, worlds.legal_action_mask))
    after = jax.vmap(env.step)(worlds, actions)
    after = after.replace(rewards=worlds.rewards + after.rewards)  # a finished world keeps its result
    value = jax.vmap(chance_of, (None, 0))(seat, after).mean()
    one_branch = jnp.where(jnp.arange(env.num_actions) == 0, 0.0, -1e9)
    return mctx.RecurrentFnOutput(reward=0.0, discount=1.0, prior_logits=one_branch, value=value), (after, seat, False)


def root_of(state: bonny_jax.State, key: jax.Array) -> mctx.RootFnOutput:
    worlds = jax.vmap(env.resample, (None, None, 0))(state, state.current_player, jax.random.split(key, WORLDS))
    return mctx.RootFnOutput(
        prior_logits=jnp.maximum(network.logits(state.observation, state.legal_action_mask), -1e9),
        value=network.values(state.observation)[0],
        embedding=(worlds, state.current_player, True),
    )


@jax.jit
def search(states: bonny_jax.State, key: jax.Array) -> jax.Array:
    """An action for the seat to act in each game."""
    dealing, searching = jax.random.split(key)
    return mctx.gumbel_muzero_policy(
        params=None,
        rng_key=searching,
        root=jax.vmap(root_of)(states, jax.random.split(dealing, len(states.current_player))),
        recurrent_fn=lambda _, __, actions, nodes: jax.vmap(expand)(actions, nodes),
        num_simulations=SIMULATIONS,
        invalid_actions=~states.legal_action_mask,
        max_num_considered_actions=4,
        qtransform=functools.partial(mctx.qtransform_completed_by_mix_value, value_scale=0.5, rescale_values=False),
        gumbel_scale=0.0,
    ).action


if __name__ == "__main__":
    games, key = int(sys.argv[1]) if len(sys.argv) > 1 else 48, jax.random.key(0)
    states, step = jax.jit(jax.vmap(env.init))(jax.random.split(key, games)), jax.jit(jax.vmap(env.step))
    seats, wins, alone = jnp.arange(games) % rules.num_players, 0, jax.jit(network)
    while not (states.terminated | states.truncated).all():
        key, own = jax.random.split(key)
        others = alone(states.observation, states.legal_action_mask)
        states = step(states, jnp.where(states.current_player == seats, search(states, own), others))
        wins += int((states.rewards[jnp.arange(games), seats] > 0).sum())
    print(f"The search won {wins} of {games} games against two copies of its network. A third is its fair share.")
