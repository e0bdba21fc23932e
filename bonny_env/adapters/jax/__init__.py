"""The game in JAX, in Pgx's convention. It needs the [jax] extra, and `docs/jax.md` describes it."""

from bonny_env.support import needs_extra

with needs_extra("jax"):
    from bonny_env.adapters.jax.env import Env, auto_reset, make
    from bonny_env.adapters.jax.state import State

__all__ = ["Env", "State", "auto_reset", "make"]
