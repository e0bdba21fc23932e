"""Keeps the old paths of modules that have moved, since pickles name a class by its module."""

import importlib
import sys
from collections.abc import Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def forward(package: str, moves: Mapping[str, str]) -> None:
    """Importing an old path, relative to the package, gives the module at its new one."""
    sys.meta_path.append(_Forwarder({f"{package}.{old}": f"{package}.{new}" for old, new in moves.items()}))


class _Forwarder(MetaPathFinder, Loader):
    def __init__(self, moves: Mapping[str, str]) -> None:
        self._moves = moves

    def find_spec(self, fullname: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in self._moves else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._moves[module.__name__])
