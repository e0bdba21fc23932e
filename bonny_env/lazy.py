"""Lets a package load its public names on first use."""

import importlib
import sys
from collections.abc import Callable
from typing import Any

from bonny_env.errors import import_extra


def lazy_names(
    package: str, modules: dict[str, list[str]], extra: str | None = None
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `modules` has each submodule, with the names that it provides."""
    homes = {name: module for module, names in modules.items() for name in names}

    def get(name: str) -> Any:
        if name not in homes and name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = f"{package}.{homes.get(name, name)}"
        module = import_extra(home, extra) if extra else importlib.import_module(home)
        value = getattr(module, name) if name in homes else module
        setattr(sys.modules[package], name, value)
        return value

    return get, lambda: sorted(sys.modules[package].__all__)
