"""The symmetric network with a learned memory of who bombs whom, for series of games.

The memory reads the bombs and the ends of games, one at a time. Both of its parts are gated linear recurrences.

- Each pair of a rival and a seat has a vector. An event moves it by a gate and a value that depend on the roles of
  the two in it, such as "the seat bombed the rival". All pairs share those weights.
- Each rival has a vector of evidence. When it bombs, a layer encodes each possible target with their pair's vector,
  and the evidence gains a linear function of the chosen target's code and of the mean code.

Two layers read the evidence as a prediction of the rival's habits, which joins that rival's code.
"""

import functools
import itertools
from collections.abc import Mapping
from types import ModuleType

import numpy as np

from bonny_agents.kernels.bomb_events import END, Bombs
from bonny_agents.networks.layers import Shapes, Tensor, layer_shapes, width
from bonny_agents.networks.symmetric import OWN_SIZE, SEAT_SIZE, WithHabits
from bonny_env.components import MAX_PLAYERS
from bonny_env.observation import SIZE
from bonny_env.policy import HABIT_SIZE
from bonny_env.support import Array, Ints

RIVALS = MAX_PLAYERS - 1
#: The bomber and the target are each the rival, the seat or neither. The last role is that of the end of a game.
ROLES = 3 * 3 + 1
#: Whether a target plays right after the bomber, and whether right before.
NEIGHBOUR_SIZE = 2
#: Weights and inputs are multiplied by this where they must move far in few updates.
GAIN = 4.0


def _roles() -> Ints:
    """By an event's code, its role for each pair of a rival and a seat."""
    roles = np.full((END + 1, RIVALS, MAX_PLAYERS), ROLES - 1)
    for code, rival, seat in itertools.product(range(END), range(1, MAX_PLAYERS), range(MAX_PLAYERS)):
        bomber, target = (1 if each == rival else 2 if each == seat else 0 for each in divmod(code, MAX_PLAYERS))
        roles[code, rival - 1, seat] = 3 * bomber + target
    return roles.reshape(-1)


_ROLES = _roles()


