"""From a name or a file to JAX functions."""

from typing import Any

from bonny_agents.jax.networks import load_network
from bonny_agents.jax.strangers import JaxStrangers
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.storage.shipped import DRAWN, shipped_name
from bonny_env.batch_rules import RulesOrList
from bonny_env.support import PathLike


def load(
    policy: PathLike | PolicyFile, rules: RulesOrList = None, temperature: float = 0.0, *, kinds: str | None = None
) -> Any:
    """Load a network as a `JaxPolicy`, or a population of drawn strangers as `JaxStrangers`.

    Args:
        policy: This is a shipped name, a policy file or a run's folder. A network with memory is refused.
        rules: By default these are a file's own. For a mixed env, give its list, which must have one number of players.
        temperature: Above 0, a network samples its moves.
        kinds: "known" or "new" draws strangers from that part of their population alone.
    """
    name = shipped_name(policy)
    if name in DRAWN:
        if temperature:
            raise ValueError(f"{name} take no temperature")
        return JaxStrangers(name, rules, "all" if kinds is None else kinds)
    if kinds is not None:
        raise ValueError("kinds is an option of drawn strangers, and not of a network")
    return load_network(policy, rules, temperature)
