"""Imports and names the user's functions and classes, and finds where they failed."""

import functools
import pkgutil
import sys
import traceback
from pathlib import Path
from typing import Any


def imported(path: str, what: str) -> Any:
    """What "module:attribute" names. `what` says in the error what that was to be."""
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise ValueError(f"cannot import {what} {path}: {type(error).__name__}: {error}") from error


def name_of(function: object) -> str:
    if isinstance(function, functools.partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


def is_installed(file: str) -> bool:
    return file.startswith((sys.prefix, sys.base_prefix))


def place_of(error: Exception, caller: str) -> str:
    """The deepest line of the traceback that is neither in the caller's file nor in an installed library."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != caller]
    own = [frame for frame in frames if not is_installed(frame.filename)] or frames
    return f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
