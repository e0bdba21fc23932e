"""Trained networks with memory as policies."""

from typing import Any, NamedTuple

import numpy as np

from bonny_agents.kernels import rival_counts
from bonny_agents.kernels.bomb_events import bombs_in
from bonny_agents.networks.relational import LearnedMemory
from bonny_agents.policies.network import LogitPolicy
from bonny_agents.storage.policy_file import PolicyFile
from bonny_env import Rules, history
from bonny_env.policy import as_inputs
from bonny_env.support import Events, Floats, Ints, Mask, plain


class PackedEvents(NamedTuple):
    """The events of many rows, without padding."""

    #: (events,), ascending: the row that each belongs to.
    rows: Ints
    #: (events, 2, 4): the event before it among its row's, or padding, and the event itself.
    pairs: Events

    @classmethod
    def of(cls, events: Events) -> "PackedEvents":
        padded = np.pad(events, ((0, 0), (1, 0), (0, 0)), constant_values=-1)
        rows, places = np.nonzero(events[:, :, 0] >= 0)
        return cls(rows, padded[rows[:, None], places[:, None] + np.arange(2)])

    def flags(self, seats: int) -> Floats:
        return history.encode_for(self.pairs, seats).reshape(len(self.rows), 2 * history.EVENT_SIZE)


class RecurrentPolicy(LogitPolicy):
    """From observations, states and the news' flags and rows, its network gives action logits and the next states."""

    @classmethod
    def _forward_of(cls, file: PolicyFile, content: dict[str, object], rules: Rules) -> Any:
        """It stays in NumPy, since a compiled network has the same number of inputs for each row."""
        return file.forward(rules)

    def initial_state(self, count: int) -> Floats:
        return np.zeros((count, self._architecture["memory"]), np.float32)

    def act_from(
        self, state: Floats, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        floats, masks = as_inputs(observation, action_mask, self._takes_rule_features)
        news = PackedEvents.of(history.checked(events))
        logits, state = self._forward(floats, state, news.flags(self.rules.num_players), news.rows)
        return self._choose(logits, masks, rng), state


class CountingPolicy(LogitPolicy):
    """It counts its rivals' moves. From observations and the features of those counts, its network gives logits."""

    initial_state = staticmethod(rival_counts.initial_state)

    def act_from(
        self, state: Floats, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        floats, masks = as_inputs(observation, action_mask, self._takes_rule_features)
        state = rival_counts.updated(state, floats, events, self.rules.num_players)
        return self._choose(self._forward(floats, rival_counts.features(state))[0], masks, rng), state


class RelationalPolicy(LogitPolicy):
    """Its learned memory runs in NumPy. From observations and that memory's features, its network gives logits."""

    def initial_state(self, count: int) -> Floats:
        return np.zeros((count, self._memory.state_size), np.float32)

    def act_from(
        self, state: Floats, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        floats, masks = as_inputs(observation, action_mask, self._takes_rule_features)
        memory, events, rows = self._memory, history.checked(events), len(floats)
        if np.shape(state) != (rows, memory.state_size) or events.ndim != 3 or len(events) != rows:
            raise ValueError(
                f"{rows} observations need a state of shape ({rows}, {memory.state_size}), and events of ({rows}, N, 4)"
            )
        seats = np.full(rows, self.rules.num_players)
        state = memory.after(plain(state, np.float32), floats, seats, bombs_in(events, seats))
        features = memory.features(state, memory.predicted_habits(state))
        return self._choose(self._forward(floats, features)[0], masks, rng), state

    @property
    def _memory(self) -> LearnedMemory:
        return self._forward.network.memory  # type: ignore[attr-defined, no-any-return]
