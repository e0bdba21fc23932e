"""Tables of what a throw is worth, and where a game stands in them. The trainer and the judge read these."""

import functools
from collections.abc import Callable

import numpy as np

from bonny_agents.dice import rerolls
from bonny_agents.dice.worths import turn_coins, turn_worths
from bonny_env import Rules
from bonny_env.components import DICE_PER_SEAT, NUM_FACES, Colour, Phase
from bonny_env.engine import (
    SLOTS,
    Array,
    State,
    States,
    copy_record,
    forced_action,
    kernel,
    may_play_skulls,
    play_move,
    rule,
    wide,
)
from bonny_env.policy import Floats

#: A throw is measured twice: in the turn's worth, and in the chance that the turn wins the game.
MEASURES = 2
#: No throw wins from this many coins to go.
_TOO_FAR = DICE_PER_SEAT + 1


def outlook_of(games: States, rules: Rules) -> Floats:
    """(games, MEASURES): what the dice on the table will come to, and 0 where none wait to be resolved."""
    found = np.zeros((len(games), MEASURES), np.float32)
    _look_up(games, _table(rerolls.outlooks, rules), found)
    return found


def add_surprises(games: States, actions: Array, rules: Rules, with_forced: bool, surprise: Floats, move: int) -> None:
    """Add to `surprise[measure, seat, move, row]` how much better than expected that seat throws after this action.

    That averages 0 under any policy. `with_forced` follows the forced moves after each legal action too.
    """
    _measure(games, actions, with_forced, _table(rerolls.surprises, rules), games[:1].copy(), surprise, move)


@functools.lru_cache(maxsize=8)
def _table(solve: Callable[..., rerolls.Table], rules: Rules) -> Floats:
    """By greens, blacks, whether `skulls` can be played, coins to go, slots thrown and faces.

    At 0 coins to go it has the turn's worth, and otherwise the chance to gain that many.
    """
    wins = turn_coins(rules)[:, :, None] >= np.arange(1, _TOO_FAR + 1)
    both = np.concatenate([turn_worths(rules)[:, :, None], wins], axis=2)
    return rerolls.for_all_dice(solve, both, rules).astype(np.float32)


@rule
def _entry(table: Array, game: State, thrown: int) -> tuple[float, float]:
    faces, active = 0, game.active
    for slot in range(DICE_PER_SEAT):
        faces = faces * NUM_FACES + wide(game.faces[slot])
    own = table[game.dice[active, Colour.GREEN], game.dice[active, Colour.BLACK], int(may_play_skulls(game))]
    to_go = min(wide(game.target_coins) - wide(game.coins[active]), _TOO_FAR)
    return own[0, thrown, faces], own[to_go, thrown, faces]


@kernel
def _look_up(games: States, table: Array, found: Array) -> None:
    for row in range(len(games)):
        game = games[row]
        if game.phase == Phase.KEEP or game.phase == Phase.BUST:
            found[row, 0], found[row, 1] = _entry(table, game, game.thrown)


@kernel
def _measure(
    games: States, actions: Array, with_forced: bool, table: Array, scratch: States, surprise: Array, move: int
) -> None:
    """Play each move on a copy. Its luck is the game's own, so the throws to come can be seen."""
    game = scratch[0]
    for row in range(len(games)):
        copy_record(game, games[row])
        action = wide(actions[row])
        while action >= 0:
            play_move(game, action, False, None)
            if SLOTS[action]:
                worth, winning = _entry(table, game, SLOTS[action])
                most = 0
                for seat in range(game.num_players):
                    most = max(most, wide(game.coins[seat]))
                # A coin counts for more as the end draws near.
                surprise[0, game.active, move, row] += worth / (wide(game.target_coins) - most) ** 0.5
                surprise[1, game.active, move, row] += winning
            action = forced_action(game) if with_forced else -1
