"""Which actions are legal, as two bit sets in `game.legal`.

The first has a bit for every id below `FIRST_SWAP_DIE`, and the second one for every id from there on.
"""

import numpy as np

from bonny_env import actions
from bonny_env.actions import FIRST_SWAP_DIE, NUM_ACTIONS, SWAPS_PER_TARGET
from bonny_env.compiler import BYTE, count_bits, rule, unpack_byte, unpack_word, wide
from bonny_env.components import ALL_SLOTS, NUM_COLOURS, Card, Face, Phase
from bonny_env.engine.record.state import State, seat_after
from bonny_env.engine.scalar_rules.dice import slots_showing
from bonny_env.support import Array


def may_reroll(chosen: int, thrown: int, skulls: int, skull_counts: bool, exactly_one: bool) -> bool:
    """Whether the slots `chosen` may be thrown again, given the last throw and the skulls in it."""
    if chosen & ~(thrown & ~skulls):
        return False
    reserved = thrown & ~chosen if skull_counts else thrown & ~chosen & ~skulls
    if exactly_one:
        return reserved.bit_count() == (max(1, skulls.bit_count()) if skull_counts else 1)
    return reserved != 0


def _reroll_table() -> np.ndarray:
    table = np.zeros((2, 2, ALL_SLOTS + 1, ALL_SLOTS + 1), np.int64)
    ids = {chosen: actions.reroll(*actions.slots_in(chosen)) for chosen in range(1, ALL_SLOTS)}
    for index in np.ndindex(table.shape):
        skull_counts, exactly_one, thrown, skulls = index
        table[index] = sum(
            1 << action
            for chosen, action in ids.items()
            if may_reroll(chosen, thrown, skulls & thrown, bool(skull_counts), bool(exactly_one))
        )
    return table


#: The legal rerolls, by `skull_counts_as_reserve`, `reserve_exactly_one`, thrown slots and skull slots.
REROLLS = _reroll_table()
#: A mask is written as a word and a byte, which overlap. The byte begins at this id.
LAST_BYTE = NUM_ACTIONS - BYTE


@rule
def holds(game: State, card: int) -> int:
    return int(game.hands[game.to_act, card] > 0)


@rule
def skulls_allowed(card_played: bool, is_free: bool) -> bool:
    """Whether a `skulls` card in the hand could answer a bust."""
    return bool(is_free or not card_played)


@rule
def may_play_skulls(game: State) -> bool:
    """Whether the active seat could answer a bust."""
    return bool(game.hands[game.active, Card.SKULLS] > 0) and skulls_allowed(game.card_played, game.skulls_card_is_free)


@rule
def other_seats(game: State) -> int:
    """A bit for each possible target."""
    return (1 << (wide(game.num_players) - 1)) - 1


@rule
def card_plays(game: State) -> int:
    """The ways to spend the allowance, `swap_die` apart."""
    return (
        holds(game, Card.COIN) << actions.COIN
        | holds(game, Card.STEAL_CARD) * other_seats(game) << actions.FIRST_STEAL_CARD
        | holds(game, Card.ROTATE) * (1 << actions.ROTATE_NEXT | 1 << actions.ROTATE_PREVIOUS)
        | holds(game, Card.SWAP_ALL) * other_seats(game) << actions.FIRST_SWAP_ALL
    )


@rule
def die_swaps(game: State) -> int:
    """Every colour that the active seat has, for every colour that a target has."""
    gives = takes = 0
    for colour in range(NUM_COLOURS):
        gives |= int(game.dice[game.active, colour] > 0) << (NUM_COLOURS * colour)
    for skipped in range(game.num_players - 1):
        target = seat_after(game, game.active, skipped + 1)
        for colour in range(NUM_COLOURS):
            takes |= int(game.dice[target, colour] > 0) << (SWAPS_PER_TARGET * skipped + colour)
    return gives * takes  # a copy of the takes at each give's place


@rule
def find_legal(game: State) -> None:
    legal = swaps = 0
    if game.phase == Phase.KEEP:
        skulls = slots_showing(game, Face.SKULL)
        legal = 1 << actions.STOP | REROLLS[game.skull_counts_as_reserve, game.reserve_exactly_one, game.thrown, skulls]
    elif game.phase == Phase.BEFORE_ROLL or game.phase == Phase.AFTER_ROLL:
        legal = 1 << (actions.ROLL if game.phase == Phase.BEFORE_ROLL else actions.PASS)
        if not game.card_played:
            legal |= card_plays(game)
            swaps = holds(game, Card.SWAP_DIE) * die_swaps(game)
    elif game.phase == Phase.RESPOND:
        legal = 1 << actions.PASS | holds(game, Card.FORBIDDEN) << actions.FORBIDDEN
    elif game.phase == Phase.BOMB:
        legal = other_seats(game) << actions.FIRST_BOMB
    elif game.phase == Phase.BUST:
        legal = 1 << actions.PASS | int(may_play_skulls(game)) << actions.SKULLS
    game.legal[0] = legal
    game.legal[1] = swaps


@rule
def is_legal(game: State, action: int) -> bool:
    if not 0 <= action < NUM_ACTIONS:
        return False
    is_swap = int(action >= FIRST_SWAP_DIE)
    return bool((game.legal[is_swap] >> (action - is_swap * FIRST_SWAP_DIE)) & 1)


@rule
def forced_action(game: State) -> int:
    """The only legal action, or -1 where there are more or none."""
    legal = game.legal[0]
    if game.legal[1] != 0 or legal == 0 or legal & (legal - 1) != 0:
        return -1
    return count_bits(legal - 1, legal - 1)


@rule
def write_mask(game: State, mask: Array) -> None:
    low, high = np.uint64(game.legal[0]), np.uint64(game.legal[1])
    unpack_word(mask, low | high << np.uint64(FIRST_SWAP_DIE))
    unpack_byte(mask[LAST_BYTE:], high >> np.uint64(LAST_BYTE - FIRST_SWAP_DIE))


@rule
def write_mask_or_pass(game: State, mask: Array) -> None:
    """A learner's mask is never empty: in a game that is over, it has `PASS` alone."""
    write_mask(game, mask)
    if game.phase == Phase.OVER:
        mask[actions.PASS] = True
