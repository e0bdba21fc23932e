"""The network that treats all rivals alike. `bonny_agents.policies.symmetric` describes it, and needs no Torch."""

import itertools
from typing import Any

import torch
from torch import Tensor, nn

from bonny_agents import PolicyFile
from bonny_agents.policies.symmetric import columns, places
from bonny_agents.storage.shapes import AIMED, OWN_SIZE, PLACE_SIZE, PLAIN, SEAT_SIZE
from bonny_env import Rules
from bonny_train.networks.mlp import used_actions
from bonny_train.networks.standardized import Standardized, sample_views

RIVAL = 48


class Symmetric(nn.Module):
    places: Tensor
    columns: Tensor

    def __init__(self, num_players: int, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__()
        self.rivals = num_players - 1
        self.register_buffer("places", torch.tensor(places(num_players)), persistent=False)
        self.register_buffer("columns", torch.tensor(columns(num_players)[: used_actions(num_players)]), False)
        self.rival, self.place = Standardized(SEAT_SIZE, RIVAL), nn.Linear(PLACE_SIZE, RIVAL, bias=False)
        later = (nn.Linear(a, b) for a, b in itertools.pairwise(hidden))
        self.hidden = nn.ModuleList([Standardized(OWN_SIZE + RIVAL, hidden[0]), *later])
        self.policy, self.value = nn.Linear(hidden[-1], len(PLAIN)), nn.Linear(hidden[-1], value_heads)
        self.context, self.target = nn.Linear(hidden[-1], RIVAL), nn.Linear(RIVAL, RIVAL, bias=False)
        self.aim, self.threat = nn.Linear(RIVAL, AIMED.shape[1] + 1), nn.Linear(RIVAL, value_heads)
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

    def standardize(self, rules: Rules, seed: int) -> None:
        """Take each input's mean and spread from games between bots."""
        sample = sample_views(rules, seed)
        first: Any = self.hidden[0]
        first.fit(sample[:, :OWN_SIZE])
        first.scale[OWN_SIZE:] = 1 / self.rivals**0.5
        self.rival.fit(self._blocks(sample).flatten(0, 1))

    @torch.no_grad()
    def take_weights(self, stored: PolicyFile) -> None:
        """Compute what a stored network of the same layers does. Every value head starts as the stored one."""
        for name, parameter in self.named_parameters():
            parameter.copy_(torch.tensor(stored.weights[name]))
        for layer in self._standardized().values():
            layer.unfold()

    def to_file(self, rules: Rules) -> PolicyFile:
        tensors: dict[str, Tensor] = dict(self.named_parameters())
        for name, layer in self._standardized().items():
            tensors[f"{name}.weight"], tensors[f"{name}.bias"] = layer.folded()
        tensors |= {name: tensor[:1] for name, tensor in tensors.items() if name.startswith(("value", "threat"))}
        hidden = [len(layer.get_parameter("bias")) for layer in self.hidden]
        architecture = {"kind": "symmetric", "hidden": hidden, "activation": "relu", "rival": RIVAL}
        return PolicyFile(
            rules, architecture, {name: each.detach().cpu().numpy().copy() for name, each in tensors.items()}
        )

    def _blocks(self, observation: Tensor) -> Tensor:
        """(rivals, B, SEAT_SIZE)"""
        blocks = observation[:, OWN_SIZE : OWN_SIZE + self.rivals * SEAT_SIZE]
        return blocks.reshape(len(blocks), self.rivals, SEAT_SIZE).transpose(0, 1).contiguous()

    def _standardized(self) -> dict[str, Standardized]:
        return {name: layer for name, layer in self.named_modules() if isinstance(layer, Standardized)}
