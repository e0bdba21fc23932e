"""Reads observations back into records, with the observer in seat 0."""

from typing import Any

import numpy as np

from bonny_env.actions import MOVES, NUM_ATTACKS, PASS
from bonny_env.components import DICE_PER_SEAT, MAX_PLAYERS, NO_FACE, NOBODY, NUM_COLOURS, Phase
from bonny_env.encoding import layout
from bonny_env.encoding.tables import CARDS
from bonny_env.engine.record import rule_fields
from bonny_env.engine.record.state import STATE, States
from bonny_env.rules import Rules
from bonny_env.support import Array

#: An attack's id, by kind, distance of the seat asked, colour given and colour taken.
_ATTACKS = np.full((NUM_ATTACKS, MAX_PLAYERS, NUM_COLOURS, NUM_COLOURS), PASS)
for _action, _move in enumerate(MOVES):
    if _move.kind < NUM_ATTACKS:
        _ATTACKS[_move.kind, _move.target or slice(None), _move.give or 0, _move.take or 0] = _action


def decoded(views: Array, rules: Rules, turn: int) -> States:
    """Unchecked records, from an array of dtype `VIEW`. Unseen cards fill the other hands in no random way."""
    n = rules.num_players
    seats = views["seats"][:, :n]
    games = np.tile(rule_fields.blank([rules]).view(np.uint8), len(views)).view(STATE)
    phase = games["phase"] = views["phase"].argmax(axis=1)
    active = games["active"] = seats["active"].argmax(axis=1)
    to_act = games["to_act"] = np.where(phase == Phase.OVER, NOBODY, seats["to_act"].argmax(axis=1))
    games["coins"][:, :n] = np.rint(seats["coins"] * rules.target_coins)
    won = (games["coins"] == rules.target_coins).any(axis=1)
    games["winner"] = np.where(won, active, NOBODY)
    games["turn"] = np.where((phase == Phase.OVER) & ~won, rules.max_turns, turn)
    games["dice"][:, :n] = np.rint(seats["dice"] * DICE_PER_SEAT)
    games["faces"] = np.where(views["faces"].any(axis=2), views["faces"].argmax(axis=2), NO_FACE)
    games["thrown"] = _bit_set(views["thrown"])
    games["shielded"] = _bit_set(seats["shielded"])
    games["bombs"] = np.rint(views["bombs"] * DICE_PER_SEAT)
    games["card_played"] = np.rint(views["card_played"])
    kind, give, take = (views[name].argmax(axis=1) for name in ("pending", "given", "taken"))
    games["pending"] = np.where(phase == Phase.RESPOND, _ATTACKS[kind, (to_act - active) % n, give, take], PASS)

    hand, discard = _count(views["hand"]), _count(views["discard"])
    games["hands"][:, 0], games["discard"] = hand, discard
    unseen = np.maximum(games["copies"] - hand - discard, 0).cumsum(axis=1)
    dealt = _count(seats["cards"][:, 1:]).cumsum(axis=1)
    taken = np.diff(np.minimum(unseen[:, None, :], dealt[:, :, None]), axis=2, prepend=0)
    games["hands"][:, 1:n] = np.diff(taken, axis=1, prepend=0)
    return games


def _count(saturating: Any) -> Any:
    share = np.minimum(saturating, CARDS[-1]).astype(np.float64)
    return np.rint(layout.CARDS_HALF * share / (1 - share)).astype(int)


def _bit_set(flags: Array) -> Array:
    return (flags > 0.5) @ (1 << np.arange(flags.shape[1]))
