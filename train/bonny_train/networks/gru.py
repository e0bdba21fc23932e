"""The MLP with a memory. `bonny_agents.networks.gru` describes it, and computes the same without Torch."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents.networks.gru import NEWS_SCALE
from bonny_agents.policies.recurrent import PackedEvents
from bonny_env import RuleRange, Rules, history
from bonny_env.support import Array, Arrays, Floats, Ints
from bonny_train.networks.mlp import Mlp

EVENTS, MEMORY = 32, 64


class RecurrentInputs(NamedTuple):
    """The state before each decision, and the events since the seat's last."""

    state: Floats
    news: PackedEvents


class Gru(Mlp):
    WIDTHS: ClassVar = {"events": EVENTS, "memory": MEMORY}

    def __init__(self, rules: Rules | RuleRange, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__(rules, hidden, value_heads)
        self.events = nn.Linear(2 * history.EVENT_SIZE, EVENTS)
        self.news = nn.Linear(EVENTS, hidden[0], bias=False)
        self.memory = nn.GRU(hidden[0], MEMORY)
        self.recall = nn.Linear(MEMORY, hidden[0], bias=False)
        with torch.no_grad():
            self.memory.get_parameter("bias_hh_l0")[MEMORY : 2 * MEMORY] = 2  # the gate that keeps begins mostly open

    def _take_weights(self, weights: Arrays) -> None:
        """From an MLP's, it starts out computing what that does."""
        self.news.weight.zero_()
        self.recall.weight.zero_()
        super()._take_weights(weights)

    def forward(  # type: ignore[override]
        self,
        observation: Tensor,
        state: Floats | Tensor,
        flags: Floats | Tensor,
        rows: Ints | Tensor,
        alive: list[int] | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Action logits, value logits and the last states, for one choice from each state.

        With `alive`, for a chain of choices from each: first come all chains' first choices, then the second
        ones of the first `alive[1]` chains, and so on.
        """
        seen, before, news, owners = (
            torch.as_tensor(each, device=self.mean.device) for each in (observation, state, flags, rows)
        )
        summed = news.new_zeros(len(seen), EVENTS).index_add_(0, owners, self.events(news).relu_())
        first = (self.begin(seen) + self.news(NEWS_SCALE * summed)).relu_()
        states = self._remember(before, first, alive or [len(first)])
        return *self.finish(first + self.recall(torch.cat(states))), states[-1]

    def advance(
        self, floats: Tensor, decisions: Any, seats: int | Array
    ) -> tuple[Tensor, Tensor, RecurrentInputs, Floats]:
        """For `Decisions` with memory: both logits, the inputs that an update needs, and the next state."""
        inputs = RecurrentInputs(decisions.state, PackedEvents.of(decisions.events))
        logits, value_logits, after = self(floats, inputs.state, inputs.news.flags(seats), inputs.news.rows)
        return logits, value_logits, inputs, after.cpu().numpy()

    def _remember(self, state: Tensor, inputs: Tensor, alive: list[int]) -> list[Tensor]:
        """Torch's own GRU computes the same, but on packed sequences its backward pass is several times slower."""
        memory, states = self.memory, []
        fresh = nn.functional.linear(inputs, memory.get_parameter("weight_ih_l0"), memory.get_parameter("bias_ih_l0"))
        weight, bias = memory.get_parameter("weight_hh_l0"), memory.get_parameter("bias_hh_l0")
        for step in fresh.split(alive):
            state = state[: len(step)]
            (gates, candidate), (old_gates, old) = (
                each.split([2 * MEMORY, MEMORY], dim=1) for each in (step, nn.functional.linear(state, weight, bias))
            )
            reset, kept = (gates + old_gates).sigmoid().chunk(2, dim=1)
            state = torch.lerp(candidate.addcmul(reset, old).tanh(), state, kept)
            states.append(state)
        return states

    def initial_state(self, count: int) -> Floats:
        return np.zeros((count, MEMORY), np.float32)
