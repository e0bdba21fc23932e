"""Checks records that were not reached by play, before compiled code may see them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bonny_env.actions import NUM_ACTIONS, NUM_ATTACKS, PASS, Kind
from bonny_env.components import (
    ALL_SLOTS,
    DICE_PER_SEAT,
    MAX_PLAYERS,
    NO_FACE,
    NOBODY,
    SKULLS_TO_BUST,
    Card,
    Face,
    Phase,
    SkullsCard,
)
from bonny_env.encoding.tables import CARD, GIVE, KIND, TAKE, TARGET
from bonny_env.engine.record.state import States

Fault = tuple[str, Any]


def check(games: States) -> None:
    """Raise `ValueError` if a record's stored fields contradict each other."""
    for faults in (_out_of_range, _about_the_end, _about_the_dice, _about_the_attack):
        for message, bad in faults(games):
            if bad.any():
                row = f" (game {np.argwhere(bad)[0][0]})" if len(games) > 1 else ""
                raise ValueError(message + row)


def _out_of_range(games: States) -> Iterator[Fault]:
    seats = games["num_players"]
    seated = np.arange(MAX_PLAYERS) < seats[:, None]
    yield "phase: no such phase", games["phase"] > Phase.OVER
    yield "active: no such seat", games["active"] >= seats
    yield "turn: must be from 0 to max_turns", (games["turn"] < 0) | (games["turn"] > games["max_turns"])
    yield "luck: its counts are out of range", (games["throws"] < 0) | (games["throws"] > 99) | (games["draws"] > 99)
    yield "coins: more than target_coins", games["coins"] > seated * games["target_coins"][:, None]
    yield "dice: each seat has four", games["dice"].sum(axis=2) != seated * DICE_PER_SEAT
    yield "hands: no such seat", games["hands"].any(axis=2) & ~seated
    held = games["hands"].sum(axis=1)
    for card, copies in zip(Card, games["copies"].T, strict=True):
        too_many = held[:, card] + games["discard"][:, card] > copies
        excess = f"more {card.word!r} cards than the {copies[too_many][:1].sum()} that exist"
        yield f"hands: {excess}", too_many & (held[:, card] > copies)
        yield f"discard: with the hands, {excess}", too_many
    unthrown = games["faces"] == NO_FACE
    yield "faces: no such face", (games["faces"] > NO_FACE) | (unthrown != unthrown[:, :1])
    yield "thrown: no such slot", games["thrown"] > ALL_SLOTS
    yield "card_played: must be true or false", games["card_played"] > 1
    yield "pending: no such action", games["pending"] >= NUM_ACTIONS


def _about_the_end(games: States) -> Iterator[Fault]:
    over, won = games["phase"] == Phase.OVER, games["winner"] != NOBODY
    yield "winner: there is none until the phase is 'over'", won & ~over
    yield "winner: only the active seat can win", won & (games["winner"] != games["active"])
    is_winner = np.arange(MAX_PLAYERS) == games["winner"][:, None]
    yield (
        "coins: the winner, and only the winner, has target_coins",
        is_winner != (games["coins"] == games["target_coins"][:, None]),
    )
    out_of_time = games["turn"] == games["max_turns"]
    yield "winner: a game that is over has one, unless its turn is max_turns", over & ~won & ~out_of_time
    yield "turn: at max_turns the game is over, with no winner", out_of_time & (won | ~over)
    yield "card_played: must be false in 'over'", over & (games["card_played"] > 0)
    expected = np.where(over, NOBODY, games["active"])
    misplaced = (games["phase"] != Phase.RESPOND) & (games["to_act"] != expected)
    yield "to_act: outside 'respond' it is the active seat, and null in 'over'", misplaced


