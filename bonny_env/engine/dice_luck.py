"""Looks a game's dice up in one of the tables of `bonny_env.odds.tables`.

A rule that takes a `luck` adds the luck of each throw to it. Given None, it is compiled without any of that.
"""

from typing import Any, TypeAlias

from bonny_env.compiler.jit import rule, wide
from bonny_env.components import DICE_PER_SEAT, NUM_FACES, Colour
from bonny_env.engine.legal import may_play_skulls
from bonny_env.engine.state import State
from bonny_env.support.arrays import Array

#: None, or the table of luck and the (seats, 2) totals of one game.
Luck: TypeAlias = Any


@rule
def entry_for(table: Array, game: State, thrown: int) -> tuple[float, float]:
    """The table's two measures for the dice as they lie, after a throw of these slots."""
    faces, active = 0, game.active
    for slot in range(DICE_PER_SEAT):
        faces = faces * NUM_FACES + wide(game.faces[slot])
    own = table[game.dice[active, Colour.GREEN], game.dice[active, Colour.BLACK], int(may_play_skulls(game))]
    to_go = min(wide(game.target_coins) - wide(game.coins[active]), len(own) - 1)
    return own[0, thrown, faces], own[to_go, thrown, faces]


@rule
def luck_of(luck: Any, row: int) -> Luck:
    """From None, or the table and the totals of all games."""
    if luck is None:
        return None
    return luck[0], luck[1][row]


@rule
def note_luck(luck: Luck, game: State, thrown: int) -> None:
    """After an action that threw these slots, if any."""
    if luck is not None and thrown:
        table, totals = luck
        coins, win_chance = entry_for(table, game, thrown)
        most = 0
        for seat in range(game.num_players):
            most = max(most, wide(game.coins[seat]))
        # A coin counts for more as the end draws near.
        totals[game.active, 0] += coins / (wide(game.target_coins) - most) ** 0.5
        totals[game.active, 1] += win_chance
