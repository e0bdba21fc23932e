"""Self-play, or play against opponents, as each seat's own transitions: what most algorithms learn from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bonny_env.actions import NUM_ACTIONS, PASS
from bonny_env.batch_rules import RulesOrList
from bonny_env.compiler import bound, byte, copy_record, fetch_ahead, kernel, rows_from, run_rows
from bonny_env.components import Phase
from bonny_env.engine import States, ending, reward, write_mask_or_pass, write_view
from bonny_env.seating.move_kernels import CALLER, GAME_OVER, NO_ACTION, Pace
from bonny_env.seating.opponents import Opponents
from bonny_env.seating.seated_env import SeatedEnv
from bonny_env.seating.table import Seating
from bonny_env.support import Array, Floats, Ints, Mask, as_actions, checks


class Choices(NamedTuple):
    """A `TransitionEnv` asks you to decide these, with one row for each game."""

    #: The deciding seat sees this.
    observation: Array
    #: These (B, 70) flags mark its legal actions.
    action_mask: Mask
    #: This seat decides.
    seat: Ints


class Transitions(NamedTuple):
    """Each row leads from a seat's choice to that same seat's next choice, or to the end of the game."""

    #: The seat saw this.
    observation: Array
    #: These actions were legal.
    action_mask: Mask
    #: The seat played this action.
    action: Ints
    #: This is the seat's own reward. It is 0 until somebody has won.
    reward: Floats
    #: The seat sees this at its next choice, or at the end.
    next_observation: Array
    #: These actions are legal there. At the end that is `PASS` alone, so that a maximum is finite.
    next_action_mask: Mask
    #: Somebody has won.
    terminated: Mask
    #: The game ran out of turns.
    truncated: Mask
    #: This is the game's row in the env.
    game: Ints
    #: This seat made the choice.
    seat: Ints


class TransitionEnv(SeatedEnv):
    """Runs games that restart by themselves, and gives each seat's own transitions. Call `reset` first.

    Every seat that you play gets exactly one transition that ends its game, also when that happens off its turn. If it
    never had a choice, that one is a `PASS` in the final position.

    Args:
        num_games, rules, threads, observation: These are as in `BatchEnv`.
        seed: This fixes the games, the seats and the opponents' randomness. None takes a fresh one.
        opponents: This is a policy, or a list from which one is drawn for each game to fill all seats but one. Without
            any, you play every seat. With a list of rules, each is loaded for each game's own, except that an object of
            your own class sits as it is. A class or function of yours is called for each of the rules, unless it has a
            `rules_key(rules)` that returns equal values where it plays alike. Loading `heuristic` takes up to 0.06 s
            and 0.2 MB for each target, set of dice and reroll rule.
        opponent_share: This share of the games has an opponent, and the rest are self-play.
        opponent_weights: Each opponent is drawn in proportion to its weight. By default all are alike.
        copy: If false, each step overwrites the arrays that the step before gave, which is quicker.
    """

    def __init__(
        self,
        num_games: int,
        rules: RulesOrList = None,
        seed: int | None = None,
        *,
        opponents: Opponents | None = None,
        opponent_share: float = 1.0,
        opponent_weights: Sequence[float] | None = None,
        observation: str = "float",
        threads: int | None = None,
        copy: bool = True,
    ) -> None:
        super().__init__(num_games, rules, seed, observation, threads, opponents, opponent_share, opponent_weights)
        self._seating = Seating(self._batch, self._pool.policies, Pace.FREE)
        self._copy = checks.flag("copy", copy)
        shape = self._seating.lineups.shape
        self._open = OpenTransitions(np.zeros(shape, self._batch.games.records.dtype), np.full(shape, NO_ACTION))
        self._for_choices = self._form.empty(self.num_games), np.empty((self.num_games, NUM_ACTIONS), bool)
        self._for_transitions = self._new_transitions(self._seating.lineups.size)
        self._is_made = True

    def reset(self) -> Choices:
        """Start new games, and return the first `Choices`. Transitions that were open are dropped."""
        self._is_ready, self._open.actions[:] = False, NO_ACTION
        return self._restart(self._batch.every)

    def step(self, actions: ArrayLike) -> tuple[Choices, Transitions]:
        """Play one action in each game, and return the next `Choices` and the `Transitions` that have become complete.

        An illegal action raises `IllegalActionError` before any game moves.
        """
        self._need_games()
        every, seating, chosen = self._batch.every, self._seating, as_actions(actions, self.num_games)
        is_over = seating.asked == GAME_OVER
        self._refuse_illegal(*(every[~is_over], chosen[~is_over]) if is_over.any() else (every, chosen))
        self._is_ready = False
        open_transitions(seating.games.records, chosen, *self._open)
        seating.actions[:] = chosen
        if seating.move(every):
            seating.play_on(every, self._generators.rng)
        transitions = self._close()
        return self._restart(np.flatnonzero(seating.asked == GAME_OVER)), transitions

    def _restart(self, rows: Array) -> Choices:
        """A game that ends before your first choice shows only `PASS` for one step."""
        batch, seating = self._batch, self._seating
        if seating.start(rows, self._pool.draw(rows, self._generators, share=self.opponent_share)):
            seating.play_on(rows, self._generators.rng)
        seen, masks = batch.games.choices(
            batch.every, self._form, batch.threads, None if self._copy else self._for_choices
        )
        seats, over = batch.games.to_act.astype(np.int64), np.flatnonzero(seating.asked == GAME_OVER)
        if len(over):
            seats[over], masks[over, PASS] = (seating.lineups[over] == CALLER).argmax(axis=1), True
            seen[over] = batch.games.observe(seats[over], over, self._form)
        self._is_ready = True
        return Choices(seen, masks, seats)

    def _close(self) -> Transitions:
        games, kept = self._batch.games.records, self._for_transitions
        count = list_complete(games, self._seating.lineups, self._open.actions, kept.game, kept.seat)
        out = Transitions._make(np.empty_like(array[:count]) if self._copy else array[:count] for array in kept)
        out.game[:], out.seat[:] = kept.game[:count], kept.seat[:count]
        arguments = (games, self._open, self._form.marker, out)
        run_rows(bound(close_transitions, self._form.name, *arguments, 0, 0), count, self._batch.threads, *arguments)
        return out

    def _new_transitions(self, count: int) -> Transitions:
        """Memory that is never written costs nothing."""
        before, after = ((self._form.empty(count), np.empty((count, NUM_ACTIONS), bool)) for _ in range(2))
        action, game, seat = np.empty((3, count), np.int64)
        terminated, truncated = np.empty((2, count), bool)
        return Transitions._make(
            [*before, action, np.empty(count, np.float32), *after, terminated, truncated, game, seat]
        )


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
