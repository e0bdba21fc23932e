"""Notices where a move that wins at once is passed over.

Far ahead, that costs next to nothing, so the outcome alone hardly teaches it. Winning at once is never worse
than another move, so a penalty changes no best policy, and unlike a discount it leaves the values true.
"""

from bonny_env.actions import NUM_ACTIONS
from bonny_env.engine import Array, States, is_in_reach, kernel, wins_at_once


def note_spurned(games: States, actions: Array, spurned: Array) -> None:
    _note(games, actions, games[:1].copy(), spurned)


@kernel
def _note(games: States, actions: Array, scratch: States, spurned: Array) -> None:
    for row in range(len(games)):
        if is_in_reach(games[row]):
            could = did = False
            for action in range(NUM_ACTIONS):
                if wins_at_once(games[row], action, scratch[0]):
                    could, did = True, did or action == actions[row]
            spurned[row] = could and not did
