"""The user's functions and classes: importing them, naming them, and telling them apart where names do not."""

import dis
import functools
import inspect
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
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


def place_of(error: Exception, caller: str) -> str:
    """The deepest line of the traceback that is neither in the caller's file nor in an installed library."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != caller]
    own = [frame for frame in frames if not frame.filename.startswith((sys.prefix, sys.base_prefix))] or frames
    return f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""


def describe(function: Any, seen: tuple[object, ...] = ()) -> str:
    """A class's name, or else a text that changes with the code and with the settings that it has captured.

    It follows the functions of the same module that it calls. A variable that the code assigns is state, and is
    left out, as is any list, dict or other object.
    """
    if isinstance(function, functools.partial):
        keywords = (f"{key}={_setting(value)}" for key, value in function.keywords.items())
        return f"{describe(function.func, seen)}({', '.join([*map(_setting, function.args), *keywords])})"
    owner = function.__self__ if inspect.ismethod(function) else function
    code = function.__func__ if inspect.ismethod(function) else function
    if not inspect.isroutine(code) and not inspect.isclass(code):
        code = getattr(type(owner), "forward", type(owner).__call__)  # a Torch module's work is in the first
    if not inspect.isfunction(code) or code in seen:
        return name_of(function)
    instructions = list(_instructions(code.__code__))
    state = {each.argval for each in instructions if each.opname in ("STORE_DEREF", "STORE_GLOBAL", "STORE_ATTR")}
    captured = inspect.getclosurevars(code)
    named = {**captured.nonlocals, **captured.globals, **({} if owner is code else getattr(owner, "__dict__", {}))}
    values = [*(code.__defaults__ or ()), *(code.__kwdefaults__ or {}).values()]
    values += [named[name] for name in sorted(named.keys() - state - {"training"})]
    helpers = [each for each in values if inspect.isfunction(each) and each.__module__ == code.__module__]
    parts = [
        *_parts(code.__code__, instructions),
        *map(_setting, values),
        *(describe(each, (*seen, code)) for each in helpers),
    ]
    return f"{name_of(function)}({', '.join(filter(None, parts))})"


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        yield from _instructions(instruction.argval) if isinstance(instruction.argval, CodeType) else [instruction]


def _parts(code: CodeType, instructions: list[dis.Instruction]) -> Iterator[str]:
    """Local variables count by the order in which they first come, so renaming one changes nothing."""
    numbers = {name: number for number, name in enumerate(code.co_varnames)}
    for each in instructions:
        if each.opname.endswith(("_CONST", "_SMALL_INT", "_GLOBAL", "_ATTR", "_METHOD")):
            yield _setting(each.argval)
        elif each.opname in ("BINARY_OP", "COMPARE_OP", "UNARY_NEGATIVE", "UNARY_INVERT"):
            yield each.argrepr or each.opname
        elif "_FAST" in each.opname:
            names = each.argval if isinstance(each.argval, tuple) else [each.argval]
            yield from (str(numbers.setdefault(name, len(numbers))) for name in names)


def _setting(value: object) -> str:
    """Empty for an object, whose text may differ from one process to the next."""
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, tuple):
        return " ".join(filter(None, map(_setting, value)))
    return repr(value) if isinstance(value, str | int | float | os.PathLike) else ""
