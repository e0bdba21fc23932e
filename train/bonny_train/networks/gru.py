"""The MLP with a memory. `bonny_agents.networks.gru` describes it, and computes the same without Torch."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from bonny_agents.networks.gru import NEWS_SCALE
from bonny_env import RuleRange, Rules, history
from bonny_env.support import Arrays
from bonny_train.networks.event_pairs import WIDTH, SumOfPairs
from bonny_train.networks.mlp import Mlp
from bonny_train.networks.recurrent import flag_table

EVENTS, MEMORY = WIDTH, 64


class Gru(Mlp):
    """A recurrent module, which takes events in either form."""

    WIDTHS: ClassVar = {"events": EVENTS, "memory": MEMORY}
    event_form = "index"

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

    def initial_state(self, count: int) -> Tensor:
        return self.mean.new_zeros(count, MEMORY)

    def forward(self, observation: Tensor, events: Tensor, state: Tensor) -> tuple[tuple[Tensor, Tensor], Tensor]:  # type: ignore[override]
        first = self._first_layer(observation, events)
        state = self._remember(state, first, [len(state)])
        return self.finish(first.addmm(state, self.recall.weight.T)), state

    def unroll(self, observation: Tensor, events: Tensor, state: Tensor, batch_sizes: Tensor) -> tuple[Tensor, Tensor]:
        first = self._first_layer(observation, events)
        return self.finish(first.addmm(self._remember(state, first, batch_sizes.tolist()), self.recall.weight.T))

    def _first_layer(self, observation: Tensor, events: Tensor) -> Tensor:
        return self.begin(observation).addmm_(self._summed(events), self.news.weight.T, alpha=NEWS_SCALE).relu_()

    def _summed(self, events: Tensor) -> Tensor:
        """Each event is embedded together with the one before it."""
        as_before, as_now = self.events.weight.T.chunk(2)
        if not events.is_floating_point():
            table = flag_table(events.device)
            if events.is_cpu and as_now.dtype == table.dtype:
                return SumOfPairs.apply(table @ as_before, self.events.bias.addmm(table, as_now), events)  # type: ignore[no-any-return, no-untyped-call]
            events = nn.functional.embedding(events, table.to(as_now.dtype))
        before = nn.functional.pad(events, (0, 0, 1, 0))[:, :-1]
        return ((before @ as_before + events @ as_now + self.events.bias).relu() * events.any(2, True)).sum(dim=1)

    def _remember(self, state: Tensor, inputs: Tensor, batch_sizes: list[int]) -> Tensor:
        """Torch's own GRU computes the same, but on packed sequences its backward pass is several times slower."""
        memory, states = self.memory, []
        fresh = nn.functional.linear(inputs, memory.get_parameter("weight_ih_l0"), memory.get_parameter("bias_ih_l0"))
        weight, bias = memory.get_parameter("weight_hh_l0"), memory.get_parameter("bias_hh_l0")
        for step in fresh.split(batch_sizes):
            state = state[: len(step)]
            (gates, candidate), (old_gates, old) = (
                each.split([2 * MEMORY, MEMORY], dim=1) for each in (step, nn.functional.linear(state, weight, bias))
            )
            reset, kept = (gates + old_gates).sigmoid().chunk(2, dim=1)
            state = torch.lerp(candidate.addcmul(reset, old).tanh(), state, kept)
            states.append(state)
        return torch.cat(states)
