"""Asks a policy, in a batch or along one `Game`. It checks the answer, and names the cause where that fails."""

from typing import Any

import numpy as np

from bonny_env import history, observation as observations
from bonny_env.batch_rules import BatchRules
from bonny_env.compiler import running_time
from bonny_env.engine import Positions
from bonny_env.errors import PolicyError
from bonny_env.game import Game
from bonny_env.policy import AnyPolicy, MemoryPolicy, PolicyInfo, info_of, refuse_other_rules
from bonny_env.rules import Rules
from bonny_env.seating.memory import MemoryInputs, state_fault
from bonny_env.support import Array, Ints, place_of, plain


class Player:
    """A policy in one game under these rules, or in a batch. In a mixed one it may get each row's rule features."""

    def __init__(self, policy: AnyPolicy, rules: Rules | BatchRules, threads: int = 1) -> None:
        self._rules = rules if isinstance(rules, BatchRules) else BatchRules(rules, 1)
        if not self._rules.is_mixed:
            refuse_other_rules(policy, self._rules.listed[0])
        self.policy: Any = policy
        self.info = info_of(policy)
        self.remembers = isinstance(policy, MemoryPolicy)
        #: How many choices it was asked for, and its time for them, without compiling.
        self.decisions, self.seconds = 0, 0.0
        #: If it has a default move, for each game and seat: how often it played that, and all its choices.
        self.defaults = np.zeros((len(self._rules.entry) * self.info.has_default_move, self._rules.most_seats, 2), int)
        self._threads = threads
        self._form = observations.form_named(self.info.observation_form)

    @property
    def invalid_rate(self) -> float | None:
        return invalid_rate_of(self.info, self.defaults.sum(axis=(0, 1)))

    def look(self, games: Positions, rows: Array | None = None) -> tuple[Array, Array]:
        """New observations, in the policy's form, and masks, for the seats to act."""
        seen, masks = games.choices(rows, self._form, self._threads)
        if self._rules.is_mixed and rows is not None and self.info.takes_rule_features:
            seen = np.concatenate([seen, self._rules.features_in(rows)], axis=1)
        return seen, masks

    def ask(self, games: Positions, rng: np.random.Generator, rows: Array | None = None) -> Ints:
        """Legal actions for the seats to act in these rows, or in all. A `PolicyError` has what the policy saw."""
        return self.ask_from(None, games, rng, rows)[0]

    def ask_from(
        self, memory: MemoryInputs | None, games: Positions, rng: np.random.Generator, rows: Array | None = None
    ) -> tuple[Ints, Any]:
        """The same, and the next state of a policy with memory."""
        rows = np.arange(len(games)) if rows is None else rows
        seen = self.look(games, rows)
        try:
            start = running_time()
            answer, state = self._call(memory, *seen, rng)
            self.seconds += running_time() - start
            actions = np.asarray(answer)
        except PolicyError:
            raise
        except Exception as error:
            row = rows[self._first_that_raises(memory, games, rows, rng)]
            raise self._fault_at(
                games, row, f"raised {type(error).__name__}{place_of(error, __file__)}: {error}"
            ) from error
        if actions.shape != rows.shape or actions.dtype.kind not in "iu":
            fault = f"must give integers of shape ({len(rows)},), not {actions.dtype} of shape {actions.shape}"
            raise self._fault_at(games, rows[0], fault)
        chosen = plain(actions, np.int64)
        if (index := games.first_illegal(rows, chosen)) >= 0:
            raise self._fault_at(games, rows[index], f"played the illegal action {actions[index]}")
        if memory and (unfit := state_fault(state, memory.state.shape, memory.state.dtype)):
            raise self._fault(unfit)
        self.decisions += len(rows)
        if self.info.has_default_move:
            self.defaults[rows, games.to_act[rows]] += np.column_stack([self.policy.last_defaults, np.ones_like(rows)])
        return chosen, state

    def new_states(self, count: int) -> Array:
        state = self._answer_of("initial_state", count)
        if not isinstance(state, np.ndarray) or state.shape[:1] != (count,):
            raise self._fault(f"must give an array whose leading axis is {count} from initial_state({count})")
        return state

    def values(self, games: Positions, rows: Array) -> Array:
        """(rows, num_players): each seat's chance to win, in the order of the seat to act."""
        values = np.asarray(self._answer_of("values", self.look(games, rows)[0]))
        shape = (len(rows), games.seats)
        if values.ndim != 2 or len(values) != shape[0] or values.shape[1] < shape[1]:
            raise self._fault(f"must give values of shape {shape}, not {values.shape}")
        if not np.isfinite(values).all():
            raise self._fault_at(
                games, rows[np.isfinite(values).all(axis=1).argmin()], "gave values that are NaN or infinite"
            )
        return values[:, : shape[1]]

    def probabilities(self, games: Positions) -> Array:
        """(games, 70): what a policy that has this method draws its actions from."""
        seen, masks = self.look(games)
        chances = np.asarray(self._answer_of("probabilities", seen, masks.copy()), float)
        is_sound = chances.shape == masks.shape and (chances >= 0).all()
        if not is_sound or not np.allclose((chances * masks).sum(axis=1), 1, atol=1e-4):
            raise self._fault("must give (B, 70) probabilities that sum to 1 over the legal actions")
        return chances

    def _answer_of(self, method: str, *arguments: object) -> Any:
        try:
            return getattr(self.policy, method)(*arguments)
        except Exception as error:
            raise self._fault(
                f"raised {type(error).__name__}{place_of(error, __file__)} in {method}: {error}"
            ) from error

    def _call(
        self, memory: MemoryInputs | None, seen: Array, masks: Array, rng: np.random.Generator
    ) -> tuple[object, object]:
        if memory is None:
            return self.policy.act(seen, masks, rng), None
        answer = self.policy.act_from(memory.state, seen, masks, memory.events, rng)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise self._fault(f"must give (actions, state) from act_from, not {type(answer).__name__}")
        return answer[0], answer[1]

    def _first_that_raises(
        self, memory: MemoryInputs | None, games: Positions, rows: Array, rng: np.random.Generator
    ) -> int:
        low, high = 0, len(rows)
        while high - low > 1:
            middle = (low + high) // 2
            part = memory and MemoryInputs(memory.state[low:middle], memory.events[low:middle])
            try:
                self._call(part, *self.look(games, rows[low:middle]), rng)
                low = middle
            except Exception:
                high = middle
        return low

    def _fault_at(self, games: Positions, row: int, fault: str) -> PolicyError:
        """It looks anew, since the policy may have changed the arrays that it was given."""
        (seen,), (mask,) = self.look(games, np.array([row]))
        view = observations.decode(games.choices(np.array([row]))[0][0], games[[row]].rules)
        legal = np.flatnonzero(mask).tolist()
        error = self._fault(f"{fault}. Legal actions: {legal}. Its view of the position, as seat 0: {view}")
        error.observation, error.action_mask = seen, mask
        return error

    def _fault(self, fault: str) -> PolicyError:
        return PolicyError(f"policy {self.info.name!r} {fault}")


