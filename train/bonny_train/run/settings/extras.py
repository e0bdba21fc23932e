"""`Config.extra`: the user's own settings, in a table that notes which of them have been read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bonny_env.support.frozen_dict import FrozenDict


class Extras(FrozenDict):
    def __init__(self, values: Mapping[str, Any] | Iterable[tuple[str, Any]] = (), asked: Iterable[str] = ()) -> None:
        super().__init__(values)
        #: The names that were looked up, whether it has them or not.
        self.asked = set(asked)

    def unread(self) -> list[str]:
        return [name for name in self if name not in self.asked]

    def unwatched(self) -> dict[str, Any]:
        """A copy for Bonny's own use, which does not count as reading."""
        return dict(super().items())

    def __getitem__(self, name: str) -> Any:
        self.asked.add(name)
        return super().__getitem__(name)

    def __contains__(self, name: Any) -> bool:
        self.asked.add(name)
        return super().__contains__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.asked.add(name)
        return super().get(name, default)

    def items(self) -> Any:
        self.asked.update(self)
        return super().items()

    def values(self) -> Any:
        self.asked.update(self)
        return super().values()

    def __iter__(self) -> Iterator[str]:
        """With this overridden, `dict(extra)` and `**extra` go through `__getitem__`."""
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.unwatched(), self.asked)
