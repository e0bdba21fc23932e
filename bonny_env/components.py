"""These are the dice, the cards, and the phases of a turn. Each member of an enum has its lower-case name as `word`."""

from enum import IntEnum

__all__ = ["PRINTED_DECK", "SIDES", "Card", "Colour", "Face", "Phase"]

MAX_PLAYERS = 5
DICE_PER_SEAT = 4
SIDES_PER_DIE = 6
SKULLS_TO_BUST = 3
SKULLS_CARD_COINS = 3
#: In place of a seat.
NOBODY = 255


class Named(IntEnum):
    """A number to the engine, and a lower-case word in positions and messages."""

    @property
    def word(self) -> str:
        return self.name.lower()


class Colour(Named):
    """These are the colours of the dice."""

    GREEN = 0
    BLACK = 1
    RED = 2


class Face(Named):
    """These are the faces that a die can show."""

    COIN = 0
    CARD = 1
    BOMB = 2
    SKULL = 3


class Card(Named):
    """These are the kinds of card."""

    COIN = 0
    SWAP_DIE = 1
    SKULLS = 2
    STEAL_CARD = 3
    ROTATE = 4
    SWAP_ALL = 5
    FORBIDDEN = 6


class SkullsCard(Named):
    """What the `skulls` card pays."""

    BOTH = 0
    COINS = 1
    DIE = 2


class Phase(Named):
    """A game is in one of these phases. From `DEAL` on, it waits for chance and not for a seat."""

    BEFORE_ROLL = 0
    KEEP = 1
    BUST = 2
    BOMB = 3
    RESPOND = 4
    AFTER_ROLL = 5
    OVER = 6
    # From here on the game waits for chance, and not for a seat.
    DEAL = 7
    ROLL_OFF = 8
    THROW = 9
    DRAW = 10
    THEFT = 11


NUM_COLOURS = len(Colour)
NUM_FACES = len(Face)
NUM_CARDS = len(Card)
#: In place of a face, for a die that has not been thrown.
NO_FACE = NUM_FACES
#: A set of slots has a bit for each. This one holds all four.
ALL_SLOTS = 2**DICE_PER_SEAT - 1
SEAT_PHASES = tuple(phase for phase in Phase if phase <= Phase.OVER)

#: This says how many of a printed die's six sides show each `Face`, by `Colour`.
SIDES = ((3, 1, 1, 1), (2, 1, 1, 2), (1, 1, 1, 3))
#: How many green, black and red dice a seat starts with.
STARTING_DICE = (1, 2, 1)
#: The printed deck has so many copies of each `Card`.
PRINTED_DECK = (10, 10, 10, 10, 5, 5, 5)

#: A chance outcome is a face, or this plus a card.
FIRST_CARD_OUTCOME = NUM_FACES
NUM_OUTCOMES = FIRST_CARD_OUTCOME + NUM_CARDS


def seat_name(seat: int) -> str:
    return f"player_{seat}"
