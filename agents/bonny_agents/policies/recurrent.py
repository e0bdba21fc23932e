"""A trained network with memory as a policy, in NumPy alone.

Each event is embedded together with the one before it, and the sum over the news joins the observation in
the first hidden layer. A GRU reads that layer once for each choice, and what it recalls is added to it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bonny_agents.policies.inputs import as_masks, as_observations
from bonny_agents.policies.network import LogitPolicy, Mlp, affine
from bonny_agents.storage.policy_file import PolicyFile
from bonny_env import Rules, history, observation as observations
from bonny_env.policy import Events, Floats, Mask

#: The sum over the news is scaled by this, since a choice follows about that many events' worth.
NEWS_SCALE = 0.25


class News(NamedTuple):
    """The events of many rows, without padding."""

    #: (events,), ascending: the row that each belongs to.
    rows: NDArray[np.int64]
    #: (events, 2, 4): the event before it among its row's, or padding, and the event itself.
    pairs: Events

    @classmethod
    def of(cls, events: Events) -> "News":
        padded = np.pad(events, ((0, 0), (1, 0), (0, 0)), constant_values=-1)
        rows, places = np.nonzero(events[:, :, 0] >= 0)
        return cls(rows, padded[rows[:, None], places[:, None] + np.arange(2)])

    def flags(self, rules: Rules) -> Floats:
        return history.encode(self.pairs, rules).reshape(len(self.rows), 2 * history.EVENT_SIZE)


#: From (B, memory) states, observations and news, to (B, 70) action logits and the next states.
Step = Callable[[Floats, Floats, News], tuple[Floats, Floats]]


class RecurrentPolicy(LogitPolicy):
    def __init__(self, step: Step, memory: int, rules: Rules, name: str, temperature: float = 0.0) -> None:
        super().__init__(rules, name, temperature)
        self._step, self._memory = step, memory

    def initial_state(self, count: int) -> Floats:
        return np.zeros((count, self._memory), np.float32)

    def act_from(
        self, state: Floats, observation: Floats, action_mask: Mask, events: Events, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], Floats]:
        floats = as_observations(observation)
        masks = as_masks(action_mask, len(floats))
        logits, state = self._step(state, floats, News.of(np.asarray(events)))
        return self._choose(logits, masks, rng), state


class Gru(Mlp):
    """The forward pass of a policy file of that kind."""

    def __init__(self, stored: PolicyFile, rules: Rules) -> None:
        super().__init__(stored, rules.num_players)
        self._rules, self._weights = rules, {name: array.T.copy() for name, array in stored.weights.items()}

    def step(self, state: Floats, observation: Floats, news: News) -> tuple[Floats, Floats]:
        weights = self._weights
        embedded = np.maximum(affine(news.flags(self._rules), weights["events.weight"], weights["events.bias"]), 0)
        summed, (told, firsts) = np.zeros((len(state), embedded.shape[1]), np.float32), np.unique(news.rows, True)
        summed[told] = np.add.reduceat(embedded, firsts) if len(told) else 0
        (weight, bias), used = self._hidden[0], observations.used_size(self._seats)
        first = self.activate(
            observation[:, :used] @ weight[:used] + NEWS_SCALE * summed @ weights["news.weight"], bias
        )

        fresh = np.split(affine(first, weights["memory.weight_ih_l0"], weights["memory.bias_ih_l0"]), 3, axis=1)
        old = np.split(affine(state, weights["memory.weight_hh_l0"], weights["memory.bias_hh_l0"]), 3, axis=1)
        reset, kept = expit(fresh[0] + old[0]), expit(fresh[1] + old[1])
        state = kept * state + (1 - kept) * np.tanh(fresh[2] + reset * old[2])
        return self.finish(first + state @ weights["recall.weight"], self._hidden[1:])[0], state
