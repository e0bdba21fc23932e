"""The record that holds one game, its rules included."""

from typing import Any, TypeAlias

import numpy as np

from bonny_env.actions import FIRST_SWAP_DIE, NUM_ACTIONS
from bonny_env.compiler import BYTE, WORD, byte, rule
from bonny_env.components import DICE_PER_SEAT, MAX_PLAYERS, NUM_CARDS, NUM_COLOURS, NUM_FACES, NUM_OUTCOMES
from bonny_env.encoding.layout import record_type
from bonny_env.rules import MAX_COPIES
from bonny_env.support import Array, Record

#: What is counted, how many there are, and the fewest and the most that fit.
SIZES = (
    ("actions, in a mask of a word and a byte", NUM_ACTIONS, WORD, WORD + BYTE),
    ("actions before the swaps, in the first word of `legal`", FIRST_SWAP_DIE, 1, WORD - 1),
    ("cards in the largest deck, in a byte", NUM_CARDS * MAX_COPIES, 0, 255),
    ("chance outcomes, in a log's code", NUM_OUTCOMES, 0, 16),
    ("faces, in a tally of four bytes", NUM_FACES, 1, 4),
    ("seats, in a bit set of a byte", MAX_PLAYERS, 2, 7),
)


def check_capacity() -> None:
    """A game that outgrows the records and bit sets fails at import, and not in silence."""
    for what, count, fewest, most in SIZES:
        if not fewest <= count <= most:
            raise OverflowError(f"the engine holds {fewest} to {most} {what}, and the game has {count}")


check_capacity()

#: One record of dtype `STATE`, and an array of them.
State: TypeAlias = Record
States: TypeAlias = Array

u8 = np.uint8
RULE_FIELDS: list[tuple[Any, ...]] = [
    ("max_turns", np.int32),
    ("num_players", u8),
    ("target_coins", u8),
    ("first_player", u8),
    ("reserve_exactly_one", u8),
    ("skull_counts_as_reserve", u8),
    ("skulls_card", u8),
    ("skulls_card_is_free", u8),
    ("card_after_bust", u8),
    ("forbidden_stops_rotation", u8),
    ("copies", u8, (NUM_CARDS,)),
]
CHANCE_FIELDS: list[tuple[Any, ...]] = [
    ("seed", np.uint64),
    ("throws", np.int32),  # so far in this turn
    ("draws", u8),  # so far in this turn, thefts included
]
POSITION_FIELDS: list[tuple[Any, ...]] = [
    ("phase", u8),
    ("active", u8),
    ("to_act", u8),  # while chance is awaited, the seat that throws, draws or is robbed
    ("turn", np.int32),
    ("winner", u8),
    ("thrown", u8),  # a bit for each slot
    ("bombs", u8),
    ("card_played", u8),
    ("pending", u8),  # an action id, or PASS for none
    ("shielded", u8),  # a bit for each seat
    ("faces", u8, (DICE_PER_SEAT,)),
    ("coins", u8, (MAX_PLAYERS,)),
    ("dice", u8, (MAX_PLAYERS, NUM_COLOURS)),  # counts; slot order follows from them
    ("hands", u8, (MAX_PLAYERS, NUM_CARDS)),
    ("discard", u8, (NUM_CARDS,)),
]
WORKING_FIELDS: list[tuple[Any, ...]] = [
    ("deck", u8, (NUM_CARDS,)),
    ("deck_size", u8),
    ("hand_size", u8, (MAX_PLAYERS,)),
    ("falling", u8),  # the slots whose dice are still in the air
    ("draws_owed", u8),
    ("contenders", u8),  # the seats still in the roll-off
    ("leaders", u8),  # those of them with the most coins so far
    ("most_coins", u8),
]
#: A pickled `Game` holds its record's bytes, so no field may move. These lie in what was padding.
MORE_RULE_FIELDS: list[tuple[Any, ...]] = [
    ("die_kinds", u8, (NUM_COLOURS,)),  # rows of `tables.DIE_KINDS`
    ("starting_coins", u8),
    ("starting_cards", u8),
]
LEGAL_FIELD = ("legal", np.int64, (2,))  # see `legal.py`
#: What a snapshot keeps. The rest follows from these and the rules.
STORED_FIELDS = [field[0] for field in (*CHANCE_FIELDS, *POSITION_FIELDS)]
STATE = record_type([*CHANCE_FIELDS, *POSITION_FIELDS, *RULE_FIELDS, *WORKING_FIELDS, *MORE_RULE_FIELDS, LEGAL_FIELD])
#: The fields whose first axis is the seat.
BY_SEAT = ("coins", "dice", "hands", "hand_size")
LEGAL = record_type([LEGAL_FIELD])

#: Bit sets of up to eight members: how many there are, and the lowest.
BIT_COUNT = np.array([bits.bit_count() for bits in range(256)], u8)
LOWEST_BIT = np.array([max((bits & -bits).bit_length() - 1, 0) for bits in range(256)], u8)


@rule
def seat_after(game: State, seat: int, places: int) -> int:
    """The seat 0 to `num_players` places on, in order of play."""
    onward = seat + places
    return byte(onward - (onward >= game.num_players) * game.num_players)


@rule
def has_bit(bits: int, member: int) -> bool:
    return (bits >> member) & 1 == 1
