"""Stored networks as JAX functions."""

import os

import jax
import jax.numpy as jnp
import numpy as np

from bonny_agents.networks.architectures import ARCHITECTURES
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.storage.shipped import shipped_name
from bonny_env import Rules, observation as observations
from bonny_env.actions import NUM_ACTIONS
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.encoding.layout import SIZE, TO_GO_HALF
from bonny_env.support import PathLike, checks

#: Played where compiled code cannot refuse an observation. It is illegal, and so ends the game.
NO_ACTION = -1
#: Where an observation has each seat's dice, coins as a share of the target, and coins to go.
_COLUMNS = observations.fields(np.arange(SIZE, dtype=np.float32))["seats"]
_DICE, _COINS, _TO_GO = (_COLUMNS[name].astype(int) for name in ("dice", "coins", "to_go"))


class JaxPolicy:
    """Plays a network without memory. Its methods take one observation or any batch of them, and work under `jit`.

    Its matrix products ask for full precision, so that a GPU's default does not change its moves.

    For a network that learned a range of rules, each observation may be followed by its game's `rule_features`. If it
    was loaded for a list of rules, each must be. Without them it refuses an observation that shows another target or
    table than its own. Under `jit`, such a row gets NaN for its logits and values, and the action -1. An observation
    shows no other rule, so always load it for the env's own rules.
    """

    def __init__(self, stored: PolicyFile, rules: RulesOrList, name: str, temperature: float) -> None:
        """Internal: call `load`."""
        listed = BatchRules(rules, 1)
        if len(listed.sizes) > 1:
            raise ValueError(f"{name} plays at one size of table: load it for each of {listed.sizes} players")
        with checks.errors_about(name), jax.ensure_compile_time_eval():
            self._forward = stored.forward(listed.listed[0], jnp)
        architecture = ARCHITECTURES[stored.architecture["kind"]]
        if architecture.has_memory or not architecture.plays:
            reason = "has a memory, and a JAX state keeps no events" if architecture.has_memory else "is a judge"
            raise ValueError(f"{name} cannot play in JAX: it {reason}")
        self.name, self.rules = name, listed.given
        self.temperature = checks.number("temperature", temperature, 0, 1e6)
        self._stored, self._listed = stored, listed

    def __call__(self, observation: jax.Array, action_mask: jax.Array, key: jax.Array | None = None) -> jax.Array:
        """Return the likeliest legal action, or with a temperature above 0, one that the key samples."""
        logits = self._masked(observation, action_mask, np.finfo(np.float32).min)
        if not self.temperature:
            actions = logits.argmax(axis=-1)
        elif key is None:
            raise ValueError(f"{self.name} has a temperature, and so needs a key")
        else:
            tempered = (logits - logits.max(axis=-1, keepdims=True)) / max(self.temperature, 1e-30)
            actions = jax.random.categorical(key, tempered)
        return jnp.where(jnp.isnan(logits).any(axis=-1), NO_ACTION, actions)

    def logits(self, observation: jax.Array, action_mask: jax.Array) -> jax.Array:
        """Return (..., 70) logits, whatever the temperature. Those of illegal actions are minus infinity."""
        return self._masked(observation, action_mask, -np.inf)

    def values(self, observation: jax.Array) -> jax.Array:
        """Return each seat's chance to win as (..., players), with the observer's first."""
        if "value.weight" not in self._stored.weights:
            raise ValueError(f"{self.name} has no value head")
        return jax.nn.softmax(self._output(observation, 1))

    def under(self, rules: Rules) -> "JaxPolicy":
        """Internal: the same network, loaded for these rules."""
        if self.rules == rules:
            return self
        if self._listed.most_seats != rules.num_players:
            raise ValueError(
                f"{self.name} was loaded for {self._listed.most_seats} players, not for {rules.num_players}"
            )
        self._stored.rule_range.warn_if_outside(self.name, rules)
        return JaxPolicy(self._stored, rules, self.name, self.temperature)

    def _masked(self, observation: jax.Array, action_mask: jax.Array, illegal: float | np.floating) -> jax.Array:
        if jnp.shape(action_mask) != (shape := (*jnp.shape(observation)[:-1], NUM_ACTIONS)):
            raise ValueError(f"action_mask must have shape {shape}, not {jnp.shape(action_mask)}")
        return jnp.where(action_mask, self._output(observation, 0), float(illegal))

    def _output(self, observation: jax.Array, head: int) -> jax.Array:
        """The products are in full precision, since a GPU's default would change some of a named policy's moves."""
        floats = jnp.asarray(observation)
        rows = floats.reshape(-1, floats.shape[-1])
        with jax.default_matmul_precision("highest"), jax.numpy_rank_promotion("allow"):
            output: jax.Array = self._forward(rows, with_values=bool(head))[head]
        if self._forward.takes_rule_features:
            output = self._for_own_games(output, rows)
        return output.reshape(*floats.shape[:-1], output.shape[-1])

    def _for_own_games(self, output: jax.Array, rows: jax.Array) -> jax.Array:
        has_features = rows.shape[1] > SIZE
        remedy = "follow each observation by its env.rule_features(state), at tables of the size that it was loaded for"
        if self._listed.is_mixed and not has_features:
            raise ValueError(f"{self.name} was loaded for a list of rules: {remedy}")
        is_foreign = _shows_other_rules(rows, self._listed.listed[0], has_features)
        if isinstance(is_foreign, jax.core.Tracer):
            return jnp.where(is_foreign[:, None], jnp.nan, output)
        if is_foreign.any():
            raise ValueError(f"{self.name} was loaded for other rules than these observations show: {remedy}")
        return output


def _shows_other_rules(rows: jax.Array, rules: Rules, may_have_any_target: bool) -> jax.Array:
    """Of the rules, an observation shows only the number of players and the target. A row of zeros shows neither."""
    seats = rows[:, _DICE].any(axis=2).sum(axis=1)
    coins_to_go = rules.target_coins * (1 - rows[:, _COINS[0]])
    has_other_target = jnp.abs(coins_to_go / (coins_to_go + TO_GO_HALF) - rows[:, _TO_GO[0]]) > 1e-4
    return (seats > 0) & ((seats != rules.num_players) | (has_other_target & (not may_have_any_target)))


def load_network(policy: PathLike | PolicyFile, rules: RulesOrList, temperature: float) -> JaxPolicy:
    listed = BatchRules(rules, 1)
    if isinstance(policy, PolicyFile):
        stored, name = policy, "network"
    else:
        stored, name = PolicyFile.load(policy, listed.listed[0]), shipped_name(policy) or os.fspath(policy)
    for each in () if rules is None else listed.distinct:
        stored.rule_range.warn_if_outside(name, each)
    return JaxPolicy(stored, stored.rules if rules is None and not shipped_name(policy) else rules, name, temperature)
