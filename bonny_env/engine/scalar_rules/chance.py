"""Keyed chance: an outcome is a hash of the game's seed and of where in the game it falls.

Any change here changes which game a seed gives, and so needs a new environment version.
"""

import numpy as np

from bonny_env.compiler import byte, rule, wide
from bonny_env.components import DICE_PER_SEAT, FIRST_CARD_OUTCOME, NUM_CARDS, NUM_FACES, Phase
from bonny_env.encoding.tables import DIE_KINDS, SPLITMIX_FIRST, SPLITMIX_SECOND, SPLITMIX_STEP
from bonny_env.engine.record.state import LOWEST_BIT, State
from bonny_env.engine.scalar_rules.dice import die_in_slot
from bonny_env.support import Array, Bits

# Every die has its faces in one order, so the same random bits are good, or bad, on any die.
FACE_ON_SIDE = np.array([np.repeat(np.arange(NUM_FACES), sides) for sides in DIE_KINDS], np.uint8)
#: Every way in which four dice can land.
SIDES_UP = np.array(list(np.ndindex((FACE_ON_SIDE.shape[1],) * DICE_PER_SEAT)), np.uint8)

u64 = np.uint64


@rule
def scramble(bits: Bits) -> Bits:
    """SplitMix64's output function. The ufuncs wrap round silently in plain Python too."""
    bits = np.multiply(bits ^ (bits >> u64(30)), SPLITMIX_FIRST)
    bits = np.multiply(bits ^ (bits >> u64(27)), SPLITMIX_SECOND)
    return bits ^ (bits >> u64(31))


@rule
def keyed(seed: Bits, key: Bits) -> Bits:
    """64 random bits for each pair of seed and key."""
    return scramble(np.add(scramble(u64(seed)), np.multiply(u64(key) + u64(1), SPLITMIX_STEP)))


@rule
def below(bits: Bits, count: int) -> int:
    """Random bits as a number from 0 to `count` - 1."""
    return wide(((bits >> u64(32)) * u64(count)) >> u64(32))


@rule
def nth_card(counts: Array, position: int) -> int:
    """The card at a position in a sorted pile."""
    card = passed = 0
    for each in range(NUM_CARDS - 1):
        passed += wide(counts[each])
        card += int(passed <= position)
    return card


@rule
def bits_at(game: State, count: int) -> Bits:
    """The random bits for the `count`-th event of this phase in this turn."""
    return keyed(game.seed, (wide(game.turn) << 40) | (wide(game.phase) << 36) | wide(count))


@rule
def drawn_sides(game: State) -> Bits:
    """This throw's row of `SIDES_UP`: the side on which each slot's die lands, if it is thrown."""
    return u64(below(bits_at(game, game.throws), len(SIDES_UP)))


@rule
def face_on(game: State, slot: int, sides: Bits) -> int:
    return byte(FACE_ON_SIDE[die_in_slot(game, slot), SIDES_UP[sides, slot]])


@rule
def drawn_card(game: State) -> int:
    bits = bits_at(game, game.draws)
    if game.phase == Phase.THEFT:
        return nth_card(game.hands[game.to_act], below(bits, game.hand_size[game.to_act]))
    return nth_card(game.deck, below(bits, game.deck_size))


@rule
def drawn_outcome(game: State) -> int:
    """What the game's seed gives for the chance event that it waits for."""
    if game.falling:
        return wide(face_on(game, LOWEST_BIT[game.falling], drawn_sides(game)))
    return FIRST_CARD_OUTCOME + drawn_card(game)


@rule
def ways_to(game: State, outcome: int) -> int:
    """The sides of the next die, or the cards of the pile, that give this outcome now."""
    if game.phase <= Phase.OVER or (game.falling != 0) != (outcome < FIRST_CARD_OUTCOME):
        return 0
    if game.falling:
        return wide(DIE_KINDS[die_in_slot(game, LOWEST_BIT[game.falling]), outcome])
    card = outcome - FIRST_CARD_OUTCOME
    return wide(game.hands[game.to_act, card] if game.phase == Phase.THEFT else game.deck[card])
