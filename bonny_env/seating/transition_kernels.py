"""The bookkeeping that turns games, in which seats take turns, into each seat's own transitions."""

from typing import Any, NamedTuple

from bonny_env.actions import PASS
from bonny_env.compiler import byte, copy_record, fetch_ahead, kernel, rows_from
from bonny_env.components import Phase
from bonny_env.engine import States, ending, reward, write_mask_or_pass, write_view
from bonny_env.seating.move_kernels import CALLER, NO_ACTION
from bonny_env.support import Array


class OpenTransitions(NamedTuple):
    """For each seat of each game: the position of its last choice, and its action there or `NO_ACTION`."""

    games: States
    actions: Array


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
def list_complete(games: States, lineups: Array, played: Array, rows: Array, seats: Array) -> int:
    """A transition is complete when its seat is to act again, and all of a game's are when it is over."""
    count = 0
    for row in range(len(games)):
        game = games[row]
        if game.phase == Phase.OVER:
            for seat in range(game.num_players):
                if lineups[row, seat] == CALLER:
                    rows[count], seats[count] = row, seat
                    count += 1
        else:
            rows[count], seats[count] = row, game.to_act
            count += int(played[row, game.to_act] != NO_ACTION)
    return count


@kernel
def close_transitions(games: States, kept: OpenTransitions, marker: Array, out: Any, start: int, stop: int) -> None:
    """Fill `out`, which is a `Transitions` that has its `game` and its `seat`."""
    for index in rows_from(start, stop):
        row, seat = out.game[index], out.seat[index]
        fetch_ahead(out.observation, index)
        fetch_ahead(out.next_observation, index)
        game, has_played = games[row], kept.actions[row, seat] != NO_ACTION
        first = kept.games[row, seat] if has_played else game  # a game can end before a seat has had a choice
        write_view(first, byte(seat), out.observation[index], marker)
        write_mask_or_pass(first, out.action_mask[index])
        out.action[index] = kept.actions[row, seat] if has_played else PASS
        out.reward[index] = reward(game, seat)
        write_view(game, byte(seat), out.next_observation[index], marker)
        write_mask_or_pass(game, out.next_action_mask[index])
        out.terminated[index], out.truncated[index] = ending(game)
        kept.actions[row, seat] = NO_ACTION
