"""The MLP with a memory.

Each event is embedded together with the one before it, and the sum over the news joins the observation in
the first hidden layer. A GRU reads that layer once for each choice, and what it recalls is added to it.
"""

import functools
from collections.abc import Mapping

import numpy as np

from bonny_agents.networks.layers import Network, Shapes, Tensor, first_width, layer_shapes, relu_of_sum, width
from bonny_agents.networks.mlp import Mlp
from bonny_env import history
from bonny_env.support import Array

#: The sum over the news is scaled by this, since a choice follows about that many events' worth.
NEWS_SCALE = 0.25


class Gru(Network):
    @classmethod
    def shapes(cls, architecture: Mapping[str, object], has_value: bool) -> Shapes:
        """`memory.*` is as in Torch's GRU."""
        first = first_width(architecture)
        events, memory = width(architecture, "events"), width(architecture, "memory")
        return {
            **Mlp.shapes(architecture, has_value),
            **layer_shapes("events", events, 2 * history.EVENT_SIZE),
            **{"news.weight": (first, events), "recall.weight": (first, memory)},
            **{"memory.weight_ih_l0": (3 * memory, first), "memory.weight_hh_l0": (3 * memory, memory)},
            **{"memory.bias_ih_l0": (3 * memory,), "memory.bias_hh_l0": (3 * memory,)},
        }

    def __call__(self, observation: Tensor, state: Tensor, flags: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 70) action logits and the next states. `flags` and `rows` are those of the news, as `PackedEvents`."""
        xp, weights, size = observation.__array_namespace__(), self.weights, state.shape[1]
        embedded = relu_of_sum(self.product("events", flags), weights["events.bias"])
        first = self.first_product(self.seated(observation), observation)
        first += self.product("news", NEWS_SCALE * segment_sum(embedded, rows, state.shape[0]))
        first = self.activate(first, weights["hidden.0.bias"])

        new = first @ weights["memory.weight_ih_l0"] + weights["memory.bias_ih_l0"]
        old = state @ weights["memory.weight_hh_l0"] + weights["memory.bias_hh_l0"]
        gates = 0.5 + 0.5 * xp.tanh(0.5 * (new[:, : 2 * size] + old[:, : 2 * size]))  # the logistic function
        reset, kept = gates[:, :size], gates[:, size:]
        state = kept * state + (1 - kept) * xp.tanh(new[:, 2 * size :] + reset * old[:, 2 * size :])
        return self.linear("policy", self.through(self.hidden[1:], first + self.product("recall", state))), state


@functools.singledispatch
def segment_sum(values: Tensor, rows: Tensor, count: int) -> Tensor:
    """For each of `count` rows, the sum of its values. `rows` ascends."""
    xp = values.__array_namespace__()
    return xp.astype(xp.arange(count)[:, None] == rows, values.dtype) @ values


@segment_sum.register
def _(values: np.ndarray, rows: Array, count: int) -> Array:
    """The same without a matrix of all rows by all values."""
    sums = np.zeros((count, values.shape[1]), values.dtype)
    present, firsts = np.unique(rows, True)
    sums[present] = np.add.reduceat(values, firsts) if len(present) else 0
    return sums
