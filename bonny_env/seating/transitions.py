"""Self-play, or play against opponents, as each seat's own transitions: what most algorithms learn from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env.actions import NUM_ACTIONS, PASS
from bonny_env.batch import MAX_GAMES
from bonny_env.engine import Array, Rows, choices_in, first_refused, plain, take, views_of
from bonny_env.errors import IllegalActionError
from bonny_env.game import Game
from bonny_env.observation import form_named
from bonny_env.policy import Floats, Mask, resolve
from bonny_env.rules import Rules, as_rules
from bonny_env.seating import transition_kernels as kernels
from bonny_env.seating.kernels import CALLER, GAME_OVER, NO_ACTION, Pace
from bonny_env.seating.single_seat import Opponents
from bonny_env.seating.table import Seating
from bonny_env.support import checks
from bonny_env.support.threads import run_rows


class Choices(NamedTuple):
    """What is to be decided now, with one row for each game."""

    observation: NDArray[Any]
    action_mask: Mask
    #: The seat that decides.
    seat: NDArray[np.int64]


class Transitions(NamedTuple):
    """From a seat's choice to that same seat's next choice, or to the end of the game. Their number varies."""

    observation: NDArray[Any]
    action_mask: Mask
    action: NDArray[np.int64]
    #: The seat's own. It is 0 until somebody has won.
    reward: Floats
    next_observation: NDArray[Any]
    #: `PASS` alone where the game is over, so that a maximum over it is finite.
    next_action_mask: Mask
    terminated: Mask
    truncated: Mask
    #: The row that it was played in, and by which seat.
    game: NDArray[np.int64]
    seat: NDArray[np.int64]


class TransitionEnv:
    """Games that restart by themselves, and that ask only where there is a choice. Call `reset` first.

    Every seat that you play gets exactly one transition that ends its game, also when that happens off its turn.
    If it never had a choice, that one is a `PASS` in the final position.

    Args:
        num_games, rules, threads, observation: as in `BatchEnv`.
        seed: fixes the games, the seats and the opponents' randomness. None takes a fresh one.
        opponents: a policy or a list, from which one is drawn for each game to fill all seats but one.
            With none, you play every seat.
        opponent_share: the share of games that have an opponent. The rest are self-play.
        copy: if False, each step overwrites the arrays that the step before gave, which is quicker.
    """

    def __init__(
        self,
        num_games: int,
        rules: Rules | None = None,
        seed: int | None = None,
        *,
        opponents: Opponents | None = None,
        opponent_share: float = 1.0,
        observation: str = "float",
        threads: int | None = None,
        copy: bool = True,
    ) -> None:
        count, self.rules = checks.whole_number("num_games", num_games, 1, MAX_GAMES), as_rules(rules)
        listed: Any = [] if opponents is None else opponents if isinstance(opponents, list | tuple) else [opponents]
        self._share, self._form = checks.number("opponent_share", opponent_share, 0, 1), form_named(observation)
        self._games = Rows(self.rules, count, checks.seed_or_fresh(seed), checks.thread_count(threads))
        self._seating = Seating(self._games, [resolve(each, self.rules) for each in listed], Pace.FREE)
        self._rng = np.random.default_rng(self._games.seed)
        #: For each seat's open transition, its position and its action.
        self._before = np.zeros((count, self.rules.num_players), self._games.games.dtype)
        self._played = np.full(self._before.shape, NO_ACTION)
        self._is_ready, self._copy = False, checks.flag("copy", copy)
        self._for_choices = self._form.empty(count), np.empty((count, NUM_ACTIONS), bool)
        self._for_transitions = self._new_transitions(self._played.size)

    @property
    def num_games(self) -> int:
        return len(self._games)

    def game(self, index: int) -> Game:
        """A copy of one game, with every hand open."""
        self._need_games()
        row = checks.whole_number("index", index, -self.num_games, self.num_games - 1)
        return Game.from_record(take(self._games.games, [row]), self.rules)

    def reset(self) -> Choices:
        """Start new games. Transitions that were open are dropped."""
        self._is_ready, self._played[:] = False, NO_ACTION
        self._restart(self._games.every)
        self._is_ready = True
        return self._choices()

    def step(self, actions: ArrayLike) -> tuple[Choices, Transitions]:
        """Play one action in each game. Returns the next choices, and the transitions that have become complete.

        An illegal action raises `IllegalActionError` before any game moves.
        """
        self._need_games()
        games, seating = self._games, self._seating
        chosen = self._checked(actions)
        self._is_ready = False  # if an opponent fails, its move must not fall to the caller
        kernels.open_transitions(games.games, chosen, self._before, self._played)
        seating.actions[:] = chosen
        if seating.move(games.every):
            seating.play_on(games.every, self._rng)
        transitions = self._close()
        self._restart(np.flatnonzero(seating.asked == GAME_OVER))
        self._is_ready = True
        return self._choices(), transitions

    def _checked(self, actions: ArrayLike) -> Array:
        given, games = np.asarray(actions), self._games
        if given.shape != games.every.shape or given.dtype.kind not in "iu":
            raise IllegalActionError(
                f"actions must be integers of shape ({len(games)},), not {given.dtype} of shape {given.shape}"
            )
        chosen, is_over = plain(given, np.int64), self._seating.asked == GAME_OVER
        live = np.flatnonzero(~is_over) if is_over.any() else games.every
        if (index := first_refused(games.games, live, chosen[live])) >= 0:
            raise IllegalActionError(f"game {live[index]}: {self.game(live[index]).refusal(given[live[index]])}")
        return chosen

    def _restart(self, rows: Array) -> None:
        seats, opponents, rng = self.rules.num_players, len(self._seating.players), self._rng
        sitters = np.full((len(rows), seats), CALLER)
        if opponents:
            drawn = np.where(rng.random(len(rows)) < self._share, rng.integers(opponents, size=len(rows)), CALLER)
            is_rivals = np.arange(seats) != rng.integers(seats, size=(len(rows), 1))
            sitters = np.where(is_rivals, drawn[:, None], CALLER)
        self._games.deal(rows, self._games.next_seeds(rows))
        if self._seating.seat(rows, sitters):
            self._seating.play_on(rows, rng)

    def _choices(self) -> Choices:
        """A game that has ended before your first choice shows only `PASS` for one step."""
        games = self._games
        seen, masks = choices_in(
            games.games, games.every, self._form, games.threads, None if self._copy else self._for_choices
        )
        seats, over = games.games["to_act"].astype(np.int64), np.flatnonzero(self._seating.asked == GAME_OVER)
        if len(over):
            seats[over], masks[over, PASS] = (self._seating.sitters[over] == CALLER).argmax(axis=1), True
            seen[over] = views_of(games.games, over, seats[over], self._form)
        return Choices(seen, masks, seats)

    def _close(self) -> Transitions:
        games, kept = self._games, self._for_transitions
        count = kernels.list_complete(games.games, self._seating.sitters, self._played, kept.game, kept.seat)
        out = Transitions._make(np.empty_like(array[:count]) if self._copy else array[:count] for array in kept)
        out.game[:], out.seat[:] = kept.game[:count], kept.seat[:count]
        arrays = (games.games, self._before, self._played, self._form.marker)
        run_rows(kernels.close_transitions, count, games.threads, *arrays, *out)
        return out

    def _new_transitions(self, count: int) -> Transitions:
        """Memory that is never written costs nothing."""
        views = [self._form.empty(count) for _ in range(2)]
        masks, flags = np.empty((2, count, NUM_ACTIONS), bool), np.empty((2, count), bool)
        actions, rows, seats = np.empty((3, count), np.int64)
        return Transitions(
            views[0],
            masks[0],
            actions,
            np.empty(count, np.float32),
            views[1],
            masks[1],
            flags[0],
            flags[1],
            rows,
            seats,
        )

    def _need_games(self) -> None:
        if not self._is_ready:
            raise RuntimeError("call reset() first, and again after an opponent has failed")
