"""Stored networks as JAX functions, and a match that runs on the device. It needs the [jax] extra."""

import os
from collections.abc import Callable
from typing import Any

from bonny_agents.networks.architectures import ARCHITECTURES
from bonny_agents.policies.loading import read_network
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.storage.shipped import shipped_name
from bonny_env import Rules
from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.jax import Env, State
from bonny_env.rules import as_rules
from bonny_env.support import checks

# isort: split
import jax  # after the adapter, whose error names the extra
import jax.numpy as jnp

__all__ = ["JaxPolicy", "load", "win_rate"]

#: From (B, 160) observations, (B, 70) masks and one key, to (B,) actions.
Act = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]
MAX_GAMES = 10_000_000


class JaxPolicy:
    """A network without memory. Its methods take one observation, or any batch of them, and work under `jit`.

    For a network that learned a range of rules, each observation may be followed by its game's `rule_features`.
    """

    def __init__(self, stored: PolicyFile, rules: Rules, name: str, temperature: float) -> None:
        with checks.errors_about(name), jax.ensure_compile_time_eval():
            self._forward = stored.forward(rules, jnp)
        architecture = ARCHITECTURES[stored.architecture["kind"]]
        if architecture.has_memory or not architecture.plays:
            reason = "has a memory, and a JAX state keeps no events" if architecture.has_memory else "is a judge"
            raise ValueError(f"{name} cannot play in JAX: it {reason}")
        self.name, self.rules, self.temperature = name, rules, checks.number("temperature", temperature, 0, 1e6)
        self._has_values = "value.weight" in stored.weights

    def __call__(self, observation: jax.Array, action_mask: jax.Array, key: jax.Array | None = None) -> jax.Array:
        """The likeliest legal action, or with a temperature above 0, one that the key samples."""
        logits = self.logits(observation, action_mask)
        if not self.temperature:
            return logits.argmax(axis=-1)
        if key is None:
            raise ValueError(f"{self.name} has a temperature, and so needs a key")
        return jax.random.categorical(key, (logits - logits.max(axis=-1, keepdims=True)) / max(self.temperature, 1e-30))

    def logits(self, observation: jax.Array, action_mask: jax.Array) -> jax.Array:
        """(..., 70), whatever the temperature. Those of illegal actions are minus infinity."""
        if jnp.shape(action_mask) != (shape := (*jnp.shape(observation)[:-1], NUM_ACTIONS)):
            raise ValueError(f"action_mask must have shape {shape}, not {jnp.shape(action_mask)}")
        return jnp.where(action_mask, self._output(observation, 0), -jnp.inf)

    def values(self, observation: jax.Array) -> jax.Array:
        """(..., num_players): each seat's chance to win, with the observer's first."""
        if not self._has_values:
            raise ValueError(f"{self.name} has no value head")
        return jax.nn.softmax(self._output(observation, 1))

    def _output(self, observation: jax.Array, head: int) -> Any:
        floats = jnp.asarray(observation)
        output = self._forward(floats.reshape(-1, floats.shape[-1]), with_values=bool(head))[head]
        return output.reshape(*floats.shape[:-1], output.shape[-1])


def load(
    policy: str | os.PathLike[str] | PolicyFile, rules: Rules | None = None, temperature: float = 0.0
) -> JaxPolicy:
    """A shipped network by its name, a policy file or a run's folder, for these rules or else the file's own."""
    rules = None if rules is None else as_rules(rules)
    if isinstance(policy, PolicyFile):
        stored, name = policy, "network"
    else:
        stored, name = read_network(policy, as_rules(rules)), shipped_name(policy) or os.fspath(policy)
    stored.warn_if_unfit(name, rules)
    return JaxPolicy(stored, rules or (Rules() if shipped_name(policy) else stored.rules), name, temperature)


def win_rate(env: Env, policy: Act, opponent: Act, key: jax.Array, games: int = 4096) -> jax.Array:
    """The share of games that the policy wins, against the opponent in every other seat. It works under `jit`.

    Each side is a function of (games, 160) observations, (games, 70) masks and one key, that gives (games,) actions.
    The policy takes each seat in turn, and every game is played to its end. One that is cut off is not won. If either
    side plays an illegal action, the result is NaN.
    """
    if not isinstance(env.rules, Rules):
        raise ValueError("win_rate takes an env with one set of rules, not a list")
    games = checks.whole_number("games", games, 1, MAX_GAMES)
    for name, each in (("policy", policy), ("opponent", opponent)):
        with checks.errors_about(name):
            _check_player(each, env, games, key)
    own_seat, (dealing, choosing) = jnp.arange(games) % env.num_players, jax.random.split(key)

    def play(carried: tuple[State, jax.Array, jax.Array]) -> tuple[State, jax.Array, jax.Array]:
        state, wins, key = carried
        key, own_key, other_key = jax.random.split(key, 3)
        seen = state.observation, state.legal_action_mask
        actions = jnp.where(state.current_player == own_seat, policy(*seen, own_key), opponent(*seen, other_key))
        is_legal = (state.legal_action_mask & (jnp.arange(NUM_ACTIONS) == actions[:, None])).any(axis=1)
        are_legal = (is_legal | state.terminated | state.truncated).all()
        state = jax.vmap(env.step)(state, actions)
        return state, jnp.where(are_legal, wins + (state.rewards[jnp.arange(games), own_seat] > 0).sum(), jnp.nan), key

    start = jax.vmap(env.init)(jax.random.split(dealing, games)), jnp.float32(0), choosing
    _, wins, _ = jax.lax.while_loop(lambda carried: ~(carried[0].terminated | carried[0].truncated).all(), play, start)
    return jnp.divide(wins, games)


def _check_player(act: Act, env: Env, games: int, key: jax.Array) -> None:
    if not callable(act):
        raise ValueError(f"it must be a JAX function, as from bonny_agents.jax.load, not {type(act).__name__}")
    if isinstance(act, JaxPolicy) and act.rules.num_players != env.num_players:
        raise ValueError(f"{act.name} was loaded for {act.rules.num_players} players, not for {env.num_players}")
    seen = jax.ShapeDtypeStruct((games, *env.observation_shape), jnp.float32)
    actions = jax.eval_shape(act, seen, jax.ShapeDtypeStruct((games, NUM_ACTIONS), jnp.bool_), key)
    if getattr(actions, "shape", None) != (games,) or not jnp.issubdtype(actions.dtype, jnp.integer):
        raise ValueError(f"it must give integers of shape ({games},) for a batch of that many games, not {actions}")
