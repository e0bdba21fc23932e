"""The symmetric network with counts of its rivals' moves. `bonny_agents.networks.counting` describes it."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from bonny_agents.networks import rival_counts
from bonny_agents.networks.symmetric import PLACE_SIZE, SEAT_SIZE
from bonny_env import RuleRange, Rules
from bonny_env.support import Array, Arrays, Floats
from bonny_train.networks.symmetric import RIVAL, Symmetric
from bonny_train.networks.trainable import Standardized, unfold

HABIT = 32
#: The counts of a game between bots say little of a game with strangers, so all features get this one scale.
FEATURE_SCALE = 3.0


class Counting(Symmetric):
    WIDTHS: ClassVar = {"rival": RIVAL, "habit": HABIT}
    CODE_SIZE = RIVAL + HABIT
    initial_state = staticmethod(rival_counts.initial_state)

    def __init__(self, rules: Rules | RuleRange, hidden: tuple[int, ...], value_heads: int) -> None:
        super().__init__(rules, hidden, value_heads)
        self.habit = Standardized(rival_counts.FEATURE_SIZE + SEAT_SIZE, HABIT)
        self.habit_place = nn.Linear(PLACE_SIZE, HABIT, bias=False)

    def forward(self, observation: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """`features` is what `rival_counts.features` gives."""
        blocks = self._blocks(observation)
        habits = self.habit(torch.cat([features[:, : self.rivals].transpose(0, 1), blocks], dim=2))
        codes = (
            self.encoded(self.rival(blocks), self.place, observation),
            self.encoded(habits, self.habit_place, observation),
        )
        return self.outputs(observation, torch.cat(codes, dim=2))

    def advance(self, floats: Tensor, decisions: Any, seats: int | Array) -> tuple[Tensor, Tensor, Tensor, Floats]:
        """For `Decisions` with memory: both logits, the features that an update needs, and the next state."""
        state = rival_counts.updated(decisions.state, decisions.observation, decisions.events, seats)
        features = torch.from_numpy(rival_counts.features(state)).to(floats.device)
        logits, value_logits = self(floats, features)
        return logits, value_logits, features, state

    def _standardize(self, sample: Tensor) -> None:
        super()._standardize(sample)
        self.habit.scale[:-SEAT_SIZE] = FEATURE_SCALE
        self.habit.mean[-SEAT_SIZE:], self.habit.scale[-SEAT_SIZE:] = self.rival.mean, self.rival.scale

    def _take_weights(self, weights: Arrays) -> None:
        """From a symmetric network's, it starts out computing what that does."""
        super()._take_weights(weights)
        if "habit.weight" in weights:
            unfold(self.habit, self.habit.mean, self.habit.scale)
