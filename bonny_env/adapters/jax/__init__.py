"""This is the game in JAX, in Pgx's convention. It needs the [jax] extra.

Each function takes one game, and `jax.vmap` makes it take many. All work under `jit` and `scan`, in JAX's default
32-bit mode, and none calls back to the host. Pgx's wrappers take the env, but its `api_test` and pictures do not.

The env plays the same games under `jax.disable_jit`, in 64-bit mode, with another generator of random numbers, and
under the checks for rank promotion, dtype promotion, NaNs, infinities, leaked tracers and reused keys.

A batch can be sharded over several devices, on a mesh with explicit or automatic axes, or under `shard_map`. A step
then needs no communication.

Compiled code cannot raise an error. So a traced `player` or `rules_index` that is out of range wraps around, while a
plain number is refused.
"""

from bonny_env.support import needs_extra

with needs_extra("jax"):
    from bonny_env.adapters.jax.env import Env, auto_reset, make
    from bonny_env.adapters.jax.state import State

__all__ = ["Env", "State", "auto_reset", "make"]
