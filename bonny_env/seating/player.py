"""Asks a policy, checks its answer, and names the cause where it fails."""

import sys
import traceback
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bonny_env import observation as observations
from bonny_env.engine import Array, States, choices_in, first_refused, plain, running_time
from bonny_env.errors import PolicyError
from bonny_env.policy import AnyPolicy, Events, MemoryPolicy, form_of, name_of, rules_of
from bonny_env.rules import Rules


class Recall(NamedTuple):
    """What a policy with memory gets besides, for each row."""

    state: Array
    events: Events


class Player:
    """A policy at a table with these rules."""

    def __init__(self, policy: AnyPolicy, rules: Rules, threads: int = 1) -> None:
        if getattr(policy, "needs_own_rules", False) and rules_of(policy) != rules:
            raise PolicyError(f"policy {name_of(policy)!r} needs the game's own rules: make it with those")
        self.policy: Any = policy
        self.remembers = isinstance(policy, MemoryPolicy)
        #: How many choices it was asked for, and its time for them, without compiling.
        self.decisions, self.seconds = 0, 0.0
        self._rules, self._threads, self._form = rules, threads, observations.form_named(form_of(policy))

    def look(self, games: States, rows: Array) -> tuple[Array, Array]:
        """New observations, in the policy's form, and masks, for the seats to act."""
        return choices_in(games, rows, self._form, self._threads)

    def ask(self, games: States, rows: Array, rng: np.random.Generator) -> NDArray[np.int64]:
        """Legal actions for the seats to act in these rows. A `PolicyError` names the policy, and has what it saw."""
        return self.ask_from(None, games, rows, rng)[0]

    def ask_from(
        self, recall: Recall | None, games: States, rows: Array, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], Any]:
        """The same, and the next state of a policy with memory."""
        seen = self.look(games, rows)
        try:
            start = running_time()
            answer, state = self._call(recall, *seen, rng)
            self.seconds += running_time() - start
            actions = np.asarray(answer)
        except PolicyError:
            raise
        except Exception as error:
            row = rows[self._first_that_raises(recall, games, rows, rng)]
            raise self._blame(games, row, f"raised {type(error).__name__}{_place(error)}: {error}") from error
        if actions.shape != rows.shape or actions.dtype.kind not in "iu":
            fault = f"must give integers of shape ({len(rows)},), not {actions.dtype} of shape {actions.shape}"
            raise self._blame(games, rows[0], fault)
        chosen = plain(actions, np.int64)
        if (index := first_refused(games, rows, chosen)) >= 0:
            raise self._blame(games, rows[index], f"played the illegal action {actions[index]}")
        self.decisions += len(rows)
        return chosen, None if recall is None else self._checked_state(state, recall.state)

    def new_states(self, count: int) -> Array:
        try:
            state = self.policy.initial_state(count)
        except Exception as error:
            raise self._fault(f"raised {type(error).__name__}{_place(error)} in initial_state: {error}") from error
        if not isinstance(state, np.ndarray) or state.shape[:1] != (count,):
            raise self._fault(f"must give an array whose leading axis is {count} from initial_state({count})")
        return state

    def values(self, games: States, rows: Array) -> Array:
        """(rows, num_players): each seat's chance to win, in the order of the seat to act."""
        values, shape = np.asarray(self.policy.values(self.look(games, rows)[0])), (len(rows), self._rules.num_players)
        if values.ndim != 2 or len(values) != shape[0] or values.shape[1] < shape[1]:
            raise self._fault(f"must give values of shape {shape}, not {values.shape}")
        if not np.isfinite(values).all():
            raise self._blame(
                games, rows[np.isfinite(values).all(axis=1).argmin()], "gave values that are NaN or infinite"
            )
        return values[:, : shape[1]]

    def probabilities(self, games: States, rows: Array) -> Array:
        """(rows, 70): what a policy that has this method draws its actions from."""
        seen, masks = self.look(games, rows)
        chances = np.asarray(self.policy.probabilities(seen, masks.copy()), float)
        is_sound = chances.shape == masks.shape and (chances >= 0).all()
        if not is_sound or not np.allclose((chances * masks).sum(axis=1), 1, atol=1e-4):
            raise self._fault("must give (B, 70) probabilities that sum to 1 over the legal actions")
        return chances

    def _call(self, recall: Recall | None, seen: Array, masks: Array, rng: np.random.Generator) -> tuple[Any, Any]:
        if recall is None:
            return self.policy.act(seen, masks, rng), None
        answer = self.policy.act_from(recall.state, seen, masks, recall.events, rng)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise self._fault(f"must give (actions, state) from act_from, not {type(answer).__name__}")
        return answer[0], answer[1]

    def _checked_state(self, state: Any, before: Array) -> Array:
        """It is stored in an array like the first, which must not round it or cut it short."""
        if isinstance(state, np.ndarray) and state.shape == before.shape:
            stays_float = state.dtype.kind == before.dtype.kind == "f"
            if (
                stays_float
                or np.can_cast(state.dtype, before.dtype)
                or np.array_equal(state.astype(before.dtype), state)
            ):
                return state
        given = f"{state.dtype} of shape {state.shape}" if isinstance(state, np.ndarray) else type(state).__name__
        raise self._fault(f"must give a state like the one it got, {before.dtype} of shape {before.shape}, not {given}")

    def _first_that_raises(self, recall: Recall | None, games: States, rows: Array, rng: np.random.Generator) -> int:
        low, high = 0, len(rows)
        while high - low > 1:
            middle = (low + high) // 2
            part = recall and Recall(recall.state[low:middle], recall.events[low:middle])
            try:
                self._call(part, *self.look(games, rows[low:middle]), rng)
                low = middle
            except Exception:
                high = middle
        return low

    def _blame(self, games: States, row: int, fault: str) -> PolicyError:
        """It looks anew, since the policy may have changed the arrays that it was given."""
        (seen,), (mask,) = self.look(games, np.array([row]))
        view = observations.decode(choices_in(games, np.array([row]))[0][0], self._rules)
        legal = np.flatnonzero(mask).tolist()
        error = self._fault(f"{fault}. Legal actions: {legal}. Its view of the position, as seat 0: {view}")
        error.observation, error.action_mask = seen, mask
        return error

    def _fault(self, fault: str) -> PolicyError:
        return PolicyError(f"policy {name_of(self.policy)!r} {fault}")


def _place(error: Exception) -> str:
    """The deepest line of the traceback that is not in an installed library."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    own = [frame for frame in frames if not frame.filename.startswith((sys.prefix, sys.base_prefix))] or frames
    return f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
