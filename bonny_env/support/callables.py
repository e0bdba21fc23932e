"""Tells functions and classes apart where their names do not, as with lambdas and partials."""

import dis
import functools
import inspect
import os
from types import CodeType


def describe(function: object) -> str:
    """A class's name, or a function's with the constants in its code and the settings that it has captured."""
    if isinstance(function, functools.partial):
        keywords = (f"{key}={_setting(value)}" for key, value in function.keywords.items())
        return f"{describe(function.func)}({', '.join([*map(_setting, function.args), *keywords])})"
    if not inspect.isfunction(function):
        return str(getattr(function, "__name__", type(function).__name__))
    captured = inspect.getclosurevars(function)
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    values = [*defaults, *captured.nonlocals.values(), *captured.globals.values()]
    return f"{function.__name__}({', '.join([*_parts(function.__code__), *filter(None, map(_setting, values))])})"


def _parts(code: CodeType) -> list[str]:
    parts = []
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, CodeType):
            parts += _parts(instruction.argval)
        elif instruction.opname.endswith(("_CONST", "_SMALL_INT", "_GLOBAL", "_ATTR", "_METHOD")):
            parts.append(_setting(instruction.argval))
        elif instruction.opname in ("BINARY_OP", "COMPARE_OP"):
            parts.append(instruction.argrepr)
    return parts


def _setting(value: object) -> str:
    """Empty for an object, whose text may differ from one process to the next."""
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, tuple):
        return " ".join(filter(None, map(_setting, value)))
    return repr(value) if isinstance(value, str | int | float | os.PathLike) else ""
