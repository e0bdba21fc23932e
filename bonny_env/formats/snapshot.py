"""A batch's games as plain numeric arrays, and back."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env.engine import STORED_FIELDS, GameBatch
from bonny_env.rules import Rules
from bonny_env.support import Array, checks, files

#: A batch with a list of rules writes format 2, and any other format 1.
FORMAT = 2


def write(batch: GameBatch) -> dict[str, Array]:
    games, endings = batch.games.records, batch.endings[batch.restarted].records
    if isinstance(batch.rules.given, Rules):
        rules = {"format": np.array([1]), "rules": json_bytes(batch.rules.given.to_stored())}
    else:
        listed = np.frombuffer(bytearray(batch.rules.as_json), np.uint8)
        rules = {"format": np.array([2]), "rules": listed, "rules_index": batch.rules.entry.copy()}
    return {
        **rules,
        "batch_seed": batch.seed.copy(),
        "episodes": batch.episodes.copy(),
        "restarted": batch.restarted.copy(),
        **{name: games[name].copy() for name in STORED_FIELDS},
        **{f"final_{name}": endings[name].copy() for name in STORED_FIELDS},
        **({"logs": batch.log.rings.copy()} if batch.log.size else {}),
    }


def restore(batch: GameBatch, arrays: Mapping[str, ArrayLike], draws_rules: bool = False) -> None:
    """From a snapshot of this size and these rules. Anything else raises `ValueError`, and changes nothing."""
    entries = rules_index(batch, arrays, draws_rules)
    seed = stored(arrays, "batch_seed", batch.seed)
    episodes = stored(arrays, "episodes", batch.episodes)
    restarted = stored(arrays, "restarted", batch.restarted)
    games, endings = batch.blanks[entries], batch.blanks[entries[restarted]]
    for prefix, target in (("", games), ("final_", endings)):
        for name in STORED_FIELDS:
            target.records[name] = stored(arrays, prefix + name, target.records[name])
        target.checked()
    if batch.log.size:
        if "logs" not in arrays:
            raise ValueError("the snapshot has no history, and this batch keeps one: make the batch with history=0")
        batch.log.restore(stored(arrays, "logs", batch.log.rings))
    batch.seed[:], batch.episodes[:], batch.restarted[:] = seed, episodes, restarted
    batch.rules.entry[:], batch.games[:], batch.endings[restarted] = entries, games, endings


def rules_index(batch: GameBatch, arrays: Mapping[str, ArrayLike], draws_rules: bool) -> NDArray[np.int32]:
    """Each row's entry in the batch's rules, which must be the snapshot's. Only drawn rules can be in other rows."""
    version = checks.format_version("snapshot", stored(arrays, "format", np.zeros(1, np.int64))[0], FORMAT)
    with checks.errors_about("the snapshot's rules are damaged"):
        data = stored_json(arrays, "rules")
        listed = [Rules.from_dict(each) for each in (data if version > 1 and isinstance(data, list) else [data])]
    if len(listed) != len(batch.rules.listed):
        raise ValueError(f"the snapshot has other rules: a list of {len(listed)}, and not {len(batch.rules.listed)}")
    for index, (theirs, own) in enumerate(zip(listed, batch.rules.listed, strict=True)):
        if theirs != own:
            place = f" at index {index}" if len(listed) > 1 else ""
            raise ValueError(f"the snapshot has other rules{place}: {theirs.differences(own)}")
    entries = stored(arrays, "rules_index", batch.rules.entry) if version > 1 else batch.rules.entry
    if ((entries < 0) | (entries >= len(listed)) if draws_rules else entries != batch.rules.entry).any():
        raise ValueError("the snapshot's 'rules_index' gives a game other rules than this batch does")
    return entries


def json_bytes(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), np.uint8).copy()


def stored_json(arrays: Mapping[str, ArrayLike], name: str) -> Any:
    return files.parse_json(np.asarray(arrays.get(name, []), np.uint8).tobytes().decode())


def stored_generator(arrays: Mapping[str, ArrayLike], name: str) -> np.random.Generator:
    rng = np.random.default_rng()
    try:
        rng.bit_generator.state = stored_json(arrays, name)
    except (KeyError, OverflowError, TypeError, ValueError):
        raise ValueError(f"the snapshot's {name!r} is missing or damaged") from None
    return rng


def stored(arrays: Mapping[str, ArrayLike], name: str, like: Array) -> Array:
    if name not in arrays:
        raise ValueError(f"the snapshot has no {name!r}")
    array = np.array(arrays[name], order="C")
    if array.shape != like.shape or array.dtype != like.dtype:
        raise ValueError(
            f"the snapshot's {name!r} is {array.dtype} of shape {array.shape}, "
            f"and this batch needs {like.dtype} of shape {like.shape}"
        )
    return array
