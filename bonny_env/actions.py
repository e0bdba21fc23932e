"""These constants and functions build the 70 action ids, and say what an id means.

A target is a distance `k` from the active seat, so 1 is the next seat in order of play. `Game.describe` names an action
with the real seats and dice, and `Game.find_action` goes back.
"""

from typing import NamedTuple

from bonny_env.components import DICE_PER_SEAT, MAX_PLAYERS, NUM_COLOURS, Card, Colour, Named
from bonny_env.support import checks

__all__ = [
    "COIN",
    "FORBIDDEN",
    "MOVES",
    "NUM_ACTIONS",
    "PASS",
    "ROLL",
    "ROTATE_NEXT",
    "ROTATE_PREVIOUS",
    "SKULLS",
    "STOP",
    "Kind",
    "Move",
    "bomb",
    "name",
    "reroll",
    "steal_card",
    "swap_all",
    "swap_die",
]

#: Accept a bust, allow an attack, or end the turn.
PASS = 0
#: Throw all four dice.
ROLL = 1
#: Keep the dice as they lie.
STOP = 2
FIRST_REROLL = 3
FIRST_BOMB = 17
#: Play the card `coin`.
COIN = 21
#: Play the card `skulls`.
SKULLS = 22
#: Play the card `forbidden`.
FORBIDDEN = 23
FIRST_STEAL_CARD = 24
#: Play `rotate`, so that all seats pass their dice to the next one.
ROTATE_NEXT = 28
#: Play `rotate`, so that all seats pass their dice to the previous one.
ROTATE_PREVIOUS = 29
FIRST_SWAP_ALL = 30
FIRST_SWAP_DIE = 34
#: The action space has this size for every number of players.
NUM_ACTIONS = 70

SWAPS_PER_TARGET = NUM_COLOURS * NUM_COLOURS


class Kind(Named):
    """Every action is of one of these kinds."""

    # The attacks come first, so that a kind can index the observation's `pending` field.
    BOMB = 0
    STEAL_CARD = 1
    SWAP_DIE = 2
    SWAP_ALL = 3
    ROTATE_NEXT = 4
    ROTATE_PREVIOUS = 5
    PASS = 6
    ROLL = 7
    STOP = 8
    REROLL = 9
    COIN = 10
    SKULLS = 11
    FORBIDDEN = 12


NUM_ATTACKS = int(Kind.PASS)


class Move(NamedTuple):
    """This says what an action id means. Fields that do not apply are None or empty."""

    #: The action is of this `Kind`.
    kind: Kind
    #: It plays this `Card`.
    card: Card | None = None
    #: It aims at the seat so many places on.
    target: int | None = None
    #: It rerolls the dice in these slots.
    slots: tuple[int, ...] = ()
    #: It gives a die of this `Colour`.
    give: Colour | None = None
    #: It takes a die of this `Colour`.
    take: Colour | None = None


def slots_in(mask: int) -> tuple[int, ...]:
    """The positions of a bit mask's ones, ascending."""
    return tuple(slot for slot in range(mask.bit_length()) if mask >> slot & 1)


def reroll(*slots: int) -> int:
    """Throw the dice in these slots (0 to 3) again."""
    chosen = {checks.whole_number("slot", slot, 0, DICE_PER_SEAT - 1) for slot in slots}
    if not 0 < len(chosen) < DICE_PER_SEAT:
        raise ValueError(f"a reroll takes one to three slots, not {slots}")
    return FIRST_REROLL - 1 + sum(1 << slot for slot in chosen)


def bomb(k: int) -> int:
    """Aim a bomb at the seat `k` places on."""
    return FIRST_BOMB + _seats_skipped(k)


def steal_card(k: int) -> int:
    """Steal a card from the seat `k` places on."""
    return FIRST_STEAL_CARD + _seats_skipped(k)


def swap_all(k: int) -> int:
    """Trade all four dice with the seat `k` places on."""
    return FIRST_SWAP_ALL + _seats_skipped(k)


def swap_die(k: int, give: str | Colour, take: str | Colour) -> int:
    """Trade a die of colour `give` for one of colour `take` with the seat `k` places on."""
    return FIRST_SWAP_DIE + SWAPS_PER_TARGET * _seats_skipped(k) + NUM_COLOURS * _colour(give) + _colour(take)


def name(action: int) -> str:
    """Return the code that builds an action, such as "bomb(1)", for where no game is at hand."""
    move = MOVES[checks.whole_number("action", action, 0, NUM_ACTIONS - 1)]
    colours = [repr(colour.word) for colour in (move.give, move.take) if colour is not None]
    arguments = [*(move.slots if move.kind == Kind.REROLL else ()), *([move.target] if move.target else []), *colours]
    return f"{move.kind.word}({', '.join(map(str, arguments))})" if arguments else move.kind.name


def _seats_skipped(k: int) -> int:
    return checks.whole_number("k", k, 1, MAX_PLAYERS - 1) - 1


def _colour(colour: str | Colour) -> Colour:
    if isinstance(colour, Colour):
        return colour
    return Colour[checks.one_of("colour", colour, (each.word for each in Colour)).upper()]


def _all_moves() -> tuple[Move, ...]:
    moves = {
        PASS: Move(Kind.PASS),
        ROLL: Move(Kind.ROLL, slots=tuple(range(DICE_PER_SEAT))),
        STOP: Move(Kind.STOP),
        COIN: Move(Kind.COIN, Card.COIN),
        SKULLS: Move(Kind.SKULLS, Card.SKULLS),
        FORBIDDEN: Move(Kind.FORBIDDEN, Card.FORBIDDEN),
        ROTATE_NEXT: Move(Kind.ROTATE_NEXT, Card.ROTATE),
        ROTATE_PREVIOUS: Move(Kind.ROTATE_PREVIOUS, Card.ROTATE),
    }
    for slots in map(slots_in, range(1, 2**DICE_PER_SEAT - 1)):
        moves[reroll(*slots)] = Move(Kind.REROLL, slots=slots)
    for k in range(1, MAX_PLAYERS):
        moves[bomb(k)] = Move(Kind.BOMB, target=k)
        moves[steal_card(k)] = Move(Kind.STEAL_CARD, Card.STEAL_CARD, k)
        moves[swap_all(k)] = Move(Kind.SWAP_ALL, Card.SWAP_ALL, k)
        for give in Colour:
            for take in Colour:
                moves[swap_die(k, give, take)] = Move(Kind.SWAP_DIE, Card.SWAP_DIE, k, give=give, take=take)
    return tuple(moves[action] for action in range(NUM_ACTIONS))


#: `MOVES[action]` is what that id means.
MOVES = _all_moves()
