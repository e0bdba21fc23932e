"""How large a game the records and bit sets can hold. A larger one fails at import, and not in silence."""

from bonny_env.actions import FIRST_SWAP_DIE, NUM_ACTIONS
from bonny_env.compiler.intrinsics import BYTE, WORD
from bonny_env.components import MAX_PLAYERS, NUM_CARDS, NUM_FACES, NUM_OUTCOMES
from bonny_env.rules import MAX_COPIES

#: What is counted, how many there are, and the fewest and the most that fit.
SIZES = (
    ("actions, in a mask of a word and a byte", NUM_ACTIONS, WORD, WORD + BYTE),
    ("actions before the swaps, in the first word of `legal`", FIRST_SWAP_DIE, 1, WORD - 1),
    ("cards in the largest deck, in a byte", NUM_CARDS * MAX_COPIES, 0, 255),
    ("chance outcomes, in a log's code", NUM_OUTCOMES, 0, 16),
    ("faces, in a tally of four bytes", NUM_FACES, 1, 4),
    ("seats, in a bit set of a byte", MAX_PLAYERS, 2, 7),
)


def check() -> None:
    for what, count, fewest, most in SIZES:
        if not fewest <= count <= most:
            raise OverflowError(f"the engine holds {fewest} to {most} {what}, and the game has {count}")
