"""The compiled loops behind `Positions`. Those with `start` and `stop` work on those rows, so threads can share."""

from bonny_env.compiler import byte, fetch_ahead, kernel, laid_over, rows_from, wide
from bonny_env.components import Phase
from bonny_env.encoding.layout import COMPACT_SIZE
from bonny_env.engine.hidden_cards.redeal import redeal
from bonny_env.engine.record.state import States
from bonny_env.engine.scalar_rules.cards import count_cards
from bonny_env.engine.scalar_rules.dice_luck import expected_dice
from bonny_env.engine.scalar_rules.episodes import ending, reward
from bonny_env.engine.scalar_rules.legal import find_legal, is_legal, write_mask
from bonny_env.engine.views.compact import COMPACT_HIGH
from bonny_env.engine.views.floats import encode_floats, encode_secrets, seat_in_view
from bonny_env.engine.views.forms import write_view
from bonny_env.support import Array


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
def expand(compacts: Array, marker: Array, views: Array, start: int, stop: int) -> int:
    """A compact observation has the fields of a record that the float encoder reads. Returns how many are too high."""
    refused = 0
    for row in rows_from(start, stop):
        fetch_ahead(views, row)
        numbers, is_too_high = compacts[row], False
        for index in range(COMPACT_SIZE):
            is_too_high |= numbers[index] > COMPACT_HIGH[index]
        if is_too_high:
            refused += 1
        else:
            encode_floats(laid_over(numbers, marker), byte(0), views[row])
    return refused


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
def redeal_all(games: States, observers: Array, seeds: Array, start: int, stop: int) -> None:
    for row in rows_from(start, stop):
        redeal(games[row], observers[row], seeds[row])


@kernel
def first_illegal(games: States, rows: Array, actions: Array) -> int:
    """The first index whose action is illegal in its row's game, or -1."""
    for index in rows_from(0, len(rows)):
        if not is_legal(games[rows[index]], actions[index]):
            return wide(index)
    return -1


@kernel
def write_results(games: States, rewards: Array, terminated: Array, truncated: Array) -> None:
    for row in rows_from(0, len(games)):
        terminated[row], truncated[row] = ending(games[row])
        for seat in range(games[row].num_players):
            rewards[row, seat] = reward(games[row], seat)


@kernel
def look_up_dice(games: States, tables: Array, seats: int, found: Array) -> None:
    for row in range(len(games)):
        game = games[row]
        if game.phase == Phase.KEEP or game.phase == Phase.BUST:
            found[row, 0], found[row, 1] = expected_dice(tables[seats - game.num_players], game)
