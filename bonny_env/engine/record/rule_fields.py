"""Writes a `Rules` into a record, and reads it back."""

import functools
from collections.abc import Iterable

import numpy as np

from bonny_env.array_rules.games import GameRules, as_plain_rules
from bonny_env.components import NOBODY, SkullsCard
from bonny_env.encoding.tables import DIE_KINDS
from bonny_env.engine.record.state import MORE_RULE_FIELDS, RULE_FIELDS, STATE, States
from bonny_env.rules import SWITCHES, Rules

NAMES = [field[0] for field in (*RULE_FIELDS, *MORE_RULE_FIELDS)]
_NUMBERS = ("num_players", "target_coins", "max_turns", "starting_coins", "starting_cards")
_KIND_OF = {tuple(die): kind for kind, die in enumerate(DIE_KINDS.tolist())}
#: The bytes of a record that hold its rules.
_BYTES = np.concatenate([np.arange(STATE[name].itemsize) + (STATE.fields or {})[name][1] for name in NAMES])


def blank(listed: Iterable[Rules]) -> States:
    """For each of these rules, a record that holds them and no game yet."""
    return np.frombuffer(bytearray().join(map(_blank_bytes, listed)), STATE)


def rules_in(games: States) -> Rules:
    """Those of the first record."""
    return _decoded(games[:1].view(np.uint8)[_BYTES].tobytes())


def with_rules(raw: bytes, rules: Rules) -> bytes:
    """A pickled record with all its rule fields, of which version 0.2 had fewer."""
    record = np.frombuffer(raw, np.uint8).copy()
    record[_BYTES] = blank([rules]).view(np.uint8)[_BYTES]
    return record.tobytes()


@functools.lru_cache(maxsize=256)
def _blank_bytes(rules: Rules) -> bytes:
    game = np.zeros(1, STATE)
    for name in (*_NUMBERS, *SWITCHES):
        game[name] = getattr(rules, name)
    game["first_player"] = NOBODY if rules.first_player is None else rules.first_player
    game["winner"] = NOBODY
    game["skulls_card"] = SkullsCard[rules.skulls_card.upper()]
    game["copies"] = list(rules.deck.values())
    game["die_kinds"] = [_KIND_OF[tuple(die)] for die in rules.sides.values()]
    return game.tobytes()


@functools.lru_cache(maxsize=4096)
def _decoded(rule_bytes: bytes) -> Rules:
    record = np.zeros(STATE.itemsize, np.uint8)
    record[_BYTES] = list(rule_bytes)
    game = record.view(STATE)[0]
    fields = {name: game[name] for name in (*_NUMBERS, "first_player", "skulls_card")}
    switches = {name: bool(game[name]) for name in SWITCHES}
    return as_plain_rules(GameRules(**fields, **switches, deck=game["copies"], sides=DIE_KINDS[game["die_kinds"]]))
