"""Writes what a seat sees into a record of dtype `layout.VIEW`.

Nearly every field is a row of one of the `tables`. Copying those takes no branch that could be mispredicted,
and overwrites whatever was there, so that nothing needs clearing first.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from bonny_env.compiler import byte, copy_record, fill, lowered_as, rule, vector_at
from bonny_env.components import DICE_PER_SEAT, MAX_PLAYERS, NOBODY, NUM_CARDS, NUM_FACES, Colour, Face, Phase
from bonny_env.encoding import tables
from bonny_env.encoding.layout import CARDS_HALF, SEAT_VIEW, View
from bonny_env.engine.record.state import State, seat_after
from bonny_env.support import Array


def _per_card(formula: Callable[[Any, Any, Callable[[float], Any]], Any]) -> Callable[..., None]:
    def generate(builder: ir.IRBuilder, target: Any, counts: Any) -> None:
        floats = ir.VectorType(ir.FloatType(), NUM_CARDS)
        loaded = builder.uitofp(builder.load(vector_at(builder, counts, ir.IntType(8), NUM_CARDS), align=1), floats)
        result = formula(builder, loaded, lambda number: floats([ir.FloatType()(number)] * NUM_CARDS))
        builder.store(result, vector_at(builder, target, ir.FloatType(), NUM_CARDS), align=4)

    return generate


@lowered_as(_per_card(lambda builder, n, constant: builder.fdiv(n, builder.fadd(n, constant(CARDS_HALF)))))
def write_counts(target: Array, counts: Array) -> None:
    """Each card's count n as n / (n + `CARDS_HALF`)."""
    target[:] = counts / (counts + np.float32(CARDS_HALF))


@lowered_as(
    _per_card(lambda builder, n, constant: builder.select(builder.fcmp_ordered("<", n, constant(1)), n, constant(1)))
)
def write_any(target: Array, counts: Array) -> None:
    """Whether each card's count is above 0."""
    target[:] = counts > 0


EMPTY_SEAT = np.zeros(1, SEAT_VIEW)
#: Adding these for the four dice counts each face in a byte of its own.
FACE_TALLY = np.array([1 << 8 * face for face in range(NUM_FACES)] + [0], np.uint32)


@rule
def encode_floats(game: State, observer: int, view: View) -> None:
    encode_turn(game, view)
    write_any(view.holds, game.hands[observer])
    write_counts(view.hand, game.hands[observer])
    write_counts(view.discard, game.discard)
    view.deck = tables.CARDS[game.deck_size]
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
    fill(view.phase, tables.PHASE[phase])
    fill(view.colours, tables.COLOURS[game.dice[active, Colour.GREEN], game.dice[active, Colour.BLACK]])
    fill(view.thrown, tables.THROWN[game.thrown])
    tally = 0
    for slot in range(DICE_PER_SEAT):
        face = game.faces[slot]
        fill(view.faces[slot], tables.FACES[face])
        tally += FACE_TALLY[face]
    for each in range(NUM_FACES):
        view.showing[each] = tables.QUARTERS[byte(tally >> 8 * each & 255)]
    in_reach = game.coins[active] + (tally >> 8 * Face.COIN & 255) + (tally >> 8 * Face.BOMB & 255)
    view.enough = flag((phase == Phase.KEEP) & (in_reach >= game.target_coins))
    view.bombs = tables.QUARTERS[game.bombs]
    view.card_played = tables.ANY[game.card_played]
    fill(view.pending, tables.PENDING[pending])
    fill(view.given, tables.GIVEN[pending])
    fill(view.taken, tables.TAKEN[pending])


@rule
def encode_seat(game: State, seat: int, richest_rival: int, view: View) -> None:
    coins, target, cards = game.coins[seat], game.target_coins, game.hand_size[seat]
    view.active = flag(seat == game.active)
    view.to_act = flag(seat == game.to_act)
    view.shielded = tables.ANY[byte(game.shielded >> seat & 1)]
    view.coins = tables.QUARTERS[coins] / tables.QUARTERS[target]
    view.to_go = tables.TO_GO[byte(target - coins)]
    fill(view.near, tables.NEAR[byte(target - coins)])
    view.lead = tables.LEAD[byte(tables.LEVEL + coins - richest_rival)]
    fill(view.dice, tables.DICE[game.dice[seat, Colour.GREEN], game.dice[seat, Colour.BLACK]])
    view.cards = tables.CARDS[cards]
    view.has_cards = tables.ANY[cards]
    view.broke = flag(coins == 0)


@rule
def flag(condition: Any) -> Any:
    """A plain conversion to float would compile to a branch."""
    return tables.ANY[byte(condition)]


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
