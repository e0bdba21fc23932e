"""Reads a config's TOML file, of any format."""

import itertools
import tomllib
from collections.abc import Collection

from bonny_env import Rules
from bonny_env.support import Json, PathLike, checks, files

FORMAT = 2
#: The settings that format 1 lacks, at the values that do what its trainer did.
AS_IN_FORMAT_1 = {"learn_share": 1.0, "haste": 0.0, "rivals_alike": 0.0}


def read_settings(path: PathLike, keys: Collection[str]) -> Json:
    """The settings in a TOML file, with their keys in the proper spelling."""
    text = files.read_text(path)
    try:
        settings = tomllib.loads(text)
        checks.format_version("config", checks.entry(settings, "format", FORMAT), FORMAT)
        for rule in ("players", *Rules().to_dict()):
            if checks.entry(settings, rule) is not None:
                name = "num_players" if rule == "players" else rule
                raise ValueError(f"{rule} is a rule: write it as {name} in a [rules] table, after the settings")
        settings = checks.known_keys("setting", settings, ("format", *keys))
        for table, key in itertools.product(("rules", "vary"), keys):
            if checks.entry(settings.get(table), key) is not None:
                raise ValueError(f"{key} is a setting, and below [{table}] it counts as a rule: move it to the top")
        return _from_format_1(settings) if settings.pop("format", FORMAT) == 1 else settings
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _from_format_1(settings: Json) -> Json:
    """It trains as it did: with the trainer's old ways, and from and against the first champion."""

    def pinned(name: object) -> object:
        return "champion-v0" if checks.spelled(name) == "champion" else name

    if "init" in settings:
        settings["init"] = pinned(settings["init"])
    for key in ("opponents", "eval_against"):
        if isinstance(settings.get(key), list):
            settings[key] = [pinned(name) for name in settings[key]]
    return settings if checks.spelled(settings.get("algo")) == "sb3" else AS_IN_FORMAT_1 | settings
