"""The engine's entry points. Those with `start` and `stop` work on those rows, so threads can share a batch."""

from typing import Any

import numpy as np

from bonny_env.components import Phase
from bonny_env.engine.blocks import copy_record
from bonny_env.engine.cards import count_cards
from bonny_env.engine.encode import encode, encode_secrets, seat_in_view
from bonny_env.engine.jit import byte, kernel, rows_from, rule, wide
from bonny_env.engine.legal import find_legal, forced_action, is_legal, write_mask
from bonny_env.engine.luck import keyed, lucky_outcome
from bonny_env.engine.play import apply_action, apply_chance, play_luck
from bonny_env.engine.setup import set_up
from bonny_env.engine.state import NOBODY, State, States
from bonny_env.engine.turn import reward
from bonny_env.engine.worlds import redeal

Array = np.ndarray[Any, Any]

#: What `advance` does with its argument.
LOOK, ACT, CHANCE, SET_UP = range(4)


@kernel
def advance(games: States, job: int, argument: int, with_luck: bool) -> tuple[int, int, int, int]:
    """Move a lone game. Returns its phase, the seat to act and the two words of its legal actions."""
    game = games[0]
    if job == ACT:
        apply_action(game, argument)
    elif job == CHANCE:
        apply_chance(game, argument)
    elif job == SET_UP:
        set_up(game, game.seed)
    if with_luck:
        play_luck(game)
    else:
        find_legal(game)
    return game.phase, game.to_act, game.legal[0], game.legal[1]


@kernel
def next_outcome(games: States) -> int:
    return lucky_outcome(games[0])


@kernel
def observe_one(games: States, seat: int, views: Array) -> None:
    encode(games[0], byte(seat), views[0])


@kernel
def observe(games: States, seats: Array, views: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        encode(games[row], seats[row], views[row])


@kernel
def reveal(games: States, seats: Array, states: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        encode_secrets(games[row], seats[row], states[row])


@kernel
def complete(games: States) -> None:
    """Fill in the working fields of positions that were not reached by play."""
    for row in range(len(games)):
        count_cards(games[row])
        find_legal(games[row])


@kernel
def redeal_all(games: States, observer: int, seeds: Array) -> None:
    for row in range(len(games)):
        redeal(games[row], byte(observer), seeds[row])


@rule
def episode_seed(batch_seed: int, row: int, episode: int) -> Any:
    return keyed(keyed(batch_seed, row), episode)


@kernel
def episode_seeds(batch_seed: Any, rows: Array, episodes: Array, seeds: Array) -> None:
    for index in range(len(rows)):
        seeds[index] = episode_seed(batch_seed, rows[index], episodes[index])


@kernel
def start_games(games: States, seeds: Array, rows: Array, start: int, stop: int) -> None:
    for index in range(start, stop):
        set_up(games[rows[index]], seeds[index])
        play_luck(games[rows[index]])


@kernel
def first_illegal(legal: States, actions: Array, where: Array) -> int:
    """The first row that would move with an illegal action, or -1."""
    for row in rows_from(0, len(legal)):
        if not is_legal(legal[row], actions[row]) and where[row] and legal[row].legal[0] != 0:  # 0: it waits
            return wide(row)
    return -1


@rule
def play(game: State, action: int, skip_forced: bool) -> None:
    while action >= 0:
        apply_action(game, byte(action))
        play_luck(game)
        action = forced_action(game) if skip_forced else -1


@kernel
def step(
    games: States,
    endings: States,
    restarted: Array,
    episodes: Array,
    legal: States,
    batch_seed: int,
    actions: Array,
    where: Array,
    skip_forced: bool,
    autoreset: bool,
    views: Array,
    masks: Array,
    to_act: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    start: int,
    stop: int,
) -> None:
    """Move the games that `where` picks, and report on all, in one pass over each."""
    rewards[start:stop] = 0
    terminated[start:stop] = False
    truncated[start:stop] = False
    for row in rows_from(start, stop):
        game = games[row]
        moves = where[row] and game.phase != Phase.OVER
        if moves:
            restarted[row] = False
            play(game, actions[row], skip_forced)
        if game.phase == Phase.OVER:
            terminated[row] = game.winner != NOBODY
            truncated[row] = game.winner == NOBODY
            if moves:
                for seat in range(game.num_players):
                    rewards[row, seat] = reward(game, seat)
            if moves and autoreset:
                copy_record(endings[row], game)
                restarted[row] = True
                set_up(game, episode_seed(batch_seed, row, episodes[row]))
                episodes[row] += 1
                play_luck(game)
        to_act[row] = -1 if game.phase == Phase.OVER else wide(game.to_act)
        legal[row].legal[0] = game.legal[0]
        legal[row].legal[1] = game.legal[1]
        write_mask(game, masks[row])
        encode(game, seat_in_view(game), views[row])
