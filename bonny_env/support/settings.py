"""Frozen dataclasses whose fields carry their check and their meaning. Flags and the docs' tables come from those."""

import dataclasses
from collections.abc import Callable
from typing import Any

from bonny_env.support import checks


class FrozenDict(dict[str, Any]):
    """It cannot change, and so is hashable.

    It is a dict so that `dataclasses.asdict` gives JSON values, which Gymnasium's specs rely on.
    """

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (dict(self),)

    def _refuse(self, *_: object, **__: object) -> Any:
        raise TypeError("this is frozen: make a changed copy, as with rules.replace or config.updated")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


#: From a field's name and a value, to the value as it is kept. A bad one raises `ValueError`.
Check = Callable[[str, Any], Any]


def setting(default: object, check: Check, meaning: str) -> Any:
    return dataclasses.field(default=default, metadata={"check": check, "meaning": meaning})


def check_fields(settings: Any) -> None:
    """For `__post_init__`. A default stays the very object that it is, and so may be None."""
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if "check" in field.metadata and value is not field.default:
            object.__setattr__(settings, field.name, field.metadata["check"](field.name, value))


def whole(low: int, high: int) -> Check:
    return lambda name, value: checks.whole_number(name, value, low, high)


def real(low: float, high: float) -> Check:
    return lambda name, value: checks.number(name, value, low, high)


def choice(*names: str) -> Check:
    return lambda name, value: checks.one_of(name, value, names)
