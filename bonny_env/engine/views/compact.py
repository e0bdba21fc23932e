"""Writes what a seat sees into a record of dtype `layout.COMPACT`."""

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.compiler import byte, fill, rule
from bonny_env.components import ALL_SLOTS, DICE_PER_SEAT, MAX_PLAYERS, NO_FACE, NOBODY, NUM_CARDS, Phase
from bonny_env.encoding.layout import COMPACT, View
from bonny_env.engine.record.state import State, seat_after
from bonny_env.rules import MAX_COPIES, MAX_TARGET

_HIGHEST = {
    **{"num_players": MAX_PLAYERS, "target_coins": MAX_TARGET, "coins": MAX_TARGET, "phase": Phase.OVER},
    **{"active": MAX_PLAYERS - 1, "to_act": NOBODY, "shielded": 2**MAX_PLAYERS - 1, "pending": NUM_ACTIONS - 1},
    **{"faces": NO_FACE, "thrown": ALL_SLOTS, "bombs": DICE_PER_SEAT, "card_played": 1, "dice": DICE_PER_SEAT},
    **dict.fromkeys(("hands", "discard"), MAX_COPIES),
    **dict.fromkeys(("deck_size", "hand_size"), NUM_CARDS * MAX_COPIES),
}
#: The highest value of each byte.
COMPACT_HIGH = np.array([tuple(_HIGHEST[name] for name in COMPACT.names or ())], COMPACT).view(np.uint8)


@rule
def encode_compact(game: State, observer: int, view: View) -> None:
    seats = game.num_players
    back = seats - observer  # so many places on, a seat has the number that the observer gives it
    view.num_players, view.target_coins, view.phase = seats, game.target_coins, game.phase
    view.active = seat_after(game, game.active, back)
    view.to_act = NOBODY if game.to_act == NOBODY else seat_after(game, game.to_act, back)
    view.shielded = byte((game.shielded >> observer | game.shielded << back) & ((1 << seats) - 1))
    view.thrown, view.bombs, view.card_played, view.pending = game.thrown, game.bombs, game.card_played, game.pending
    view.deck_size = game.deck_size
    fill(view.faces, game.faces)
    fill(view.hands, game.hands[observer])
    fill(view.discard, game.discard)
    for place in range(MAX_PLAYERS):
        seat = seat_after(game, observer, place) if place < seats else byte(place)  # an empty seat is all zero
        view.coins[place], view.hand_size[place] = game.coins[seat], game.hand_size[seat]
        fill(view.dice[place], game.dice[seat])