def _about_the_dice(games: States) -> Iterator[Fault]:
    phase, spent, is_free = games["phase"], games["card_played"] > 0, games["skulls_card_is_free"] > 0
    rolled = games["faces"][:, 0] != NO_FACE
    bombing = (phase == Phase.RESPOND) & (KIND[games["pending"]] == Kind.BOMB)
    needs_faces = bombing | np.isin(phase, (Phase.KEEP, Phase.BUST, Phase.BOMB, Phase.AFTER_ROLL))
    yield "faces: this phase comes after a throw, so they must be given", needs_faces & ~rolled
    yield (
        "faces: must be null in 'before_roll' and 'over'; after a throw, set the phase to 'keep'",
        np.isin(phase, (Phase.BEFORE_ROLL, Phase.OVER)) & rolled,
    )
    bust = (games["faces"] == Face.SKULL).sum(axis=1) >= SKULLS_TO_BUST
    yield "faces: three skulls are a 'bust', not 'keep'", (phase == Phase.KEEP) & bust
    yield "faces: a 'bust' needs three skulls", (phase == Phase.BUST) & ~bust
    yield "thrown: has slots in 'keep', and only there", (phase == Phase.KEEP) != (games["thrown"] > 0)

    aiming = bombing | (phase == Phase.BOMB)
    bombs = games["bombs"].astype(int) + bombing
    yield "bombs: must be 0 unless bombs are being aimed", ~aiming & (bombs > 0)
    yield "bombs: 'bomb' needs at least one", aiming & (bombs == 0)
    yield "bombs: more than the faces show", bombs > (games["faces"] == Face.BOMB).sum(axis=1)
    saved = (spent | is_free) & (games["skulls_card"] != SkullsCard.COINS)
    yield "faces: after three skulls, only a 'skulls' card lets a bomb go off", aiming & bust & ~saved

    after_roll = phase == Phase.AFTER_ROLL
    yield "card_played: 'after_roll' needs the allowance unspent", after_roll & spent
    hand = games["hands"][np.arange(len(games)), games["active"]]
    yield "hands: 'after_roll' needs a card in the active seat's hand", after_roll & ~hand.any(axis=1)
    playing, may_play = after_roll | ((phase == Phase.RESPOND) & ~bombing), (games["card_after_bust"] > 0) | is_free
    yield "faces: under these rules no card follows three skulls", playing & bust & ~may_play


def _about_the_attack(games: States) -> Iterator[Fault]:
    seats, rows = games["num_players"].astype(int), np.arange(len(games))
    responding, pending = games["phase"] == Phase.RESPOND, games["pending"]
    kind, active = KIND[pending], games["active"].astype(int)
    yield "pending: must be null outside 'respond'", ~responding & (pending != PASS)
    yield "pending: 'respond' needs an attack's action id", responding & (kind >= NUM_ATTACKS)
    yield "pending: its target is no seat", TARGET[pending] >= seats
    unspent = responding & (kind != Kind.BOMB) & (games["card_played"] == 0)
    yield "card_played: a pending card has spent the allowance", unspent

    is_card = responding & (kind != Kind.BOMB)
    yield "pending: the deck has no such card", is_card & (games["copies"][rows, CARD[pending]] == 0)
    yield "card_played: there are no cards", (games["card_played"] > 0) & ~games["copies"].any(axis=1)

    rotation = np.isin(kind, (Kind.ROTATE_NEXT, Kind.ROTATE_PREVIOUS))
    asked = games["to_act"].astype(int)
    distance = (asked - active) % seats
    targeted = (asked < seats) & np.where(rotation, distance > 0, distance == TARGET[pending])
    yield "to_act: in 'respond' it must be a target of the pending attack", responding & ~targeted
    asked = np.where(responding, asked, active)
    yield "hands: a seat with no cards is not asked to respond", responding & ~games["hands"][rows, asked].any(axis=1)
    missing = (games["dice"][rows, active, GIVE[pending]] == 0) | (games["dice"][rows, asked, TAKE[pending]] == 0)
    yield "pending: it trades a colour that the seat does not have", (kind == Kind.SWAP_DIE) & missing

    bits = np.arange(8)
    places = (bits - active[:, None]) % seats[:, None]
    answered = (bits < seats[:, None]) & (places > 0) & (places < distance[:, None])
    may_be = answered & (rotation & (games["forbidden_stops_rotation"] == 0))[:, None]
    yield (
        "shielded: only seats that have answered a rotation, with forbidden_stops_rotation false",
        (games["shielded"][:, None] >> bits & 1 == 1) & ~may_be,
    )
