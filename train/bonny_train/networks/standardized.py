"""Centring and scaling a layer's inputs, by changing its weights, of which there are fewer."""

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents.policies.bots import HeuristicBot, RandomBot
from bonny_env import BatchEnv, Rules, observation


def sample_observations(rules: Rules | list[Rules], seed: int) -> Tensor:
    """Observations from games between bots. Under a list of rules they play at random, and have their features."""
    batch, rng = BatchEnv(256, rules, seed, skip_forced=True), np.random.default_rng(seed)
    bots, out, seen = (HeuristicBot(rules) if isinstance(rules, Rules) else RandomBot(), RandomBot()), batch.reset(), []
    for step in range(256):
        out = batch.step(bots[step % 4 == 0].act(out.observation, out.action_mask, rng))
        seen.append(out.observation)
    if isinstance(rules, list):
        features = [observation.rule_features(rules[row % len(rules)]) for row in range(len(batch))]
        seen = [np.concatenate([each, features], axis=1) for each in seen]
    return torch.from_numpy(np.concatenate(seen)).double()


def mean_and_scale(sample: Tensor) -> tuple[Tensor, Tensor]:
    """The floor keeps rare features from being amplified."""
    return sample.mean(dim=0), 1 / sample.std(dim=0).clamp(min=0.1)


def folded(layer: nn.Linear, mean: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
    """The weight and the bias that take raw inputs."""
    weight = layer.weight * scale
    return weight, layer.bias - weight @ mean


@torch.no_grad()
def unfold(layer: nn.Linear, mean: Tensor, scale: Tensor) -> None:
    """The layer has been given such a weight and bias."""
    layer.bias.add_(layer.weight @ mean)
    layer.weight.div_(scale)


class Standardized(nn.Linear):
    mean: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    def fit(self, sample: Tensor) -> None:
        """To a sample of its first inputs."""
        self.mean[: sample.shape[1]], self.scale[: sample.shape[1]] = mean_and_scale(sample)

    def folded(self) -> tuple[Tensor, Tensor]:
        return folded(self, self.mean, self.scale)

    def forward(self, input: Tensor) -> Tensor:
        return nn.functional.linear(input, *self.folded())
