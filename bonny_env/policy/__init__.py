"""What a policy is, what it says of itself, and how an env gets one from a name."""

from bonny_env.policy.info import BuiltInPolicy, DefaultName, PolicyInfo, digest_of, info_of, name_of
from bonny_env.policy.inputs import as_inputs, as_masks, as_observations
from bonny_env.policy.protocols import (
    HABIT_SIZE,
    AnyPolicy,
    DrawnPolicy,
    MemoryPolicy,
    Policy,
    PolicyLike,
    Population,
    StochasticPolicy,
    ValuePolicy,
    is_policy,
    members_of,
    reads_events,
)
from bonny_env.policy.resolving import (
    ENTRY_POINTS,
    members_under_any_rules,
    refuse_other_rules,
    resolve,
    resolve_for_each,
    seated_under,
    without_memory,
)

__all__ = [
    "ENTRY_POINTS",
    "HABIT_SIZE",
    "AnyPolicy",
    "BuiltInPolicy",
    "DefaultName",
    "DrawnPolicy",
    "MemoryPolicy",
    "Policy",
    "PolicyInfo",
    "PolicyLike",
    "Population",
    "StochasticPolicy",
    "ValuePolicy",
    "as_inputs",
    "as_masks",
    "as_observations",
    "digest_of",
    "info_of",
    "is_policy",
    "members_of",
    "members_under_any_rules",
    "name_of",
    "reads_events",
    "refuse_other_rules",
    "resolve",
    "resolve_for_each",
    "seated_under",
    "without_memory",
]
