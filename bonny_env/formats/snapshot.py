"""A batch's games as plain numeric arrays, and back."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env.engine import STORED_FIELDS, Rows, admit, admit_logs, blank, put, take
from bonny_env.rules import Rules
from bonny_env.support import checks

FORMAT = 1


def write(rows: Rows) -> dict[str, NDArray[Any]]:
    endings = take(rows.endings, rows.restarted)
    return {
        "format": np.array([FORMAT]),
        "rules": np.frombuffer(json.dumps(rows.rules.to_dict()).encode(), np.uint8).copy(),
        "batch_seed": rows.seed.copy(),
        "episodes": rows.episodes.copy(),
        "restarted": rows.restarted.copy(),
        **{name: rows.games[name].copy() for name in STORED_FIELDS},
        **{f"final_{name}": endings[name].copy() for name in STORED_FIELDS},
        **({} if rows.logs is None else {"logs": rows.logs.copy()}),
    }


def restore(rows: Rows, arrays: Mapping[str, ArrayLike]) -> None:
    """From a snapshot of this size and these rules. Anything else raises `ValueError`, and changes nothing."""
    checks.format_version("snapshot", stored(arrays, "format", np.zeros(1, np.int64))[0], FORMAT)
    try:
        own_rules = Rules.from_dict(json.loads(np.asarray(arrays.get("rules", []), np.uint8).tobytes()))
    except ValueError as error:
        raise ValueError(f"the snapshot's rules are damaged: {error}") from None
    if own_rules != rows.rules:
        raise ValueError(f"the snapshot has other rules: {own_rules.differences(rows.rules)}")
    seed = stored(arrays, "batch_seed", rows.seed)
    episodes = stored(arrays, "episodes", rows.episodes)
    restarted = stored(arrays, "restarted", rows.restarted)
    games, endings = blank(own_rules, len(rows)), blank(own_rules, int(restarted.sum()))
    for prefix, target in (("", games), ("final_", endings)):
        for name in STORED_FIELDS:
            target[name] = stored(arrays, prefix + name, target[name])
        admit(target, own_rules)
    if rows.logs is not None:
        if "logs" not in arrays:
            raise ValueError("the snapshot has no history, and this batch keeps one: make the batch with history=0")
        rows.logs = admit_logs(stored(arrays, "logs", rows.logs))
    rows.seed, rows.episodes, rows.restarted, rows.games = seed, episodes, restarted, games
    put(rows.endings, restarted, endings)


def stored(arrays: Mapping[str, ArrayLike], name: str, like: NDArray[Any]) -> NDArray[Any]:
    if name not in arrays:
        raise ValueError(f"the snapshot has no {name!r}")
    array = np.array(arrays[name], order="C")
    if array.shape != like.shape or array.dtype != like.dtype:
        raise ValueError(
            f"the snapshot's {name!r} is {array.dtype} of shape {array.shape}, "
            f"and this batch needs {like.dtype} of shape {like.shape}"
        )
    return array
