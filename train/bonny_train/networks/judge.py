"""The judge's MLP. `bonny_agents.networks.judge` describes its inputs, and computes the same without Torch."""

import itertools
from typing import Any

import torch
from torch import Tensor, nn

from bonny_agents.networks.judge import input_size
from bonny_env import RuleRange, Rules
from bonny_env.support import Arrays
from bonny_train.networks.trainable import Standardized, Trainable, unfold


class Judge(Trainable):
    def __init__(self, rules: Rules | RuleRange, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__(rules, hidden)
        self._widths |= {"inputs": input_size(self.seats), "seats": self.seats}
        first = Standardized(input_size(self.seats), hidden[0])
        self.hidden = nn.ModuleList([first, *(nn.Linear(a, b) for a, b in itertools.pairwise(hidden))])
        self.value = nn.Linear(hidden[-1], self.seats * value_heads)

    def forward(self, inputs: Tensor) -> Any:
        first, *later = self.hidden
        x = self.with_context(first(inputs[:, : input_size(self.seats)]), inputs).relu_()
        for layer in later:
            x = layer(x).relu_()
        return self.value(x)

    def _take_weights(self, weights: Arrays) -> None:
        for name, parameter in self.named_parameters():
            parameter.copy_(torch.tensor(weights[name]))
        unfold(self.hidden[0], self.hidden[0].mean, self.hidden[0].scale)

    def _standardize(self, sample: Tensor) -> None:
        self.hidden[0].fit(sample[:, : input_size(self.seats)])
