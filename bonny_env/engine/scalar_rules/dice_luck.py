"""Looks a game's dice up in `bonny_env.odds.dice_values`, and measures the luck of a throw against them.

A rule that takes a `luck` adds the luck of each throw to it. Given None, it is compiled without any of that.
"""

from typing import Any, TypeAlias

import numpy as np

from bonny_env.compiler import rows_from, rule, wide
from bonny_env.components import DICE_PER_SEAT, NUM_FACES, SIDES_PER_DIE, Colour
from bonny_env.encoding.tables import DIE_KINDS
from bonny_env.engine.record.state import State
from bonny_env.engine.scalar_rules.dice import die_in_slot
from bonny_env.engine.scalar_rules.legal import may_play_skulls
from bonny_env.support import Array

#: None, or the tables and the (seats, 2) totals of one game.
Luck: TypeAlias = Any

#: The chance of each face: for each kind of die when it is thrown, and then for a die that lies on each face.
_ODDS = np.concatenate([DIE_KINDS / SIDES_PER_DIE, np.eye(NUM_FACES)]).astype(np.float32)
_LYING = len(DIE_KINDS)


@rule
def rows_for(table: Array, game: State, thrown: int) -> tuple[Array, Array, bool]:
    """The two measures for all final faces, after a throw of these slots, and whether a win is in reach."""
    dice = game.dice[game.active]
    own = table[dice[Colour.GREEN], dice[Colour.BLACK], int(may_play_skulls(game))]
    to_go = min(wide(game.target_coins) - wide(game.coins[game.active]), len(own) - 1)
    return own[0, thrown], own[to_go, thrown], to_go < len(own) - 1


@rule
def faces_showing(game: State) -> int:
    faces = 0
    for slot in range(DICE_PER_SEAT):
        faces = faces * NUM_FACES + wide(game.faces[slot])
    return faces


@rule
def expected_dice(table: Array, game: State) -> tuple[float, float]:
    coins, win_chance, _ = rows_for(table, game, game.thrown)
    return coins[faces_showing(game)], win_chance[faces_showing(game)]


@rule
def odds_row(game: State, slot: int, thrown: int) -> int:
    return wide(die_in_slot(game, slot)) if thrown >> slot & 1 else _LYING + wide(game.faces[slot])


@rule
def above_the_mean(values: Array, game: State, thrown: int) -> float:
    """The value of the faces showing, less its mean over all ways in which the game's own dice could have landed."""
    first, second = _ODDS[odds_row(game, 0, thrown)], _ODDS[odds_row(game, 1, thrown)]
    third, fourth = _ODDS[odds_row(game, 2, thrown)], _ODDS[odds_row(game, 3, thrown)]
    mean = np.float32(0)
    for front in rows_from(0, NUM_FACES**2):
        chance = first[wide(front) // NUM_FACES] * second[wide(front) % NUM_FACES]
        if chance > 0:
            part = np.float32(0)
            for back in range(NUM_FACES**2):
                part += third[back // NUM_FACES] * fourth[back % NUM_FACES] * values[wide(front) * NUM_FACES**2 + back]
            mean += chance * part
    return float(values[faces_showing(game)] - mean)


@rule
def luck_of(luck: Any, row: int) -> Luck:
    """From None, or the tables and the totals of all games."""
    if luck is None:
        return None
    return luck[0], luck[1][row]


@rule
def note_luck(luck: Luck, game: State, thrown: int) -> None:
    """After an action that threw these slots, if any."""
    if luck is not None and thrown:
        tables, totals = luck
        coins, win_chance, is_in_reach = rows_for(tables[len(totals) - game.num_players], game, thrown)
        most = 0
        for seat in range(game.num_players):
            most = max(most, wide(game.coins[seat]))
        # A coin counts for more as the end draws near.
        totals[game.active, 0] += above_the_mean(coins, game, thrown) / (wide(game.target_coins) - most) ** 0.5
        if is_in_reach:
            totals[game.active, 1] += above_the_mean(win_chance, game, thrown)