class LearnedMemory:
    """The memory with these weights, whose matrices are (inputs, outputs). `xp` is NumPy or Torch."""

    def __init__(self, weights: Mapping[str, Tensor], xp: ModuleType) -> None:
        self._weights = weights
        self._xp = xp
        self._pair_width = weights["pair_gate.weight"].shape[1]
        self._evidence_width = weights["evidence_gate"].shape[0]
        self.pairs_size = RIVALS * MAX_PLAYERS * self._pair_width
        self.state_size = self.pairs_size + RIVALS * self._evidence_width

    def after(self, state: Tensor, observation: Tensor, seats: Array, bombs: Bombs) -> Tensor:
        """(B, state_size): the state at each choice, from that of each sequence. `seats` has each table's size."""
        before, pairs = self.pairs_after(state, bombs)
        evidence = self._evidence_after(state, before, observation, seats, bombs)
        return self._xp.concatenate([pairs, evidence], axis=1)

    def pairs_after(self, state: Tensor, bombs: Bombs) -> tuple[Tensor, Tensor]:
        """The first part of the state: before each event, and at each choice."""
        keep = self._logistic(GAIN * self._weights["pair_gate.weight"])
        added = (1 - keep) * self._weights["pair_value.weight"]
        keep, added = (rows_at(rows_at(each, _ROLES).reshape(END + 1, -1), bombs.codes) for each in (keep, added))
        return self._recur(state[:, : self.pairs_size], keep, added, bombs)

    def habit_logits(self, state: Tensor) -> Tensor:
        """(B, RIVALS, HABIT_SIZE)"""
        evidence = state[:, self.pairs_size :].reshape(-1, self._evidence_width)
        logits = self._linear("belief", self._linear("weighing", evidence).clip(min=0))
        return logits.reshape(-1, RIVALS, HABIT_SIZE)

    def features(self, state: Tensor, habits: Tensor) -> Tensor:
        """(B, RIVALS, features): each rival's habits, from 0 to 1, and the vector of its pair with the observer."""
        pairs = state[:, : self.pairs_size].reshape(-1, RIVALS, MAX_PLAYERS, self._pair_width)
        return self._xp.concatenate([habits, pairs[:, :, 0]], axis=2)

    def predicted_habits(self, state: Tensor) -> Tensor:
        return self._logistic(self.habit_logits(state))

    def _evidence_after(self, state: Tensor, pairs: Tensor, observation: Tensor, seats: Array, bombs: Bombs) -> Tensor:
        """`pairs` are those before each event."""
        bomber, target = np.divmod(bombs.codes, MAX_PLAYERS)
        own_pairs = np.arange(len(bomber)) * RIVALS + (bomber - 1).clip(0, RIVALS - 1)
        distance = (np.arange(MAX_PLAYERS) - bomber[:, None]) % seats[bombs.rows, None]
        could_be_target = (distance > 0) & (np.arange(MAX_PLAYERS) < seats[bombs.rows, None])
        to_mean = self._sent(could_be_target / could_be_target.sum(axis=1, keepdims=True), state)[:, :, None]
        neighbours = np.stack([distance == 1, distance == seats[bombs.rows, None] - 1], axis=2)

        blocks = observation[:, OWN_SIZE - SEAT_SIZE : SIZE]
        parts = [
            rows_at(pairs.reshape(-1, MAX_PLAYERS, self._pair_width), own_pairs),
            GAIN * rows_at(blocks, bombs.rows).reshape(-1, MAX_PLAYERS, SEAT_SIZE),
            self._sent(neighbours, state),
        ]
        inputs = self._xp.concatenate(parts, axis=2)
        inputs = inputs - (to_mean * inputs).sum(axis=1, keepdims=True)
        codes = self._linear("candidate", inputs).clip(min=0)
        chosen = rows_at(codes.reshape(-1, codes.shape[2]), np.arange(len(target)) * MAX_PLAYERS + target)
        gained = self._linear("evidence", self._xp.concatenate([chosen, (to_mean * codes).sum(axis=1)], axis=1))

        is_bomber = self._sent(bomber[:, None] == np.arange(1, MAX_PLAYERS), state)[:, :, None]
        keep = 1 - is_bomber * self._logistic(-self._weights["evidence_gate"])
        flat = len(bomber), RIVALS * self._evidence_width
        added = (is_bomber * gained[:, None]).reshape(flat)
        return self._recur(state[:, self.pairs_size :], keep.reshape(flat), added, bombs)[1]

    def _recur(self, state: Tensor, keep: Tensor, added: Tensor, bombs: Bombs) -> tuple[Tensor, Tensor]:
        """`state = keep * state + added` for each event. Returns the states before those, and at the choices."""
        before, after = [state[:0]], [state]
        for step, kept, more in zip(bombs.steps, in_steps(keep, bombs), in_steps(added, bombs), strict=True):
            before.append(rows_at(after[-1], bombs.previous[step]))
            after.append(kept * before[-1] + more)
        return self._xp.concatenate(before), rows_at(self._xp.concatenate(after), bombs.latest)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return x @ self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]

    def _logistic(self, x: Tensor) -> Tensor:
        return 0.5 + 0.5 * self._xp.tanh(0.5 * x)

    def _sent(self, array: Array, like: Tensor) -> Tensor:
        return self._xp.asarray(array, dtype=like.dtype, device=like.device)


@functools.singledispatch
def rows_at(array: Tensor, indices: Ints) -> Tensor:
    """Torch registers a form with a quicker backward pass, as it does for `in_steps`."""
    return array.take(indices, axis=0)


@functools.singledispatch
def in_steps(array: Tensor, bombs: Bombs) -> list[Tensor]:
    return [array[step] for step in bombs.steps]


class Relational(WithHabits):
    @classmethod
    def feature_size(cls, architecture: Mapping[str, object]) -> int:
        return HABIT_SIZE + width(architecture, "pair")

    @classmethod
    def shapes(cls, architecture: Mapping[str, object], has_value: bool) -> Shapes:
        pair, evidence = width(architecture, "pair"), width(architecture, "evidence")
        return super().shapes(architecture, has_value) | {
            "pair_gate.weight": (pair, ROLES),
            "pair_value.weight": (pair, ROLES),
            **layer_shapes("candidate", evidence, pair + SEAT_SIZE + NEIGHBOUR_SIZE),
            **layer_shapes("evidence", evidence, 2 * evidence),
            "evidence_gate": (evidence,),
            **layer_shapes("weighing", evidence, evidence),
            **layer_shapes("belief", HABIT_SIZE, evidence),
        }

    @property
    def memory(self) -> LearnedMemory:
        return LearnedMemory(self.weights, np)
