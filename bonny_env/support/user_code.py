"""The user's functions, classes and Torch modules: importing and naming them, and finding where they failed."""

import contextlib
import functools
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol


def imported(path: str, what: str) -> Any:
    """What "module:attribute" names. `what` says in the error what that was to be."""
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise ValueError(f"cannot import {what} {path}: {type(error).__name__}: {error}") from error


def code_name(code: object) -> str:
    """That of a function, a class or an object's class. One of Torch's own, such as `Sequential`, has its `repr`."""
    if isinstance(code, functools.partial):
        return code_name(code.func)
    if type(code).__module__.startswith("torch."):
        return " ".join(re.sub(r" at 0x\w+", "", repr(code)).split())
    return str(getattr(code, "__name__", type(code).__qualname__))


def has_name(code: object, recorded: object) -> bool:
    """Releases up to 0.3 recorded every object by the name of its class."""
    return recorded in (code_name(code), type(code).__qualname__, type(code).__name__)


def place_of(error: Exception, caller: str) -> str:
    """The deepest line of the traceback that is neither in the caller's file nor in an installed library."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != caller]
    own = [frame for frame in frames if not frame.filename.startswith((sys.prefix, sys.base_prefix))] or frames
    return f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""


class Module(Protocol):
    """Torch's, which this package does not import."""

    training: bool

    def modules(self) -> Iterable["Module"]: ...

    def train(self, mode: bool = True) -> object: ...


@contextlib.contextmanager
def eval_mode(module: Module) -> Iterator[None]:
    """Without dropout or batch statistics. Afterwards, each of its parts has the mode that it had."""
    modes = [(part, part.training) for part in module.modules()]  # a parent comes before its children
    if any(is_training for _, is_training in modes):
        module.train(False)
    try:
        yield
    finally:
        for part, is_training in modes:
            if part.training != is_training:
                part.train(is_training)
