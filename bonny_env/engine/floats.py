"""Writes what a seat sees into a record of dtype `layout.VIEW`.

Nearly every field is a row of some table. Copying those takes no branch that could be mispredicted,
and overwrites whatever was there, so that nothing needs clearing first.
"""

from typing import Any, TypeAlias

import numpy as np

from bonny_env.actions import NUM_ATTACKS, Kind
from bonny_env.components import DICE_PER_SEAT, MAX_PLAYERS, NUM_COLOURS, NUM_FACES, SEAT_PHASES, Colour, Face, Phase
from bonny_env.engine.blocks import copy_record, fill, write_any, write_counts
from bonny_env.engine.jit import byte, rule
from bonny_env.engine.layout import CARDS_HALF, MAX_LEAD, NEAR_STEPS, SEAT_VIEW, TO_GO_HALF
from bonny_env.engine.moves import GIVE, KIND, TAKE
from bonny_env.engine.state import ALL_SLOTS, COLOUR_IN_SLOT, NO_FACE, NOBODY, State, seat_after

View: TypeAlias = Any


def _one_hot(indices: Any, size: int) -> Any:
    """All zero where the index is out of range."""
    return (np.asarray(indices)[..., None] == np.arange(size)).astype(np.float32)


PHASE = _one_hot(list(Phase), len(SEAT_PHASES))
COLOURS = _one_hot(COLOUR_IN_SLOT, NUM_COLOURS)
FACE = _one_hot(np.arange(NO_FACE + 1), NUM_FACES)
SLOTS = (np.arange(ALL_SLOTS + 1)[:, None] >> np.arange(DICE_PER_SEAT) & 1).astype(np.float32)
PENDING = _one_hot(KIND, NUM_ATTACKS)
GIVEN, TAKEN = (_one_hot(np.where(KIND == Kind.SWAP_DIE, colour, NUM_COLOURS), NUM_COLOURS) for colour in (GIVE, TAKE))
DICE = COLOURS.sum(axis=2) / DICE_PER_SEAT
EMPTY_SEAT = np.zeros(1, SEAT_VIEW)
#: Adding these for the four dice counts each face in a byte of its own.
FACE_TALLY = np.array([1 << 8 * face for face in range(NUM_FACES)] + [0], np.uint32)

_COUNTS = np.arange(256)
CARDS = (_COUNTS / (_COUNTS + CARDS_HALF)).astype(np.float32)
TO_GO = (_COUNTS / (_COUNTS + TO_GO_HALF)).astype(np.float32)
QUARTERS = (_COUNTS / DICE_PER_SEAT).astype(np.float32)
ANY = (_COUNTS > 0).astype(np.float32)
NEAR = (_COUNTS[:, None] <= np.arange(1, NEAR_STEPS + 1)).astype(np.float32)
LEVEL = 128
LEAD = (0.5 + np.clip(_COUNTS - LEVEL, -MAX_LEAD, MAX_LEAD) / (2 * MAX_LEAD)).astype(np.float32)
#: For encoders that cannot call this one, such as Torch's.
FLOAT_TABLES = {
    **{"phase": PHASE, "colours": COLOURS, "faces": FACE, "thrown": SLOTS, "pending": PENDING, "given": GIVEN},
    **{"taken": TAKEN, "cards": CARDS, "to_go": TO_GO, "quarters": QUARTERS, "near": NEAR, "lead": LEAD},
}


@rule
def encode_floats(game: State, observer: int, view: View) -> None:
    encode_turn(game, view)
    write_any(view.holds, game.hands[observer])
    write_counts(view.hand, game.hands[observer])
    write_counts(view.discard, game.discard)
    view.deck = CARDS[game.deck_size]
    most = second = byte(0)
    for seat in range(MAX_PLAYERS):  # an empty seat has no coins
        second = max(second, min(most, game.coins[seat]))
        most = max(most, game.coins[seat])
    seats = game.num_players
    for place in range(MAX_PLAYERS):
        if place < seats:
            seat = seat_after(game, observer, place)
            encode_seat(game, seat, most - (game.coins[seat] == most) * (most - second), view.seats[place])
        else:
            copy_record(view.seats[place], EMPTY_SEAT[0])


@rule
def encode_turn(game: State, view: View) -> None:
    phase, active, pending = game.phase, game.active, game.pending
    fill(view.phase, PHASE[phase])
    fill(view.colours, COLOURS[game.dice[active, Colour.GREEN], game.dice[active, Colour.BLACK]])
    fill(view.thrown, SLOTS[game.thrown])
    tally = 0
    for slot in range(DICE_PER_SEAT):
        face = game.faces[slot]
        fill(view.faces[slot], FACE[face])
        tally += FACE_TALLY[face]
    for each in range(NUM_FACES):
        view.showing[each] = QUARTERS[byte(tally >> 8 * each & 255)]
    in_reach = game.coins[active] + (tally >> 8 * Face.COIN & 255) + (tally >> 8 * Face.BOMB & 255)
    view.enough = flag((phase == Phase.KEEP) & (in_reach >= game.target_coins))
    view.bombs = QUARTERS[game.bombs]
    view.card_played = ANY[game.card_played]
    fill(view.pending, PENDING[pending])
    fill(view.given, GIVEN[pending])
    fill(view.taken, TAKEN[pending])


@rule
def encode_seat(game: State, seat: int, richest_rival: int, view: View) -> None:
    coins, target, cards = game.coins[seat], game.target_coins, game.hand_size[seat]
    view.active = flag(seat == game.active)
    view.to_act = flag(seat == game.to_act)
    view.shielded = ANY[byte(game.shielded >> seat & 1)]
    view.coins = QUARTERS[coins] / QUARTERS[target]
    view.to_go = TO_GO[byte(target - coins)]
    fill(view.near, NEAR[byte(target - coins)])
    view.lead = LEAD[byte(LEVEL + coins - richest_rival)]
    fill(view.dice, DICE[game.dice[seat, Colour.GREEN], game.dice[seat, Colour.BLACK]])
    view.cards = CARDS[cards]
    view.has_cards = ANY[cards]
    view.broke = flag(coins == 0)


@rule
def flag(condition: Any) -> Any:
    """A plain conversion to float would compile to a branch."""
    return ANY[byte(condition)]


@rule
def encode_secrets(game: State, observer: int, state: View) -> None:
    """Write what a state (`layout.OPEN_VIEW`) has beyond an observation, into zeros."""
    state.observer[observer] = 1
    write_counts(state.deck, game.deck)
    for place in range(game.num_players):
        write_any(state.holds[place], game.hands[seat_after(game, observer, place)])
        write_counts(state.hands[place], game.hands[seat_after(game, observer, place)])


@rule
def seat_in_view(game: State) -> int:
    """The seat to act, or the one that had the last turn."""
    return byte(game.active if game.to_act == NOBODY else game.to_act)
