"""The network with a learned memory of who bombs whom. `bonny_agents.networks.relational` describes it."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents.kernels.bomb_events import Bombs, bombs_in
from bonny_agents.networks.relational import NEIGHBOUR_SIZE, ROLES, LearnedMemory, in_steps, rows_at
from bonny_agents.networks.symmetric import SEAT_SIZE
from bonny_env import RuleRange, Rules
from bonny_env.policy import HABIT_SIZE
from bonny_env.support import Ints
from bonny_train.networks.recurrent import event_numbers, table_sizes
from bonny_train.networks.symmetric import WithHabits

PAIR, EVIDENCE = 12, 24
Outputs = tuple[Tensor, Tensor, Tensor]


@rows_at.register
def _(array: Tensor, indices: Ints) -> Tensor:
    return array.index_select(0, torch.from_numpy(indices).to(array.device))


@in_steps.register
def _(array: Tensor, bombs: Bombs) -> list[Tensor]:
    return list(array.split([step.stop - step.start for step in bombs.steps]))


class Relational(WithHabits):
    """A recurrent module, which takes events in either form. Its third output predicts the rivals' habits."""

    WIDTHS: ClassVar = WithHabits.WIDTHS | {"pair": PAIR, "evidence": EVIDENCE}
    FEATURE_SIZE = HABIT_SIZE + PAIR
    FEATURE_SCALE = 2.0
    event_form = "index"

    def __init__(self, rules: Rules | RuleRange, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__(rules, hidden, value_heads)
        self.pair_gate = nn.Linear(ROLES, PAIR, bias=False)
        self.pair_value = nn.Linear(ROLES, PAIR, bias=False)
        self.candidate = nn.Linear(PAIR + SEAT_SIZE + NEIGHBOUR_SIZE, EVIDENCE)
        self.evidence = nn.Linear(2 * EVIDENCE, EVIDENCE)
        self.evidence_gate = nn.Parameter(torch.linspace(2, 5, EVIDENCE))  # it keeps the last 8 to 150 bombs
        self.weighing = nn.Linear(EVIDENCE, EVIDENCE)
        self.belief = nn.Linear(EVIDENCE, HABIT_SIZE)
        with torch.no_grad():
            self.pair_gate.weight.normal_(0.6, 0.6)  # most events change little
            self.pair_value.weight.normal_()
            self.belief.bias.fill_(-2)  # most habits are absent

    def initial_state(self, count: int) -> Tensor:
        return self.evidence_gate.new_zeros(count, self.memory().state_size)

    def forward(self, observation: Tensor, events: Tensor, state: Tensor) -> tuple[Outputs, Tensor]:  # type: ignore[override]
        return self._along(np.arange(len(state)), observation, events, state)

    def unroll(self, observation: Tensor, events: Tensor, state: Tensor, batch_sizes: Tensor) -> Outputs:
        sequences = np.concatenate([np.arange(size) for size in batch_sizes.tolist()])
        return self._along(sequences, observation, events, state)[0]

    def _along(self, sequences: Ints, observation: Tensor, events: Tensor, state: Tensor) -> tuple[Outputs, Tensor]:
        memory, seats = self.memory(), table_sizes(observation.detach().cpu().numpy())
        state = memory.after(state, observation, seats, bombs_in(event_numbers(events, seats), seats, sequences))
        habit_logits = memory.habit_logits(state)
        logits, value_logits = self.from_features(observation, memory.features(state, habit_logits.sigmoid()))
        return (logits, value_logits, habit_logits), state

    def memory(self) -> LearnedMemory:
        weights: dict[str, object] = {"evidence_gate": self.evidence_gate}
        for name in ("pair_gate", "pair_value", "candidate", "evidence", "weighing", "belief"):
            layer = self.get_submodule(name)
            weights |= {f"{name}.weight": layer.weight.T, f"{name}.bias": layer.bias}
        return LearnedMemory(weights, torch)
