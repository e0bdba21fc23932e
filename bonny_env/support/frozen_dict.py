"""A dict for the fields of frozen settings."""

from typing import Any


class FrozenDict(dict[str, Any]):
    """It cannot change, and so is hashable.

    It is a dict so that `dataclasses.asdict` gives JSON values, which Gymnasium's specs rely on.
    """

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError("this is frozen: make a changed copy, as with rules.replace or config.updated")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse
