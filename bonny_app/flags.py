"""Flags that several commands share, made from the fields of `Rules` and `Config`."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_type_hints

import typer

from bonny_app import compound_flags, terminal
from bonny_env import Rules
from bonny_env.components import Card
from bonny_env.support import checks
from bonny_train.run.settings.config import Config

Command = Callable[..., None]
Given = dict[str, Any]

#: A flag's type and its help, by its name.
Flags = dict[str, tuple[Any, str]]

_SPELLINGS = {
    "num_players": ("--players", "--num-players"),
    "dice_only": ("--dice-only",),
    "learning_rate": ("--learning-rate", "--lr"),
}


def with_rules(command: Command) -> Command:
    """Adds the rule flags. The command gets those that were given as the dict `rule_flags`."""
    return _with_flags(command, "rule_flags", _flags_for(Rules) | compound_flags.FOR_RULES, _rule_fields)


def with_settings(*left_out: str) -> Callable[[Command], Command]:
    """Adds a flag for each field of `Config`. The command gets those that were given as the dict `settings`."""
    flags = {
        key: compound_flags.FOR_TRAINING.get(key, flag) for key, flag in _flags_for(Config, "rules", *left_out).items()
    }
    return lambda command: _with_flags(command, "settings", flags, _settings)


def rules_from(rule_flags: Given, policies: Sequence[str] = (), fallback: Rules | None = None) -> Rules:
    """Flags win over `fallback` or the policies' own rules, which win over the defaults."""
    from bonny_agents.arena.lineups import rules_for

    terminal.announce_compiling()
    base = rules_for(policies, fallback)
    return base.replace(
        **rule_flags | {name: {**getattr(base, name), **rule_flags.get(name, {})} for name in ("deck", "sides")}
    )


def whole_number(text: str | int) -> int:
    """Reads 100000, 100_000 and 1e5."""
    with contextlib.suppress(ValueError):
        return int(text)
    with contextlib.suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise typer.BadParameter(f"{checks.shown(text)} is not a whole number")


def count(meaning: str) -> Any:
    """An option that takes a large whole number."""
    return typer.Option(help=meaning, parser=whole_number, metavar="<int>")


def _with_flags(command: Command, name: str, flags: Flags, read: Callable[[Given], Given]) -> Command:
    @functools.wraps(command)
    def wrapped(**arguments: object) -> None:
        given = {key: value for key in flags if (value := arguments.pop(key)) not in (None, [])}
        command(**arguments, **{name: read(given)})

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != name]
    for key, (kind, meaning) in flags.items():
        reading: dict[str, Any] = {"parser": whole_number, "metavar": "<int>"} if kind is int else {}
        option = typer.Option(*_SPELLINGS.get(key, ()), help=meaning, show_default=False, **reading)
        annotation: Any = Annotated[kind | None, option]
        parameters.append(inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapped


def _flags_for(settings: type, *left_out: str) -> Flags:
    """A field that is no number, text or switch takes a list."""
    hints = get_type_hints(settings)
    kinds = {hint: kind for kind in (int, float, str, bool) for hint in (kind, kind | None)}
    return {
        field.name: (kinds.get(hints[field.name], list[str]), field.metadata["meaning"] + _default(field.default))
        for field in dataclasses.fields(settings)
        if field.name not in left_out
    }


def _default(value: object) -> str:
    shown = ",".join(map(str, value)) if isinstance(value, tuple) else value
    return "" if shown is None or shown == "" else f" Default: {shown}."


def entries(values: list[str]) -> list[str]:
    return [entry.strip() for value in values for entry in value.split(",") if entry.strip()]


def _settings(given: Given) -> Given:
    settings = {key: entries(value) if isinstance(value, list) else value for key, value in given.items()}
    if "hidden" in settings:
        settings["hidden"] = [int(width) if width.isdecimal() else width for width in settings["hidden"]]
    readers = {"vary": compound_flags.vary, "hold_out": compound_flags.hold_out, "extra": compound_flags.extra}
    return settings | {key: read(given[key]) for key, read in readers.items() if key in given}


def _rule_fields(given: Given) -> Given:
    deck = {card.word: 0 for card in Card} if given.pop("dice_only", False) else {}
    tables = {
        "deck": deck | compound_flags.deck(given.pop("deck", [])),
        "sides": compound_flags.sides(given.pop("sides", [])),
    }
    return given | {name: table for name, table in tables.items() if table}
