"""Reads the flags whose values have parts: `--deck`, `--sides`, `--vary`, `--hold-out` and `--extra`."""

import contextlib
import re
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from bonny_env import Rules
from bonny_env.support import Json, checks

#: A flag's type and its help, by its name.
FOR_RULES = {
    "deck": (list[str], "CARD=COUNT, such as forbidden=0. Repeat it, or use commas."),
    "dice_only": (bool, "Play without cards."),
    "sides": (list[str], "COLOUR=COIN,CARD,BOMB,SKULL, such as red=2,1,1,2. Repeat it for other colours."),
}
FOR_TRAINING = {
    "vary": (
        list[str],
        "RULE=VALUES to draw for each game, such as target_coins=5..40 or deck.skulls=0,10. Repeat it.",
    ),
    "hold_out": (
        list[str],
        "Rules that --vary must never give, such as num_players=3,target_coins=8. Each adds to the list.",
    ),
    "extra": (list[str], "NAME=VALUE for a loss of your own, with the value as in TOML or as bare text. Repeat it."),
}
_DIE = r"\d+(?:\s*/\s*\d+)+"


def deck(texts: list[str]) -> Json:
    counts = _assignments("--deck", "CARD=COUNT, such as forbidden=0", texts)
    return {card: _one("--deck", card, values) for card, values in counts.items()}


def sides(texts: list[str]) -> Json:
    dice = _assignments("--sides", "COLOUR=COIN,CARD,BOMB,SKULL, such as red=2,1,1,2", texts)
    return {colour: values[0] if len(values) == 1 else values for colour, values in dice.items()}


def vary(texts: list[str]) -> Json:
    entries = _assignments("--vary", "RULE=VALUES, such as num_players=2,3,4", texts, adds=True)
    for rule, values in entries.items():
        if rule.startswith("sides.") and [type(value) for value in values] == [int] * 4:
            raise ValueError(f"--vary {rule}: write a die as 2/1/1/2, and a number of changed sides as 0..3")
    return _nested(entries)


def hold_out(texts: list[str]) -> list[Json]:
    usage = "RULE=VALUE, such as num_players=3,target_coins=8"
    listed = (_assignments("--hold-out", usage, [text], adds=True) for text in texts)
    return [_nested({rule: _one("--hold-out", rule, values) for rule, values in each.items()}) for each in listed]


def merged_vary(configs: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """A flag replaces the config's values for its rule. One such as deck.coin leaves the other cards as they vary."""
    tables = {
        rule: [{**entry, **table} for entry in configs[rule]]
        for rule, table in flags.items()
        if rule in configs and isinstance(table, dict) and rule in ("deck", "sides")
    }
    return {**configs, **flags, **tables}


def merged_hold_out(configs: Sequence[Rules], flags: Sequence[Json]) -> list[Rules]:
    with checks.errors_about("--hold-out"):
        added = [Rules.from_dict(each) for each in flags]
    return [*configs, *(each for each in dict.fromkeys(added) if each not in configs)]


def extra(texts: list[str]) -> Json:
    settings = {}
    for text in texts:
        name, _, value = map(str.strip, text.partition("="))
        if not name or not value:
            raise ValueError(f"--extra takes NAME=VALUE, such as belief_weight=0.1, not {checks.shown(text)}")
        settings[name] = _own_value(value, text)
    return settings


def _own_value(value: str, text: str) -> object:
    """Python's own spellings, such as .5 and True, would otherwise be taken for text."""
    for read in (lambda: tomllib.loads(f"value = {value}")["value"], lambda: float(value)):
        with contextlib.suppress(ValueError, RecursionError):
            return read()
    if "=" in value or "," in value:
        raise ValueError(
            f"--extra takes one NAME=VALUE, not {checks.shown(text)}: repeat it, or write [1,2] or '\"a,b\"'"
        )
    return {"true": True, "false": False}.get(value.lower(), value)


def _assignments(flag: str, usage: str, texts: list[str], adds: bool = False) -> dict[str, list[object]]:
    """From "a=1,2,b=3" to {"a": [1, 2], "b": [3]}. A name that comes again replaces its values, or `adds` to them."""
    found: dict[str, list[Any]] = {}
    for text in texts:
        values = None
        for part in filter(str.strip, text.split(",")):
            name, is_named, value = part.rpartition("=")
            if is_named:
                key = "num_players" if checks.spelled(name) == "players" else str(checks.spelled(name))
                values = found[key] = found.get(key, []) if adds else []
            if values is None or not value.strip():
                raise ValueError(f"{flag} takes {usage}, not {checks.shown(text)}")
            values.append(_value(value.strip()))
    return found


def _value(text: str) -> object:
    """A number, true or false, a die such as 2/1/1/2, or else the text."""
    if re.fullmatch(_DIE, text):
        return [int(count) for count in text.split("/")]
    if text.isdecimal():
        return int(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _one(flag: str, name: str, values: list[object]) -> object:
    if len(values) > 1:
        raise ValueError(f"{flag} takes one value for {checks.shown(name)}, not {checks.shown(values)}")
    return values[0]


def _nested(flat: Json) -> dict[str, object]:
    """With "deck.coin" as "coin" in a table "deck"."""
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        table, dot, key = name.partition(".")
        if dot and isinstance(nested.setdefault(table, {}), dict):
            nested[table][key] = value
        else:
            nested[name] = value
    return nested
