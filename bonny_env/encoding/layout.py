"""Where each fact lies in an observation and in a state. Public through `bonny_env.observation`."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bonny_env.actions import NUM_ATTACKS
from bonny_env.components import DICE_PER_SEAT, MAX_PLAYERS, NUM_CARDS, NUM_COLOURS, NUM_FACES, SEAT_PHASES
from bonny_env.support import Record

#: This is the version of the observation's layout.
VERSION = 0
#: An observation as one record of dtype `VIEW` or `COMPACT`, whose fields read as attributes.
View: TypeAlias = Record

#: A count n is written n / (n + half): it has no upper limit, and small counts lie far apart.
CARDS_HALF = 4
TO_GO_HALF = 8
#: The `near` field has one flag for each of these numbers of coins to go.
NEAR_STEPS = 4
#: The `lead` field saturates at this many coins ahead or behind.
MAX_LEAD = 8


class Field(NamedTuple):
    """A field is one part of an observation, such as the phase."""

    #: This is its key in what `fields` returns.
    name: str
    #: Its numbers have this shape.
    shape: tuple[int, ...]
    #: This says what they mean.
    meaning: str
    #: If true, it stands once in the block of every seat.
    per_seat: bool = False


#: An observation has these fields. Those of each seat form a block of 16 numbers, which stands five times. The blocks
#: of empty seats are zero.
FIELDS = (
    Field("phase", (len(SEAT_PHASES),), "the phase, one-hot"),
    Field("colours", (DICE_PER_SEAT, NUM_COLOURS), "the colour of each of the active seat's dice, one-hot"),
    Field("faces", (DICE_PER_SEAT, NUM_FACES), "the face of each of those dice, one-hot; zero before the roll"),
    Field("thrown", (DICE_PER_SEAT,), "in `keep`, the slots of the last throw"),
    Field("showing", (NUM_FACES,), "dice that show each face, over 4"),
    Field("enough", (), "in `keep`, whether the coins and bombs showing would reach the target"),
    Field("bombs", (), "bombs not yet aimed, over 4"),
    Field("card_played", (), "whether the allowance is spent"),
    Field("pending", (NUM_ATTACKS,), "in `respond`, the kind of attack, one-hot"),
    Field("given", (NUM_COLOURS,), "the colour that a pending `swap_die` gives, one-hot"),
    Field("taken", (NUM_COLOURS,), "the colour that it takes, one-hot"),
    Field("holds", (NUM_CARDS,), "whether the observer holds each card"),
    Field("hand", (NUM_CARDS,), "the observer's copies n of each card, as n / (n + 4)"),
    Field("discard", (NUM_CARDS,), "discarded copies n of each card, as n / (n + 4)"),
    Field("deck", (), "cards n in the deck, as n / (n + 4)"),
    Field("active", (), "whether it is this seat's turn", per_seat=True),
    Field("to_act", (), "whether this seat must choose now", per_seat=True),
    Field("shielded", (), "whether it is shielded from the pending rotation", per_seat=True),
    Field("coins", (), "its coins, over the target", per_seat=True),
    Field("to_go", (), "coins n that it still needs, as n / (n + 8)", per_seat=True),
    Field("near", (NEAR_STEPS,), "whether it needs at most 1, 2, 3 and 4 coins", per_seat=True),
    Field("lead", (), "its lead over its richest rival, from -8 to 8 coins, mapped to 0 to 1", per_seat=True),
    Field("dice", (NUM_COLOURS,), "its dice of each colour, over 4", per_seat=True),
    Field("cards", (), "cards n in its hand, as n / (n + 4)", per_seat=True),
    Field("has_cards", (), "whether its hand is not empty", per_seat=True),
    Field("broke", (), "whether it has no coins", per_seat=True),
)

#: A state is an observation followed by these fields.
STATE_FIELDS = (
    Field("observer", (MAX_PLAYERS,), "the seat whose observation this is, one-hot"),
    Field("deck", (NUM_CARDS,), "copies n of each card in the deck, as n / (n + 4)"),
    Field("holds", (MAX_PLAYERS, NUM_CARDS), "whether each seat holds each card"),
    Field("hands", (MAX_PLAYERS, NUM_CARDS), "each seat's copies n of each card, as n / (n + 4)"),
)

#: A compact observation has these fields, with a byte for each number. Seats are counted from the observer.
COMPACT_FIELDS = (
    Field("num_players", (), "seats at the table"),
    Field("target_coins", (), "coins that win"),
    Field("phase", (), "the phase's number"),
    Field("active", (), "whose turn it is"),
    Field("to_act", (), "who must choose now; 255 once the game is over"),
    Field("faces", (DICE_PER_SEAT,), "the face of each of the active seat's dice; 4 before the roll"),
    Field("thrown", (), "in `keep`, a bit for each slot of the last throw"),
    Field("bombs", (), "bombs not yet aimed"),
    Field("card_played", (), "whether the allowance is spent"),
    Field("pending", (), "in `respond`, the attack's action id"),
    Field("shielded", (), "a bit for each seat that is shielded from the pending rotation"),
    Field("hands", (1, NUM_CARDS), "the observer's copies of each card"),
    Field("discard", (NUM_CARDS,), "discarded copies of each card"),
    Field("deck_size", (), "cards in the deck"),
    Field("coins", (MAX_PLAYERS,), "each seat's coins"),
    Field("hand_size", (MAX_PLAYERS,), "cards in each seat's hand"),
    Field("dice", (MAX_PLAYERS, NUM_COLOURS), "each seat's dice of each colour"),
)


def record_type(fields: list[tuple[Any, ...]]) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, in Numba and in plain Python alike."""
    return np.dtype((np.record, np.dtype(fields, align=True)))


def _floats(fields: tuple[Field, ...], per_seat: bool = False) -> list[tuple[object, ...]]:
    return [(field.name, np.float32, field.shape) for field in fields if field.per_seat == per_seat]


SEAT_VIEW = record_type(_floats(FIELDS, per_seat=True))
VIEW = record_type([*_floats(FIELDS), ("seats", SEAT_VIEW, (MAX_PLAYERS,))])
OPEN_VIEW = record_type([("view", VIEW), *_floats(STATE_FIELDS)])
COMPACT = record_type([(field.name, np.uint8, field.shape) for field in COMPACT_FIELDS])

#: A compact observation has so many bytes.
COMPACT_SIZE = COMPACT.itemsize
SEAT_SIZE = sum(math.prod(field.shape) for field in FIELDS if field.per_seat)
#: An observation has so many floats.
SIZE = VIEW.itemsize // 4
#: A state has so many floats.
STATE_SIZE = OPEN_VIEW.itemsize // 4


def used_size(num_players: int) -> int:
    """Return how many leading entries of an observation can be non-zero. The rest belong to empty seats."""
    return SIZE - (MAX_PLAYERS - num_players) * SEAT_SIZE
