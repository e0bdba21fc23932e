"""The PPO update."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from bonny_train.algorithms.ppo.rollout import Rollout
from bonny_train.algorithms.ppo.targets import Targets
from bonny_train.networks.mlp import device_of, from_head, used_actions
from bonny_train.run.config import Config

METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
MAX_GRADIENT_NORM = 0.5


def update(
    network: nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    rollout: Rollout,
    targets: Targets,
    config: Config,
    entropy_weight: float,
    minibatches: int,
    rng: np.random.Generator,
    share_gradients: Callable[[nn.Module], None],
) -> dict[str, float]:
    """Learn from a rollout. Returns the mean of each of `METRICS`. A loss that is NaN raises `FloatingPointError`."""
    device, width = device_of(network), used_actions(config.rules.num_players)
    advantages = (targets.advantage - targets.advantage.mean()) / (targets.advantage.std() + 1e-8)
    moves = [
        array.reshape(-1, *array.shape[2:])
        for array in (rollout.observation, rollout.action_mask, rollout.action, rollout.log_probability, rollout.head)
    ]
    measured = []
    for _ in range(config.epochs):
        for picked in np.array_split(rng.permutation(len(advantages)), minibatches):
            rows = targets.rows[picked]
            arrays = [*(array.take(rows, axis=0) for array in moves), advantages[picked], targets.value[picked]]
            observation, mask, action, old, head, advantage, value = (
                torch.from_numpy(each).to(device) for each in arrays
            )
            logits, value_logits = network(observation)
            policy_loss, entropy, approx_kl, clipped = policy_terms(
                logits[:, :width], mask[:, :width], action, old, advantage, config.clip
            )
            log_chances = from_head(value_logits, head, value.shape[1]).T.log_softmax(dim=0)
            value_loss = -(value.T * log_chances).sum() / len(value)
            loss = policy_loss + config.value_weight * value_loss - entropy_weight * entropy
            network.zero_grad()
            loss.backward()
            share_gradients(network)
            if not nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM).isfinite():
                raise FloatingPointError("the loss or its gradient is NaN or infinite")
            for optimizer in optimizers:
                optimizer.step()
            measured.append(torch.stack([policy_loss, value_loss, entropy, approx_kl, clipped]).detach())
    return dict(zip(METRICS, torch.stack(measured).mean(dim=0).tolist(), strict=True))


def policy_terms(
    logits: Tensor, mask: Tensor, action: Tensor, old: Tensor, advantage: Tensor, clip: float
) -> tuple[Tensor, ...]:
    """The clipped loss, the entropy, the KL divergence from the old policy and the share of moves clipped."""
    # Adding is quicker than a masked fill. The clamp spares exp its slow path for tiny results.
    log_probabilities = torch.add(logits, mask.view(torch.uint8).float().sub_(1), alpha=1e4).log_softmax(dim=1)
    entropy = -(log_probabilities.clamp(min=-60).exp() * log_probabilities).sum() / len(logits)
    log_ratio = log_probabilities.gather(1, action[:, None])[:, 0] - old
    ratio = log_ratio.exp()
    loss = -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()
    with torch.no_grad():
        return loss, entropy, (ratio - 1 - log_ratio).mean(), ((ratio - 1).abs() > clip).float().mean()
