"""Keyed luck: an outcome is a hash of the game's seed and of where in the game it falls.

Any change here changes which game a seed gives, and so needs a new environment version.
"""

from typing import Any

import numpy as np

from bonny_env.components import DICE_PER_SEAT, FIRST_CARD_OUTCOME, NUM_CARDS, NUM_FACES, SIDES, Phase
from bonny_env.engine.dice import colour_in_slot
from bonny_env.engine.jit import rule, wide
from bonny_env.engine.state import LOWEST_BIT, State

# Every colour has its faces in one order, so the same luck is good, or bad, on any die.
FACE_ON_SIDE = np.array([np.repeat(np.arange(NUM_FACES), sides) for sides in SIDES], np.uint8)
NUM_SIDES = FACE_ON_SIDE.shape[1]

u64 = np.uint64


@rule
def scramble(bits: Any) -> Any:
    """SplitMix64's output function. The ufuncs wrap round silently in plain Python too."""
    bits = np.multiply(bits ^ (bits >> u64(30)), u64(0xBF58476D1CE4E5B9))
    bits = np.multiply(bits ^ (bits >> u64(27)), u64(0x94D049BB133111EB))
    return bits ^ (bits >> u64(31))


@rule
def keyed(seed: Any, key: Any) -> Any:
    """64 random bits for each pair of seed and key."""
    return scramble(np.add(scramble(u64(seed)), np.multiply(u64(key) + u64(1), u64(0x9E3779B97F4A7C15))))


@rule
def below(bits: Any, count: int) -> int:
    """Random bits as a number from 0 to `count` - 1."""
    return wide(((bits >> u64(32)) * u64(count)) >> u64(32))


@rule
def nth_card(counts: Any, position: int) -> int:
    """The card at a position in a sorted pile."""
    card = passed = 0
    for each in range(NUM_CARDS - 1):
        passed += wide(counts[each])
        card += int(passed <= position)
    return card


@rule
def lucky_outcome(game: State) -> int:
    """What the game's own luck gives for the chance event that it waits for."""
    place = (wide(game.turn) << 40) | (wide(game.phase) << 36)
    if game.phase == Phase.THROW or game.phase == Phase.ROLL_OFF:
        slot = LOWEST_BIT[game.falling]
        bits = keyed(game.seed, place + wide(game.throws) * DICE_PER_SEAT + slot)
        return wide(FACE_ON_SIDE[colour_in_slot(game, game.active, slot), below(bits, NUM_SIDES)])
    bits = keyed(game.seed, place + game.draws)
    if game.phase == Phase.THEFT:
        return FIRST_CARD_OUTCOME + nth_card(game.hands[game.to_act], below(bits, game.hand_size[game.to_act]))
    return FIRST_CARD_OUTCOME + nth_card(game.deck, below(bits, game.deck_size))
