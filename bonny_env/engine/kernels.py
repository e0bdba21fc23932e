"""The engine's entry points. Those with `start` and `stop` work on those rows, so threads can share a batch."""

from typing import Any

from bonny_env.components import Phase
from bonny_env.engine.blocks import fetch_ahead
from bonny_env.engine.cards import count_cards
from bonny_env.engine.floats import encode_floats, encode_secrets, seat_in_view
from bonny_env.engine.forms import write_view
from bonny_env.engine.jit import Array, byte, kernel, rows_from, wide
from bonny_env.engine.legal import find_legal, is_legal, write_mask
from bonny_env.engine.log import log_of, read_log
from bonny_env.engine.play import episode_seed, play_move, restart, start_game
from bonny_env.engine.state import NOBODY, States
from bonny_env.engine.turn import reward
from bonny_env.engine.worlds import redeal


@kernel
def observe(games: States, rows: Array, seats: Array, views: Array, marker: Array, start: int, stop: int) -> None:
    for index in rows_from(start, stop):
        write_view(games[rows[index]], seats[index], views[index], marker)


@kernel
def look(games: States, rows: Array, views: Array, marker: Array, masks: Array, start: int, stop: int) -> None:
    """What the seat to act sees and may do."""
    for index in rows_from(start, stop):
        fetch_ahead(games, rows[index])
        fetch_ahead(views, index)
        game = games[rows[index]]
        write_view(game, seat_in_view(game), views[index], marker)
        write_mask(game, masks[index])


@kernel
def expand(compacts: States, views: Array, start: int, stop: int) -> None:
    """A compact observation has the fields of a record that the float encoder reads."""
    for row in rows_from(start, stop):
        fetch_ahead(views, row)
        encode_floats(compacts[row], byte(0), views[row])


@kernel
def reveal(games: States, seats: Array, states: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        encode_secrets(games[row], seats[row], states[row])


@kernel
def read_logs(
    logs: Array, rows: Array, seats: Array, wanted: Array, meanings: Array, events: Array, start: int, stop: int
) -> None:
    for index in rows_from(start, stop):
        read_log(logs[rows[index]], wanted[index], meanings[seats[index]], events[index])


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


@kernel
def episode_seeds(batch_seed: Array, rows: Array, episodes: Array, seeds: Array) -> None:
    for index in range(len(rows)):
        seeds[index] = episode_seed(batch_seed[0], rows[index], episodes[index])


@kernel
def start_games(
    games: States, restarted: Array, episodes: Array, logs: Any, seeds: Array, rows: Array, start: int, stop: int
) -> None:
    for index in range(start, stop):
        row = rows[index]
        start_game(games[row], seeds[index], log_of(logs, row))
        restarted[row] = False
        episodes[row] += 1


@kernel
def first_illegal(legal: States, actions: Array, where: Array) -> int:
    """The first row that would move with an illegal action, or -1."""
    for row in rows_from(0, len(legal)):
        if not is_legal(legal[row], actions[row]) and where[row] and legal[row].legal[0] != 0:  # 0: it waits
            return wide(row)
    return -1


@kernel
def first_refused(games: States, rows: Array, actions: Array) -> int:
    """The first index whose action is illegal in its row's game, or -1."""
    for index in rows_from(0, len(rows)):
        if not is_legal(games[rows[index]], actions[index]):
            return wide(index)
    return -1


@kernel
def step(
    games: States,
    endings: States,
    restarted: Array,
    episodes: Array,
    batch_seed: Array,
    logs: Any,
    legal: States,
    actions: Array,
    where: Array,
    skip_forced: bool,
    autoreset: bool,
    marker: Array,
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
        fetch_ahead(games, row)
        fetch_ahead(views, row)
        fetch_ahead(masks, row)
        game, log = games[row], log_of(logs, row)
        moves = where[row] and game.phase != Phase.OVER
        if moves:
            restarted[row] = False
            play_move(game, actions[row], skip_forced, log)
        if game.phase == Phase.OVER:
            terminated[row] = game.winner != NOBODY
            truncated[row] = game.winner == NOBODY
            if moves:
                for seat in range(game.num_players):
                    rewards[row, seat] = reward(game, seat)
            if moves and autoreset:
                restart(games, endings, restarted, episodes, batch_seed, log, row)
        to_act[row] = -1 if game.phase == Phase.OVER else wide(game.to_act)
        legal[row].legal[0] = game.legal[0]
        legal[row].legal[1] = game.legal[1]
        write_mask(game, masks[row])
        write_view(game, seat_in_view(game), views[row], marker)
