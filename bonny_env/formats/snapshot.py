"""A batch's games as plain numeric arrays, and back."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env.engine import records
from bonny_env.engine.state import LUCK_FIELDS, POSITION_FIELDS, States
from bonny_env.rules import Rules
from bonny_env.support import checks

FORMAT = 1
_FIELDS = [field[0] for field in (*LUCK_FIELDS, *POSITION_FIELDS)]


class Contents(NamedTuple):
    seed: int
    episodes: NDArray[np.int64]
    games: States
    restarted: NDArray[np.bool_]
    #: One for each game that has just restarted.
    endings: States


def write(contents: Contents, rules: Rules) -> dict[str, NDArray[Any]]:
    return {
        "format": np.array([FORMAT]),
        "rules": np.frombuffer(json.dumps(rules.to_dict()).encode(), np.uint8).copy(),
        "batch_seed": np.array([contents.seed], np.uint64),
        "episodes": contents.episodes.copy(),
        "restarted": contents.restarted.copy(),
        **{name: contents.games[name].copy() for name in _FIELDS},
        **{f"final_{name}": contents.endings[name].copy() for name in _FIELDS},
    }


def read(arrays: Mapping[str, ArrayLike], rules: Rules, count: int) -> Contents:
    """Checked contents for a batch of this size and these rules. Anything else raises `ValueError`."""
    checks.format_version("snapshot", _stored(arrays, "format", np.zeros(1, np.int64))[0], FORMAT)
    try:
        own_rules = Rules.from_dict(json.loads(np.asarray(arrays.get("rules", []), np.uint8).tobytes()))
    except ValueError as error:
        raise ValueError(f"the snapshot's rules are damaged: {error}") from None
    if own_rules != rules:
        raise ValueError(f"the snapshot has other rules: {own_rules.differences(rules)}")
    seed = int(_stored(arrays, "batch_seed", np.zeros(1, np.uint64))[0])
    episodes = _stored(arrays, "episodes", np.zeros(count, np.int64))
    restarted = _stored(arrays, "restarted", np.zeros(count, bool))
    games, endings = records.blank(rules, count), records.blank(rules, int(restarted.sum()))
    for prefix, target in (("", games), ("final_", endings)):
        for name in _FIELDS:
            target[name] = _stored(arrays, prefix + name, target[name])
        records.admit(target, rules)
    return Contents(seed, episodes, games, restarted, endings)


def _stored(arrays: Mapping[str, ArrayLike], name: str, like: NDArray[Any]) -> NDArray[Any]:
    if name not in arrays:
        raise ValueError(f"the snapshot has no {name!r}")
    array = np.array(arrays[name])
    if array.shape != like.shape or array.dtype != like.dtype:
        raise ValueError(
            f"the snapshot's {name!r} is {array.dtype} of shape {array.shape}, "
            f"and this batch needs {like.dtype} of shape {like.shape}"
        )
    return array
