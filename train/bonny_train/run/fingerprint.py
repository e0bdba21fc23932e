"""Tells the user's functions and callable objects apart where names do not, as with lambdas and partials.

A pickle's hash would not do: it changes with the state that a function keeps, such as a count of its calls.
"""

import contextlib
import dis
import functools
import inspect
import os
import re
from collections.abc import Iterator, Mapping
from numbers import Number
from types import CodeType, FunctionType
from typing import Any

from bonny_env.support.callables import is_installed, name_of

_NAMED = {*dis.hasname, *dis.hasfree}
#: What a call runs, and the attribute of a Torch module that training changes.
_ENTRIES, _TORCHS_STATE = ("__call__", "forward"), "training"


def describe(root: object) -> str:
    """A text that changes with the code of the user's own that this reaches, and with the settings that it reads.

    A variable or an attribute that the code assigns is state, and is left out, as are lists and arrays.
    """
    walk = _Walk(root)
    while True:  # each function that is found can read further attributes
        known, text = len(walk.functions), walk.text()
        if len(walk.functions) == known:
            return text


class _Walk:
    def __init__(self, root: object) -> None:
        self._root, self._seen = root, dict[int, object]()
        self.functions: set[FunctionType] = set()
        #: Of all these functions: the attributes and keys that they read, and the names that they assign.
        self._read, self._assigned = set[str](_ENTRIES), {_TORCHS_STATE}
        self._assigns_items = False

    def text(self) -> str:
        self._seen.clear()
        return self._of(self._root)

    def _of(self, value: Any) -> str:
        if value is None or isinstance(value, str | Number | os.PathLike):
            return repr(value)
        if isinstance(value, tuple):
            return f"({', '.join(map(self._of, value))})"
        if id(value) in self._seen or inspect.isclass(value):
            return name_of(value)
        self._seen[id(value)] = value  # kept, so that its id is not used again
        if isinstance(value, functools.partial):
            return self._of((value.func, value.args, *sorted(value.keywords.items())))
        if inspect.ismethod(value):
            return self._of((value.__func__, value.__self__))
        if isinstance(value, staticmethod | classmethod | property):
            return self._of(value.fget if isinstance(value, property) else value.__func__)
        if inspect.isfunction(value) and (value is self._root or _is_own(value.__module__, value.__code__.co_filename)):
            return self._of_function(value)
        if inspect.isroutine(value):
            return self._of(getattr(value, "__wrapped__", name_of(value)))
        if inspect.ismodule(value) and not _is_own(value.__name__, vars(value).get("__file__")):
            return value.__name__
        return self._of((type(value), *self._parts_read(value)))

    def _parts_read(self, value: Any) -> Iterator[tuple[str, Any]]:
        for name in sorted(self._read - self._assigned):
            if isinstance(value, Mapping):
                found = None if self._assigns_items or name not in value else value[name]
            else:
                found = inspect.getattr_static(value, name, None)
            if found is not None:
                yield name, found

    def _of_function(self, function: FunctionType) -> str:
        self.functions.add(function)
        steps = list(_steps(function.__code__))
        self._read |= {name for _, name in steps if isinstance(name, str)}
        self._assigned |= {name for step, name in steps if step in ("STORE_DEREF", "STORE_GLOBAL", "STORE_ATTR")}
        self._assigns_items |= any(step == "STORE_SUBSCR" for step, _ in steps)
        captured = {name: function.__globals__.get(name) for step, name in steps if step == "LOAD_GLOBAL"}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it has no value yet
                captured[name] = cell.cell_contents
        values = [each for each in captured.items() if each[0] not in self._assigned]
        defaults = (function.__defaults__, *(function.__kwdefaults__ or {}).items())
        return self._of((function.__name__, repr(steps), defaults, *values))


def _steps(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Its instructions, without line numbers and the names of local variables."""
    for each in dis.get_instructions(code):
        argument = each.argval if each.opcode in _NAMED else each.arg
        if each.opcode in dis.hasconst:
            argument = code.co_consts[each.arg or 0]
        if isinstance(argument, CodeType):
            yield from _steps(argument)
        elif len(parts := re.findall("(?:LOAD|STORE)_FAST", each.opname)) == 2:  # Python 3.13 joins two on one line
            yield from zip(parts, divmod(each.arg or 0, 16), strict=True)
        elif parts:
            yield parts[0], argument
        elif each.opname not in ("NOP", "EXTENDED_ARG") and not _is_line_of_a_class(code, argument):
            is_jump = each.opcode in dis.hasjrel
            yield each.opname, sorted(map(repr, argument)) if isinstance(argument, frozenset) else is_jump or argument


def _is_line_of_a_class(code: CodeType, argument: object) -> bool:
    return "__firstlineno__" in code.co_names and argument == code.co_firstlineno


def _is_own(module: str | None, file: str | None) -> bool:
    """A library's code, Bonny's included, counts by its name alone, so that an upgrade refuses no run."""
    is_library = file is None or is_installed(file) or file.startswith("<frozen")
    return not is_library and not (module or "").startswith(("bonny_env", "bonny_agents", "bonny_train"))
