"""How today's product is compared with a release's pins."""

import gzip
import json

import pytest

#: Defaults that the changelog replaces. Advice was the champion's under all rules, and is now so under its own.
CHANGED_DEFAULTS = {("bonny_agents", "advise", "policy"), ("advise", "--policy")}
#: Each suite now states its own number of games.
CHANGED_DEFAULTS |= {("bonny_agents", "benchmark", "games"), ("benchmark", "--games")}


def pins_in(release):
    return json.loads(gzip.decompress((release / "pins.json.gz").read_bytes()))


def assert_kept(then, now, place=()):
    """A mapping may have gained keys. All else is as it was."""
    if place in CHANGED_DEFAULTS:
        assert now == "None", place
    elif isinstance(then, dict):
        assert then.keys() <= now.keys(), place
        for key in then:
            assert_kept(then[key], now[key], (*place, key))
    elif isinstance(then, list):
        assert len(then) == len(now), place
        for index, pair in enumerate(zip(then, now, strict=True)):
            assert_kept(*pair, (*place, index))
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


def assert_callable_as_before(then, now, place=()):
    """Parameters keep their names, places and defaults, and new ones are optional."""
    if isinstance(then, dict):
        for name in then:
            assert name in now, (*place, name)
            assert_callable_as_before(then[name], now[name], (*place, name))
    elif isinstance(then, list):
        positional = [each for each in then if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert [each[:2] for each in now[: len(positional)]] == [each[:2] for each in positional], place
        old, new = ({name: default for name, _, default in listed} for listed in (then, now))
        old |= {name: None for name in old if (*place, name) in CHANGED_DEFAULTS}
        assert all(name in new and default in (None, new[name]) for name, default in old.items()), place
        assert all(name in old or default or kind.startswith("VAR") for name, kind, default in now), place
    elif place == ("bonny_env.history", "KINDS"):  # it may grow, and each kind keeps its index
        assert now.startswith(then.removesuffix(")")), place
    else:
        assert now == then, place
