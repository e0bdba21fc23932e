"""Imports of what only an extra installs."""

import contextlib
import importlib
from collections.abc import Iterator
from types import ModuleType

from bonny_env.errors import MissingExtraError


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """An import that fails in here says which extra brings the package."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is missing. Install the [{extra}] extra: pip install ".[{extra}]" in a clone of bonny-env'
        ) from error


def import_extra(module: str, extra: str) -> ModuleType:
    with needs_extra(extra):
        return importlib.import_module(module)
