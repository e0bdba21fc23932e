"""A match that runs on the device."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from bonny_agents.jax.networks import JaxPolicy
from bonny_agents.jax.strangers import JaxStrangers
from bonny_env import Rules
from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.jax import Env, State
from bonny_env.support import checks

#: From (B, 160) observations, (B, 70) masks and one key, to (B,) actions.
Act = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]
MAX_GAMES = 10_000_000


def win_rate(env: Env, policy: Act, opponent: Act, key: jax.Array, games: int = 4096) -> jax.Array:
    """Return the share of games that the policy wins against the opponent in every other seat. It works under `jit`.

    Each side is a function of (games, 160) observations, (games, 70) masks and one key, that gives (games,) actions.
    The env must have one set of rules, and a `JaxPolicy` plays under those. The policy takes each seat in turn, and a
    truncated game is not won. If either side plays an illegal action, the result is NaN. It has no interval.
    """
    if not isinstance(env.rules, Rules):
        raise ValueError("win_rate takes an env with one set of rules, not a list")
    games = checks.whole_number("games", games, 1, MAX_GAMES)
    with checks.errors_about("policy"):
        policy = _seated(policy, env, games, key)
    with checks.errors_about("opponent"):
        opponent = _seated(opponent, env, games, key)
    own_seat = jnp.arange(games) % env.num_players
    dealing, choosing = jax.random.split(key)

    def play(carried: tuple[State, jax.Array, jax.Array]) -> tuple[State, jax.Array, jax.Array]:
        state, wins, key = carried
        key, own_key, other_key = jax.random.split(key, 3)
        seen = state.observation, state.legal_action_mask
        actions = jnp.where(state.current_player == own_seat, policy(*seen, own_key), opponent(*seen, other_key))
        is_legal = (state.legal_action_mask & (jnp.arange(NUM_ACTIONS)[None] == actions[:, None])).any(axis=1)
        are_legal = (is_legal | state.terminated | state.truncated).all()
        state = jax.vmap(env.step)(state, actions)
        won = (state.rewards[jnp.arange(games), own_seat] > 0).sum(dtype=jnp.float32)
        return state, jnp.where(are_legal, wins + won, jnp.nan), key

    start = jax.vmap(env.init)(jax.random.split(dealing, games)), jnp.float32(0), choosing
    _, wins, _ = jax.lax.while_loop(lambda carried: ~(carried[0].terminated | carried[0].truncated).all(), play, start)
    return jnp.divide(wins, games)


def _seated(act: Act, env: Env, games: int, key: jax.Array) -> Act:
    if isinstance(act, JaxStrangers):
        raise ValueError(f"{act.name} keep a state: play them in a loop of your own, or with bonny_agents.match")
    if not callable(act):
        raise ValueError(f"it must be a JAX function, as from bonny_agents.jax.load, not {type(act).__name__}")
    if isinstance(act, JaxPolicy):
        act = act.under(env.rules)
    seen = jax.ShapeDtypeStruct((games, *env.observation_shape), jnp.float32)
    actions = jax.eval_shape(act, seen, jax.ShapeDtypeStruct((games, NUM_ACTIONS), jnp.bool_), key)
    if getattr(actions, "shape", None) != (games,) or not jnp.issubdtype(actions.dtype, jnp.integer):
        raise ValueError(f"it must give integers of shape ({games},) for a batch of that many games, not {actions}")
    return act
