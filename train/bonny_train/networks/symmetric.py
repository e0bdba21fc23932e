"""The network that treats all rivals alike. `bonny_agents.networks.symmetric` describes it, and needs no Torch."""

import itertools
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from bonny_agents import PolicyFile
from bonny_agents.networks.symmetric import OWN_SIZE, PER_RIVAL, PLACE_SIZE, PLAIN, SEAT_SIZE, columns, places
from bonny_env import Rules
from bonny_train.networks.mlp import used_actions
from bonny_train.networks.standardized import Standardized, unfold
from bonny_train.networks.trainable import Trainable

RIVAL = 48


class Symmetric(Trainable):
    WIDTHS: ClassVar = {"rival": RIVAL}
    places: Tensor
    columns: Tensor

    def __init__(self, rules: Rules, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__(rules, hidden)
        self.rivals = self.seats - 1
        self.register_buffer("places", torch.tensor(places(self.seats)), persistent=False)
        self.register_buffer("columns", torch.tensor(columns(self.seats)[: used_actions(self.seats)]), False)
        self.rival, self.place = Standardized(SEAT_SIZE, RIVAL), nn.Linear(PLACE_SIZE, RIVAL, bias=False)
        later = (nn.Linear(a, b) for a, b in itertools.pairwise(hidden))
        self.hidden = nn.ModuleList([Standardized(OWN_SIZE + RIVAL, hidden[0]), *later])
        self.policy, self.value = nn.Linear(hidden[-1], len(PLAIN)), nn.Linear(hidden[-1], value_heads)
        self.context, self.target = nn.Linear(hidden[-1], RIVAL), nn.Linear(RIVAL, RIVAL, bias=False)
        self.aim, self.threat = nn.Linear(RIVAL, PER_RIVAL), nn.Linear(RIVAL, value_heads)
        with torch.no_grad():
            self.place.weight.zero_()
            for head in (self.policy, self.aim):
                head.weight *= 0.01  # start from even play

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        codes = self.rival(self._blocks(observation)).add_(self.place(self.places)[:, None]).relu_()
        x = torch.cat([observation[:, :OWN_SIZE], codes.sum(dim=0)], dim=1)
        for layer in self.hidden:
            x = layer(x).relu_()
        aims = self.target(codes).add_(self.context(x)).relu_()
        logits = torch.cat([self.policy(x), *self.aim(aims)], dim=1)
        values = torch.stack([self.value(x), *self.threat(aims)], dim=2)
        return logits.gather(1, self.columns.expand(len(x), -1)), values.flatten(1)

    def standardize(self, sample: Tensor) -> None:
        first: Any = self.hidden[0]
        first.fit(sample[:, :OWN_SIZE])
        first.scale[OWN_SIZE:] = 1 / self.rivals**0.5
        self.rival.fit(self._blocks(sample).flatten(0, 1))

    @torch.no_grad()
    def take_weights(self, stored: PolicyFile) -> None:
        for name, parameter in self.named_parameters():
            parameter.copy_(torch.tensor(stored.weights[name]))
        first: Any = self.hidden[0]
        for layer in (self.rival, first):
            unfold(layer, layer.mean, layer.scale)

    def file_weights(self) -> dict[str, Tensor]:
        tensors = super().file_weights()
        return tensors | {name: each[:1] for name, each in tensors.items() if name.startswith(("value", "threat"))}

    def _blocks(self, observation: Tensor) -> Tensor:
        """(rivals, B, SEAT_SIZE)"""
        blocks = observation[:, OWN_SIZE : OWN_SIZE + self.rivals * SEAT_SIZE]
        return blocks.reshape(len(blocks), self.rivals, SEAT_SIZE).transpose(0, 1).contiguous()