def invalid_rate_of(info: PolicyInfo, defaults: Array) -> float | None:
    """From the default moves that a policy played and all its choices, their share. None if it has no default move."""
    return float(defaults[0] / max(defaults[1], 1)) if info.has_default_move else None


class Follower:
    """For a `Game` that somebody else moves, such as a replay or another framework's.

    A policy with memory needs that game's history, and must be asked at each choice of its seat.
    """

    def __init__(self, policy: AnyPolicy, rules: Rules) -> None:
        self.player = Player(policy, rules)
        #: For each seat that has been asked: its state, and how many events it has been told.
        self._memories: dict[int, tuple[Array, int]] = {}

    def choose(self, game: Game, rng: np.random.Generator) -> int:
        """Its move for the seat to act."""
        seat, legal = game.to_act, game.legal_actions()
        if seat is None:
            raise ValueError("nobody is to act in this position: the game is over, or waits for chance")
        if len(legal) == 1:
            return legal[0]
        if not self.player.remembers:
            return int(self.player.ask(game.to_positions(), rng)[0])
        state, told = self._memories.get(seat) or (self.player.new_states(1), 0)
        news = game.history(seat, since=told)
        events = history.as_numbers(news, seat, game.rules, max(len(news), 1))[None]
        actions, state = self.player.ask_from(MemoryInputs(state, events), game.to_positions(), rng)
        self._memories[seat] = state, told + len(news)
        return int(actions[0])

    def state_of(self, seat: int) -> Array | None:
        """That of a policy with memory, with a leading axis of 1, once it has been asked for this seat."""
        return self._memories[seat][0] if seat in self._memories else None

    def catch_up(self, game: Game, rng: np.random.Generator) -> None:
        """Take a policy with memory through the earlier choices of the seat to act, whatever it would have played."""
        if not self.player.remembers:
            return
        self._memories.clear()
        start, options = game.start, {"explicit_chance": True, "record": True}
        again = Game(game.rules, 0, **options) if start is None else Game.from_dict(start, **options)
        for event in game.events():
            assert event.id is not None
            if again.to_act == game.to_act:
                self.choose(again, rng)
            (again.step if event.kind == "action" else again.apply_chance)(event.id)
