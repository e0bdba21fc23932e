"""A game as a pytree, with what its seat to act sees."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.jax.namespace import Uint64, quotient
from bonny_env.array_rules import views
from bonny_env.array_rules.games import Games
from bonny_env.array_rules.legal import legal_actions
from bonny_env.array_rules.ops import any_of
from bonny_env.array_rules.turn import ending
from bonny_env.encoding.layout import COMPACT_SIZE, SIZE

#: Where the bytes of a 32-bit word begin.
_SHIFTS = np.arange(0, 32, 8, dtype=np.uint32)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, repr=False)
class State:
    """This frozen pytree is one game. Under `vmap`, every field has a leading axis of games.

    The fields whose names begin with an underscore hold every hand and the seed, so keep them from a policy. Flax's
    `to_bytes` takes a state, for the version of Bonny that made it. To store a game for later versions, use
    `Env.to_game`.
    """

    #: This int32 is the seat to act, or once the game is over, the one that had the last turn.
    current_player: jax.Array
    #: That seat sees these 160 floats.
    observation: jax.Array
    #: These 70 bools mark its legal actions. All are true once the game is over.
    legal_action_mask: jax.Array
    #: These floats are by seat. They are 0 except in the step that ends the game.
    rewards: jax.Array
    #: Somebody has won, or has played an illegal action.
    terminated: jax.Array
    #: The game ran out of turns.
    truncated: jax.Array
    _step_count: jax.Array
    #: By `auto_reset`, so that the rewards and the flags are those of the game before.
    _has_restarted: jax.Array
    #: With its rules, its seed and every hand.
    _game: Games

    @property
    def _is_finished(self) -> jax.Array:
        return (self.terminated | self.truncated) & ~self._has_restarted

    @property
    def env_id(self) -> str:
        """This is "bonny", as Pgx's states name their game."""
        return "bonny"

    def replace(self, **fields: Any) -> "State":
        """Return a copy with some fields changed."""
        return dataclasses.replace(self, **fields)

    def __repr__(self) -> str:
        shown = (f"{name}={value}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"State({', '.join(shown)})"


def _let_flax_store(kind: type) -> None:
    """Flax's `to_bytes` knows a dataclass only if it has been registered."""
    from flax import serialization

    def restored(like: Any, stored: Any) -> Any:
        return kind(**serialization.from_state_dict(vars(like), stored))

    register: Any = serialization.register_serialization_state
    register(kind, lambda value: serialization.to_state_dict(vars(value)), restored)


with contextlib.suppress(ImportError):
    _let_flax_store(State)
    _let_flax_store(Uint64)


def first_state(game: Games) -> State:
    """That of a game that has yet to be stepped."""
    is_won, is_cut_off = ending(game)
    return State(
        **fields_of(game, is_won | is_cut_off),
        rewards=jnp.zeros(len(game.seats), jnp.float32),
        terminated=is_won,
        truncated=is_cut_off,
        _step_count=jnp.int32(0),
        _has_restarted=jnp.bool_(False),
    )


def fields_of(game: Games, is_over: jax.Array) -> dict[str, Any]:
    """The fields of a `State` that follow from its game, and that game."""
    seat = views.seat_in_view(game)
    return {
        "_game": game,
        "current_player": seat.astype(jnp.int32),
        "observation": observation_of(game, seat),
        "legal_action_mask": (_stacked(legal_actions(game), NUM_ACTIONS) != 0) | is_over,
    }


def observation_of(game: Games, seat: jax.Array) -> jax.Array:
    return floats_of(views.seen_by(game, seat))


def compact_of(game: Games, seat: jax.Array) -> jax.Array:
    return _stacked(views.compact(game, seat), COMPACT_SIZE).astype(jnp.uint8)


def floats_of(view: Games) -> jax.Array:
    """The float observation of the seat that this view has as seat 0."""
    counts = _stacked(views.numerators(view), SIZE).astype(jnp.float32)
    constant, per_count, per_target = views.DENOMINATORS
    return quotient(counts, constant + per_count * counts + per_target * view.rules.target_coins.astype(jnp.float32))


def _stacked(numbers: Sequence[Any], size: int) -> jax.Array:
    """Bytes as one array, padded with 0. Under `vmap`, each part of a stack costs a pass, so they go as words."""
    per_word = len(_SHIFTS)
    shifted = [number.astype(np.uint32) << _SHIFTS[index % per_word] for index, number in enumerate(numbers)]
    used = [any_of(shifted[start : start + per_word])[None] for start in range(0, len(numbers), per_word)]
    used = jax.lax.optimization_barrier(used)  # or a GPU's neighbouring threads would each work out another word
    words = jnp.concatenate([*used, jnp.zeros(-(-size // per_word) - len(used), jnp.uint32)])
    return (words[:, None] >> _SHIFTS[None] & 255).reshape(-1)[:size]
