"""Keyed chance: an outcome is a hash of the game's seed and of where in the game it falls."""

import itertools

import numpy as np

from bonny_env.array_rules.games import Games
from bonny_env.array_rules.ops import Number, Numbers, byte, cast, count, shared, uint64
from bonny_env.components import DICE_PER_SEAT, SIDES_PER_DIE
from bonny_env.encoding.tables import SPLITMIX_FIRST, SPLITMIX_SECOND, SPLITMIX_STEP

#: The ways in which four dice can land.
THROWS = SIDES_PER_DIE**DICE_PER_SEAT


def scramble(bits: Number) -> Number:
    """SplitMix64's output function."""
    bits = (bits ^ bits >> 30) * SPLITMIX_FIRST
    bits = (bits ^ bits >> 27) * SPLITMIX_SECOND
    return bits ^ bits >> 31


def keyed(seed: Number, key: Number) -> Number:
    """64 random bits for each pair of seed and key."""
    return scramble(scramble(seed) + (key + 1) * SPLITMIX_STEP)


def below(bits: Number, limit: Number | int) -> Number:
    """Random bits as a 16-bit number from 0 to `limit` - 1."""
    return cast((bits >> 32) * (limit if isinstance(limit, int) else uint64(limit)) >> 32, np.uint16)


def bits_at(game: Games, event: Number) -> Number:
    """The random bits for an event, by its number within this phase of this turn."""
    return keyed(game.seed, uint64(game.turn) << 40 | uint64(game.phase) << 36 | uint64(event))


def nth_in(counts: Numbers, position: Number) -> Number:
    """The card at a position in a sorted pile, or the face on a side of a die."""
    return shared(count(passed <= byte(position) for passed in itertools.accumulate(counts[:-1])))


def sides_up(throw: Number) -> Numbers:
    """The side on which each slot's die lands: the digits of a number below `THROWS`."""
    return tuple(throw // SIDES_PER_DIE**digit % SIDES_PER_DIE for digit in reversed(range(DICE_PER_SEAT)))
