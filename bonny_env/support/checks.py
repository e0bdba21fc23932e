"""Checks on single values at the public edge. Each error names the value's key."""

import contextlib
import difflib
import math
import os
import reprlib
import secrets
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

from bonny_env.support.threads import available_cores

#: A table of JSON values.
Json: TypeAlias = dict[str, Any]
PathLike: TypeAlias = str | os.PathLike[str]
MAX_SEED = 2**64 - 1
MAX_THREADS = 256


def shown(value: object) -> str:
    """A user's value, short and printable enough for a one-line message."""
    return reprlib.repr(value)


@contextlib.contextmanager
def errors_about(subject: object) -> Iterator[None]:
    """A `ValueError` in here gets a message that begins with this, such as the name of a file or a key."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{subject}: {error}") from None


def whole_number(key: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{key} must be a whole number from {low:,} to {high:,}, not {shown(value)}")
    return int(value)


def number(key: str, value: Any, low: float, high: float = math.inf) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not low <= value <= min(high, 1e300):
        bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{key} must be a number {bounds}, not {shown(value)}")
    return float(value)


def flag(key: str, value: object) -> bool:
    if type(value).__name__ not in ("bool", "bool_"):  # NumPy's too, without importing it
        raise ValueError(f"{key} must be true or false, not {shown(value)}")
    return bool(value)


def text(key: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError(f"{key} must be text, not {shown(value)}")
    return value if isinstance(value, str) else os.fspath(value)


def one_of(key: str, value: object, names: Iterable[str]) -> str:
    """The name that `value` spells, in any letter case, or an error with the nearest one."""
    names = list(names)
    if type(value) is str and value in names:  # the usual case, which reading many positions meets often
        return value
    word = spelled(value)
    for name in names:
        if word == spelled(name):
            return name
    nearest = difflib.get_close_matches((word or "")[:100], names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    raise ValueError(f"unknown {key} {shown(value)}: {hint}")


def known_keys(key: str, data: object, names: Iterable[str]) -> dict[str, Any]:
    """`data` with its keys spelled as in `names`. `key` says what one of them is, such as "rule"."""
    if not isinstance(data, Mapping):
        raise ValueError(f"expected {key}s with their values, not {shown(data)}")
    names = list(names)
    result: dict[str, Any] = {}
    for given, value in data.items():
        name = one_of(key, given, names)
        if name in result:
            raise ValueError(f"{key} {name!r} is given twice")
        result[name] = value
    return result


def entry(data: object, name: str, default: object = None) -> Any:
    """The value under a key in any spelling, for a look at data that `known_keys` has yet to check."""
    items = data.items() if isinstance(data, Mapping) else ()
    return next((value for key, value in items if spelled(key) == name), default)


def with_entry(data: Mapping[str, object], name: str, value: object) -> dict[str, Any]:
    """A copy in which this value replaces that under the key in any spelling."""
    return {key: each for key, each in data.items() if spelled(key) != name} | {name: value}


def seed_or_fresh(seed: object) -> int:
    """A valid seed, or one from the operating system in place of None."""
    return secrets.randbits(63) if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def thread_count(threads: object) -> int:
    """A valid number of threads, or all cores in place of None."""
    return available_cores() if threads is None else whole_number("threads", threads, 1, MAX_THREADS)


def format_version(what: str, value: object, newest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"format must be a whole number, without quotes or a point, not {shown(value)}")
    if not 1 <= int(value) <= newest:
        raise ValueError(
            f"format {shown(value)} is no {what} format that this version of bonny-env reads (the newest is {newest})"
        )
    return int(value)


def spelled(value: object) -> str | None:
    """A name as the code spells it, whatever its letter case and its separators. None for what is no text."""
    return "_".join(value.lower().split()).replace("-", "_") if isinstance(value, str) else None
