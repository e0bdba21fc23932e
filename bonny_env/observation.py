"""An observation is 160 float32 numbers from 0 to 1 under all rules, or the same facts as 54 bytes.

It shows the present position as one seat sees it, with the seats in order of play starting from its own. It has no
history and no turn number, so it is not an information state.

Cards, colours, faces and phases are in the order of their enums in `bonny_env.components`, and the kinds of attack in
that of `Kind`.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bonny_env import engine
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.encoding.layout import (
    COMPACT,
    COMPACT_FIELDS,
    COMPACT_SIZE,
    FIELDS,
    SIZE,
    STATE_FIELDS,
    STATE_SIZE,
    VERSION,
    VIEW,
    Field,
    used_size,
)
from bonny_env.encoding.rule_features import RULE_FIELDS, RULES_SIZE, rule_features
from bonny_env.rules import Rules, as_rules
from bonny_env.support import Array, Floats, Json, checks, plain

if TYPE_CHECKING:
    from bonny_env.engine import Form

__all__ = [
    "COMPACT_FIELDS",
    "COMPACT_SIZE",
    "FIELDS",
    "RULES_SIZE",
    "RULE_FIELDS",
    "SIZE",
    "STATE_FIELDS",
    "STATE_SIZE",
    "VERSION",
    "Field",
    "decode",
    "expand",
    "fields",
    "rule_features",
    "used_size",
]


def fields(observation: ArrayLike) -> Array:
    """Name the parts of observations of either form. Of floats, `fields(batch)["seats"]["coins"]` is (B, 5)."""
    if is_compact(observation):
        return np.ascontiguousarray(observation).view(COMPACT)[..., 0]
    floats = np.ascontiguousarray(observation, np.float32)
    if floats.shape[-1] != SIZE:
        raise ValueError(f"an observation has {SIZE} numbers, not shape {floats.shape}")
    return floats.view(VIEW)[..., 0]


def decode(observation: ArrayLike, rules: Rules) -> Json:
    """Return what one observation says, as `Game.view` does but without `turn`. The observer is seat 0.

    It checks the observation, and is too slow for a policy.
    """
    from bonny_env.formats import position

    view = position.hide(position.write(engine.Positions.seen_in([as_floats(observation)], as_rules(rules))), 0)
    del view["turn"]
    return view


def expand(observation: ArrayLike, rules: RulesOrList = None, *, threads: int | None = None) -> Floats:
    """Turn (..., 54) compact observations into (..., 160) floats, bit for bit as the float form has them.

    An observation carries its number of players and its target. If `rules`, or each in a list, has others, that raises
    `ValueError`. Large batches use all cores, unless `threads` says otherwise.
    """
    given = np.asarray(observation)
    if not is_compact(given):
        raise ValueError(f"a compact observation is {COMPACT_SIZE} uint8, not {given.dtype} of shape {given.shape}")
    compacts = plain(given.reshape(-1, COMPACT_SIZE), np.uint8)
    listed = () if rules is None else BatchRules(rules, 1).distinct
    for name in ("num_players", "target_coins") if listed else ():
        allowed = sorted({getattr(each, name) for each in listed})
        if not np.isin(fields(compacts)[name], allowed).all():
            raise ValueError(f"this compact observation is from no game with {name} {' or '.join(map(str, allowed))}")
    return engine.expanded(compacts, checks.thread_count(threads)).reshape(*given.shape[:-1], SIZE)


def with_rule_features(floats: Floats, rules: Rules) -> Floats:
    """(B, SIZE) observations followed by the features of these rules, unless they have their own already."""
    if floats.shape[1] > SIZE:
        return floats
    return np.concatenate([floats, np.tile(rule_features(rules), (len(floats), 1))], axis=1)


def is_compact(observation: object) -> bool:
    return (
        isinstance(observation, np.ndarray)
        and observation.dtype == np.uint8
        and observation.shape[-1:] == (COMPACT_SIZE,)
    )


def as_floats(observation: Any) -> Any:
    """A compact observation expanded, and anything else as it is."""
    return expand(observation) if is_compact(observation) else observation


def form_named(name: object) -> "Form":
    return engine.FORMS[checks.one_of("observation", name, engine.FORMS)]
