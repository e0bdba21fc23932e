"""The networks that treat all rivals alike. `bonny_agents.networks.symmetric` describes them, and needs no Torch."""

import itertools
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents.kernels import rival_counts
from bonny_agents.networks.symmetric import OWN_SIZE, PER_RIVAL, PLACE_SIZE, PLAIN, SEAT_SIZE, columns, places
from bonny_env import RuleRange, Rules
from bonny_env.encoding.rule_features import TABLE_SIZES
from bonny_env.observation import SIZE
from bonny_env.support import Arrays
from bonny_train.networks.mlp import used_actions
from bonny_train.networks.recurrent import event_numbers, table_sizes
from bonny_train.networks.trainable import Standardized, Trainable, unfold

RIVAL = 48


class Symmetric(Trainable):
    WIDTHS: ClassVar = {"rival": RIVAL}
    #: The width of all that encodes one rival.
    CODE_SIZE = RIVAL
    places: Tensor
    columns: Tensor
    is_seated: Tensor

    def __init__(self, rules: Rules | RuleRange, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__(rules, hidden)
        self.rivals = self.seats - 1
        sizes, fewest = range(self.rule_range.table_sizes[0], self.seats + 1), self.rule_range.table_sizes[0]
        # These three have an entry for each size of table, from the smallest.
        by_size = {
            "places": [np.pad(places(size), ((0, self.seats - size), (0, 0))) for size in sizes],
            "columns": [columns(size)[: used_actions(self.seats)] for size in sizes],
            "is_seated": [(np.arange(1, self.seats) < size).astype(np.float32) for size in sizes],
        }
        for name, entries in by_size.items():
            self.register_buffer(name, torch.tensor(np.array(entries)), persistent=False)
        self._size_flags = slice(SIZE + TABLE_SIZES.index(fewest), SIZE + TABLE_SIZES.index(self.seats) + 1)
        self.rival, self.place = Standardized(SEAT_SIZE, RIVAL), nn.Linear(PLACE_SIZE, RIVAL, bias=False)
        later = (nn.Linear(a, b) for a, b in itertools.pairwise(hidden))
        self.hidden = nn.ModuleList([Standardized(OWN_SIZE + self.CODE_SIZE, hidden[0]), *later])
        self.policy, self.value = nn.Linear(hidden[-1], len(PLAIN)), nn.Linear(hidden[-1], value_heads)
        self.context, self.target = nn.Linear(hidden[-1], RIVAL), nn.Linear(self.CODE_SIZE, RIVAL, bias=False)
        self.aim, self.threat = nn.Linear(RIVAL, PER_RIVAL), nn.Linear(RIVAL, value_heads)
        with torch.no_grad():
            self.place.weight.zero_()
            for head in (self.policy, self.aim):
                head.weight *= 0.01  # start from even play

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self.outputs(observation, self.encoded(self.rival(self._blocks(observation)), self.place, observation))

    def encoded(self, codes: Tensor, place: nn.Linear, observation: Tensor) -> Tensor:
        """(rivals, B, width) codes with what their places add, after the activation."""
        if len(self.places) == 1:
            return codes.add_(place(self.places[0])[:, None]).relu_()
        flags = observation[:, self._size_flags]  # each row's rule features say how many seats it has
        return codes.baddbmm(flags.expand(self.rivals, -1, -1), place(self.places).transpose(0, 1)).relu_()

    def outputs(self, observation: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        if len(self.places) == 1:
            pooled, order = codes.sum(dim=0), self.columns.expand(len(observation), -1)
        else:
            flags = observation[:, self._size_flags]
            pooled = (codes * (flags @ self.is_seated).T[:, :, None]).sum(dim=0)
            order = self.columns.index_select(0, flags.argmax(dim=1))
        first, *later = self.hidden
        x = self.with_context(first(torch.cat([observation[:, :OWN_SIZE], pooled], dim=1)), observation).relu_()
        for layer in later:
            x = layer(x).relu_()
        aims = self.target(codes).add_(self.context(x)).relu_()
        logits = torch.cat([self.policy(x), *self.aim(aims)], dim=1)
        values = torch.stack([self.value(x), *self.threat(aims)], dim=2)
        return self.for_all_actions(logits.gather(1, order)), values.flatten(1)

    def _standardize(self, sample: Tensor) -> None:
        self.hidden[0].fit(sample[:, :OWN_SIZE])
        self.hidden[0].scale[OWN_SIZE:] = 1 / self.rivals**0.5
        blocks = self._blocks(sample).flatten(0, 1)
        self.rival.fit(blocks[blocks.any(dim=1)])  # without the empty seats

    def _take_weights(self, weights: Arrays) -> None:
        for name, parameter in self.named_parameters():
            if name in weights:
                stored = torch.tensor(weights[name])  # a subclass's further inputs begin with no effect
                parameter.copy_(
                    nn.functional.pad(stored, (0, (parameter.shape[-1] - stored.shape[-1]) * (stored.ndim - 1)))
                )
        for layer in (self.rival, self.hidden[0]):
            unfold(layer, layer.mean, layer.scale)

    def file_weights(self) -> dict[str, Tensor]:
        tensors = super().file_weights()
        return tensors | {name: each[:1] for name, each in tensors.items() if name.startswith(("value", "threat"))}

    def _blocks(self, observation: Tensor) -> Tensor:
        """(rivals, B, SEAT_SIZE)"""
        blocks = observation[:, OWN_SIZE : OWN_SIZE + self.rivals * SEAT_SIZE]
        return blocks.reshape(len(blocks), self.rivals, SEAT_SIZE).transpose(0, 1).contiguous()


HABIT = 32


class WithHabits(Symmetric):
    """The base of those that also read what a memory says of each rival."""

    WIDTHS: ClassVar = {"rival": RIVAL, "habit": HABIT}
    CODE_SIZE = RIVAL + HABIT
    FEATURE_SIZE: ClassVar[int]
    #: A game between bots says little of a game with strangers, so all features get this one scale.
    FEATURE_SCALE: ClassVar[float]

    def __init__(self, rules: Rules | RuleRange, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__(rules, hidden, value_heads)
        self.habit = Standardized(self.FEATURE_SIZE + SEAT_SIZE, HABIT)
        self.habit_place = nn.Linear(PLACE_SIZE, HABIT, bias=False)

    def from_features(self, observation: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """`features` is (B, 4, FEATURE_SIZE)."""
        blocks = self._blocks(observation)
        habits = self.habit(torch.cat([features[:, : self.rivals].transpose(0, 1), blocks], dim=2))
        codes = (
            self.encoded(self.rival(blocks), self.place, observation),
            self.encoded(habits, self.habit_place, observation),
        )
        return self.outputs(observation, torch.cat(codes, dim=2))

    def _standardize(self, sample: Tensor) -> None:
        super()._standardize(sample)
        self.habit.scale[:-SEAT_SIZE] = self.FEATURE_SCALE
        self.habit.mean[-SEAT_SIZE:], self.habit.scale[-SEAT_SIZE:] = self.rival.mean, self.rival.scale

    def _take_weights(self, weights: Arrays) -> None:
        """From a symmetric network's, it starts out computing what that does."""
        super()._take_weights(weights)
        if "habit.weight" in weights:
            unfold(self.habit, self.habit.mean, self.habit.scale)


class Counting(WithHabits):
    """A recurrent module, which takes events in either form. It counts on the CPU."""

    FEATURE_SIZE = rival_counts.FEATURE_SIZE
    FEATURE_SCALE = 3.0
    event_form = "index"
    #: No gradient passes through the counts, so it can learn from single decisions in any order.
    learns_through_time = False

    def initial_state(self, count: int) -> Tensor:
        return self.habit.mean.new_zeros(count, rival_counts.STATE_SIZE)

    def forward(self, observation: Tensor, events: Tensor, state: Tensor) -> tuple[tuple[Tensor, Tensor], Tensor]:  # type: ignore[override]
        seen, before = (each.detach().cpu().numpy() for each in (observation, state))
        seats = table_sizes(seen)
        after = rival_counts.updated(before, seen, event_numbers(events, seats), seats)
        features = torch.from_numpy(rival_counts.features(after)).to(observation.device)
        return self.from_features(observation, features), torch.from_numpy(after).to(observation.device)
