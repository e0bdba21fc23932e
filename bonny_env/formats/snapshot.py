"""A batch's games as plain numeric arrays, and back."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env.engine import STORED_FIELDS, GameBatch, Positions
from bonny_env.rules import Rules
from bonny_env.support import checks

FORMAT = 1


def write(batch: GameBatch) -> dict[str, NDArray[Any]]:
    games, endings = batch.games.records, batch.endings[batch.restarted].records
    return {
        "format": np.array([FORMAT]),
        "rules": json_bytes(batch.rules.to_dict()),
        "batch_seed": batch.seed.copy(),
        "episodes": batch.episodes.copy(),
        "restarted": batch.restarted.copy(),
        **{name: games[name].copy() for name in STORED_FIELDS},
        **{f"final_{name}": endings[name].copy() for name in STORED_FIELDS},
        **({"logs": batch.log.rings.copy()} if batch.log.size else {}),
    }


def restore(batch: GameBatch, arrays: Mapping[str, ArrayLike]) -> None:
    """From a snapshot of this size and these rules. Anything else raises `ValueError`, and changes nothing."""
    checks.format_version("snapshot", stored(arrays, "format", np.zeros(1, np.int64))[0], FORMAT)
    with checks.errors_about("the snapshot's rules are damaged"):
        rules = Rules.from_dict(stored_json(arrays, "rules"))
    if rules != batch.rules:
        raise ValueError(f"the snapshot has other rules: {rules.differences(batch.rules)}")
    seed = stored(arrays, "batch_seed", batch.seed)
    episodes = stored(arrays, "episodes", batch.episodes)
    restarted = stored(arrays, "restarted", batch.restarted)
    games, endings = Positions.blank(rules, len(batch)), Positions.blank(rules, int(restarted.sum()))
    for prefix, target in (("", games), ("final_", endings)):
        for name in STORED_FIELDS:
            target.records[name] = stored(arrays, prefix + name, target.records[name])
        target.checked()
    if batch.log.size:
        if "logs" not in arrays:
            raise ValueError("the snapshot has no history, and this batch keeps one: make the batch with history=0")
        batch.log.restore(stored(arrays, "logs", batch.log.rings))
    batch.seed[:], batch.episodes[:], batch.restarted[:] = seed, episodes, restarted
    batch.games[:], batch.endings[restarted] = games, endings


def json_bytes(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), np.uint8).copy()


def stored_json(arrays: Mapping[str, ArrayLike], name: str) -> Any:
    return json.loads(np.asarray(arrays.get(name, []), np.uint8).tobytes())


def stored_generator(arrays: Mapping[str, ArrayLike], name: str) -> np.random.Generator:
    rng = np.random.default_rng()
    try:
        rng.bit_generator.state = stored_json(arrays, name)
    except (KeyError, OverflowError, TypeError, ValueError):
        raise ValueError(f"the snapshot's {name!r} is missing or damaged") from None
    return rng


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
