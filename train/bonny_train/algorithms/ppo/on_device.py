"""The two operations that also have a compiled form for the CPU, where Torch takes several times as long."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bonny_agents.policies.network import sample
from bonny_env import observation
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.support import Array
from bonny_train.networks.expand import Expand

#: The devices whose tensors the compiled forms take.
COMPILED_FOR = ("cpu",)


class DeviceOps:
    def __init__(self, rules: RulesOrList, device: torch.device, coalition: int = 1) -> None:
        self.device = device
        self._is_compiled = device.type in COMPILED_FOR
        self._expand = Expand(rules).to(device)
        self._rules = BatchRules(rules, 1)
        #: Whether each game has rules of its own, from a list.
        self.is_mixed = isinstance(self._rules.given, tuple)
        self.most_seats = self._rules.most_seats
        self._contexts = self.sent(self._rules.features if coalition == 1 else np.eye(coalition, dtype=np.float32))

    def seats(self, rules_index: Array | None) -> Any:
        """The number of seats under each of these rules, or one int for all."""
        return self.most_seats if rules_index is None else self._rules.seats[rules_index]

    def sent(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def floats(self, compact: Tensor, context: Tensor | None = None) -> Tensor:
        """What the network reads: observations, and then the features of rules that vary or a coalition's places."""
        if self._is_compiled:
            floats = torch.from_numpy(observation.expand(compact.numpy(), threads=1))
        else:
            floats = self._expand.forward(compact)
        return floats if context is None else torch.cat([floats, self._contexts.index_select(0, context)], 1)

    def sample(self, logits: Tensor, masks: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """An action from each row's softmax over its legal actions, and that action's log-probability."""
        if self._is_compiled:
            chosen, log_probability = sample(logits.numpy(), masks.numpy(), rng)
            return torch.from_numpy(chosen), torch.from_numpy(log_probability)
        width = min(logits.shape[1], masks.shape[1])
        logits, illegal = logits[:, :width], ~masks[:, :width]
        generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        uniform = torch.rand(logits.shape, generator=generator, device=self.device).clamp_(min=1e-20)
        gumbel = -(-uniform.log()).log()
        action = (logits.nan_to_num() + gumbel).masked_fill(illegal, -torch.inf).argmax(dim=1)
        return action, logits.masked_fill(illegal, -torch.inf).log_softmax(dim=1).gather(1, action[:, None])[:, 0]
