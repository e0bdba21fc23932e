"""The PPO update."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bonny_train.algorithms.ppo.minibatches import Minibatch, by_move
from bonny_train.algorithms.ppo.rollout import Rollout
from bonny_train.algorithms.ppo.targets import Targets
from bonny_train.networks.mlp import used_actions
from bonny_train.networks.modules import from_head

METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
MAX_GRADIENT_NORM = 0.5


class Objective(NamedTuple):
    clip: float
    value_weight: float
    entropy_weight: float


def update(
    network: nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    rollout: Rollout,
    targets: Targets,
    minibatches: Iterable[Minibatch],
    objective: Objective,
    share_gradients: Callable[[nn.Module], None],
) -> dict[str, float]:
    """Learn from a rollout. Returns the mean of each of `METRICS`. A loss that is NaN raises `FloatingPointError`."""
    seats = targets.value.shape[1]
    width = used_actions(seats)
    advantages = (targets.advantage - targets.advantage.mean()) / (targets.advantage.std() + 1e-8)
    played = [by_move(each) for each in (rollout.action_mask, rollout.action, rollout.log_probability, rollout.head)]
    measured = []
    for picked, logits, value_logits in minibatches:
        rows = targets.rows[picked]
        arrays = [*(array.take(rows, axis=0) for array in played), advantages[picked], targets.value[picked]]
        mask, action, old, head, advantage, value = (torch.from_numpy(each).to(logits.device) for each in arrays)
        policy_loss, entropy, approx_kl, clipped = policy_terms(
            logits[:, :width], mask[:, :width], action, old, advantage, objective.clip
        )
        log_chances = from_head(value_logits, head, seats).T.log_softmax(dim=0)
        value_loss = -(value.T * log_chances).sum() / len(value)
        loss = policy_loss + objective.value_weight * value_loss - objective.entropy_weight * entropy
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
