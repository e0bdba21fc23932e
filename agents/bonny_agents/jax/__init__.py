"""These are networks and drawn strangers as JAX functions, and a match on the device. They need the [jax] extra."""

from bonny_env.support import needs_extra

with needs_extra("jax"):
    from bonny_agents.jax.loading import load
    from bonny_agents.jax.matches import win_rate
    from bonny_agents.jax.networks import JaxPolicy
    from bonny_agents.jax.strangers import JaxStrangers, Table

__all__ = ["JaxPolicy", "JaxStrangers", "Table", "load", "win_rate"]
