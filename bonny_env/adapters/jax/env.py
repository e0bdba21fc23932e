"""The env's functions. Each takes and gives one game, and works under `jit`, `vmap` and `scan`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.jax import steps
from bonny_env.adapters.jax.namespace import Uint64
from bonny_env.adapters.jax.state import State
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.encoding.layout import COMPACT_SIZE, SIZE, VERSION
from bonny_env.engine import FORMS, Positions
from bonny_env.env_settings import FixedSettings
from bonny_env.game import Game
from bonny_env.support import checks


def make(rules: RulesOrList = None, *, skip_forced: bool = False, **fields: Any) -> "Env":
    """Make an `Env` for these rules, or for a list of them. Rule keywords apply to every entry.

    With `skip_forced`, a step plays on wherever a seat has only one legal action, as `BatchEnv`'s does. The first move
    of a game is still asked for.
    """
    return Env(BatchRules(rules, 1, **fields), skip_forced)


class Env(FixedSettings):
    """This is the env that `make` returns. A state carries its own rules, so any env with as many seats can step it."""

    id, version = "bonny", f"v{VERSION}"
    #: The action space has this size.
    num_actions = NUM_ACTIONS
    #: An observation has this shape.
    observation_shape = (SIZE,)

    def __init__(self, rules: BatchRules, skip_forced: bool = False) -> None:
        """Internal: call `make`."""
        self._rules = rules
        #: This says whether `step` also plays the forced moves that follow an action.
        self.skip_forced = checks.flag("skip_forced", skip_forced)
        #: These are the `Rules`, or a tuple of them where a list was given.
        self.rules = rules.given
        #: The largest table has so many seats.
        self.num_players = rules.most_seats
        self._is_made = True

    def init(self, key: jax.Array, rules_index: jax.typing.ArrayLike | None = None) -> State:
        """Start a game. With a list of rules, it plays the entry with this index, or else one that the key draws."""
        if rules_index is None:
            count = len(self._rules.listed)
            rules_index = jax.random.randint(key, (), 0, count) if count > 1 else 0
        return self._begin(_seed_of(key), rules_index)

    def from_seed(self, seed: jax.typing.ArrayLike, rules_index: jax.typing.ArrayLike = 0) -> State:
        """Start the game that `Game(rules, seed)` is. A traced seed has 32 bits, and a Python one up to 64."""
        if not isinstance(seed, jax.Array):
            return self._begin(Uint64.of(checks.whole_number("seed", seed, 0, checks.MAX_SEED)), rules_index)
        whole = _scalar("seed", seed, 2**64)
        high = whole >> 32 if whole.itemsize > 4 else 0 * whole
        return self._begin(Uint64(high.astype(jnp.uint32), whole.astype(jnp.uint32)), rules_index)

    def from_game(self, game: Game) -> State:
        """Take up a `Game` under rules of this env, with its seed. It runs outside `jit`."""
        if game.rules not in self._rules.listed:
            raise ValueError(f"the game has other rules than this env: {game.rules.differences(self._rules.listed[0])}")
        if game.is_chance:
            raise ValueError("the game waits for chance, and a JAX env has no explicit chance")
        arrays = jax.tree.map(lambda field: field[0], game.to_positions().to_arrays(self.num_players))
        own = jax.tree.map(jnp.asarray, arrays._replace(seed=Uint64.of(arrays.seed)))
        return steps.take_up(own)

    def step(self, state: State, action: jax.typing.ArrayLike, key: jax.Array | None = None) -> State:
        """Play an action, and the dice and cards that follow it.

        Without a key, chance follows the game's own seed. A key replaces that seed, for later steps too.

        A finished state stays as it is, and pays 0. An illegal action terminates the game: the offender gets -1, and
        the other seats share 1.
        """
        if isinstance(action, int | np.integer) and not 0 <= action < NUM_ACTIONS:
            action = -1  # or a large one might wrap around to a legal one
        seed = None if key is None else _seed_of(key)
        return steps.step(_one(state), _scalar("action", action), seed, skip_forced=self.skip_forced)

    def restart(self, state: State, key: jax.Array) -> State:
        """Start a new game under the same rules if this one is finished. Either way, clear the rewards and flags."""
        return steps.restart(_one(state), _seed_of(key))

    def observe(self, state: State, player: jax.typing.ArrayLike | None = None, form: str = "float") -> jax.Array:
        """Return what a seat sees, by default the one to act, as 160 floats or in the form "compact" 54 bytes."""
        seat = _one(state).current_player if player is None else self._seat(_one(state), player)
        return steps.observe(state, seat, is_compact=checks.one_of("form", form, FORMS) == "compact")

    def expand(self, compact: jax.Array) -> jax.Array:
        """Turn one compact observation from this env into 160 floats, bit for bit as the float form has them.

        Compiled code cannot refuse one from a larger table than this env's, so that gives NaN.
        """
        compact = jnp.asarray(compact)
        if compact.shape != (COMPACT_SIZE,) or compact.dtype != jnp.uint8:
            raise ValueError(
                f"a compact observation is {COMPACT_SIZE} uint8, not {compact.dtype} of shape {compact.shape}: "
                "for a batch, use jax.vmap"
            )
        return steps.expand(compact, seats=self.num_players)

    def resample(self, state: State, player: jax.typing.ArrayLike, key: jax.Array) -> State:
        """Return a game that this seat cannot tell from the real one, with the unseen cards dealt anew and a new seed.

        It depends only on what the seat sees now, the number of turns played, and the key. A state keeps no history, so
        a world can forget what the seat saw earlier, such as which card was stolen from it.
        """
        return steps.resample(_one(state), self._seat(state, player), _seed_of(key))

    def rule_features(self, state: State) -> jax.Array:
        """Return the 44 `observation.rule_features` of the rules that the state carries."""
        return steps.rule_features(_one(state))

    def to_game(self, state: State) -> Game:
        """Copy a state into a `Game`, outside `jit`. After an illegal action, that is the position before it."""
        game = jax.device_get(_one(state)._game)
        seed = np.uint64(int(game.seed.high) << 32 | int(game.seed.low))
        return Game.from_positions(Positions.from_arrays(game._replace(seed=seed)))

    def _begin(self, seed: Uint64, rules_index: jax.typing.ArrayLike) -> State:
        index = _scalar("rules_index", rules_index, len(self._rules.listed)) % len(self._rules.listed)
        return steps.begin(steps.entry_of(index.astype(jnp.int32), listed=self._rules), seed, seats=self.num_players)

    def _seat(self, state: State, player: jax.typing.ArrayLike) -> jax.Array:
        """A traced seat cannot be refused, so it wraps around."""
        seats = state._game.rules.num_players
        limit = self.num_players if isinstance(seats, jax.core.Tracer) else int(seats)
        return jnp.mod(_scalar("player", player, limit).astype(jnp.int32), seats.astype(jnp.int32))


def auto_reset(env: Env) -> Callable[[State, Any, jax.Array], State]:
    """Return a function `step(state, action, key)` that follows a game that ends with a new one, as `Env.restart` does.

    Rewards and flags are then the old game's, and the rest is the new game's. To read a game's last observation, call
    `Env.step` and then `Env.restart` yourself. Both ways keep each game's rules, where Pgx's own `auto_reset` draws new
    ones.
    """

    if not isinstance(env, Env):
        raise TypeError(f"auto_reset takes the env itself, as in auto_reset(env), not {type(env).__name__}")

    def step(state: State, action: jax.typing.ArrayLike, key: jax.Array) -> State:
        old = env.step(state, action, key)
        results = {"rewards": old.rewards, "terminated": old.terminated, "truncated": old.truncated}
        return env.restart(old, key).replace(**results, _has_restarted=old._is_finished)

    return step


def _seed_of(key: jax.Array) -> Uint64:
    """The engine hashes its seed, so the key's own bits will do."""
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise ValueError(f"this takes one key, not an array of shape {words.shape[:-1]}: use jax.vmap")
    return Uint64(words[-2], words[-1])


def _one(state: State) -> State:
    if not isinstance(state, State):
        raise TypeError(f"state must be a State, not {type(state).__name__}")
    if jnp.ndim(state.terminated):
        raise ValueError(
            f"this takes one game, not a batch of shape {state.terminated.shape}: use jax.vmap, or index it"
        )
    return state


def _scalar(name: str, value: Any, limit: int | None = None) -> jax.Array:
    """One integer. Unless it is traced, it must be from 0 to below the limit."""
    array = jnp.asarray(value)
    if array.ndim or not jnp.issubdtype(array.dtype, jnp.integer):
        raise ValueError(f"{name} must be one integer, not {array.dtype} of shape {array.shape}")
    if limit is not None and not isinstance(value, jax.core.Tracer):
        checks.whole_number(name, int(value), 0, limit - 1)
    return array
