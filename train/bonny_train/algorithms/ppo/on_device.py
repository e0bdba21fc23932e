"""The two operations that also have a compiled form for the CPU, where Torch takes several times as long."""

import numpy as np
import torch
from torch import Tensor

from bonny_agents.policies.network import sample
from bonny_env import Rules, observation
from bonny_env.support.arrays import Array
from bonny_train.networks.expand import Expand

#: The devices whose tensors the compiled forms take.
COMPILED_FOR = ("cpu",)


class DeviceOps:
    def __init__(self, rules: Rules, device: torch.device) -> None:
        self.rules, self.device, self._is_compiled = rules, device, device.type in COMPILED_FOR
        self._expand = Expand(rules).to(device)

    def sent(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def floats(self, compact: Tensor) -> Tensor:
        return (
            torch.from_numpy(observation.expand(compact.numpy(), threads=1))
            if self._is_compiled
            else self._expand.forward(compact)
        )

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
