"""Writes what a seat sees into a zeroed record of dtype `layout.VIEW`."""

from typing import Any, TypeAlias

import numpy as np

from bonny_env.actions import Kind
from bonny_env.components import DICE_PER_SEAT, NUM_CARDS, NUM_COLOURS, NUM_FACES, Face, Phase
from bonny_env.engine.dice import colour_in_slot, showing
from bonny_env.engine.jit import rule, byte
from bonny_env.engine.moves import GIVE, KIND, TAKE
from bonny_env.engine.state import NO_FACE, NOBODY, State, has_bit, seat_after
from bonny_env.layout import CARDS_HALF, MAX_LEAD, NEAR_STEPS, TO_GO_HALF

View: TypeAlias = Any

# Looking a count up is quicker than converting and dividing it.
_COUNTS = np.arange(256)
CARDS = (_COUNTS / (_COUNTS + CARDS_HALF)).astype(np.float32)
TO_GO = (_COUNTS / (_COUNTS + TO_GO_HALF)).astype(np.float32)
QUARTERS = (_COUNTS / DICE_PER_SEAT).astype(np.float32)
ANY = (_COUNTS > 0).astype(np.float32)
NEAR = (_COUNTS[:, None] <= np.arange(1, NEAR_STEPS + 1)).astype(np.float32)
LEVEL = 128
LEAD = (0.5 + np.clip(_COUNTS - LEVEL, -MAX_LEAD, MAX_LEAD) / (2 * MAX_LEAD)).astype(np.float32)


@rule
def encode(game: State, observer: int, view: View) -> None:
    encode_turn(game, view)
    for card in range(NUM_CARDS):
        view.holds[card] = ANY[game.hands[observer, card]]
        view.hand[card] = CARDS[game.hands[observer, card]]
        view.discard[card] = CARDS[game.discard[card]]
    view.deck = CARDS[game.deck_size]
    most = second = byte(0)
    for seat in range(game.num_players):
        second = max(second, min(most, game.coins[seat]))
        most = max(most, game.coins[seat])
    for place in range(game.num_players):
        seat = seat_after(game, observer, place)
        encode_seat(game, seat, second if game.coins[seat] == most else most, view.seats[place])


@rule
def encode_turn(game: State, view: View) -> None:
    if game.phase <= Phase.OVER:
        view.phase[game.phase] = 1
    for slot in range(DICE_PER_SEAT):
        view.colours[slot, colour_in_slot(game, game.active, slot)] = 1
        view.thrown[slot] = ANY[game.thrown & (1 << slot)]
        if game.faces[slot] != NO_FACE:
            view.faces[slot, game.faces[slot]] = 1
    for face in range(NUM_FACES):
        view.showing[face] = QUARTERS[showing(game, face)]
    in_reach = game.coins[game.active] + showing(game, Face.COIN) + showing(game, Face.BOMB)
    view.enough = (game.phase == Phase.KEEP) & (in_reach >= game.target_coins)
    view.bombs = QUARTERS[game.bombs]
    view.card_played = ANY[game.card_played]
    if game.phase == Phase.RESPOND:
        view.pending[KIND[game.pending]] = 1
        if KIND[game.pending] == Kind.SWAP_DIE:
            view.give[GIVE[game.pending]] = 1
            view.take[TAKE[game.pending]] = 1


@rule
def encode_seat(game: State, seat: int, richest_rival: int, view: View) -> None:
    coins = game.coins[seat]
    to_go = byte(game.target_coins - coins)
    view.active = seat == game.active
    view.to_act = seat == game.to_act
    view.shielded = has_bit(game.shielded, seat)
    view.coins = np.float32(coins) / np.float32(game.target_coins)
    view.to_go = TO_GO[to_go]
    for step in range(NEAR_STEPS):
        view.near[step] = NEAR[to_go, step]
    view.lead = LEAD[byte(LEVEL + coins - richest_rival)]
    for colour in range(NUM_COLOURS):
        view.dice[colour] = QUARTERS[game.dice[seat, colour]]
    view.cards = CARDS[game.hand_size[seat]]
    view.has_cards = ANY[game.hand_size[seat]]
    view.broke = coins == 0


@rule
def encode_secrets(game: State, observer: int, state: View) -> None:
    """Write what a state (`layout.OPEN_VIEW`) has beyond an observation."""
    state.observer[observer] = 1
    for card in range(NUM_CARDS):
        state.deck[card] = CARDS[game.deck[card]]
        for place in range(game.num_players):
            copies = game.hands[seat_after(game, observer, place), card]
            state.holds[place, card] = ANY[copies]
            state.hands[place, card] = CARDS[copies]


@rule
def seat_in_view(game: State) -> int:
    """The seat to act, or the one that had the last turn."""
    return game.active if game.to_act == NOBODY else game.to_act


@rule
def clear_row(floats: Any, row: int) -> None:
    entries = floats[row]
    for entry in range(len(entries)):
        entries[entry] = 0
