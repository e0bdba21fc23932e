"""What action ids mean, by arithmetic. `actions.MOVES` has the same as a table, which vector code cannot index."""

from bonny_env.actions import FIRST_REROLL, FIRST_SWAP_DIE, MOVES, SWAPS_PER_TARGET, Kind
from bonny_env.array_rules.ops import Mask, Number, any_of, count, where
from bonny_env.components import ALL_SLOTS, MAX_PLAYERS, NUM_COLOURS

#: For a game that does not move.
NO_MOVE = 255
#: The ids of a kind are consecutive.
IDS = {kind: [action for action, move in enumerate(MOVES) if move.kind == kind] for kind in Kind}
ROTATIONS = (Kind.ROTATE_NEXT, Kind.ROTATE_PREVIOUS)
ATTACKS = (Kind.BOMB, Kind.STEAL_CARD, Kind.SWAP_DIE, Kind.SWAP_ALL, *ROTATIONS)
#: The card that each kind of action plays.
CARDS = {move.kind: move.card for move in MOVES if move.card is not None}


def is_a(action: Number, *kinds: Kind) -> Mask:
    """An id below a kind's first wraps round to a large number."""
    return any_of(action - IDS[kind][0] < len(IDS[kind]) for kind in kinds)


def slots_of(action: Number) -> Number:
    """A bit for each die that it throws."""
    rerolled = where(is_a(action, Kind.REROLL), action - (FIRST_REROLL - 1), 0)
    return where(is_a(action, Kind.ROLL), ALL_SLOTS, rerolled)


def target_of(attack: Number) -> Number:
    """In places after the active seat. A rotation has none."""
    places = count(attack >= FIRST_SWAP_DIE + SWAPS_PER_TARGET * skipped for skipped in range(MAX_PLAYERS - 1))
    for kind in (Kind.BOMB, Kind.STEAL_CARD, Kind.SWAP_ALL):
        places = where(is_a(attack, kind), attack - (IDS[kind][0] - 1), places)
    return places


def colours_of(swap: Number) -> tuple[Number, Number]:
    """Those that a `swap_die` gives and takes."""
    pair = swap - FIRST_SWAP_DIE - (target_of(swap) - 1) * SWAPS_PER_TARGET
    given = count(pair >= NUM_COLOURS * colour for colour in range(1, NUM_COLOURS))
    return given, pair - given * NUM_COLOURS
