"""The bookkeeping that turns games, in which seats take turns, into each seat's own transitions."""

from bonny_env.actions import PASS
from bonny_env.components import Phase
from bonny_env.engine import (
    NOBODY,
    Array,
    State,
    States,
    byte,
    copy_record,
    fetch_ahead,
    kernel,
    reward,
    rows_from,
    rule,
    write_mask,
    write_view,
)
from bonny_env.seating.kernels import CALLER, NO_ACTION


@kernel
def open_transitions(games: States, actions: Array, before: States, played: Array) -> None:
    """Keep the position and the action of each seat that is about to move."""
    for row in rows_from(0, len(games)):
        fetch_ahead(before, row)
        game = games[row]
        if game.phase != Phase.OVER:
            copy_record(before[row, game.to_act], game)
            played[row, game.to_act] = actions[row]


@kernel
def list_complete(games: States, sitters: Array, played: Array, rows: Array, seats: Array) -> int:
    """A transition is complete when its seat is to act again, and all of a game's are when it is over."""
    count = 0
    for row in range(len(games)):
        game = games[row]
        if game.phase == Phase.OVER:
            for seat in range(game.num_players):
                if sitters[row, seat] == CALLER:
                    rows[count], seats[count] = row, seat
                    count += 1
        else:
            rows[count], seats[count] = row, game.to_act
            count += int(played[row, game.to_act] != NO_ACTION)
    return count


@kernel
def close_transitions(
    games: States,
    before: States,
    played: Array,
    marker: Array,
    views: Array,
    masks: Array,
    actions: Array,
    rewards: Array,
    next_views: Array,
    next_masks: Array,
    terminated: Array,
    truncated: Array,
    rows: Array,
    seats: Array,
    start: int,
    stop: int,
) -> None:
    for index in rows_from(start, stop):
        row, seat = rows[index], seats[index]
        fetch_ahead(views, index)
        fetch_ahead(next_views, index)
        game, has_played = games[row], played[row, seat] != NO_ACTION
        first = before[row, seat] if has_played else game  # a game can end before a seat has had a choice
        write_view(first, byte(seat), views[index], marker)
        write_mask_or_pass(first, masks[index])
        actions[index] = played[row, seat] if has_played else PASS
        rewards[index] = reward(game, seat)
        write_view(game, byte(seat), next_views[index], marker)
        write_mask_or_pass(game, next_masks[index])
        terminated[index] = game.winner != NOBODY
        truncated[index] = game.phase == Phase.OVER and game.winner == NOBODY
        played[row, seat] = NO_ACTION


@rule
def write_mask_or_pass(game: State, mask: Array) -> None:
    write_mask(game, mask)
    if game.phase == Phase.OVER:
        mask[PASS] = True
