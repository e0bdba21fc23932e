"""The reference's pages, as reStructuredText for Sphinx's autodoc.

A class's member is public if Bonny documents it, unless that text begins with "Internal:".
"""

import dataclasses
import enum
import importlib
import inspect
import math
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import typer
from sphinx.pycode import ModuleAnalyzer
from typing_extensions import is_protocol

from bonny_app.cli import app
from bonny_env import observation


def pages(index: Path) -> dict[str, str]:
    """One for each module that the index lists, and one for the commands."""
    modules = map(importlib.import_module, re.findall(r"(?m)^\| `([\w.]+)` \|", index.read_text("utf-8")))
    parts = {"commands": command_page(), **{module.__name__: module_page(module) for module in modules}}
    return {name: "\n\n".join(paragraphs) + "\n" for name, paragraphs in parts.items()}


def heading(text: str, line: str) -> str:
    return f"{text}\n{line * len(text)}"


def indented(text: str) -> str:
    return textwrap.indent(text, "   ")


def command_page() -> Iterator[str]:
    bonny: Any = typer.main.get_command(app)
    yield heading("Commands", "=")
    yield bonny.help
    for name, command in bonny.commands.items():
        context = typer.Context(command, info_name=f"bonny {name}")
        yield f".. _bonny-{name}:"
        yield heading(f"bonny {name}", "-")
        yield f"``bonny {name} {' '.join(command.collect_usage_pieces(context))}``"
        yield command.help
        for parameter in command.params:
            if not parameter.help:
                raise ValueError(f"bonny {name} {parameter.opts[0]} has no help")
            usage, meaning = parameter.get_help_record(context)
            plain = re.sub(r"([*_|])", r"\\\1", meaning)
            yield f"``{usage}``\n{indented(plain)}"


def module_page(module: ModuleType) -> Iterator[str]:
    yield heading(module.__name__, "=")
    yield f".. automodule:: {module.__name__}"
    classes: dict[type, str] = {}
    for name in sorted(module.__all__, key=lambda name: (not name.isupper(), name.lower())):
        value = getattr(module, name)
        if inspect.ismodule(value):
            continue
        if inspect.isclass(value) and classes.setdefault(value, name) != name:
            yield f".. py:class:: {name}\n\n   This is the same as `{classes[value]}`."
        elif not (inspect.isclass(value) or inspect.isroutine(value)):
            yield from constant(module, name)
        elif not value.__doc__ or value.__doc__.startswith(f"{value.__name__}("):  # as a dataclass makes one up
            raise ValueError(f"{module.__name__}.{name} has no docstring")
        elif inspect.isclass(value):
            value.__name__ = name  # or autodoc would describe `bonny_v0.env` only as an alias of a private class
            yield f".. autoclass:: {name}{arguments_of(value)}"
            yield from map(indented, members(value))
        else:
            yield f".. autofunction:: {name}"


def arguments_of(kind: type) -> str:
    """A record shows none, since its fields are listed below it. Nor does a class that only Bonny makes."""
    is_record = dataclasses.is_dataclass(kind) or issubclass(kind, tuple | enum.Enum | Exception)
    if is_record or is_protocol(kind) or (kind.__init__.__doc__ or "").startswith("Internal:"):
        return "()"
    _, *parameters = inspect.signature(kind.__init__).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(plain)))


def comments(module: str, owner: str = "") -> dict[str, str]:
    """The `#:` comments on a module's constants, or on the attributes of one of its classes."""
    found = ModuleAnalyzer.for_module(module).find_attr_docs()
    return {name: "\n".join(lines).strip() for (scope, name), lines in found.items() if scope == owner}


def constant(module: ModuleType, name: str) -> Iterator[str]:
    """Its comment may stand in another module, from which this one imports it."""
    value = getattr(module, name)
    others = [each for key, each in sys.modules.items() if key.startswith("bonny_") and vars(each).get(name) is value]
    text = next(filter(None, (comments(each.__name__).get(name) for each in [module, *others])), None)
    if text is None:
        raise ValueError(f"{module.__name__}.{name} has no #: comment")
    yield f".. py:data:: {name}" + (f"\n   :value: {value!r}" if len(repr(value)) < 150 else "")
    yield indented(text)
    if name.endswith("FIELDS"):
        yield indented(layout(value, observation.SIZE if name == "STATE_FIELDS" else 0))


def layout(fields: tuple[observation.Field, ...], start: int) -> str:
    rows = [("index", "field", "shape", "meaning")]
    for field in fields:
        rows.append((str(start), f"`{field.name}`", str(field.shape), "each seat: " * field.per_seat + field.meaning))
        start += math.prod(field.shape)
    cells = "\n".join("* - " + "\n  - ".join(row) for row in rows)
    return f".. list-table::\n   :header-rows: 1\n\n{indented(cells)}"


def members(kind: type) -> Iterator[str]:
    """The attributes and then the methods, with those from Bonny's own base classes."""
    if issubclass(kind, enum.Enum):
        yield f"Its members are {', '.join(f'`{each.name}` ({each.value})' for each in kind)}."
    bases = [base for base in kind.__mro__ if base.__module__.startswith("bonny_")]
    attributes: dict[str, str] = {}
    methods: dict[str, str] = {}
    for base in bases:
        attributes = settings_of(base) | comments(base.__module__, base.__qualname__) | attributes
        for name, member in vars(base).items():
            function = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(base, name)
            if inspect.isroutine(function) and (text := inspect.cleandoc(function.__doc__ or "")):
                (methods if callable(getattr(base, name)) else attributes).setdefault(name, text)
    for name, text in public(attributes):
        yield f".. py:attribute:: {name}{default_of(kind, name)}\n\n{indented(text)}"
    for name, _ in public(methods):
        yield f".. automethod:: {name}"


def public(texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name, text in texts.items():
        if (name == "__call__" or not name.startswith("_")) and not text.startswith("Internal:"):
            yield name, text


def settings_of(kind: type) -> dict[str, str]:
    fields = vars(kind).get("__dataclass_fields__", {}).values()
    return {field.name: field.metadata["meaning"] for field in fields if field.metadata}


def default_of(kind: type, name: str) -> str:
    shown = repr(getattr(kind, name)) if name in settings_of(kind) else ""
    return f"\n   :value: {shown}" if 0 < len(shown) < 60 else ""
