"""Looks one action ahead, on copies: whether it wins, and all that chance can make of it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bonny_env.actions import NUM_ACTIONS
from bonny_env.components import DICE_PER_SEAT, NUM_CARDS, NUM_OUTCOMES, SKULLS_CARD_COINS, Phase
from bonny_env.engine.blocks import copy_record
from bonny_env.engine.jit import Array, byte, kernel, rule, wide
from bonny_env.engine.legal import find_legal, is_legal
from bonny_env.engine.luck import ways_to
from bonny_env.engine.play import apply_action, apply_chance
from bonny_env.engine.state import State, States

#: Coins from one action: all dice, or `skulls` and the fourth die.
MOST_AT_ONCE = max(DICE_PER_SEAT, SKULLS_CARD_COINS + 1)
#: After one action: a card for each die, and room for those on the way there.
MOST_BRANCHES = NUM_CARDS**DICE_PER_SEAT + NUM_OUTCOMES
_ROOM = 8192


class Branches(NamedTuple):
    """Positions in which a seat must choose, or the game is over."""

    games: States
    chances: Array
    #: The row that each came from, ascending.
    rows: Array


def winning_actions(games: States) -> Array:
    """(games, 70): the legal actions that win before chance or a rival has a say. They depend on no secret."""
    wins = np.zeros((len(games), NUM_ACTIONS), bool)
    _mark_wins(games, np.zeros(1, games.dtype), wins)
    return wins


def branches(games: States, actions: Array) -> Iterator[Branches]:
    """Every way in which each game's legal action can turn out. Each batch overwrites the one before."""
    found = Branches(np.zeros(_ROOM, games.dtype), np.zeros(_ROOM), np.zeros(_ROOM, np.int64))
    row = 0
    while row < len(games):
        row, count = _branch(games, actions, row, *found)
        yield Branches(*(each[:count] for each in found))


@rule
def is_in_reach(game: State) -> bool:
    """Whether the seat to act is near enough to the target for any action to win."""
    return bool(game.to_act == game.active and wide(game.coins[game.active]) + MOST_AT_ONCE >= game.target_coins)


@rule
def wins_at_once(game: State, action: int, scratch: State) -> bool:
    if not is_legal(game, action):
        return False
    copy_record(scratch, game)
    apply_action(scratch, byte(action))
    return bool(scratch.winner == game.to_act)


@kernel
def _mark_wins(games: States, scratch: States, wins: Array) -> None:
    for row in range(len(games)):
        if is_in_reach(games[row]):
            for action in range(NUM_ACTIONS):
                wins[row, action] = wins_at_once(games[row], action, scratch[0])


@kernel
def _branch(games: States, actions: Array, row: int, found: States, chances: Array, rows: Array) -> tuple[int, int]:
    """From this row on, while there is room. Returns the next row, and the number of branches."""
    settled = count = 0
    while row < len(games) and count + MOST_BRANCHES <= len(found):
        copy_record(found[count], games[row])
        apply_action(found[count], byte(actions[row]))
        chances[count], count = 1, count + 1
        while settled < count:
            game = found[settled]
            if game.phase <= Phase.OVER:
                find_legal(game)
                rows[settled], settled = row, settled + 1
                continue
            total = 0
            for outcome in range(NUM_OUTCOMES):
                total += ways_to(game, outcome)
            for outcome in range(NUM_OUTCOMES):
                if ways_to(game, outcome):
                    copy_record(found[count], game)
                    apply_chance(found[count], outcome)
                    chances[count], count = chances[settled] * ways_to(game, outcome) / total, count + 1
            count -= 1  # its last child takes its place
            copy_record(game, found[count])
            chances[settled] = chances[count]
        row += 1
    return row, count
